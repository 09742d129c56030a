"""Sparse rows without their empty columns, which is most of them if features are hashed.

Centres are dense, so each column costs time and memory whether or not it is used.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import _core
from kmeans_fast._data import vary
from kmeans_fast._types import Matrix
from kmeans_fast._validation import check_start

AnyRows = TypeVar("AnyRows")
AnyOptions = TypeVar("AnyOptions")

LEAST_COLUMNS, MOST_ENTRIES_PER_COLUMN = 4096, 30  # otherwise the search costs more than it saves


class Columns(NamedTuple):
    is_kept: NDArray[np.bool_] | None = None  # None if all are

    def restore(self, centers: Matrix) -> Matrix:
        if self.is_kept is None:
            return centers
        wide = np.zeros((len(centers), len(self.is_kept)), centers.dtype)
        wide[:, self.is_kept] = centers
        return wide


def narrow_fit(rows: AnyRows, k: int, options: AnyOptions) -> tuple[AnyRows, AnyOptions, Columns]:
    """The same fit on fewer columns. `options` is a named tuple with `init` and `tol`."""
    given: Any = options
    if not (isinstance(rows, _core.Rows) and is_wide(rows)) or callable(given.init):
        return rows, options, Columns()
    is_used = used_columns(rows)
    start = None if isinstance(given.init, str) else check_start(given.init, rows, k, "init")
    if start is not None:
        is_used |= start.any(axis=0)
    if (share := is_used.mean()) > 0.5:
        return rows, options, Columns()
    # tol is set against the mean variance of all the features.
    init = given.init if start is None else start.compress(is_used, axis=1)
    narrow: Any = keep_columns(rows, is_used)
    return narrow, given._replace(init=init, tol=given.tol * share), Columns(is_used)


def narrow_rows(rows: _core.Rows) -> _core.Rows:
    return keep_columns(rows, used_columns(rows)) if is_wide(rows) else rows


def is_wide(rows: _core.Rows) -> bool:
    return rows.is_sparse and rows.d > max(LEAST_COLUMNS, rows.array.size / MOST_ENTRIES_PER_COLUMN)


def used_columns(rows: _core.Rows) -> NDArray[np.bool_]:
    is_used = np.zeros(rows.d, bool)
    is_used[rows.array.indices] = is_used[0] = True  # so that one at least is left
    return is_used


def keep_columns(rows: _core.Rows, is_kept: NDArray[np.bool_]) -> _core.Rows:
    X, (kept,) = rows.array, is_kept.nonzero()
    places = np.empty(rows.d, np.int32)
    places[kept] = np.arange(len(kept))
    narrow = type(X)((X.data, places.take(X.indices), X.indptr), (rows.n, len(kept)))
    return vary(rows, narrow, lengths=rows.lengths)
