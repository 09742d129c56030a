"""The manual's Python samples run. test_command.py runs those of docs/segments.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from child import run_python
from datasets import blobs

import kmeans_fast as kf

ROOT = Path(__file__).parents[1]
X = blobs(3000, 2, 3, spread=0.05)[0]
OUTCOMES = {
    "README.md": lambda names: names["sweep"].best_k == 3,
    "docs/api.md": lambda names: (names["robust"].labels_ == -1).sum() == 30,
    "docs/choosing-k.md": lambda names: names["model"].n_clusters == 3,
    "docs/embedding.md": lambda names: np.isclose(names["sizes"].sum(), names["weights"].sum()),
    "docs/guide.md": lambda names: names["step"].kind == "assign",
    "docs/migration.md": lambda names: names["KMeans"].__module__ == "kmeans_fast.sklearn",
    "docs/quick-fits.md": lambda names: names["model"].n_steps_ == 3,
}


def samples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", OUTCOMES)
def test_the_samples_run_in_turn(page):
    if "embedding" in page:
        pytest.importorskip("numba", reason="numba follows new versions of Python late")
    names = {"kf": kf, "X": X, "batches": np.split(X, 3)}  # what the pages take as given
    for sample in samples(page):
        exec(sample, names)
    plt.close("all")
    assert OUTCOMES[page](names)


def test_the_dask_sample_runs():
    (sample,) = samples("docs/dask.md")
    small = (
        'n_workers=1, dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}'
    )
    result = run_python(sample.replace("Client()", f"Client({small})").replace("1_000_", "250_"))
    assert re.fullmatch(r"\[([0-7] ){9}[0-7]\]\n", result.stdout), result.stderr


def test_no_page_is_left_out():
    pages = {f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md")}
    assert set(filter(samples, pages)) - set(OUTCOMES) == {"docs/dask.md", "docs/segments.md"}
