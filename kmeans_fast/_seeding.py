"""Starting centres.

A start takes its random numbers when it is drawn and does its work when it is called, so that
restarts can run in any order and still follow scikit-learn's stream.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._data import rows_to_fit
from kmeans_fast._exceptions import ConvergenceWarning
from kmeans_fast._random import draw_seed, open_stream
from kmeans_fast._steps import cluster_means
from kmeans_fast._types import Indices, Init, Matrix, Random, Seed, Vector
from kmeans_fast._validation import (
    Guard,
    check_enough_rows,
    check_finite,
    check_n_clusters,
    check_seed,
    check_start,
)

Start: TypeAlias = Callable[[_core.Rows], Matrix]


def kmeans_plusplus(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    x_squared_norms: ArrayLike | None = None,
    random_state: Seed = None,
    n_local_trials: int | None = None,
    n_threads: int | None = None,
) -> tuple[Matrix, Indices]:
    """Choose well-spread rows as starting centres.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), optional
    x_squared_norms : ignored
        scikit-learn's parameter. Distances here are direct differences, which need no norms.
    random_state : int, RandomState or Generator, optional
    n_local_trials : int, optional
        Rows tried at each step, of which the best is kept. By default ``2 + int(ln k)``;
        1 is the plain algorithm.
    n_threads : int, optional
        By default, every core that the process may use.

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
    indices : int64 array of shape (n_clusters,)
        The rows chosen, so that ``centers`` is ``X[indices]``.
    """
    n_clusters = check_n_clusters(n_clusters)
    if n_local_trials is not None:
        n_local_trials = check_n_clusters(n_local_trials, "n_local_trials")
    check_seed(random_state)
    rows = rows_to_fit(X, sample_weight, n_threads)
    check_enough_rows(n_clusters, rows.n, rows.weights)
    uniforms = draw_plusplus_uniforms(n_clusters, n_local_trials, open_stream(random_state))
    with Guard(rows.array):
        indices, n_distinct = plusplus_indices(rows, n_clusters, uniforms)
    if n_distinct < n_clusters:
        warn_few_distinct_rows(n_distinct, n_clusters, stacklevel=3)
    return rows.array[indices], indices


def warn_few_distinct_rows(n_distinct: int, n_clusters: int, stacklevel: int) -> None:
    warnings.warn(
        f"X has only {n_distinct} distinct rows of positive weight, so {n_clusters - n_distinct} "
        f"of the {n_clusters} clusters are empty. Ask for at most {n_distinct}.",
        ConvergenceWarning,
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
    return indices, _core.Seeder(rows, k, n_trials).choose(first, uniforms[1:], indices)


def draw_plusplus(rows: _core.Rows, k: int, stream: Random, n_trials: int | None = None) -> Start:
    uniforms = draw_plusplus_uniforms(k, n_trials, stream)
    return lambda rows: rows.array.take(plusplus_indices(rows, k, uniforms)[0], axis=0)


def sample_rows(rows: _core.Rows, k: int, stream: Random) -> Indices:
    weights = np.ones(rows.n) if rows.weights is None else rows.weights
    return stream.choice(rows.n, size=k, replace=False, p=weights / weights.sum())


def draw_forgy(rows: _core.Rows, k: int, stream: Random) -> Start:
    indices = sample_rows(rows, k, stream)
    return lambda rows: rows.array.take(indices, axis=0)


def draw_random_partition(rows: _core.Rows, k: int, stream: Random) -> Start:
    seed = draw_seed(stream)

    def start(rows: _core.Rows) -> Matrix:
        own = np.random.default_rng(seed)
        labels = own.integers(k, size=rows.n, dtype=np.int32)
        labels[sample_rows(rows, k, own)] = np.arange(k)  # so that every part has a mean
        return cluster_means(rows, labels, k)[0]

    return start


METHODS: dict[str, Callable[[_core.Rows, int, Random], Start]] = {
    "k-means++": draw_plusplus,
    "plain-k-means++": partial(draw_plusplus, n_trials=1),
    "forgy": draw_forgy,
    "random": draw_forgy,
    "random-partition": draw_random_partition,
}


def draw_start(init: Init, rows: _core.Rows, k: int, stream: Random) -> Start:
    if isinstance(init, str):
        return METHODS[init](rows, k, stream)
    if not callable(init):
        return given_start(init, rows, k, "init")
    check_finite(rows.array, "X")
    read_only = rows.array.view()
    read_only.flags.writeable = False
    centers = np.array(init(read_only, k, random_state=stream))
    return given_start(centers, rows, k, "the result of init")


def given_start(centers: ArrayLike, rows: _core.Rows, k: int, name: str) -> Start:
    checked = check_start(centers, rows.array, k, name)
    return lambda rows: checked
