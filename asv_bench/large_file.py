"""Fits a mapped file under a cap on the process's private memory, which is several times smaller.

Run as ``python -m asv_bench.large_file FOLDER``. It needs Linux, and 2.5 GB free in FOLDER.
"""

import argparse
import resource
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import kmeans_fast as kf

from .machine import megabytes_of
from .markdown import figure, table

CAP = 500 << 20
N_GROUPS, BLOCK = 16, 20_000
FILES = [("uint8", 3_000_000, 784), ("float16", 1_500_000, 768), ("float32", 2_000_000, 300)]


def write_groups(path: Path, dtype: str, n: int, d: int) -> None:
    """Rows of bytes: a group's pattern, plus one of a few thousand kinds of noise."""
    rng = np.random.default_rng(0)
    patterns = rng.integers(48, size=(N_GROUPS, d), dtype=np.uint8)
    noise = rng.integers(200, size=(4096, d), dtype=np.uint8)
    with path.open("wb") as file:
        for _ in range(n // BLOCK):
            block = rng.choice(patterns, BLOCK) + rng.choice(noise, BLOCK)
            block.astype(dtype).tofile(file)


def fit_under_cap(path: Path, dtype: str, n: int, d: int) -> dict[str, str]:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    X, sizes, done = np.memmap(path, dtype, "r", shape=(n, d)), [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(megabytes_of("RssAnon"))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    model = kf.KMeans(N_GROUPS, random_state=0).fit(X)
    seconds = time.perf_counter() - start
    done.set()
    return {
        "File": f"{n:,} × {d}, {dtype}",
        "Values / 2³¹": f"{X.size / 2**31:.2f}",
        "Size (MB)": figure(X.nbytes / 2**20),
        "Peak private memory (MB)": figure(max(sizes)),
        "Default fit (s)": figure(seconds),
        "Iterations": str(model.n_iter_),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    rows = []
    with tempfile.TemporaryDirectory(dir=parser.parse_args().folder) as folder:
        for shape in FILES:
            write_groups(Path(folder) / "rows", *shape)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                rows.append(process.submit(fit_under_cap, Path(folder) / "rows", *shape).result())
    print(f"k = {N_GROUPS}, under a cap of {CAP >> 20} MB.\n\n{table([*rows[0]], rows)}")


if __name__ == "__main__":
    main()
