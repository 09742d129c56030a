"""The two steps of Lloyd's algorithm, for callers that run their own loop."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._data import rows_and_centers, rows_to_fit
from kmeans_fast._threads import thread_count
from kmeans_fast._types import Data, Labels, Matrix, Metric, Vector
from kmeans_fast._validation import (
    Guard,
    check_labels,
    check_n_clusters,
    check_out,
    check_weights,
    explain_refusal,
)

INT32 = np.dtype(np.int32)


def assign(
    X: Data,
    centers: Data,
    sample_weight: ArrayLike | None = None,
    *,
    metric: Metric = "euclidean",
    out: tuple[Labels, Vector] | None = None,
    n_threads: int | None = None,
) -> tuple[Labels, Vector]:
    """Find each row's nearest centre, with ties to the lowest index.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    centers : array-like of shape (n_clusters, n_features)
    sample_weight : array-like of shape (n_samples,), optional
        Multiplies the second result, which then adds up to the weighted WCSS.
    metric : "euclidean", "cosine" or "manhattan"
    out : pair of arrays, optional
        Where to write the results. They are undefined after an error.
    n_threads : int, optional
        By default, every core that the process may use.

    Returns
    -------
    labels : int32 array of shape (n_samples,)
    sq_distances : float64 array of shape (n_samples,)
        The squared distance from each row to its centre; or 1 - cosine, or Manhattan distance.
    """
    if sample_weight is None and out is None:
        found = _core.assign_briefly(X, centers, metric, n_threads, thread_count, True)
        if found is not None:
            return found
    rows, checked = rows_and_centers(X, centers, "centers", n_threads, metric)
    weights = None if sample_weight is None else check_weights(sample_weight, rows.n)
    if out is not None:
        wanted = [((rows.n,), np.int32), ((rows.n,), np.float64)]
        out = check_out(out, wanted, [rows.array, checked, weights])
    try:  # a Guard would be a tenth of a small call
        labels, costs = nearest_centers(rows, checked, out)
        return labels, costs if weights is None else weigh(costs, weights)
    except _core.OutOfRange:
        raise explain_refusal(rows.array, checked, "centers") from None


def nearest_centers(
    rows: _core.Rows, centers: Matrix, out: tuple[Labels, Vector] | None = None
) -> tuple[Labels, Vector]:
    labels, costs = out or (np.empty(rows.n, INT32), np.empty(rows.n))
    _core.assign(rows, centers, labels, costs)
    return labels, costs


def nearest_labels(rows: _core.Rows, centers: Matrix, name: str) -> Labels:
    """Without the costs. `name` is what an error calls the centres."""
    labels = np.empty(rows.n, INT32)
    with Guard(rows.array, centers, name):
        _core.assign(rows, centers, labels)
    return labels


def weigh(costs: Vector, weights: Vector | None) -> Vector:
    """In place."""
    if weights is not None:
        with np.errstate(over="ignore", under="ignore"):
            costs *= weights
        if not _core.all_finite(costs):
            raise _core.OutOfRange
    return costs


def update(
    X: Data,
    labels: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None = None,
    *,
    metric: Metric = "euclidean",
    out: tuple[Matrix, Vector] | None = None,
    n_threads: int | None = None,
) -> tuple[Matrix, Vector]:
    """Find the centre of each cluster: its mean, its mean direction for cosine, or its medians.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    labels : integer array-like of shape (n_samples,)
        From 0 to ``n_clusters - 1``.
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), optional
    metric : "euclidean", "cosine" or "manhattan"
    out : pair of arrays, optional
        Where to write the results. They are undefined after an error.
    n_threads : int, optional
        By default, every core that the process may use.

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
        float32 for float32 or float16 data, otherwise float64. NaN where a cluster is empty.
    sizes : float64 array of shape (n_clusters,)
        Each cluster's total weight, which without weights is its number of rows.
    """
    if sample_weight is None and out is None:
        found = _core.update_briefly(X, labels, n_clusters, metric, n_threads)
        if found is not None:
            return found
    n_clusters = check_n_clusters(n_clusters)
    rows = rows_to_fit(X, sample_weight, n_threads, metric)
    checked = check_labels(labels, rows.n, n_clusters)
    if out is not None:
        wanted = [((n_clusters, rows.d), rows.dtype), ((n_clusters,), np.float64)]
        out = check_out(out, wanted, [rows.array, checked, rows.weights])
    with Guard(rows.array):
        return cluster_means(rows, checked, n_clusters, out)


def cluster_means(
    rows: _core.Rows, labels: Labels, n_clusters: int, out: tuple[Matrix, Vector] | None = None
) -> tuple[Matrix, Vector]:
    centers, sizes = out or (np.empty((n_clusters, rows.d), rows.dtype), np.empty(n_clusters))
    _core.update(rows, labels, centers, sizes)
    return centers, sizes
