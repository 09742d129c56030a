"""Finding and naming the value that the kernels refused."""

from __future__ import annotations

from typing import Any

import numpy as np

from kmeans_fast import _core
from kmeans_fast._types import Matrix, Stored
from kmeans_fast._validation.sparse import is_sparse


class Guard:
    """Turns the kernels' refusal of a value into an error that names it."""

    def __init__(self, X: Stored, centers: Matrix | None = None, name: str = "centers") -> None:
        self.X, self.centers, self.name = X, centers, name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, _core.OutOfRange):
            raise explain_refusal(self.X, self.centers, self.name) from None


def explain_refusal(X: Stored, centers: Matrix | None, centers_name: str) -> ValueError:
    arrays = {"X": X} | ({} if centers is None else {centers_name: centers})
    try:
        for name, array in arrays.items():
            check_finite(array, name)
    except ValueError as error:
        return error
    extremes = [
        (float(values[at]), name, index_of(array, at))
        for name, array in arrays.items()
        if (values := values_of(array)).size
        for at in (values.argmax(), values.argmin())
    ]
    value, name, index = max(extremes, key=lambda extreme: abs(extreme[0]))
    # Smaller values cannot overflow, even at the largest weight allowed.
    if abs(value) > (1e30 if X.dtype == np.float32 else 1e90):
        return ValueError(
            f"{name} has {value:.3g} at {place(index)}, so distances or their squares overflow. "
            "Divide the data by a constant, or drop that row."
        )
    return ValueError(
        "X has rows so close, or so lightly weighted, that their squared distances underflow "
        f"(the largest value is {value:.3g}, at {place(index)} of {name}). Multiply the data by a "
        "constant, or round such small differences and weights to zero."
    )


def check_finite(array: Stored, name: str) -> None:
    values, step = values_of(array), 1 << 20  # in slices, as X may be larger than memory
    first, count = None, 0
    for start in range(0, len(values), step):
        bad = ~np.isfinite(values[start : start + step])
        count += int(np.count_nonzero(bad))
        if count and first is None:
            first = start + bad.argmax()
    if first is not None:
        more = f" (and {count - 1} more that are not finite)" if count > 1 else ""
        what = "NaN" if np.isnan(values[first]) else "infinity"
        raise ValueError(
            f"{name} has {what} at {place(index_of(array, first))}{more}. Drop or fill them."
        )


def values_of(array: Stored) -> Any:
    return array.data if is_sparse(array) else array.reshape(-1)


def index_of(array: Stored, at: Any) -> tuple[Any, ...]:
    """Where one of `values_of(array)` stands in the array."""
    if is_sparse(array):
        return np.searchsorted(array.indptr, at, "right") - 1, array.indices[at]
    return np.unravel_index(at, array.shape)


def place(index: tuple[Any, ...]) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))
