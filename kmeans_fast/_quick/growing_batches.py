"""The default mini-batch fit: a few steps of Lloyd's on each of a few growing samples.

A mean of m rows adds about 1/m to WCSS, so early steps need few rows and none needs all of many.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select, vary
from kmeans_fast._engines import assigned
from kmeans_fast._quick.divisive import has_far_row, rescue_far_groups
from kmeans_fast._quick.fading_batches import fading_means, suits_fading
from kmeans_fast._quick.options import BatchOptions, choose_start, enough_rows, is_auto
from kmeans_fast._quick.running_means import Outcome, RunningMeans
from kmeans_fast._quick.subsets import MOST_VALUES, Sampler, gather, row_length
from kmeans_fast._quick.trainer import (
    FEW_STEPS,
    LEAST_STEPS,
    MOST_STEPS,
    OVERTIME_SWAP_TOL,
    Trainer,
    explained_share,
)
from kmeans_fast._random import draw_seed
from kmeans_fast._types import Matrix, Vector

GROWTH = 4  # from one sample to the next
MOST_ROWS_PER_CLUSTER = 4096
LEAST_SAVING = 3  # a copy of over a third of the rows saves too little
FEW_ROWS = 8  # of a sample that favours far rows, in a cluster that more rows would hardly move
FAINT = 0.15  # of WCSS, if the clusters explain less
# Shares of WCSS, beyond what the last sample foretold. Heavy tails make that a rough guess.
SURPRISE, HEAVY_SURPRISE = 0.005, 0.05


def run_growing_batches(sampler: Sampler, options: BatchOptions) -> Outcome:
    rows, trainer = sampler.rows, Trainer(sampler.rows.n, options)
    if is_auto(options.init) and (parts := crowded_and_lone(rows, options.k)):
        crowded, lone = parts
        trainer.options = options._replace(k=options.k - len(lone))
        shared = train(Sampler(crowded, sampler.stream), trainer, True).copy_centers()
        engine = assigned(rows, np.concatenate([shared, lone]))
    else:
        engine = train(sampler, trainer, options.compute_labels)
    if (is_whole := engine.rows.n == rows.n) and engine.n_empty:
        trainer.descend(engine, LEAST_STEPS)
    weights, wcss = np.array(engine.cluster_weights()), engine.wcss() - engine.rows.blank_weight
    if not is_whole:
        scale = sampler.total_weight / weights.sum()
        weights, wcss = weights * scale, wcss * scale
    means = RunningMeans(engine.copy_centers(), weights, draw_seed(sampler.stream), trainer.n_steps)
    return Outcome(
        means, wcss, trainer.n_rows_seen, trainer.converged, engine if is_whole else None
    )


def crowded_and_lone(rows: _core.Rows, k: int) -> tuple[_core.Rows, Matrix] | None:
    """With nearly a centre for each row, only the rows with the nearest neighbours will share.

    Weights void that, since a light row joins even a far neighbour.
    """
    n_crowded = 2 * (rows.n - k)
    if rows.is_sparse or rows.weights is not None or not 0 < 2 * n_crowded < rows.n:
        return None
    engine = assigned(rows, centers := rows.take(np.arange(rows.n)))
    if engine.n_empty:  # rows repeat, and a merger with those would be free
        return None
    order = engine.survey()[1].argsort(kind="stable")
    return select(rows, order[:n_crowded]), centers[order[n_crowded:]]


def train(sampler: Sampler, trainer: Trainer, wants_labels: bool) -> _core.Engine:
    """An engine on all the rows or, if no labels are wanted, on a sample."""
    rows, options, k = sampler.rows, trainer.options, trainer.options.k
    centers, sample = choose_start(sampler, options)
    engine, enough = assigned(sample, centers), enough_rows(rows, k)
    if sample is rows:
        if is_auto(options.init) and has_far_row(engine, OVERTIME_SWAP_TOL):
            follow(trainer, engine, rescue_far_groups(rows, centers, OVERTIME_SWAP_TOL))
        return trainer.improve(engine, 2 * LEAST_STEPS, True)
    is_raw = options.has_given_start  # which the first sample's few rows could only spoil
    fades = not is_raw and settle_first_sample(sampler, trainer, engine)
    if is_heavy := sampler.farness is not None:
        follow(trainer, engine, rescue_far_groups(sample, engine.copy_centers(), OVERTIME_SWAP_TOL))
        enough = enough_rows(rows, max(int((engine.describe_clusters()[0] > FEW_ROWS).sum()), 1))
    surprise = HEAVY_SURPRISE if is_heavy else SURPRISE
    limits, foretold = plausible_scatter(engine), math.inf
    sizes = [] if fades else batch_sizes(rows, k, sample.n, enough)
    for size in sizes:
        # Far rows that a batch leaves without a centre raise its limits, and so hide there.
        foretold = min(foretold, np.average(limits, weights=engine.cluster_weights()))
        engine = assigned(sampler.even(size), engine.copy_centers())
        trainer.improve(engine, LEAST_STEPS, is_raw or is_surprised(engine, limits, surprise))
        limits, is_raw = plausible_scatter(engine), False
    centers = fading_means(sampler, trainer, engine) if fades else engine.copy_centers()
    is_rough = is_raw or (sample.n < enough and not (fades or sizes))
    if not (wants_labels or is_rough or engine.n_empty):
        return assigned(engine.rows, centers)
    size = max(engine.rows.n, min(enough, rows.n // LEAST_SAVING))
    del engine, sample
    # One pass cannot repay codes for the rows.
    engine = assigned(rows if is_rough else vary(rows, cacheable=False), centers)
    wcss = engine.wcss() - rows.blank_weight
    if is_surprised(engine, limits, surprise) or wcss > foretold * sampler.total_weight:
        rescue(sampler, trainer, engine, size)
    return trainer.improve(engine, FEW_STEPS, is_raw) if is_rough else engine


def settle_first_sample(sampler: Sampler, trainer: Trainer, engine: _core.Engine) -> bool:
    """Improve the start. Returns whether fading batches should follow, or else larger samples."""
    rows, is_heavy = sampler.rows, sampler.farness is not None
    is_own_start = is_auto(trainer.options.init) and trainer.options.init_size is None
    if is_own_start and suits_fading(rows, engine.k):
        has_swapped = trainer.prepare(engine)
        if is_heavy:  # they do not favour far rows
            return False
        # Nor do they make swaps, as larger samples would, or find faint groups as all the rows do.
        can_grow = rows.n >= LEAST_SAVING * enough_rows(rows, engine.k)
        if not (has_swapped if can_grow else explained_share(engine) < FAINT):
            return True
    trainer.improve(engine, LEAST_STEPS, True)
    return False


def batch_sizes(rows: _core.Rows, k: int, first: int, enough: int) -> list[int]:
    """Empty if the last would add little to the first, or save little beside all the rows."""
    spare = min(MOST_ROWS_PER_CLUSTER * k, rows.n // 8, int(MOST_VALUES / row_length(rows)))
    sizes = [max(enough, spare)]
    while sizes[-1] >= 2 * GROWTH * first:
        sizes.append(sizes[-1] // GROWTH)
    return sizes[::-1] if 2 * first <= sizes[0] <= rows.n / LEAST_SAVING else []


def rescue(sampler: Sampler, trainer: Trainer, engine: _core.Engine, size: int) -> None:
    """The samples missed some far rows, so look at a coreset, which holds them."""
    review = _core.Review(engine, size, draw_seed(sampler.stream))
    coreset = gather(sampler.rows, review.picks, review.weights)
    follow(trainer, engine, rescue_far_groups(coreset, engine.copy_centers(), 0))


def follow(trainer: Trainer, engine: _core.Engine, centers: Matrix | None) -> None:
    if centers is not None:
        engine.move(centers)
        engine.lloyd(0, 0)
        trainer.descend(engine, 1)


def settled_start(sampler: Sampler, options: BatchOptions) -> Matrix:
    """A start for running means, which cannot mend it later. One that the user chose is left be."""
    centers, sample = choose_start(sampler, options)
    if not is_auto(options.init):
        return centers
    trainer = Trainer(sampler.rows.n, options._replace(show=None, max_iter=2 * MOST_STEPS))
    return trainer.improve(assigned(sample, centers), LEAST_STEPS, True).copy_centers()


def plausible_scatter(engine: _core.Engine) -> Vector:
    """Each cluster's mean squared distance in a sample, plus a few standard errors."""
    sizes, wcss = engine.describe_clusters()
    weights = np.where(sizes, engine.cluster_weights(), 1)
    limits: Vector = wcss / weights * (1 + 4 / np.sqrt(np.maximum(sizes, 1)))
    return limits


def is_surprised(engine: _core.Engine, limits: Vector, share: float) -> bool:
    """Whether the rows scatter so far beyond a sample's `limits` that it must have missed some."""
    excess = engine.describe_clusters()[1] - limits * engine.cluster_weights()
    return bool(np.maximum(excess, 0).sum() > share * engine.wcss())
