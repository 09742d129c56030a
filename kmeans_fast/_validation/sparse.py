"""SciPy's sparse matrices and arrays.

SciPy's own routines trust their index arrays, so those are checked before any is called. The
kernels check the columns of a CSR matrix as they first read it.
"""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast._types import Stored

MOST_ROWS_OR_COLUMNS = 2**31 - 1


def is_sparse(values: Any) -> bool:
    # The type is asked, because a frame offers its columns as attributes, whatever their names.
    return hasattr(type(values), "tocsr")


def to_csr(matrix: Any, name: str) -> Stored:
    """A new CSR object, which shares the arrays of `matrix` if that is one already."""
    if max(matrix.shape) > MOST_ROWS_OR_COLUMNS:
        raise ValueError(
            f"{name} has shape {matrix.shape}, and a sparse matrix may have at most "
            f"{MOST_ROWS_OR_COLUMNS} rows and columns. Drop the empty ones."
        )
    matrix = copy(matrix)
    if matrix.format in ("coo", "csr", "csc") and matrix.data.ndim != 1:
        raise malformed(name, "data must be one-dimensional")
    if matrix.format == "coo":
        for axis, places, size in zip(
            ("row", "col"), (matrix.row, matrix.col), matrix.shape, strict=True
        ):
            check_places(places, len(matrix.data), size, name, axis)
    elif matrix.format in ("csr", "csc", "bsr"):
        n_runs, size = np.floor_divide(matrix.shape, getattr(matrix, "blocksize", 1)).tolist()
        if matrix.format == "csc":
            n_runs, size = size, n_runs
        count = check_pointers(matrix.indptr, n_runs, len(matrix.data), name)
        matrix.data, matrix.indices = matrix.data[:count], matrix.indices[:count]
        if (
            matrix.format != "csr"
            or matrix.indices.dtype != np.int32
            or len(matrix.indices) < count
        ):
            check_places(matrix.indices, count, size, name)
    return matrix.tocsr()


def check_pointers(pointers: NDArray[Any], n_runs: int, n_values: int, name: str) -> int:
    """Returns the number of entries."""
    if pointers.shape != (n_runs + 1,) or pointers.dtype.kind not in "iu":
        raise malformed(name, f"indptr must be {n_runs + 1} integers")
    if pointers[0] != 0 or (pointers[1:] < pointers[:-1]).any():
        raise malformed(name, "indptr must start at 0 and never fall")
    if pointers[-1] > n_values:
        raise malformed(name, f"indptr ends at {pointers[-1]}, but data has {n_values} values")
    return int(pointers[-1])


def check_places(
    places: NDArray[Any], count: int, size: int, name: str, field: str = "indices"
) -> None:
    if places.shape != (count,) or places.dtype.kind not in "iu":
        raise malformed(name, f"{field} must be {count} integers, one for each value")
    if count and not 0 <= places.min() <= places.max() < size:
        at = np.argmax((places < 0) | (places >= size))
        raise malformed(name, f"{field}[{at}] is {places[at]}, outside 0 to {size - 1}")


def malformed(name: str, fault: str) -> ValueError:
    return ValueError(f"{name} is a malformed sparse matrix: {fault}. Build it again.")


def sum_repeats(matrix: Stored) -> Stored:
    """A copy with one entry for each place."""
    summed = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape, copy=True)
    summed.sum_duplicates()
    return summed
