"""Finding and naming the value that the kernels refused."""

from __future__ import annotations

from typing import Any

import numpy as np

from kmeans_fast import _core
from kmeans_fast._types import Matrix


class Guard:
    """Turns the kernels' refusal of a value into an error that names it."""

    def __init__(self, X: Matrix, centers: Matrix | None = None, name: str = "centers") -> None:
        self.X, self.centers, self.name = X, centers, name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, _core.OutOfRange):
            raise explain_refusal(self.X, self.centers, self.name) from None


def explain_refusal(X: Matrix, centers: Matrix | None, centers_name: str) -> ValueError:
    arrays = {"X": X} | ({} if centers is None else {centers_name: centers})
    try:
        for name, array in arrays.items():
            check_finite(array, name)
    except ValueError as error:
        return error
    extremes = [
        (float(array.flat[at]), name, np.unravel_index(at, array.shape))
        for name, array in arrays.items()
        for at in (array.argmax(), array.argmin())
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


def check_finite(array: Matrix, name: str) -> None:
    step = 1 + (1 << 20) * len(array) // array.size  # in slices, as X may be larger than memory
    first, count = None, 0
    for start in range(0, len(array), step):
        bad = ~np.isfinite(array[start : start + step])
        count += int(np.count_nonzero(bad))
        if count and first is None:
            row, *column = np.unravel_index(bad.argmax(), bad.shape)
            first = (start + row, *column)
    if first is not None:
        more = f" (and {count - 1} more that are not finite)" if count > 1 else ""
        what = "NaN" if np.isnan(array[first]) else "infinity"
        raise ValueError(f"{name} has {what} at {place(first)}{more}. Drop or fill them.")


def place(index: tuple[Any, ...]) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False))
