"""Solutions for increasing k, each grown from the last by its best splits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select
from kmeans_fast._engines import (
    AnyReview,
    AnyRows,
    as_spread,
    assigned,
    coreset_of,
    open_engine,
    take_review,
)
from kmeans_fast._fit import Solution, fit, read_solution
from kmeans_fast._options import Options
from kmeans_fast._random import draw_seed
from kmeans_fast._refinement.incumbent import Incumbent
from kmeans_fast._refinement.search import refine
from kmeans_fast._refinement.swaps import merge
from kmeans_fast._seeding import draw_plusplus
from kmeans_fast._types import Matrix

# Large data tries its starts on a coreset, where they cost little, and finishes the best on all.
CORESET_ROWS, CORESET_ROWS_PER_CLUSTER, LEAST_SAVING = 12_000, 400, 4
# Growth can miss an optimum that shares few centres with the last. Fresh starts find it, but only
# while k is small.
N_FRESH_STARTS, MOST_CLUSTERS_AFRESH, FRESH_START_ROWS = 6, 24, 1500
N_RUNNERS_UP, RUNNER_UP = 2, 0.5  # lesser splits are tried if they gain this share of the best
WORTH_A_RACE = 0.03  # and this share of the WCSS; the swaps choose well enough among smaller ones
MOST_ROWS_POLISHED = 1000  # with so few, moving a single row can matter, and costs little
RIVAL_TOL = 1e-4  # rival starts end close together, so they run longer than a swap's trial
OUTLYING = 25  # times the mean squared distance


class Stage(NamedTuple):
    solution: Solution
    engine: _core.Engine  # holds the solution and its labels, until the stage is yielded
    review: AnyReview

    @property
    def mean_square(self) -> float:
        return float(self.solution.wcss / self.solution.weights.sum())


def grow(rows: AnyRows, ks: Sequence[int], options: Options, seed: int) -> Iterator[Stage]:
    """A stage for each k. Ends early at the number of distinct rows."""
    growth = Growth(rows, options, seed)
    stage = growth.hold(fit(rows, ks[0], options))
    for k in ks[1:]:
        if stage.solution.wcss == 0:
            break
        last = stage
        while stage.engine.k < k and stage.solution.wcss > 0:
            stage = growth.enlarge(stage, k)
        if options.n_init > 1 and stage.solution.wcss > 0:
            fresh = fit(rows, k, options)
            stage = growth.hold(fresh) if fresh.wcss < stage.solution.wcss else stage
        yield growth.look_back(last, stage)
    yield stage


class Growth:
    def __init__(self, rows: AnyRows, options: Options, seed: int) -> None:
        self.rows, self.options, self.rng = rows, options, np.random.default_rng(seed)
        self.seed = seed

    def enlarge(self, last: Stage, k: int) -> Stage:
        """A stage with more clusters than `last`, at most k, and a lower WCSS."""
        starts, options = self.propose(last, k), self.options
        if len(last.review.picks) > 2 * len(starts[0]):
            starts = [self.scout(last, starts)]
            if options.refine == "auto":  # the swaps have been tried on the coreset
                options = options._replace(refine=None)
        engine = open_engine(self.rows, len(starts[0]))
        n_iter = self.race(engine, starts, options)
        if engine.wcss() >= last.solution.wcss:
            # Starts that come from samples can be worse than none. Keeping every centre cannot
            # be: the copies start empty, and take the farthest rows.
            kept = np.resize(last.solution.centers, starts[0].shape)
            n_iter = self.race(engine, [kept], options)
        solution = read_solution(engine, n_iter)
        return self.hold(solution) if solution.n_empty else self.review(solution, engine)

    def look_back(self, last: Stage, stage: Stage) -> Stage:
        """Challenge `last` with its successor's cheapest merger, unless it had fresh starts."""
        engine = last.engine
        if not self.options.refine or len(last.review.picks) or stage.engine.k != engine.k + 1:
            return last
        _, costs, _, heirs = stage.engine.survey()
        centers, freed = stage.solution.centers.copy(), int(costs.argmin())
        merge(centers, stage.solution.weights, freed, heirs[freed])
        best = Incumbent(engine, self.options, RIVAL_TOL)
        if best.challenge(np.delete(centers, freed, axis=0)) == 0:
            return last
        best.finish()
        solution = read_solution(engine, last.solution.n_iter)
        return self.review(solution, engine) if solution.wcss >= stage.solution.wcss else last

    def propose(self, last: Stage, k: int) -> list[Matrix]:
        """The best splits, and then rivals that differ in the least of them."""
        gains, _, halves, _ = last.engine.survey()
        order, centers = np.argsort(-gains, kind="stable"), last.solution.centers
        # At most half of the clusters at once, as some may deserve many splits.
        count = min(k - len(centers), (len(centers) + 1) // 2)

        def split(chosen: list[int], *added: Matrix) -> Matrix:
            grown = np.concatenate([centers, halves[chosen, 1], *added])
            grown[chosen] = halves[chosen, 0]
            return grown

        *others, least = order[:count].tolist()
        starts = [split([*others, least])]
        for rival in order[count : count + N_RUNNERS_UP].tolist():
            if gains[rival] > max(RUNNER_UP * gains[least], WORTH_A_RACE * last.solution.wcss):
                starts.append(split([*others, rival]))
        if last.review.farthest_square > OUTLYING * last.mean_square:  # a survey may miss it
            starts.append(split(others, self.rows.take([last.review.farthest_row])))
        return starts

    def scout(self, last: Stage, starts: list[Matrix]) -> Matrix:
        coreset, k = coreset_of(self.rows, last.review), len(starts[0])
        # Each fresh start is drawn from a part of the coreset, unless a single row could matter.
        is_even = last.review.farthest_square < last.mean_square * self.rows.n / FRESH_START_ROWS
        step = max(coreset.n // FRESH_START_ROWS, 1) if is_even else 1
        fresh = []
        for number in range(N_FRESH_STARTS if k <= MOST_CLUSTERS_AFRESH else 0):
            part = select(coreset, np.arange(number % step, coreset.n, step))
            fresh.append(draw_plusplus(part, k, self.rng)(part))
        engine = _core.Engine(coreset, k)
        self.race(
            engine, starts + fresh, self.options._replace(refine=self.options.refine and "auto")
        )
        return engine.copy_centers()

    def race(self, engine: _core.Engine, starts: list[Matrix], options: Options) -> int:
        """Leave the best start's refined result in `engine`. Returns the first's iterations."""
        engine.start(starts[0])
        engine.settle(options.max_iter, options.tol)
        n_iter, best = engine.n_iter, Incumbent(engine, options, RIVAL_TOL)
        for centers in starts[1:]:
            best.challenge(centers)
        best.finish()
        polish = engine.rows.n <= MOST_ROWS_POLISHED and not as_spread(engine)
        seed = draw_seed(self.rng) if options.refine == "deep" else 0
        refine(engine, options, seed, RIVAL_TOL, polish)
        return n_iter

    def hold(self, solution: Solution) -> Stage:
        """Load a solution into an engine, less the clusters for which no distinct row is left."""
        centers = solution.centers
        if solution.n_empty and solution.wcss == 0:
            centers = centers[solution.weights > 0]
        engine = assigned(self.rows, centers)
        held = read_solution(engine, solution.n_iter)
        return self.review(held._replace(converged=solution.converged), engine)

    def review(self, solution: Solution, engine: _core.Engine) -> Stage:
        size = max(CORESET_ROWS, CORESET_ROWS_PER_CLUSTER * engine.k)
        seed = self.seed + (engine.k << 32)
        size = size if self.rows.n >= LEAST_SAVING * size else 0
        return Stage(solution, engine, take_review(engine, size, seed))
