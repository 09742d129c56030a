"""The optimal clustering of one feature, in memory linear in the number of rows.

Optimal clusters are runs of the sorted values, and their WCSS is convex in k. So some penalty per
cluster makes k the best number, and a search over penalties replaces a table of n x k solutions
(Aggarwal, Schieber and Tokuyama 1994; Gronlund et al. 2017).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._types import Indices, Matrix, Vector

N_GUESSES = 4


class Segments(NamedTuple):
    edges: Indices
    wcss: float

    @property
    def k(self) -> int:
        return len(self.edges) - 1


def optimal_centers(rows: _core.Rows, k: int, known_wcss: float) -> Matrix:
    """The best centres, given the WCSS of any k clusters, which must be positive."""
    values, weights = distinct_values(rows)
    if len(values) <= k:
        return np.resize(values, (k, 1)).astype(rows.dtype)
    segmenter = _core.Segmenter(values, weights, find_pieces(values, weights, known_wcss))
    starts = search_penalties(segmenter, len(values), k, known_wcss)[:-1]
    del segmenter  # its buffers and the arrays below would together pass the memory promise
    offsets = values - np.repeat(values[starts], np.diff(np.r_[starts, len(values)]))
    shifts = np.add.reduceat(weights * offsets, starts) / np.add.reduceat(weights, starts)
    return np.asarray(values[starts] + shifts, rows.dtype)[:, None]


def find_pieces(values: Vector, weights: Vector, known_wcss: float) -> Indices:
    """Two neighbours that would cost more than the known WCSS by themselves are never together."""
    pair_weights = weights[:-1] * (weights[1:] / (weights[:-1] + weights[1:]))
    gaps = np.flatnonzero(pair_weights * np.diff(values) ** 2 > 2 * known_wcss) + 1
    return np.concatenate([[0], gaps, [len(values)]])


def distinct_values(rows: _core.Rows) -> tuple[Vector, Vector]:
    column = (rows.array.toarray() if rows.is_sparse else rows.array)[:, 0]
    if rows.weights is None:
        values, counts = np.unique(column, return_counts=True)
        return values.astype(np.float64), counts.astype(np.float64)
    values, places = np.unique(column, return_inverse=True)
    weights = np.bincount(places, rows.weights).astype(np.float64)
    return values[weights > 0].astype(np.float64), weights[weights > 0]


def search_penalties(segmenter: _core.Segmenter, n: int, k: int, known_wcss: float) -> Indices:
    """The edges of the best k segments."""
    fewer, more = None, Segments(np.arange(n + 1), 0.0)
    penalty, n_tried, on_chord = 2 * known_wcss / k, 0, False  # the slope, if WCSS goes as 1 / k^2
    while more.k > k:
        found = Segments(*segmenter.solve(penalty))
        if on_chord and fewer is not None and not fewer.k < found.k < more.k:
            return splice(fewer.edges, more.edges, k)
        if found.k >= k:
            more = found if found.k < more.k else more
        elif fewer is None or found.k > fewer.k:
            fewer = found
        n_tried += 1
        if fewer is None or (n_tried < N_GUESSES and more.k == n):
            penalty *= (found.k / k) ** 3 if n_tried < N_GUESSES else 4
        else:
            penalty, on_chord = (fewer.wcss - more.wcss) / (more.k - fewer.k), True
    return more.edges


def splice(fewer: Indices, more: Indices, k: int) -> Indices:
    """k segments from two solutions that tie under one penalty, with fewer and with more.

    Where a segment of `more` lies inside one of `fewer`, the two can swap tails at no cost.
    """
    extra = k + 1 - len(fewer)
    cut = int(np.argmax(more[extra + 1 : k + 1] <= fewer[1:]))
    return np.concatenate([more[: cut + extra + 1], fewer[cut + 1 :]])
