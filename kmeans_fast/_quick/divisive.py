"""Centres placed by the split and merger estimates of refinement, taken on trust."""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import heaviest_row, select
from kmeans_fast._engines import assigned
from kmeans_fast._refinement.swaps import after_swaps, promising_swaps
from kmeans_fast._steps import nearest_centers, weigh
from kmeans_fast._sweep.growth import OUTLYING
from kmeans_fast._types import Matrix, Vector

LEAST_ROWS = 1024  # of a sample, whose early rounds need no more rows to a cluster than its last
GROWTH = 2 / 3  # the share of clusters split at once; the rest wait, as some deserve many splits
WORTHY = 0.1  # of a round's mean gain; less suggests a group that is whole already
NOISE = 2  # rows' worth of scatter that a split gains by chance, which other rows will not share
MOST_RESCUES = 16  # rounds, in each of which a cluster can give up one far group


def divide(rows: _core.Rows, k: int, is_sample: bool) -> Matrix:
    """Grow k centres from one, by rounds of the best splits with a step of Lloyd's between.

    They are means, which in many dimensions start far lower than the rows that k-means++ picks.
    """
    centers = heaviest_row(rows)
    while (count := len(centers)) < k:
        step = min(k // (2 * count), rows.n // LEAST_ROWS) if is_sample else 1
        part = select(rows, np.arange(0, rows.n, step), cacheable=False) if step > 1 else rows
        engine = assigned(part, centers)
        engine.update_once()
        gains, _, halves, _ = engine.survey()
        sizes, wcss = engine.describe_clusters()
        chance = NOISE * is_sample * wcss / np.maximum(sizes - 1, 1)
        merits = np.where(gains > 0, gains - chance, -np.inf)
        chosen = np.argsort(-merits, kind="stable")[: min(k - count, math.ceil(GROWTH * count))]
        is_worthy = gains[chosen] >= WORTHY * gains[chosen].mean()
        is_worthy[: math.ceil(len(chosen) / 4)] = True  # so that the rounds stay few
        chosen = chosen[is_worthy]
        centers = np.concatenate([engine.copy_centers(), halves[chosen, 1]])
        centers[chosen] = halves[chosen, 0]
    return centers


def has_far_row(engine: _core.Engine, share: float) -> bool:
    """Whether an outlier, which a survey may never draw, costs over that share of WCSS."""
    limit = max(share * engine.rows.n, OUTLYING) * engine.wcss() / sum(engine.cluster_weights())
    return _core.Review(engine, 0, 0).farthest_square > limit


def swapped(
    engine: _core.Engine, least_gain: float, splits: tuple[Vector, Matrix] | None = None
) -> Matrix | None:
    """The centres after every swap whose split gains more than its merger costs, or None.

    Together they must gain over `least_gain`. `splits` replace the survey's gains and halves.
    """
    gains, costs, halves, heirs = engine.survey()
    gains, halves = splits or (gains, halves)
    if engine.n_empty or not gains.max() > costs.min():
        return None
    swaps = promising_swaps(gains.tolist(), costs.tolist(), heirs.tolist())
    sure = [swap for swap in swaps if swap.is_sure]
    if not sum(gains[swap.split] - costs[swap.freed] for swap in sure) > least_gain:
        return None
    return after_swaps(sure, engine.copy_centers(), engine.cluster_weights(), halves)


def rescue_far_groups(coreset: _core.Rows, centers: Matrix, least_share: float) -> Matrix | None:
    """Centres for groups too light for a survey to sample, or None if none deserves one.

    The best must gain over `least_share` of WCSS.
    """
    engine, rescued = assigned(coreset, centers), None
    for _ in range(MOST_RESCUES):
        splits = far_splits(engine)
        if splits[0].max() <= least_share * engine.wcss():
            break
        centers_after = swapped(engine, 0, splits)
        if centers_after is None and (centers_after := _core.regrouped(engine, *splits)) is None:
            break
        engine.move(centers_after)
        engine.lloyd(1, 0)
        rescued = engine.copy_centers()
    return rescued


def far_splits(engine: _core.Engine) -> tuple[Vector, Matrix]:
    """Each centre paired with its farthest row, and what a centre on that row would gain."""
    rows, centers = engine.rows, engine.copy_centers()
    labels, squares = nearest_centers(rows, centers)
    farthest = np.zeros(engine.k, np.int64)
    greatest = np.zeros(engine.k)
    np.maximum.at(greatest, labels, squares)
    ties = np.flatnonzero(squares == greatest[labels])
    farthest[labels[ties]] = ties  # the last write stands
    far_rows = rows.take(farthest)
    takers, new_squares = nearest_centers(rows, far_rows)
    gains = np.bincount(takers, weigh(np.maximum(squares - new_squares, 0), rows.weights), engine.k)
    return gains.astype(np.float64), np.stack([centers, far_rows], axis=1)
