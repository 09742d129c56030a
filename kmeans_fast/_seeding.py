"""Starting centres.

A start takes its random numbers when it is drawn and does its work when it is called, so that
restarts can run in any order and still follow scikit-learn's stream.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._data import heaviest_row, keep_only, rows_to_fit, vary
from kmeans_fast._engines import AnyRows
from kmeans_fast._exceptions import ConvergenceWarning, unsupported
from kmeans_fast._random import draw_seed, open_stream
from kmeans_fast._steps import cluster_means
from kmeans_fast._types import Data, Indices, Init, Matrix, Metric, Random, Seed, Vector
from kmeans_fast._validation import (
    Guard,
    check_enough_rows,
    check_finite,
    check_n_clusters,
    check_seed,
    check_start,
    is_dask,
)

if TYPE_CHECKING:
    from kmeans_fast._engines.spread import Spread

Start: TypeAlias = Callable[[Any], Matrix]  # of the rows that it was drawn for

INLIER_ITERATIONS, CANDIDATE_ITERATIONS = 10, 30


def kmeans_plusplus(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
    metric: Metric = "euclidean",
    n_threads: int | None = None,
) -> tuple[Matrix, Indices]:
    """Choose well-spread rows as starting centres.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), optional
    x_squared_norms : ignored
        scikit-learn's parameter. Distances here are direct differences, which need no norms.
    random_state : int, RandomState or Generator, optional
    n_local_trials : int, optional
        Rows tried at each step, of which the best is kept. By default ``2 + int(ln k)``;
        1 is the plain algorithm.
    metric : "euclidean", "cosine" or "manhattan"
        Rows are drawn by their squared distance, 1 - cosine, or Manhattan distance.
    n_threads : int, optional
        By default, every core that the process may use.

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
    indices : int64 array of shape (n_clusters,)
        The rows chosen, so that ``centers`` is ``X[indices]``, for cosine scaled to length 1.
    """
    n_clusters = check_n_clusters(n_clusters)
    if n_local_trials is not None:
        n_local_trials = check_n_clusters(n_local_trials, "n_local_trials")
    check_seed(random_state)
    rows = rows_to_fit(X, sample_weight, n_threads, metric)
    check_enough_rows(n_clusters, rows)
    uniforms = draw_plusplus_uniforms(n_clusters, n_local_trials, open_stream(random_state))
    with Guard(rows.array):
        indices, n_distinct = plusplus_indices(rows, n_clusters, uniforms)
    if n_distinct < n_clusters:
        warn_few_distinct_rows(n_distinct, n_clusters, stacklevel=3)
    return rows.take(indices), indices


def warn_few_distinct_rows(
    n_distinct: int, n_clusters: int, stacklevel: int, category: type[Warning] = ConvergenceWarning
) -> None:
    warnings.warn(
        f"X has only {n_distinct} distinct rows of positive weight, so {n_clusters - n_distinct} "
        f"of the {n_clusters} clusters are empty. Ask for at most {n_distinct}.",
        category,
        stacklevel=stacklevel,
    )


def draw_plusplus_uniforms(k: int, n_trials: int | None, stream: Random) -> Vector:
    return stream.random(1 + (k - 1) * (n_trials or 2 + int(math.log(k))))


def plusplus_indices(rows: _core.Rows, k: int, uniforms: Vector) -> tuple[Indices, int]:
    """The rows chosen, and how many of them are distinct."""
    if rows.weights is None:
        first = int(uniforms[0] * rows.n)
    else:
        shares = np.cumsum(rows.weights)
        first = int(np.searchsorted(shares / shares[-1], uniforms[0], side="right"))
    indices = np.empty(k, np.int64)
    n_trials = (len(uniforms) - 1) // (k - 1) if k > 1 else 1
    return indices, _core.choose_seeds(rows, n_trials, first, uniforms[1:], indices)


def draw_plusplus(rows: _core.Rows, k: int, stream: Random, n_trials: int | None = None) -> Start:
    uniforms = draw_plusplus_uniforms(k, n_trials, stream)
    return lambda rows: rows.take(plusplus_indices(rows, k, uniforms)[0])


def draw_scalable(rows: AnyRows, k: int, stream: Random) -> Start:
    """k-means||: draw several times k candidates in a few passes, and cluster those."""
    from kmeans_fast._oversampling import oversample

    seed, uniforms = draw_seed(stream), draw_plusplus_uniforms(k, None, stream)

    def start(rows: AnyRows) -> Matrix:
        candidates = oversample(rows, k, seed)
        if candidates.n <= k:
            return candidates.take(np.arange(k) % candidates.n)
        engine = _core.Engine(candidates, k)
        engine.start(candidates.take(plusplus_indices(candidates, k, uniforms)[0]))
        engine.lloyd(CANDIDATE_ITERATIONS, 0)
        return engine.copy_centers()

    return start


def sample_rows(rows: AnyRows, k: int, stream: Random) -> Indices:
    if not isinstance(rows, _core.Rows):
        from kmeans_fast._oversampling import sample_spread_rows

        return sample_spread_rows(rows, k, stream)
    weights = np.ones(rows.n) if rows.weights is None else rows.weights
    return stream.choice(rows.n, size=k, replace=False, p=weights / weights.sum())


def draw_forgy(rows: AnyRows, k: int, stream: Random) -> Start:
    indices = sample_rows(rows, k, stream)
    return lambda rows: rows.take(indices)


def draw_random_partition(rows: _core.Rows, k: int, stream: Random) -> Start:
    seed = draw_seed(stream)

    def start(rows: _core.Rows) -> Matrix:
        own = np.random.default_rng(seed)
        labels = own.integers(k, size=rows.n, dtype=np.int32)
        centers = cluster_means(rows, labels, k)[0]
        if _core.all_finite(centers):
            return centers
        members = sample_rows(rows, k, own)
        labels[members] = np.arange(k)  # so that no part is empty
        centers = cluster_means(rows, labels, k)[0]
        return np.where(np.isnan(centers), rows.take(members), centers)  # directions can cancel

    return start


METHODS: dict[str, Callable[[_core.Rows, int, Random], Start]] = {
    "k-means++": draw_plusplus,
    "plain-k-means++": partial(draw_plusplus, n_trials=1),
    "k-means||": draw_scalable,
    "forgy": draw_forgy,
    "random": draw_forgy,
    "random-partition": draw_random_partition,
}


def draw_starts(init: Init, rows: AnyRows, k: int, stream: Random, count: int) -> list[Start]:
    if not isinstance(rows, _core.Rows):
        return [draw_spread_start(init, rows, k, stream) for _ in range(count)]
    if not (rows.trim and isinstance(init, str)):
        return [draw_start(init, rows, k, stream) for _ in range(count)]
    with Guard(rows.array):
        inliers = find_inliers(rows)
    if inliers.weights is not None and np.count_nonzero(inliers.weights) < k:
        inliers = rows  # light rows can be many more than their share
    starts = [draw_start(init, inliers, k, stream) for _ in range(count)]
    return [partial(start_on, inliers, start) for start in starts]


def start_on(inliers: _core.Rows, start: Start, _: _core.Rows) -> Matrix:
    return start(vary(inliers))  # new rows, so that their codes are freed with the start


def find_inliers(rows: _core.Rows) -> _core.Rows:
    """The rows that trimming keeps about a single centre.

    k-means++ seeks out the farthest rows, and a row that holds a centre is never trimmed.
    """
    engine = _core.Engine(rows, 1)
    engine.start(heaviest_row(rows))
    engine.lloyd(INLIER_ITERATIONS, 1e-2)
    return keep_only(rows, engine.view_labels() >= 0)


def draw_start(init: Init, rows: _core.Rows, k: int, stream: Random) -> Start:
    if isinstance(init, str):
        return METHODS[init](rows, k, stream)
    if not callable(init):
        return given_start(init, rows, k, "init")
    check_finite(rows.array, "X")
    if rows.is_sparse:
        X = rows.array.copy()  # many of SciPy's methods sort a matrix in place
    else:
        X = rows.array.astype(rows.dtype, copy=False).view()
        X.flags.writeable = False
    return given_start(copy(init(X, k, random_state=stream)), rows, k, "the result of init")


def draw_spread_start(init: Init, rows: Spread, k: int, stream: Random) -> Start:
    if callable(init):
        return given_start(
            copy(init(rows.array, k, random_state=stream)), rows, k, "the result of init"
        )
    if init in ("k-means++", "k-means||"):  # the first would take k passes
        return draw_scalable(rows, k, stream)
    if init in ("forgy", "random"):
        return draw_forgy(rows, k, stream)
    raise unsupported(f"init={init!r}", "it draws from all rows at once")


def given_start(centers: Any, rows: AnyRows, k: int, name: str) -> Start:
    if is_dask(centers) and getattr(centers, "shape", None) == (k, rows.d):
        centers = centers.compute()
    if not isinstance(rows, _core.Rows):
        rows = rows.stand_in()
    checked = check_start(centers, rows, k, name)
    return lambda rows: checked
