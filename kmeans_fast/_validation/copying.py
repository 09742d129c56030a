"""The one copy that input of another type or layout needs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import _core

# Asked only when there is much to copy, as counting the cores takes a microsecond or two.
CountThreads: TypeAlias = Callable[[], int]

BLOCK_VALUES = 1 << 16  # in column order, a block's source and target stay in the cache


def one_thread() -> int:
    return 1


def copy_rows(source: NDArray[Any], target: NDArray[Any], count_threads: CountThreads) -> None:
    step = max(BLOCK_VALUES * len(source) // max(source.size, 1), 16)
    if len(source) < 2 * step:
        target[...] = source
        return

    def copy_block(index: int) -> None:
        block = slice(index * step, (index + 1) * step)
        np.copyto(target[block], source[block], "unsafe")

    _core.run_side_by_side(copy_block, -(-len(source) // step), count_threads())
