"""Checked input, handed to the kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from kmeans_fast import _core
from kmeans_fast._threads import thread_count
from kmeans_fast._types import Matrix
from kmeans_fast._validation import check_matrix, check_weights, check_width, is_mapped

# Multiply-adds below which one thread is quickest, so the cores need not even be counted.
SMALL_JOB = 20_000


def rows_to_fit(values: Any, sample_weight: Any, n_threads: object) -> _core.Rows:
    X = check_matrix(values)
    weights = check_weights(sample_weight, len(X))
    return _core.Rows(X, thread_count(n_threads), weights, cacheable=not is_mapped(X))


def rows_and_centers(
    values: Any, given_centers: Any, name: str, n_threads: object
) -> tuple[_core.Rows, Matrix]:
    """Rows to measure against centres, which take the wider of the two types."""
    X, centers = check_matrix(values), check_matrix(given_centers, name)
    check_width(X, centers, name)
    if X.itemsize > centers.itemsize:
        centers = centers.astype(np.float64)
    alone = n_threads is None and X.size * len(centers) < SMALL_JOB
    rows = _core.Rows(X, 1 if alone else thread_count(n_threads), wide=centers.itemsize == 8)
    return rows, centers
