"""Judges of a clustering, in float64 and independent of every library that they judge."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .synthetic import Array


def _blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Cut the rows so that a block of temporaries stays in cache."""
    step = max(256, 2**16 // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def nearest(X: Array, centers: Array) -> Array:
    """Return the index of each row's nearest centre, up to rounding."""
    origin = np.median(centers.astype(np.float64), axis=0)  # an offset would cancel digits
    moved = centers - origin
    half_norms = (moved**2).sum(axis=1) / 2
    blocks = _blocks(len(X), max(centers.shape))
    return np.concatenate([(half_norms - (X[b] - origin) @ moved.T).argmin(1) for b in blocks])


def _sparse_wcss(X: Any, centers: Array, labels: Array | None) -> float:
    X, centers = X.astype(np.float64), centers.astype(np.float64)
    squares = (centers**2).sum(axis=1) - 2 * (X @ centers.T)
    own = squares.min(axis=1) if labels is None else squares[np.arange(len(labels)), labels]
    return float(own.sum() + X.multiply(X).sum())


def wcss(X: Any, centers: Array, labels: Array | None = None) -> float:
    """Sum the squared distances from rows to their centres, by default the nearest ones."""
    if not isinstance(X, np.ndarray):
        return _sparse_wcss(X, centers, labels)
    if labels is None:
        labels = nearest(X, centers)
    centers = centers.astype(np.float64)
    residuals = (X[b] - centers[labels[b]] for b in _blocks(*X.shape))
    return float(sum(np.einsum("ij,ij->", block, block) for block in residuals))


def unit_rows(X: Array) -> Array:
    norms = np.linalg.norm(X, axis=1, keepdims=True)
    return np.asarray(X / np.where(norms > 0, norms, 1))


def objective(X: Any, centers: Array, labels: Array | None, metric: str) -> float:
    """Sum each row's L1 distance, 1 − cosine or, for any other `metric`, squared distance."""
    if metric == "cosine":
        return wcss(unit_rows(X), unit_rows(centers.astype(np.float64)), labels) / 2
    if metric == "manhattan":
        assert labels is not None
        centers = centers.astype(np.float64)
        return float(sum(np.abs(X[b] - centers[labels[b]]).sum() for b in _blocks(*X.shape)))
    return wcss(X, centers, labels)


def share_found(X: Array, y: Array, centers: Array) -> float:
    """Return the share of planted clusters found: 1 - centroid index / k (Fränti et al. 2014)."""
    means = np.array([X[y == group].mean(axis=0) for group in np.unique(y)])
    n_matched = min(len(set(nearest(centers, means))), len(set(nearest(means, centers))))
    return n_matched / len(means)
