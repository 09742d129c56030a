"""Draw the README's chart from the first table of docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent
TASKS = ["Default fit", "25 iterations", "predict"]

text = re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text("utf-8"), re.MULTILINE)[0]
header, _, *rows = ([cell.strip(" *") for cell in line.split("|")] for line in text.splitlines())

figure = Figure(figsize=(9, 3.6), layout="constrained")
for ax, task in zip(figure.subplots(1, len(TASKS), sharex=True, sharey=True), TASKS, strict=True):
    ratios = [float(row[header.index(task)]) for row in rows]
    colours = ["#8fb4d9"] * (len(rows) - 1) + ["#1f5c99"]
    bars = ax.barh([row[1] for row in rows], [r - 1 for r in ratios], left=1, color=colours)
    ax.bar_label(bars, [f"{ratio:.1f}x" for ratio in ratios], padding=3, fontsize=8)
    ax.set(title=task, xscale="log", xlim=(1, 400), ylim=(len(rows) - 0.5, -0.5))
    ax.set_xticks([1, 4, 10, 40], ["1x", "4x", "10x", "40x"])
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
figure.supxlabel("The fastest peer's time over ours", fontsize=10)
figure.savefig(DOCS / "figures" / "speed.png", dpi=100)
