"""The one copy that input of another type or layout needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import _core

# Asked only when there is much to copy, as counting the cores takes a microsecond or two.
CountThreads: TypeAlias = Callable[[], int]

# The pairs of types that the compiled copy takes.
COMPILED = {
    (np.dtype(a), np.dtype(b)) for a, b in [("f4", "f4"), ("f8", "f8"), ("i4", "f8"), ("i8", "f8")]
}
FEW_VALUES = 1 << 12
VALUES_PER_PART = 1 << 17


def one_thread() -> int:
    return 1


def copy_rows(source: NDArray[Any], target: NDArray[Any], count_threads: CountThreads) -> None:
    if source.size < FEW_VALUES:
        target[...] = source
    elif (source.dtype, target.dtype) in COMPILED and source.flags.aligned:
        _core.convert_rows(source, target, count_threads())
    else:
        in_parts(
            target, lambda part: np.copyto(target[part], source[part], "unsafe"), count_threads()
        )


def in_parts(target: NDArray[Any], fill: Callable[[slice], object], n_threads: int) -> None:
    """Call `fill` for slices that cover the rows of `target`, side by side."""
    step = max(VALUES_PER_PART // target.shape[1], 16)
    if (n_parts := -(-len(target) // step)) <= 1:
        fill(slice(None))
    else:
        _core.run_side_by_side(lambda i: fill(slice(i * step, (i + 1) * step)), n_parts, n_threads)
