"""Checked input, handed to the kernels."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from kmeans_fast import _core
from kmeans_fast._threads import thread_count
from kmeans_fast._types import Indices, Matrix, Stored, Vector
from kmeans_fast._validation import (
    check_centers,
    check_metric,
    check_places,
    check_rows,
    check_trim,
    check_weights,
    check_width,
    explain_refusal,
    is_mapped,
    sum_repeats,
)
from kmeans_fast._validation.copying import in_parts

# Multiply-adds below which one thread is quickest, so the cores need not even be counted.
SMALL_JOB = 20_000


def rows_to_fit(
    values: Any, sample_weight: Any, n_threads: object, metric: str = "euclidean", trim: float = 0
) -> _core.Rows:
    X = check_rows(values, partial(thread_count, n_threads))
    check_metric(metric, X)
    weights = check_weights(sample_weight, X.shape[0])
    return open_rows(
        X, thread_count(n_threads), weights, False, metric, check_trim(trim), not is_mapped(X)
    )


def rows_and_centers(
    values: Any, given_centers: Any, name: str, n_threads: object, metric: str = "euclidean"
) -> tuple[_core.Rows, Matrix]:
    """Rows to measure against centres, which take the wider of the two types."""
    X, centers = values, given_centers
    is_euclidean = type(metric) is str and metric == "euclidean"
    if not (is_euclidean and _core.is_ready(X) and _core.is_ready(centers)):
        X = check_rows(values, partial(thread_count, n_threads))
        check_metric(metric, X)
        centers = check_centers(given_centers, name, metric)
    check_width(X, centers, name)
    alone = n_threads is None and X.size * len(centers) + centers.size < SMALL_JOB
    rows = open_rows(
        X, 1 if alone else thread_count(n_threads), None, centers.itemsize == 8, metric
    )
    return rows, centers.astype(rows.dtype, copy=False)


def open_rows(
    X: Stored,
    n_threads: int,
    weights: Vector | None,
    wide: bool,
    metric: str,
    trim: float = 0,
    cacheable: bool = False,
    lengths: Vector | None = None,
) -> _core.Rows:
    try:
        return _core.Rows(X, n_threads, weights, wide, str(metric), trim, cacheable, lengths)
    except _core.RepeatedColumn:
        summed = sum_repeats(X)
    except _core.BadColumn:
        check_places(X.indices, len(X.data), X.shape[1], "X")
        raise
    except _core.OutOfRange:
        raise explain_refusal(X, None, "") from None
    return open_rows(summed, n_threads, weights, wide, metric, trim, cacheable)


def vary(rows: _core.Rows, X: Stored = None, **changes: Any) -> _core.Rows:
    """Rows like these, but for X and the arguments of `open_rows` that are given."""
    same = {
        "n_threads": rows.n_threads,
        "weights": rows.given_weights,
        "wide": rows.dtype.itemsize == 8,
        "metric": rows.metric,
        "trim": rows.trim,
        "cacheable": rows.cacheable,
        "lengths": rows.lengths if X is None and not {"wide", "metric"} & {*changes} else None,
    }
    return open_rows(rows.array if X is None else X, **same | changes)  # type: ignore[arg-type]


def select(rows: _core.Rows, chosen: Indices | slice, **changes: Any) -> _core.Rows:
    """Some of the rows, with their weights."""
    X = rows.array[chosen] if rows.is_sparse or isinstance(chosen, slice) else copy_of(rows, chosen)
    weights = None if rows.given_weights is None else rows.given_weights[chosen]
    return vary(rows, X, **{"weights": weights} | changes)


def copy_of(rows: _core.Rows, chosen: Indices) -> Stored:
    X = np.empty((len(chosen), rows.d), rows.array.dtype)
    # The default mode would use a buffer.
    in_parts(X, lambda part: rows.array.take(chosen[part], 0, X[part], "clip"), rows.n_threads)
    return X


def heaviest_row(rows: _core.Rows) -> Matrix:
    """A start for a single cluster."""
    return rows.take([0 if rows.weights is None else int(rows.weights.argmax())])


def keep_only(rows: _core.Rows, kept: Any) -> _core.Rows:
    """The same rows, with no weight where `kept` is False, and no further trimming."""
    return vary(rows, weights=kept * (1.0 if rows.weights is None else rows.weights), trim=0)
