"""Trials that are run on a sample first, since most of them fail."""

from __future__ import annotations

import math

from kmeans_fast import _core
from kmeans_fast._data import select
from kmeans_fast._engines import as_spread, assigned
from kmeans_fast._refinement.incumbent import Incumbent
from kmeans_fast._types import Matrix

SHARE = 1 / 32  # of the rows
LEAST_SAVING = 6  # times as many rows as the sample has
LEAST_ROWS, MOST_ROWS = 256, 2048  # to a cluster
MOST_VALUES = 1 << 22
DOUBT = 1.25  # a trial is dropped if it loses by this many times the sample's error in a cluster


class Rehearsal:
    """For one incumbent. It saves trials, and never decides a win."""

    def __init__(self, best: Incumbent) -> None:
        self.best, self.is_staged = best, False
        self.stage: tuple[_core.Engine, float] | None = None

    def challenge(self, centers: Matrix) -> float:
        """As `Incumbent.challenge`, unless the sample shows that it would fail."""
        if not self.is_staged:
            self.stage, self.is_staged = self.set_stage(), True
        if self.stage is not None:
            engine, bar = self.stage
            engine.move(centers)
            self.descend(engine, bar)
            if engine.wcss() > bar:
                return 0.0
        return self.best.challenge(centers)

    def set_stage(self) -> tuple[_core.Engine, float] | None:
        """An engine on the sample, and the WCSS that a trial must reach there."""
        best = self.best
        if not best.is_held or (sample := sample_of(best.engine)) is None:
            return None
        engine = assigned(sample, best.centers)
        errors = engine.describe_clusters()[1] - best.engine.describe_clusters()[1]
        error = math.hypot(*errors.tolist()) / math.sqrt(engine.k)  # large where tails are heavy
        self.descend(engine, math.inf)  # or any trial would gain by fitting the sample
        return engine, engine.wcss() + DOUBT * error

    def descend(self, engine: _core.Engine, bar: float) -> None:
        engine.descend(self.best.options.max_iter, self.best.tol / engine.k, bar, False)


def sample_of(engine: _core.Engine) -> _core.Rows | None:
    """None where a sample would be too coarse to judge by, or too large to save time."""
    if spread := as_spread(engine):
        sample = spread.coreset()
        return sample if sample.n >= LEAST_ROWS / 2 * engine.k else None
    rows, k = engine.rows, engine.k
    most = MOST_VALUES / (k * rows.d)  # by the shape alone, so that storage changes no result
    if rows.trim or min(most, rows.n / (LEAST_SAVING * k)) < LEAST_ROWS:
        return None
    size = min(max(SHARE * rows.n / k, LEAST_ROWS), MOST_ROWS, most)
    picks, weights = _core.stratified_sample(engine, int(size))
    return select(rows, picks, weights=weights)
