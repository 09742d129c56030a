"""The default split of sparse rows, for which writing dense centres would cost most of the time."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import _core
from kmeans_fast._quick.options import rough_size
from kmeans_fast._sweep.growth import OUTLYING
from kmeans_fast._types import Indices

FIRST_ROWS, LEAST_SAMPLE = 192, 2048
TOL_OF_GAIN = 2e-2  # a split ends when a pass gains less than this share of what the split does


class Halves(NamedTuple):
    is_right: NDArray[np.bool_]
    wcss: list[float]  # of each side
    n_iter: int
    converged: bool


def sample_size(rows: _core.Rows) -> int:
    """Rows enough to decide a split."""
    return max(LEAST_SAMPLE, rough_size(rows, 4))


def halve(rows: _core.Rows, members: Indices, max_iter: int) -> Halves | None:
    """The members' two sides, or None unless dot products can tell them apart."""
    n = len(members)
    step = 1 << max((n // FIRST_ROWS).bit_length() - 1, 0)
    halving = _core.Halving(rows, members, step, np.arange(0, n, step) // step % 2 == 1)
    if (best := settle(halving, step, max_iter, n // sample_size(rows))) is None:
        return None
    weights = np.broadcast_to(1, n) if rows.weights is None else rows.weights[members]
    farthest = (halving.costs / weights).argmax()
    if halving.costs[farthest] / weights[farthest] <= OUTLYING * sum(best.wcss) / weights.sum():
        return best
    # The first rows may have missed a small, far group.
    rival = settle(_core.Halving(rows, members, 1, np.arange(n) == farthest), 1, max_iter, 1)
    return rival and min(best, rival, key=lambda halves: sum(halves.wcss))


def settle(halving: _core.Halving, step: int, max_iter: int, last_step: int) -> Halves | None:
    """Start on every `step`th member, and double their number until `step` is `last_step` or less.

    Passes follow each doubling, until a first pass finds the sides as good as settled.
    """
    n_iter, n_passes, converged = 1, 0, True
    while True:
        if n_passes != 1:
            n_passes, is_settled = 0, False
            while n_passes < max_iter and not is_settled:
                n_passes, gain = n_passes + 1, halving.run(0, step)
                whole, left, right = halving.wcss()
                is_settled = not gain > TOL_OF_GAIN * max(whole - left - right, 0)  # or is NaN
            n_iter, converged = max(n_iter, n_passes), converged and is_settled
        if step == 1 or (step <= last_step and n_passes == 1):
            break
        halving.run(step // 2, step)
        step //= 2
    wcss = (halving.wcss()[1:] + halving.finish()).tolist()
    is_right = halving.is_right.view(bool)
    return Halves(is_right, wcss, n_iter, converged) if math.isfinite(sum(wcss)) else None
