"""The two steps of Lloyd's algorithm, for callers that run their own loop."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._data import rows_and_centers, rows_to_fit
from kmeans_fast._types import Labels, Matrix, Vector
from kmeans_fast._validation import Guard, check_labels, check_n_clusters


def assign(
    X: ArrayLike, centers: ArrayLike, *, n_threads: int | None = None
) -> tuple[Labels, Vector]:
    """Find each row's nearest centre, with ties to the lowest index.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    centers : array-like of shape (n_clusters, n_features)
    n_threads : int, optional
        By default, every core that the process may use.

    Returns
    -------
    labels : int32 array of shape (n_samples,)
    sq_distances : float64 array of shape (n_samples,)
        The squared distance from each row to its centre.
    """
    return assign_named(X, centers, "centers", n_threads)


def assign_named(
    X: ArrayLike, centers: ArrayLike, name: str, n_threads: int | None
) -> tuple[Labels, Vector]:
    rows, checked = rows_and_centers(X, centers, name, n_threads)
    labels, sq_distances = np.empty(rows.n, np.int32), np.empty(rows.n)
    with Guard(rows.array, checked, name):
        _core.assign(rows, checked, labels, sq_distances)
    return labels, sq_distances


def update(
    X: ArrayLike,
    labels: ArrayLike,
    n_clusters: int,
    sample_weight: ArrayLike | None = None,
    *,
    n_threads: int | None = None,
) -> tuple[Matrix, Vector]:
    """Find the mean of each cluster.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
    labels : integer array-like of shape (n_samples,)
        From 0 to ``n_clusters - 1``.
    n_clusters : int
    sample_weight : array-like of shape (n_samples,), optional
    n_threads : int, optional
        By default, every core that the process may use.

    Returns
    -------
    centers : array of shape (n_clusters, n_features)
        A cluster of size 0 has no mean, and its row is NaN.
    sizes : float64 array of shape (n_clusters,)
        Each cluster's total weight, which without weights is its number of rows.
    """
    n_clusters = check_n_clusters(n_clusters)
    rows = rows_to_fit(X, sample_weight, n_threads)
    checked = check_labels(labels, rows.n, n_clusters)
    with Guard(rows.array):
        return cluster_means(rows, checked, n_clusters)


def cluster_means(rows: _core.Rows, labels: Labels, n_clusters: int) -> tuple[Matrix, Vector]:
    centers, sizes = np.empty((n_clusters, rows.d), rows.array.dtype), np.empty(n_clusters)
    _core.update(rows, labels, centers, sizes)
    return centers, sizes
