"""Running means in which early batches fade, as their rows chose among poorer centres.

Where even the largest sample would hold few rows to a cluster, many small steps go farther in the
time than a few large ones.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._quick.options import enough_rows
from kmeans_fast._quick.subsets import Sampler, row_work
from kmeans_fast._quick.trainer import Trainer
from kmeans_fast._types import Matrix

# In units of `enough_rows`: all the batches together, and the largest X for which they pay.
TOTAL_ROWS, MOST_ROWS = 3, 16
BOLD_ROWS = 1.7  # likewise; with fewer, the centres cannot afford to forget so fast
# Multiply-adds: the least in all and in one batch, and the most for which rows are read again.
LEAST_WORK, LEAST_BATCH_WORK, FREE_WORK = 7e7, 1.2e7, 4e8
OVERSHOOT, STEADY_ROWS = 0.6, 8  # the share added to a step, if so many rows stand behind it


def suits_fading(rows: _core.Rows, k: int) -> bool:
    """Each batch has a fixed cost, which tells if the job is small or the rows are sparse."""
    enough = enough_rows(rows, k)
    work = min(rows.n, TOTAL_ROWS * enough) * row_work(rows, k)
    return not rows.is_sparse and work > LEAST_WORK and rows.n < MOST_ROWS * enough


def fading_means(sampler: Sampler, trainer: Trainer, start: _core.Engine) -> Matrix:
    rows, k, centers = sampler.rows, start.k, start.copy_centers()
    enough, work = enough_rows(rows, k), row_work(rows, k)
    total = min(TOTAL_ROWS * enough, max(rows.n, FREE_WORK / work))
    count = math.ceil(min(total * work / LEAST_BATCH_WORK, 8 * total / enough))
    size = math.ceil(total / count)
    # Bolder centres move faster, and end on the mean of fewer rows.
    boldness = min(1, total / (BOLD_ROWS * enough))
    weights = np.array(start.cluster_weights())
    weights = weights / weights.sum() * (size / (2 + boldness))
    labels = np.empty(size, np.int32)
    for step, batch in enumerate(sampler.disjoint(size, trainer.spend(count, size)), 1):
        _core.assign(batch, centers, labels)
        won = np.bincount(labels, minlength=k)
        weights = weights * (step / (step + 1)) ** (1 + boldness) + won
        overshoot = OVERSHOOT * boldness**2 * np.minimum(won / STEADY_ROWS, 1)
        shares = won / (weights + (won == 0)) * (1 + overshoot)
        centers = _core.blended(batch, labels, centers, shares)
    return centers
