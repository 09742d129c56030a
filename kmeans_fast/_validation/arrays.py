"""Matrices, weights and labels, in the form that the kernels read."""

from __future__ import annotations

import math
import mmap
import reprlib
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import _core
from kmeans_fast._types import Labels, Matrix, Stored, Vector
from kmeans_fast._validation.copying import CountThreads, copy_rows, one_thread
from kmeans_fast._validation.frames import frame_to_array, is_dask
from kmeans_fast._validation.options import MOST_CLUSTERS
from kmeans_fast._validation.refusals import check_finite, place
from kmeans_fast._validation.sparse import check_places, is_sparse, to_csr

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
NARROW_TYPES = np.dtype(np.uint8), np.dtype(np.int8), np.dtype(np.float16)
WEIGHT_RANGE = 1e-100, 1e100
KIND_NAMES = {"c": "complex numbers", "M": "dates", "m": "durations", "V": "records"}


def check_rows(values: Any, count_threads: CountThreads = one_thread) -> Stored:
    """X as the kernels read it, which is `values` itself if they can read that."""
    if _core.is_ready(values):
        return values
    if is_sparse(values):
        return check_sparse(values, "X")
    array = values if type(values) is np.ndarray else to_array(values, "X", count_threads)
    check_shape(array, values, "X")
    if array.itemsize < 4 and array.dtype in NARROW_TYPES:
        return np.require(array, requirements=["C", "A"])
    if array.dtype.kind in "biuf" and array.itemsize <= 8 and not _core.is_ready(array):
        converted = np.empty(array.shape, float_type(array.dtype))
        copy_rows(array, converted, count_threads)
        return converted
    return to_floats(array, "X")


def check_sparse(values: Any, name: str) -> Stored:
    check_shape(values, values, name)
    matrix = to_csr(values, name)
    matrix.data = to_floats(matrix.data, name)
    return matrix


def check_matrix(values: Any, name: str = "X") -> Matrix:
    """A C-ordered float32 or float64 matrix, which is `values` itself if it is one already."""
    array = values if type(values) is np.ndarray else to_array(values, name)
    check_shape(array, values, name)
    return to_floats(array, name)


def check_centers(values: Any, name: str, metric: str) -> Matrix:
    if type(values) is not np.ndarray and is_sparse(values):
        matrix = check_sparse(values, name)
        check_places(matrix.indices, len(matrix.data), matrix.shape[1], name)
        values = matrix.toarray()
    centers = check_matrix(values, name)
    if metric == "cosine" and not (has_direction := centers.any(axis=1)).all():
        raise ValueError(
            f"{name} is all zeros in row {has_direction.argmin()}, so that centre has no "
            "direction. Give another, or use another metric than 'cosine'."
        )
    return centers


def check_shape(array: Any, values: Any, name: str) -> None:
    if 0 in array.shape:
        raise ValueError(
            f"{name} is empty, with shape {array.shape}. Give at least one row and column."
        )
    if array.ndim == 0:
        raise ValueError(
            f"{name} is {reprlib.repr(values)}. Give a 2-D array, a list of rows or a data frame."
        )
    if array.ndim != 2:
        advice = (
            f"Use np.reshape({name}, (-1, 1)) for one feature, or (1, -1) for one row."
            if array.ndim == 1
            else "Reshape it so that each row is one item to cluster."
        )
        raise ValueError(f"{name} must be 2-D, but has shape {array.shape}. {advice}")


def to_array(values: Any, name: str, count_threads: CountThreads = one_thread) -> NDArray[Any]:
    if isinstance(values, np.ndarray):
        mask = getattr(values, "mask", np.False_)
        return np.where(mask, np.nan, np.asarray(values)) if mask.any() else np.asarray(values)
    if is_sparse(values):
        raise ValueError(f"{name} is sparse, and must be dense here. Pass {name}.toarray().")
    if is_dask(values):
        raise ValueError(
            f"{name} is a Dask collection, and must be in memory here. Only KMeans and elbow fit "
            f"Dask arrays. Pass {name}.compute(), or a sample that fits in memory."
        )
    kind = type(values)
    if hasattr(kind, "collect"):
        raise ValueError(f"{name} is a {kind.__name__}, not yet computed. Pass {name}.collect().")
    if hasattr(kind, "columns") and hasattr(kind, "to_numpy"):
        return frame_to_array(values, name, count_threads)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(
            f"{name} is not rectangular. Give every row the same length. ({error})"
        ) from None
    # NumPy turns a whole list into text if one item is text, which would hide that item.
    return np.asarray(values, dtype=object) if array.dtype.kind in "SU" else array


def to_floats(array: NDArray[Any], name: str) -> Matrix:
    dtype, flags = array.dtype, array.flags
    if dtype in (FLOAT64, FLOAT32) and flags.c_contiguous and flags.aligned:
        return array
    if dtype.kind in KIND_NAMES:
        raise ValueError(
            f"{name} holds {KIND_NAMES[dtype.kind]} ({dtype}). "
            "Convert them to columns of real numbers."
        )
    if dtype.kind not in "biuf":
        check_items(array, name)
    return convert(array, float_type(dtype), name)


def float_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


def check_items(array: NDArray[Any], name: str) -> None:
    for index, value in np.ndenumerate(array):
        if not is_real(value):
            shown = value.item() if isinstance(value, np.str_ | np.bytes_) else value
            raise ValueError(
                f"{name} has {shown!r} at {place(index)}, which is not a real number. "
                "Drop it, or encode it as a number."
            )


def is_real(value: object) -> bool:
    # Not numbers.Real, which leaves out Decimal and takes in NumPy's durations.
    return isinstance(value, Number | np.bool_) and not isinstance(
        value, complex | np.complexfloating | np.timedelta64
    )


def convert(array: NDArray[Any], dtype: np.dtype[Any], name: str) -> Matrix:
    try:
        with np.errstate(over="raise", under="ignore"):
            return np.require(array, dtype, ["C", "A"])
    except (OverflowError, FloatingPointError):
        index = np.unravel_index(np.argmax(abs(array) > float(np.finfo(dtype).max)), array.shape)
        raise ValueError(
            f"{name} has {reprlib.repr(array.item(index))} at {place(index)}, which is too large "
            f"for {dtype}. Rescale the values, or drop that row."
        ) from None


def is_mapped(array: Any) -> bool:
    """Whether the array's memory is a mapped file."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


def check_width(X: Stored, centers: Matrix, name: str) -> None:
    if X.shape[1] != centers.shape[1]:
        raise ValueError(
            f"X has {X.shape[1]} features, but {name} has {centers.shape[1]}. "
            "Give both the same columns, in the same order."
        )
    if len(centers) > MOST_CLUSTERS:
        raise ValueError(f"{name} has {len(centers)} rows. The limit is {MOST_CLUSTERS} clusters.")


def check_start(values: Any, rows: _core.Rows, n_clusters: int, name: str) -> Matrix:
    """Starting centres, in the type that the rows call for."""
    X, centers = rows.array, check_centers(values, name, rows.metric)
    check_width(X, centers, name)
    if len(centers) != n_clusters:
        raise ValueError(
            f"{name} has {len(centers)} rows, but n_clusters is {n_clusters}. "
            "Give one row per cluster."
        )
    if centers.dtype != rows.dtype:
        centers = convert(centers, rows.dtype, name)
    if not _core.all_finite(centers):
        check_finite(X, "X")  # the likelier cause, as centres are often taken from X
        check_finite(centers, name)
    return centers


def check_per_row(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    array = values if type(values) is np.ndarray else to_array(values, name)
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {array.shape}, but X has {n_rows} rows. Give one value per row."
        )
    return array


def check_weights(values: Any, n_rows: int) -> Vector | None:
    if values is None:
        return None
    name = "sample_weight"
    array = check_per_row(np.full(n_rows, values) if is_real(values) else values, n_rows, name)
    weights = to_floats(array, name).astype(FLOAT64, copy=False)
    least, most = weights.min(), weights.max()
    if not 0 <= least <= most < math.inf:
        check_finite(weights, name)
        raise ValueError(
            f"{name} has {least:g} at row {weights.argmin()}. Weights cannot be negative; "
            "use 0 to ignore a row."
        )
    if most == 0:
        raise ValueError(f"{name} is zero for every row. Give some row a positive weight.")
    if not WEIGHT_RANGE[0] <= most <= WEIGHT_RANGE[1]:
        raise ValueError(
            f"{name} peaks at {most:g}, at row {weights.argmax()}. Rescale the weights so that "
            f"the largest is between {WEIGHT_RANGE[0]:g} and {WEIGHT_RANGE[1]:g}."
        )
    return weights


def check_labels(values: Any, n_rows: int, n_clusters: int) -> Labels:
    labels = check_per_row(values, n_rows, "labels")
    if labels.dtype.kind not in "iub":
        raise ValueError(
            f"labels has type {labels.dtype}. Give integers from 0 to {n_clusters - 1}."
        )
    least, most = labels.argmin(), labels.argmax()  # on few rows, far quicker than min and max
    if labels.item(least) < 0 or labels.item(most) >= n_clusters:
        row = least if labels[least] < 0 else most
        raise ValueError(
            f"labels has {labels[row]} at row {row}, but n_clusters is {n_clusters}. "
            f"Give labels from 0 to {n_clusters - 1}."
        )
    return labels.astype(np.int32, "C", copy=not labels.flags.aligned)


def check_out(out: Any, wanted: list[Any], inputs: list[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Two arrays of the wanted shapes and types, for the kernels to write into."""
    if not isinstance(out, tuple | list) or len(out) != len(wanted):
        raise ValueError("out must be a pair of arrays, one for each result.")
    for index, (array, (shape, dtype)) in enumerate(zip(out, wanted, strict=True)):
        fits = isinstance(array, np.ndarray) and array.shape == shape and array.dtype == dtype
        if not (fits and array.flags.carray):
            raise ValueError(
                f"out[{index}] must be a writable, C-ordered {np.dtype(dtype)} array "
                f"of shape {shape}."
            )
        others = [*out[:index]]
        for given in inputs:
            others += [given.data, given.indices, given.indptr] if is_sparse(given) else [given]
        if any(other is not None and np.may_share_memory(array, other) for other in others):
            raise ValueError(f"out[{index}] shares memory with another argument. Give it its own.")
    return out[0], out[1]


def number_labels(values: Any, n_rows: int) -> tuple[NDArray[Any], Labels]:
    """The different labels, of any one type, in order, and each row's place among them."""
    labels = check_per_row(values, n_rows, "labels")
    try:
        kinds, numbers = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError("labels mixes types or has gaps. Give all numbers or all text.") from None
    if (missing := labels != labels).any():
        raise ValueError(f"labels has NaN at row {missing.argmax()}. Give every row a cluster.")
    return kinds, numbers.astype(np.int32)


def check_partition(values: Any, n_rows: int, name: str = "labels") -> Labels:
    kinds, numbers = number_labels(values, n_rows)
    if not 2 <= len(kinds) < n_rows:
        raise ValueError(
            f"{name} has {len(kinds)} different values in {n_rows} rows. "
            "A silhouette needs at least 2 clusters, and fewer clusters than rows."
        )
    return numbers
