"""Our own speed against the machine's limits, one thread, and our own brute force."""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import kmeans_fast as kf
from kmeans_fast import _core

from . import machine, workloads
from .benchmarks.synthetic import N_ITER, Array, starting_rows
from .markdown import figure, table
from .trials import best_time

_NO_BOUNDS = -1


def _best_seconds(call: Callable[[], object]) -> float:
    return best_time(call, repeat_for=0.5)[0]


def _machine_limits() -> tuple[float, float]:
    """Float32 multiply-adds a second through BLAS, and bytes a second read from memory."""
    square = np.ones((3000, 3000), np.float32)
    parts = np.ones((machine.n_threads(), 1 << 26), np.float32)
    with ThreadPoolExecutor(len(parts)) as pool:
        reading = _best_seconds(lambda: list(pool.map(np.max, parts)))
    return len(square) ** 3 / _best_seconds(lambda: square @ square), parts.nbytes / reading


def _lloyd_seconds(X: Array, start: Array, n_threads: int, group_size: int = 0) -> float:
    def run() -> None:
        rows = _core.Rows(X, n_threads, cacheable=True, group_size=group_size)
        engine = _core.Engine(rows, len(start))
        engine.start(start)
        engine.lloyd(N_ITER, 0)

    return _best_seconds(run)


def _measure(workload: workloads.Workload, arithmetic: float, memory: float) -> dict[str, str]:
    X, k, n_threads = np.array(workload.rows()), workload.n_clusters, machine.n_threads()
    model, start = kf.KMeans(k), starting_rows(X, k)
    model.cluster_centers_ = np.array(workload.trained_centers())
    predict = _best_seconds(lambda: model.predict(X))
    lloyd = _lloyd_seconds(X, start, n_threads)
    return {
        "Workload": workload.name,
        "Predict: arithmetic": f"{X.size * k / predict / arithmetic:.0%}",
        "Predict: memory": f"{X.nbytes / predict / memory:.0%}",
        "Lloyd: gain from bounds": figure(_lloyd_seconds(X, start, n_threads, _NO_BOUNDS) / lloyd),
        f"Lloyd: gain from {n_threads} threads": figure(_lloyd_seconds(X, start, 1) / lloyd),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=["main"])
    chosen = workloads.select(parser.parse_args().workloads)
    arithmetic, memory = _machine_limits()
    print(f"{machine.cpu()}: {arithmetic / 1e9:.0f} GMAC/s in float32, {memory / 1e9:.0f} GB/s.\n")
    rows = [_measure(workload, arithmetic, memory) for workload in chosen]
    print(table(list(rows[0]), rows))


if __name__ == "__main__":
    main()
