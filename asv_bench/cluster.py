"""The race against dask-ml on one local cluster, and the overhead of an iteration."""

# mypy: allow-untyped-calls

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import kmeans_fast as kf

from . import machine
from .benchmarks.scores import wcss
from .benchmarks.spread import LOCAL_CLUSTER
from .benchmarks.synthetic import N_ITER, Shape, starting_rows
from .markdown import figure, table

Row = dict[str, str]

SHAPES = ["blobs:1000000x16:k=8:f64", "blobs:200000x64:k=64:f32"]


def _timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _spread(X: Any, n_blocks: int, client: Any) -> Any:
    import dask.array as da

    blocks = np.array_split(X, n_blocks)
    futures = client.scatter(blocks, hash=False)
    pairs = zip(futures, blocks, strict=True)
    array = da.concatenate([da.from_delayed(f, block.shape, X.dtype) for f, block in pairs])
    array = array.persist()
    array.sum().compute()
    return array


def _fit(model: Any, array: Any) -> Any:
    """Labels are lazy in both libraries, so they are computed and counted in the workers."""
    model.fit(array).labels_.sum().compute()
    return model


def _predict(model: Any, array: Any) -> Any:
    model.predict(array).sum().compute()
    return model


def _race(text: str, n_blocks: int, client: Any) -> list[Row]:
    from dask_ml.cluster import KMeans

    shape = Shape.parse(text)
    X, k = shape.generate(), shape.n_clusters
    array, start = _spread(X, n_blocks, client), starting_rows(X, k)
    lloyd: dict[str, Any] = {"init": start, "tol": 0, "max_iter": N_ITER}
    results: dict[str, list[tuple[float, Any]]] = {}
    for kind in kf.KMeans, KMeans:
        _fit(kind(k, init=start, max_iter=1), array)  # imports, and compiles dask-ml's kernel
        fitted = kind(k, random_state=0)
        for task, call in {
            f"{N_ITER} iterations": partial(_fit, kind(k, **lloyd), array),
            "Default fit": partial(_fit, fitted, array),
            "Predict": partial(_predict, fitted, array),
        }.items():
            results.setdefault(task, []).append(_timed(call))
    return [
        {
            "Data": text,
            "Task": task,
            "kmeans_fast (ms)": figure(1e3 * ours),
            "dask-ml (ms)": figure(1e3 * theirs),
            "Ratio": f"{theirs / ours:.1f}x",
            "Iterations": f"{model.n_iter_}, {peer.n_iter_}",
            "WCSS over dask-ml's": figure(
                wcss(X, model.cluster_centers_) / wcss(X, np.asarray(peer.cluster_centers_))
            ),
        }
        for task, ((ours, model), (theirs, peer)) in results.items()
    ]


def _iteration(n: int, d: int, k: int, n_blocks: int, client: Any) -> Row:
    """The difference of a long and a short run on uniform rows, which converge slowly."""
    X = np.random.default_rng(0).random((n, d), np.float32)
    array = _spread(X, n_blocks, client)
    (short, _), (long, model) = (
        min(
            (_timed(partial(kf.KMeans(k, init=X[:k], tol=0, max_iter=m).fit, array)) for _ in "ab"),
            key=lambda result: result[0],
        )
        for m in (1, 31)
    )
    return {
        "One iteration": f"{n:,} × {d}, k = {k}, {n_blocks} blocks",
        "ms": figure(1e3 * (long - short) / (model.n_iter_ - 1)),
    }


def main(arguments: list[str] | None = None) -> None:
    from distributed import LocalCluster

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="*", default=SHAPES)
    parser.add_argument("--blocks", type=int, default=8)
    parser.add_argument("--no-overhead", action="store_true")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore", kf.ConvergenceWarning)
    n_workers = machine.n_threads()
    with (
        LocalCluster(n_workers=n_workers, **LOCAL_CLUSTER) as cluster,
        cluster.get_client() as client,
    ):
        print(f"{machine.cpu()}, {n_workers} workers of one thread")
        if rows := [row for text in options.shapes for row in _race(text, options.blocks, client)]:
            print(f"\n{table(list(rows[0]), rows, 2)}")
        if not options.no_overhead:
            sizes = [(4000, 16, 64, 2), (4000, 16, 64, 100), (4_000_000, 16, 64, 4)]
            rows = [_iteration(*size, client) for size in sizes]
            print(f"\n{table(list(rows[0]), rows)}")


if __name__ == "__main__":
    main()
