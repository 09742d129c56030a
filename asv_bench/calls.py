"""What a call costs apart from its arithmetic: one row, the import, Python threads, the C API."""

import argparse
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
import sklearn.cluster

import kmeans_fast as kf
import kmeans_fast.sklearn
from kmeans_fast import capi

from . import machine
from .markdown import figure, table

Row = dict[str, str]


def _seconds(call: Callable[[], object], number: int) -> float:
    return min(timeit.repeat(call, number=number, repeat=5)) / number


def _one_row() -> list[Row]:
    kinds = {
        "kmeans_fast (µs)": kf.KMeans,
        "kmeans_fast.sklearn (µs)": kmeans_fast.sklearn.KMeans,
        "scikit-learn (µs)": sklearn.cluster.KMeans,
    }
    rows = []
    for d, k, dtype in [(4, 3, "f8"), (16, 8, "f8"), (64, 256, "f4"), (384, 1024, "f4")]:
        X = np.random.default_rng(0).random((k, d)).astype(dtype)
        rows.append({"One-row predict": f"d = {d}, k = {k}, {X.dtype}"})
        for name, kind in kinds.items():
            predict = partial(kind(k, init=X).fit(X).predict, X[:1])
            rows[-1][name] = figure(1e6 * _seconds(predict, 300))
    return rows


def _imports() -> list[Row]:
    """With compiled bytecode, as pip installs it."""
    statements = [
        "import kmeans_fast",
        "from kmeans_fast import KMeans",
        "from sklearn.cluster import KMeans",
    ]
    program = "import numpy, time; t = time.perf_counter(); {}; print(time.perf_counter() - t)"
    with TemporaryDirectory() as cache:
        variables = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}

        def seconds(statement: str) -> float:
            command = [sys.executable, "-c", program.format(statement)]
            return min(float(subprocess.check_output(command, env=variables)) for _ in range(4))

        return [{"After NumPy": f"`{s}`", "ms": figure(1e3 * seconds(s))} for s in statements]


def _two_threads() -> list[Row]:
    rows = []
    for n, d, k in [(1_000, 8, 8), (10_000, 16, 32), (100_000, 32, 64)]:
        X = np.random.default_rng(0).random((n, d), np.float32)
        model = kf.KMeans(k, tol=0.01, n_threads=1, random_state=0).fit(X)
        calls: dict[str, Callable[[], object]] = {
            "fit": partial(kf.k_means, X, k, tol=0.01, n_threads=1, random_state=0),
            "predict": partial(model.predict, X),
            "update": partial(kf.update, X, model.labels_, k, n_threads=1),
        }
        gains = {name: f"{_gain(call):.2f}x" for name, call in calls.items()}
        rows.append({"Two Python threads over one": f"{n:,} × {d}, k = {k}"} | gains)
    return rows


def _gain(call: Callable[[], object]) -> float:
    number = 1 + int(0.05 / timeit.timeit(call, number=1))
    batch = partial(timeit.timeit, call, number=number)
    with ThreadPoolExecutor(2) as pool:
        together = _seconds(lambda: [f.result() for f in [pool.submit(batch) for _ in "ab"]], 1)
    return 2 * _seconds(batch, 1) / together


def _capi() -> list[Row]:
    """Through ctypes, which adds about a microsecond. Every workspace has room for 200,000 rows."""
    rows = []
    for n, d, k in [(1, 16, 8), (2_000, 16, 32), (200_000, 3, 64), (200_000, 64, 256)]:
        X = np.random.default_rng(0).random((n + k, d), np.float32)
        X, centers = X[k:], X[:k]
        labels, squares = kf.assign(X, centers)
        means, sizes = kf.update(X, labels, k)
        x, c, la, sq, m, si = (a.ctypes.data for a in (X, centers, labels, squares, means, sizes))
        with capi.workspace(X.dtype, 200_000, d, k) as work:
            calls: dict[str, Callable[[], object]] = {
                "assign (µs)": partial(kf.assign, X, centers),
                "capi.assign (µs)": partial(capi.assign, work, x, n, c, la, sq),
                "update (µs)": partial(kf.update, X, labels, k),
                "capi.update (µs)": partial(capi.update, work, x, n, la, None, m, si),
            }
            times = {name: _seconds(call, 3 + 10**5 // (n + 100)) for name, call in calls.items()}
        shown = {name: figure(1e6 * seconds) for name, seconds in times.items()}
        rows.append({"Python and C": f"{n:,} × {d}, k = {k}"} | shown)
    return rows


def main() -> None:
    parts = {"predict": _one_row, "import": _imports, "threads": _two_threads, "capi": _capi}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    chosen = parser.parse_args().parts
    print(machine.cpu())
    for name in chosen:
        rows = parts[name]()
        print(f"\n{table(list(rows[0]), rows)}")


if __name__ == "__main__":
    main()
