"""The gap statistic (Tibshirani, Walther and Hastie 2001)."""

from __future__ import annotations

import numpy as np

from kmeans_fast import _core
from kmeans_fast._options import Options
from kmeans_fast._progress import Progress
from kmeans_fast._projection import axis_sample, principal_axes
from kmeans_fast._sweep.growth import grow
from kmeans_fast._types import Indices, Vector

N_REFERENCES = 20
BLOCK_VALUES = 1 << 20


def gap_statistic(
    rows: _core.Rows, ks: Indices, wcss: Vector, options: Options, seed: int, progress: Progress
) -> tuple[Vector, Vector]:
    """How far log WCSS lies below that of uniform noise, and the standard error of the gap."""
    sides, rng = box_sides(rows), np.random.default_rng(seed)
    options = options._replace(init="k-means++", random_state=rng)
    noise = np.empty((rows.n, len(sides)), rows.dtype)
    references = np.zeros((N_REFERENCES, len(ks)))
    for number, reference in enumerate(references, 1):
        progress.show(f"Gap statistic: reference {number} of {N_REFERENCES}")
        rng.random(dtype=noise.dtype, out=noise)
        noise *= sides
        noise_rows = _core.Rows(noise, rows.n_threads, rows.weights, cacheable=True)
        stages = grow(noise_rows, ks.tolist(), options, seed + number)
        curve = [stage.solution.wcss for stage in stages]
        reference[: len(curve)] = curve
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log(references)
        return logs.mean(axis=0) - np.log(wcss), logs.std(axis=0) * np.sqrt(1 + 1 / N_REFERENCES)


def box_sides(rows: _core.Rows) -> Vector:
    """The data's extent along its principal axes. WCSS does not depend on where the box lies."""
    usable = np.arange(rows.n) if rows.weights is None else np.flatnonzero(rows.weights)
    mean, axes, _ = principal_axes(rows.take(usable[axis_sample(len(usable), rows.d)]))
    corners, step = [], 1 + BLOCK_VALUES // rows.d
    for first in range(0, len(usable), step):
        block = (rows.take(usable[first : first + step]) - mean) @ axes.T
        corners += [block.min(axis=0), block.max(axis=0)]
    return np.asarray(np.ptp(corners, axis=0))


def pick_by_gap(ks: Indices, gaps: Vector, errors: Vector) -> int | None:
    """The first k whose gap is within a standard error of the next one's, or above it.

    If the gap rises to the end, the last k is taken, as in R's `cluster::maxSE`.
    """
    rises = np.append(gaps[:-1] < gaps[1:] - errors[1:], False)
    enough = np.flatnonzero(~rises & ~np.isnan(gaps))
    return int(ks[enough[0]]) if len(enough) else None
