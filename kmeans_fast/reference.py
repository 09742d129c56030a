"""k-means in plain NumPy: the specification, the tests' oracle and the benchmarks' baseline.

It shares no code with the kernels, works in float64 and checks no input. Read it to learn the
method; call the rest of the package to cluster.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]


class Result(NamedTuple):
    centers: Floats
    labels: Integers
    inertia: float
    n_iter: int


def sq_distances(X: ArrayLike, centers: ArrayLike) -> Floats:
    """Squared distances by direct differences, of shape (n_samples, n_clusters)."""
    gaps = np.asarray(X, float)[:, None, :] - np.asarray(centers, float)
    return np.asarray(np.einsum("ikj,ikj->ik", gaps, gaps))


def assign(X: ArrayLike, centers: ArrayLike) -> tuple[Integers, Floats]:
    """Each row's nearest centre, with ties to the lowest index, and its squared distance."""
    X, centers = np.asarray(X), np.asarray(centers, float)
    labels, nearest = np.empty(len(X), np.intp), np.empty(len(X))
    step = 1 + (1 << 16) // centers.size  # so that the differences stay in the cache
    for start in range(0, len(X), step):
        block = slice(start, start + step)
        squares = sq_distances(X[block], centers)
        labels[block], nearest[block] = squares.argmin(axis=1), squares.min(axis=1)
    return labels, nearest


def update(
    X: ArrayLike, labels: ArrayLike, n_clusters: int, sample_weight: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Each cluster's weighted mean, NaN if it is empty, and its total weight."""
    X, members = np.asarray(X), np.asarray(labels, np.intp)
    weights = _weights(X, sample_weight)
    sizes = np.bincount(members, weights, n_clusters).astype(float)
    sums = np.stack([np.bincount(members, weights * column, n_clusters) for column in X.T], axis=1)
    with np.errstate(invalid="ignore"):
        return sums / sizes[:, None], sizes


def lloyd(
    X: ArrayLike, centers: ArrayLike, *, sample_weight: ArrayLike | None = None, max_iter: int = 300
) -> Result:
    """Alternate the two steps until no centre moves."""
    X, centers = np.asarray(X), np.array(centers, float)
    weights = _weights(X, sample_weight)
    labels, nearest = assign(X, centers)
    n_iter, moved = 0, True
    while moved and n_iter < max_iter:
        _refill(X, labels, np.where(weights > 0, nearest, 0), weights, len(centers))
        means, sizes = update(X, labels, len(centers), weights)
        previous, centers = centers, np.where(sizes[:, None] > 0, means, centers)
        n_iter, moved = n_iter + 1, not np.array_equal(centers, previous)
        if moved:
            labels, nearest = assign(X, centers)
    return Result(centers, labels, float(weights @ nearest), n_iter)


def kmeans_plusplus(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = None,
    n_local_trials: int | None = None,
) -> tuple[Floats, Integers]:
    """Draw trial rows in proportion to their squared distance, and keep the best at each step."""
    X, stream = np.asarray(X, float), np.random.RandomState(random_state)
    weights = _weights(X, sample_weight)
    n_trials = n_local_trials or 2 + int(np.log(n_clusters))
    chosen = [stream.choice(len(X), p=weights / weights.sum())]
    nearest = assign(X, X[chosen])[1]
    for _ in range(n_clusters - 1):
        mass = np.cumsum(weights * nearest)
        trials = np.searchsorted(mass, stream.random(n_trials) * mass[-1])
        outcomes = np.array([np.minimum(nearest, assign(X, X[[row]])[1]) for row in trials])
        best = np.argmin(outcomes @ weights)
        chosen.append(trials[best])
        nearest = outcomes[best]
    return X[chosen], np.array(chosen)


def elbow(X: ArrayLike, ks: Iterable[int], *, random_state: int | None = None) -> Floats:
    """The WCSS of one fit for each k."""
    starts = (kmeans_plusplus(X, k, random_state=random_state)[0] for k in ks)
    return np.array([lloyd(X, centers).inertia for centers in starts])


def _weights(X: NDArray[Any], sample_weight: ArrayLike | None) -> Floats:
    return np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)


def _refill(X: NDArray[Any], labels: Integers, nearest: Floats, weights: Floats, k: int) -> None:
    """Give each empty cluster the farthest distinct row that its own cluster can spare."""
    counts = np.bincount(labels[weights > 0], minlength=k)
    for empty in np.flatnonzero(counts == 0):
        nearest[counts[labels] < 2] = 0
        row = nearest.argmax()
        if nearest[row] > 0:
            counts[labels[row]] -= 1
            labels[row] = empty
            nearest[(X[row] == X).all(axis=1)] = 0
