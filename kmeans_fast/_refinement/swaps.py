"""Refinement, and its first stage: swaps that estimates say will pay."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._options import Options
from kmeans_fast._refinement.incumbent import Incumbent
from kmeans_fast._refinement.one_feature import optimal_centers
from kmeans_fast._refinement.random_swaps import swap_at_random
from kmeans_fast._types import Matrix, Vector

# A swap is worth trying if its split gains this share of what its merger costs: the iterations
# that follow win back much of the cost.
PROMISING = 0.5
MOST_FAILURES = 2
# A win counts as progress if it is this share of an average cluster's WCSS.
PROGRESS = 0.05


class Swap(NamedTuple):
    """Split one cluster, with the centre that merging two others frees."""

    split: int
    freed: int
    heir: int
    is_sure: bool


def refine(engine: _core.Engine, options: Options, seed: int = 0) -> None:
    """Improve in place an engine that Lloyd has run on. `seed` is for the deep search."""
    if options.refine is None or engine.k == 1 or engine.wcss() == 0:
        return
    if options.refine == "auto" and not engine.converged:
        return
    best = Incumbent(engine, options)
    swap_by_estimates(best)
    rows = engine.rows
    if options.refine == "deep" and rows.d == 1 and rows.metric == "euclidean" and not rows.trim:
        best.challenge(optimal_centers(rows, engine.k, best.wcss))
    elif options.refine == "deep":
        swap_at_random(best, np.random.default_rng(seed))
    best.finish()


def swap_by_estimates(best: Incumbent) -> None:
    """Move centres from where they are least needed to where a split gains most."""
    engine, k = best.engine, best.engine.k
    n_failures, gain = 0, 1.0
    while n_failures < MOST_FAILURES:
        if gain:
            gains, costs, halves, neighbours = engine.survey()
            weights = engine.cluster_weights()
            gain_list, cost_list = gains.tolist(), costs.tolist()
            swaps = list(promising_swaps(gain_list, cost_list, neighbours.tolist()))
        if not swaps:
            if not (gain and max(gain_list) > PROMISING * min(cost_list)):
                return
            with np.errstate(all="ignore"):
                regrouping = regrouped(best, weights, gains, halves)
            if regrouping is None or not (gain := best.challenge(regrouping)):
                return
            continue
        sure = [swap for swap in swaps if swap.is_sure] if gain else []
        centers = best.centers.copy()
        for split, freed, heir, _ in sure or [swaps.pop(0)]:
            merge(centers, weights, freed, heir)
            centers[split], centers[freed] = halves[split]
        if len(sure) == 1:
            swaps.remove(sure[0])
        gain = best.challenge(centers)
        n_failures = 0 if gain > PROGRESS * best.wcss / k else n_failures + 1


def regrouped(
    best: Incumbent, weights: list[float], gains: Vector, halves: Matrix
) -> Matrix | None:
    """The best split with one half given to another cluster, if that is sure to pay.

    With few clusters, a far group's own may be the only one that is cheap to merge.
    """
    if best.engine.rows.metric != "euclidean":
        return None
    pair, masses = halves[split := int(gains.argmax())], np.array(weights)
    squares = np.square(np.subtract(best.centers, pair[:, None], dtype=float)).sum(axis=2)
    near, far = np.sqrt(squares[:, split]).tolist()
    if not (0 < near < np.inf and 0 < far < np.inf):
        return None
    parts = np.array([[far], [near]]) * (masses[split] / (near + far))  # the centre is their mean
    shares = parts / (parts + masses)
    costs = squares * (shares * masses)
    costs[:, split] = np.inf
    side, heir = divmod(int(costs.argmin()), len(masses))
    if not costs[side, heir] < gains[split]:
        return None
    centers = best.centers.copy()
    centers[heir] += shares[side, heir] * (pair[side] - centers[heir])
    centers[split] = pair[1 - side]
    return centers


def merge(centers: Matrix, weights: list[float] | Vector, freed: int, heir: int) -> None:
    """Move the heir to the mean of the two clusters."""
    share = weights[freed] / (weights[freed] + weights[heir])
    centers[heir] += share * (centers[freed] - centers[heir])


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
