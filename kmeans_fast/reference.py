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


def costs(X: ArrayLike, centers: ArrayLike, metric: str = "euclidean") -> Floats:
    """What each row adds to the objective at each centre, of shape (n_samples, n_clusters)."""
    X, centers = np.asarray(X, float), np.asarray(centers, float)
    if metric == "manhattan":
        return np.asarray(np.abs(X[:, None, :] - centers).sum(axis=2))
    if metric == "cosine":  # 1 - cosine, in the form that keeps the digits of a small angle
        chords = sq_distances(directions(X), directions(centers))
        return np.where(X.any(axis=1, keepdims=True), chords / 2, 1)
    return sq_distances(X, centers)


def directions(X: ArrayLike) -> Floats:
    """The rows scaled to length 1. A row of zeros stays so."""
    X = np.asarray(X, float)
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return np.asarray(X / np.where(lengths > 0, lengths, 1))


def assign(X: ArrayLike, centers: ArrayLike, metric: str = "euclidean") -> tuple[Integers, Floats]:
    """Each row's nearest centre, with ties to the lowest index, and its cost there."""
    X, centers = np.asarray(X), np.asarray(centers, float)
    labels, nearest = np.empty(len(X), np.intp), np.empty(len(X))
    step = 1 + (1 << 16) // centers.size  # so that the differences stay in the cache
    for start in range(0, len(X), step):
        block = slice(start, start + step)
        table = costs(X[block], centers, metric)
        labels[block], nearest[block] = table.argmin(axis=1), table.min(axis=1)
    return labels, nearest


def update(
    X: ArrayLike,
    labels: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None = None,
    metric: str = "euclidean",
) -> tuple[Floats, Floats]:
    """Each cluster's best centre, NaN if it is empty, and its total weight."""
    X, members = np.asarray(X), np.asarray(labels, np.intp)
    weights = _weights(X, sample_weight, metric)
    sizes = np.bincount(members, weights, n_clusters).astype(float)
    if metric == "manhattan":
        clusters = ((members == cluster) & (weights > 0) for cluster in range(n_clusters))
        return np.array([medians(X[inside], weights[inside]) for inside in clusters]), sizes
    X = directions(X) if metric == "cosine" else X
    sums = np.stack([np.bincount(members, weights * column, n_clusters) for column in X.T], axis=1)
    divisors = np.linalg.norm(sums, axis=1) if metric == "cosine" else sizes
    with np.errstate(invalid="ignore"):
        return sums / divisors[:, None], sizes


def medians(X: NDArray[Any], weights: Floats) -> Floats:
    """Each column's weighted median: midway between two values if they part the weight evenly."""
    if not len(X):
        return np.full(X.shape[1], np.nan)
    order, columns = X.argsort(axis=0), np.arange(X.shape[1])
    shares = np.cumsum(weights[order], axis=0) / weights.sum()
    middle = [(shares < half).sum(axis=0) for half in (0.5 - 5e-11, 0.5 + 5e-11)]
    return np.asarray(X[order[middle, columns], columns].mean(axis=0, dtype=float))


def outliers(nearest: Floats, weights: Floats, trim: float) -> NDArray[np.bool_]:
    """The costliest rows that together weigh no more than a share `trim` of all."""
    order, is_out = np.argsort(-nearest, kind="stable"), np.empty(len(nearest), bool)
    is_out[order] = np.cumsum(weights[order]) <= trim * weights.sum() * (1 + 1e-10)
    return is_out & (nearest > 0)


def lloyd(
    X: ArrayLike,
    centers: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    max_iter: int = 300,
    metric: str = "euclidean",
    trim: float = 0,
) -> Result:
    """Alternate the two steps until no centre moves. Trimmed rows get the label -1."""
    X = np.asarray(X)
    centers = directions(centers) if metric == "cosine" else np.array(centers, float)
    weights = _weights(X, sample_weight, metric)
    can_go = _weights(X, None, metric)

    def label() -> tuple[Integers, Floats, NDArray[np.bool_]]:
        labels, nearest = assign(X, centers, metric)
        is_out = outliers(nearest * can_go, weights, trim) if trim else np.zeros(len(X), bool)
        return labels, nearest, ~is_out

    labels, nearest, kept = label()
    n_iter, moved = 0, True
    while moved and n_iter < max_iter:
        _refill(X, labels, np.where(weights * kept > 0, nearest, 0), weights * kept, len(centers))
        best, _ = update(X, labels, len(centers), weights * kept, metric)
        previous, centers = centers, np.where(np.isnan(best), centers, best)
        n_iter, moved = n_iter + 1, not np.array_equal(centers, previous)
        if moved:
            labels, nearest, kept = label()
    inertia = float(_weights(X, sample_weight) @ (nearest * kept))
    return Result(centers, np.where(kept, labels, -1), inertia, n_iter)


def kmeans_plusplus(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = None,
    n_local_trials: int | None = None,
    metric: str = "euclidean",
) -> tuple[Floats, Integers]:
    """Draw trial rows in proportion to their cost, and keep the best at each step."""
    X, stream = np.asarray(X, float), np.random.RandomState(random_state)
    weights = _weights(X, sample_weight, metric)
    n_trials = n_local_trials or 2 + int(np.log(n_clusters))
    chosen = [stream.choice(len(X), p=weights / weights.sum())]
    nearest = assign(X, X[chosen], metric)[1]
    for _ in range(n_clusters - 1):
        mass = np.cumsum(weights * nearest)
        trials = np.searchsorted(mass, stream.random(n_trials) * mass[-1])
        outcomes = np.array([np.minimum(nearest, assign(X, X[[row]], metric)[1]) for row in trials])
        best = np.argmin(outcomes @ weights)
        chosen.append(trials[best])
        nearest = outcomes[best]
    return directions(X[chosen]) if metric == "cosine" else X[chosen], np.array(chosen)


def elbow(X: ArrayLike, ks: Iterable[int], *, random_state: int | None = None) -> Floats:
    """The WCSS of one fit for each k."""
    starts = (kmeans_plusplus(X, k, random_state=random_state)[0] for k in ks)
    return np.array([lloyd(X, centers).inertia for centers in starts])


def _weights(X: NDArray[Any], sample_weight: ArrayLike | None, metric: str = "euclidean") -> Floats:
    """For cosine, a row of zeros has no direction and so no weight."""
    weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
    return np.asarray(weights * X.any(axis=1)) if metric == "cosine" else weights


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
