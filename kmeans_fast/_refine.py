"""Ways out of the local minimum that Lloyd's iteration stops in."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._one_feature import optimal_centers
from kmeans_fast._options import Options
from kmeans_fast._types import Matrix

# A swap is worth trying if its split gains this share of what its merger costs: the iterations
# that follow win back much of the cost.
PROMISING = 0.5
MOST_FAILURES = 2
# A win counts as progress if it is this share of an average cluster's WCSS.
PROGRESS = 0.05
# Trials stop once an iteration gains less than this share of an average cluster's WCSS.
ROUGH_TOL = 3e-3
TUNE = {}


class Swap(NamedTuple):
    """Split one cluster, with the centre that merging two others frees."""

    split: int
    freed: int
    heir: int
    is_sure: bool


class Incumbent:
    """The best centres so far. The engine holds them, or the last trial that failed."""

    def __init__(self, engine: _core.Engine, options: Options) -> None:
        self.engine, self.options = engine, options
        self.centers, self.wcss = engine.copy_centers(), engine.wcss()
        self.is_finished = True

    def challenge(self, centers: Matrix, tol: float, hartigan: bool = False) -> float:
        """Descend from `centers` and keep the result if it is lower. Returns the gain."""
        self.is_finished = False
        self.engine.move(centers)
        self.engine.descend(self.options.max_iter, tol, self.wcss, hartigan)
        gain = self.wcss - self.engine.wcss()
        if gain <= 1e-12 * self.wcss or self.engine.n_empty:
            return 0.0
        self.centers, self.wcss = self.engine.copy_centers(), self.engine.wcss()
        if self.options.verbose:
            print(f"Refined: WCSS {self.wcss:.10g}")
        return gain

    def finish(self) -> None:
        if not self.is_finished:
            self.engine.move(self.centers)
            self.engine.lloyd(self.options.max_iter, self.options.tol)


def refine(engine: _core.Engine, options: Options, seed: int = 0) -> None:
    """Improve a converged engine in place, as `options.refine` says, and leave it converged."""
    if options.refine is None or not engine.converged or engine.k == 1 or engine.wcss() == 0:
        return
    best = Incumbent(engine, options)
    swap_by_estimates(best)
    if options.refine == "deep" and engine.rows.d == 1:
        best.challenge(optimal_centers(engine.rows, engine.k, best.wcss), 0)
    elif options.refine == "deep":
        from kmeans_fast._deep import search
        search(best, np.random.default_rng(seed))
    best.finish()


def swap_by_estimates(best: Incumbent) -> None:
    """Move centres from where they are least needed to where a split gains most."""
    engine, k = best.engine, best.engine.k
    n_failures, gain = 0, 1.0
    while n_failures < MOST_FAILURES:
        if gain:
            gains, costs, halves, neighbours = engine.survey()
            weights = engine.cluster_weights()
            swaps = list(promising_swaps(gains.tolist(), costs.tolist(), neighbours.tolist()))
        if not swaps:
            return
        sure = [swap for swap in swaps if swap.is_sure] if gain else []
        centers = best.centers.copy()
        for split, freed, heir, _ in sure or [swaps.pop(0)]:
            share = weights[freed] / (weights[freed] + weights[heir])
            centers[heir] += share * (centers[freed] - centers[heir])
            centers[split], centers[freed] = halves[split]
        if len(sure) == 1:
            swaps.pop(0)
        gain = best.challenge(centers, ROUGH_TOL / k)
        n_failures = 0 if gain > PROGRESS * best.wcss / k else n_failures + 1


def promising_swaps(gains: list[float], costs: list[float], heirs: list[int]) -> Iterator[Swap]:
    """The best splits paired with the cheapest mergers. Sure swaps share no cluster."""
    mergers = sorted(range(len(costs)), key=costs.__getitem__)
    taken: set[int] = set()
    n_unsure = 0
    for split in sorted(range(len(gains)), key=gains.__getitem__, reverse=True):
        while mergers and (mergers[0] in taken or heirs[mergers[0]] in taken):
            mergers.pop(0)
        free = (j for j in mergers if not {j, heirs[j]} & taken and split not in (j, heirs[j]))
        freed = None if split in taken else next(free, None)
        if freed is None or gains[split] <= PROMISING * costs[freed]:
            continue
        swap = Swap(split, freed, heirs[freed], gains[split] > costs[freed])
        yield swap
        if swap.is_sure:
            taken.update(swap[:3])
        elif (n_unsure := n_unsure + 1) == MOST_FAILURES:
            return
