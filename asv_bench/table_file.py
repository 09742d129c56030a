"""From a CSV file to a labelled one: the command beside a pandas and scikit-learn script.

    python -m asv_bench.table_file [--rows N] [--tables decimals customers] [--repeats N] [--xlsx]

Each run is a whole process, start-up included. Memory is its peak resident size.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from asv_bench import machine, markdown

N_CLUSTERS, N_COLUMNS = 8, 20
SCRIPT = f"""
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

is_csv = sys.argv[1].endswith(".csv")
frame = pd.read_csv(sys.argv[1]) if is_csv else pd.read_excel(sys.argv[1], engine="calamine")
features = frame.drop(columns="id", errors="ignore").select_dtypes("number").dropna()
model = KMeans({N_CLUSTERS}, random_state=0).fit(StandardScaler().fit_transform(features))
frame["cluster"] = pd.Series(model.labels_, features.index, "Int32")
(frame.to_csv if is_csv else frame.to_excel)(sys.argv[2], index=False)
"""


def customers(frame: Any) -> Any:
    """An id, a town, a date, counts, and amounts of which one has gaps."""
    import pandas as pd

    rows = frame.index.to_series()
    mixed = frame.iloc[:, 3:].round(2).astype(dict.fromkeys(frame.columns[3:10], int))
    mixed.iloc[::97, -1] = None
    towns = (rows % 3).map({0: "Leeds", 1: "Porto", 2: "Portland, Maine"})
    days = (pd.Timestamp("2020-01-01") + pd.to_timedelta(rows % 1500, "D")).dt.date
    return pd.concat([pd.DataFrame({"id": rows + 1, "town": towns, "joined": days}), mixed], axis=1)


TABLES: dict[str, Callable[[Any], Any]] = {
    "decimals": lambda frame: frame.round(4),
    "integers": lambda frame: (frame * 10).astype(int),
    "short integers": lambda frame: ((frame - 60).abs() * 1.5).astype(int),
    "digits": lambda frame: ((frame - 55) / 10).clip(0, 9).astype(int),
    "full precision": lambda frame: frame,
    "customers": customers,
}


def write_table(name: str, n_rows: int, path: str) -> None:
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    means = rng.normal(size=(N_CLUSTERS, N_COLUMNS))
    values = means[rng.integers(N_CLUSTERS, size=n_rows)] + rng.normal(size=(n_rows, N_COLUMNS))
    frame = pd.DataFrame(100 + 15 * values).add_prefix("x")
    frame = TABLES[name](frame)
    (frame.to_csv if path.endswith(".csv") else frame.to_excel)(path, index=False)


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds and megabytes."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"An entrant failed with status {status}.")
    return time.perf_counter() - start, usage.ru_maxrss / (
        1e6 if sys.platform == "darwin" else 976.6
    )


def race(name: str, n_rows: int, repeats: int, folder: Path, suffix: str) -> dict[str, str]:
    source, output = folder / f"{name}-{n_rows}.{suffix}", folder / f"labelled.{suffix}"
    if not source.exists():
        # In a process of its own, as a child's peak memory starts at its parent's.
        call = f"write_table({name!r}, {n_rows}, {str(source)!r})"
        measure("-c", f"from asv_bench.table_file import write_table; {call}")
    command = ("-m", "kmeans_fast", "fit", source, "-k", N_CLUSTERS, "-o", output, "--quiet")
    ours, our_peak = min(measure(*command) for _ in range(repeats))
    theirs, their_peak = min(measure("-c", SCRIPT, source, output) for _ in range(repeats))
    size = source.stat().st_size / 1e6
    figures = {
        "file MB": size,
        "kmeans-fast s": ours,
        "script s": theirs,
        "ratio": theirs / ours,
        "peak MB": our_peak,
        "peak / file": our_peak / size,
        "script peak MB": their_peak,
    }
    return {"table": name} | {column: markdown.figure(value) for column, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--folder", type=Path, help="keep the generated files here")
    parser.add_argument("--xlsx", dest="suffix", action="store_const", const="xlsx", default="csv")
    given = parser.parse_args()
    machine.configure(None)
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.folder or Path(scratch)
        rows = [
            race(name, given.rows, given.repeats, folder, given.suffix) for name in given.tables
        ]
    print(f"{given.rows:,} rows of {N_COLUMNS} columns, k = {N_CLUSTERS}")
    print(f"{machine.cpu()}, {machine.n_threads()} threads\n")
    print(markdown.table(list(rows[0]), rows))


if __name__ == "__main__":
    main()
