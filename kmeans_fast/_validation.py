"""The only place where arrays and options are checked.

X is not scanned for NaN here. The kernels meet every value anyway, and `Guard` explains what
they refuse.
"""

from __future__ import annotations

import math
import mmap
from collections.abc import Collection, Iterable
from numbers import Integral, Number, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import _core
from kmeans_fast._types import Labels, Matrix, Vector

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
MOST_CLUSTERS = 1 << 27
WEIGHT_RANGE = 1e-100, 1e100
KIND_NAMES = {"c": "complex numbers", "M": "dates", "m": "durations", "V": "records"}


def check_matrix(values: Any, name: str = "X") -> Matrix:
    """A C-ordered float32 or float64 matrix, which is `values` itself if it is one already."""
    array = values if type(values) is np.ndarray else to_array(values, name)
    if array.ndim != 2:
        advice = (
            f" Use np.reshape({name}, (-1, 1)) for one feature, or (1, -1) for one row."
            if array.ndim == 1
            else " Reshape it so that each row is one item to cluster."
        )
        raise ValueError(
            f"{name} must be 2-D, (n_samples, n_features), but has shape {array.shape}.{advice}"
        )
    if array.size == 0:
        raise ValueError(f"{name} is empty, with shape {array.shape}. Give at least one row and column.")
    return to_floats(array, name)


def to_array(values: Any, name: str) -> NDArray[Any]:
    if hasattr(values, "tocsr"):
        raise ValueError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
    if hasattr(values, "columns") and hasattr(values, "dtypes"):
        return frame_to_array(values, name)
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        return np.where(values.mask, np.nan, np.asarray(values)) if values.mask.any() else np.asarray(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular. Give every row the same length. ({error})") from None
    # NumPy turns a whole list into text if one item is text, which would hide that item.
    return np.asarray(values, dtype=object) if array.dtype.kind in "SU" else array


def frame_to_array(frame: Any, name: str) -> NDArray[Any]:
    """Column types are checked first, because converting a frame turns dates into numbers."""
    for column, dtype in zip(frame.columns, frame.dtypes, strict=True):
        is_polars = hasattr(dtype, "is_numeric")
        numeric = dtype.is_numeric() if is_polars else dtype.kind in "biuf"
        if not (numeric or str(dtype) in ("Boolean", "object")):
            raise ValueError(
                f"{name} has type {dtype} in column {column!r}. Drop that column, or encode it as numbers."
            )
    if hasattr(frame, "iloc") and all(dtype.kind in "biuf" for dtype in frame.dtypes):
        narrow = all(dtype.kind == "f" and dtype.itemsize <= 4 for dtype in frame.dtypes)
        return np.asarray(frame.to_numpy(FLOAT32 if narrow else FLOAT64, na_value=np.nan))
    return np.asarray(frame)


def to_floats(array: NDArray[Any], name: str) -> Matrix:
    dtype, flags = array.dtype, array.flags
    if (dtype is FLOAT64 or dtype is FLOAT32) and flags.c_contiguous and flags.aligned:
        return array
    if dtype.kind in KIND_NAMES:
        raise ValueError(
            f"{name} holds {KIND_NAMES[dtype.kind]} ({dtype}). Convert them to columns of real numbers."
        )
    if dtype.kind not in "biuf":
        for index, value in np.ndenumerate(array):
            if not is_real(value):
                shown = value.item() if isinstance(value, np.generic) else value
                raise ValueError(
                    f"{name} has {shown!r} at {place(index)}, which is not a real number. "
                    "Drop it, or encode it as a number."
                )
    narrow = dtype.kind == "f" and dtype.itemsize <= 4
    try:
        with np.errstate(over="raise"):
            return np.require(array, FLOAT32 if narrow else FLOAT64, "CA")
    except (OverflowError, FloatingPointError):
        raise ValueError(f"{name} has a value too large for float64. Rescale it.") from None


def is_real(value: object) -> bool:
    return isinstance(value, Real | np.bool_) or (
        isinstance(value, Number) and not isinstance(value, complex | np.complexfloating)
    )


def place(index: tuple[Any, ...]) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))


def is_mapped(array: Any) -> bool:
    """Whether the array's memory is a mapped file."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


def column_names(values: Any) -> NDArray[Any] | None:
    names = getattr(values, "columns", None)
    if names is None or not all(isinstance(name, str) for name in names):
        return None
    return np.array(list(names), dtype=object)


def check_columns(values: Any, fitted: NDArray[Any] | None) -> None:
    names = None if fitted is None else column_names(values)
    if names is None or fitted is None:
        return
    for position, (name, expected) in enumerate(zip(names, fitted, strict=False)):
        if name != expected:
            raise ValueError(
                f"X has {name!r} as column {position}, where the model was fitted on {expected!r}. "
                "Pass X[list(model.feature_names_in_)]."
            )


def check_width(X: Matrix, centers: Matrix, name: str) -> None:
    if X.shape[1] != centers.shape[1]:
        raise ValueError(
            f"X has {X.shape[1]} features, but {name} has {centers.shape[1]}. "
            "Give both the same columns, in the same order."
        )


def check_start(values: Any, X: Matrix, n_clusters: int, name: str) -> Matrix:
    """Starting centres, in the type of X."""
    centers = check_matrix(values, name)
    check_width(X, centers, name)
    if len(centers) != n_clusters:
        raise ValueError(
            f"{name} has {len(centers)} rows, but n_clusters is {n_clusters}. Give one row per cluster."
        )
    if centers.dtype != X.dtype:
        with np.errstate(over="ignore"):
            centers = centers.astype(X.dtype)
    if not _core.all_finite(centers):
        check_finite(X, "X")  # the likelier cause, as centres are often taken from X
        check_finite(centers, name)
    return centers


def check_finite(array: Matrix, name: str) -> None:
    step = 1 + (1 << 20) * len(array) // array.size  # in slices, as X may be larger than memory
    first, count = None, 0
    for start in range(0, len(array), step):
        bad = ~np.isfinite(array[start : start + step])
        count += np.count_nonzero(bad)
        if count and first is None:
            row, *column = np.unravel_index(bad.argmax(), bad.shape)
            first = (start + row, *column)
    if first is not None:
        more = f" (and {count - 1} more that are not finite)" if count > 1 else ""
        what = "NaN" if np.isnan(array[first]) else "infinity"
        raise ValueError(f"{name} has {what} at {place(first)}{more}. Drop or fill them.")


class Guard:
    """Turns the kernels' refusal of a value into an error that names it."""

    def __init__(self, X: Matrix, centers: Matrix | None = None, name: str = "centers") -> None:
        self.X, self.centers, self.name = X, centers, name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, _core.OutOfRange):
            return
        arrays = {"X": self.X} | ({} if self.centers is None else {self.name: self.centers})
        try:
            for name, array in arrays.items():
                check_finite(array, name)
        except ValueError as cause:
            raise cause from None
        extremes = [
            (float(array.flat[at]), name, np.unravel_index(at, array.shape))
            for name, array in arrays.items()
            for at in (array.argmax(), array.argmin())
        ]
        value, name, index = max(extremes, key=lambda extreme: abs(extreme[0]))
        if abs(value) > (1e30 if self.X.dtype == FLOAT32 else 1e90):
            raise ValueError(
                f"{name} has {value:.3g} at {place(index)}, so distances or their squares overflow. "
                "Divide the data by a constant, or drop that row."
            ) from None
        raise ValueError(
            "X has rows that differ by less than about 1e-145, so their squared distances "
            f"underflow (its largest value is {value:.3g}, at {place(index)}). "
            "Multiply the data by a constant, or round such differences away."
        ) from None


def check_per_row(values: Any, n_rows: int, name: str) -> NDArray[Any]:
    array = to_array(values, name)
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
            f"{name} peaks at {most:g}, at row {weights.argmax()}. Rescale the weights so that the "
            f"largest is between {WEIGHT_RANGE[0]:g} and {WEIGHT_RANGE[1]:g}."
        )
    return weights


def check_labels(values: Any, n_rows: int, n_clusters: int) -> Labels:
    labels = check_per_row(values, n_rows, "labels")
    if labels.dtype.kind not in "iub":
        raise ValueError(f"labels has type {labels.dtype}. Give integers from 0 to {n_clusters - 1}.")
    if labels.min() < 0 or int(labels.max()) >= n_clusters:
        row = labels.argmin() if labels.min() < 0 else labels.argmax()
        raise ValueError(
            f"labels has {labels[row]} at row {row}, but n_clusters is {n_clusters}. "
            f"Give labels from 0 to {n_clusters - 1}."
        )
    return np.require(labels, np.int32, "CA")


def check_count(value: Any, name: str, alternative: str = "", least: int = 1) -> int:
    is_integer = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_integer or value < least:
        raise ValueError(f"{name} is {value!r}. Give an integer of at least {least}{alternative}.")
    return int(value)


def check_n_clusters(value: Any, name: str = "n_clusters") -> int:
    if (n_clusters := check_count(value, name)) > MOST_CLUSTERS:
        raise ValueError(f"{name} is {n_clusters}. The limit is {MOST_CLUSTERS} clusters.")
    return n_clusters


def check_enough_rows(n_clusters: int, n_rows: int, weights: Vector | None) -> None:
    n_usable = n_rows if weights is None else np.count_nonzero(weights)
    if n_clusters > n_usable:
        which = "" if n_usable == n_rows else " with a positive sample_weight"
        raise ValueError(
            f"n_clusters is {n_clusters}, but X has only {n_usable} rows{which}. "
            f"Ask for at most {n_usable} clusters."
        )


def check_ks(values: Any) -> list[int]:
    if not isinstance(values, Iterable):
        raise ValueError(f"ks is {values!r}. Give the numbers of clusters to try, such as range(1, 11).")
    ks: list[int] = []
    for position, value in enumerate(values):
        ks.append(check_n_clusters(value, f"ks[{position}]"))
        if position and ks[-1] <= ks[-2]:
            raise ValueError(f"ks has {ks[-1]} after {ks[-2]}. Give increasing numbers of clusters.")
    if not ks:
        raise ValueError("ks is empty. Give the numbers of clusters to try, such as range(1, 11).")
    return ks


def check_tolerance(value: Any) -> float:
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if not (is_number and 0 <= value < math.inf):
        raise ValueError(f"tol is {value!r}. Give a finite number of at least 0.")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[object], alternative: str = "") -> None:
    if not (isinstance(value, str | bool | np.bool_ | None) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} is {value!r}. Choose one of {listed}{alternative}.")


def check_seed(value: Any) -> None:
    if value is None or (isinstance(value, int | np.integer) and 0 <= value < 1 << 32):
        return
    if not isinstance(value, np.random.RandomState | np.random.Generator):
        raise ValueError(
            f"random_state is {value!r}. Give an integer from 0 to 2**32 - 1, "
            "a NumPy RandomState or Generator, or None."
        )
