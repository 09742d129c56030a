"""The scales that give columns of different units an equal say."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast._types import Vector
from kmeans_fast.tables._table import extent


def learn_scale(
    name: str, values: NDArray[Any], scale: str, weights: Vector | None
) -> tuple[float, float]:
    """What to subtract from a column with no gaps, and what to divide it by."""
    values = values.astype(np.float64, copy=False)
    least, most = extent(values)
    with np.errstate(over="ignore", invalid="ignore"):
        if scale == "minmax" or least == most:
            offset, spread = least, most - least
        elif scale == "robust":
            low, offset, high = np.quantile(values, [0.25, 0.5, 0.75])
            spread = (high - low) or most - least
        else:
            offset = _mean(values, weights)
            gaps, unit = values - offset, 1.0
            if not 1e-50 < most - least < 1e50:  # their squares could overflow or vanish
                gaps /= (unit := most - least)
            spread = unit * math.sqrt(_mean(np.square(gaps, out=gaps), weights))
    if not math.isfinite(spread):
        raise ValueError(
            f"Column {name!r} reaches {max(most, -least):g}, which is too large to scale. "
            "Divide it by a power of ten."
        )
    return float(offset), float(spread) or 1.0


def _mean(values: Vector, weights: Vector | None) -> float:
    """As `np.average`, whose checks take five times as long as a small column's sum."""
    if weights is None:
        return float(values.sum()) / len(values)
    return float((values * weights).sum() / weights.sum())
