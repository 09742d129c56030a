"""Swaps of centres that estimates say will pay."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kmeans_fast import _core
from kmeans_fast._refinement.incumbent import Incumbent
from kmeans_fast._refinement.rehearsal import Rehearsal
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


def swap_by_estimates(best: Incumbent) -> None:
    """Move centres from where they are least needed to where a split gains most."""
    engine, k = best.engine, best.engine.k
    n_failures, gain = 0, 1.0
    while n_failures < MOST_FAILURES:
        if gain:
            gains, costs, halves, heirs = engine.survey()
            gain_list, cost_list = gains.tolist(), costs.tolist()
            if not max(gain_list) > PROMISING * min(cost_list):
                return
            weights, rehearsal = engine.cluster_weights(), Rehearsal(best)
            swaps = list(promising_swaps(gain_list, cost_list, heirs.tolist()))
        if not swaps:
            regrouping = _core.regrouped(engine, gains, halves) if best.is_held else None
            if regrouping is None or not (gain := best.challenge(regrouping)):
                return
            continue
        sure = [swap for swap in swaps if swap.is_sure] if gain else []
        centers = after_swaps(sure or [swaps.pop(0)], best.centers, weights, halves)
        if len(sure) == 1:
            swaps.remove(sure[0])
        gain = best.challenge(centers) if sure else rehearsal.challenge(centers)
        n_failures = 0 if gain > PROGRESS * best.wcss / k else n_failures + 1


def after_swaps(
    swaps: Iterable[Swap], centers: Matrix, weights: list[float], halves: Matrix
) -> Matrix:
    centers = centers.copy()
    for split, freed, heir, _ in swaps:
        merge(centers, weights, freed, heir)
        centers[split], centers[freed] = halves[split]
    return centers


def merge(centers: Matrix, weights: list[float] | Vector, freed: int, heir: int) -> None:
    """Move the heir to the mean of the two clusters."""
    share = weights[freed] / (weights[freed] + weights[heir])
    centers[heir] += share * (centers[freed] - centers[heir])


def promising_swaps(gains: list[float], costs: list[float], heirs: list[int]) -> Iterator[Swap]:
    """The best splits paired with the cheapest mergers. Sure swaps share no cluster."""
    mergers = sorted(range(len(costs)), key=costs.__getitem__, reverse=True)
    taken: set[int] = set()
    n_unsure = 0
    for split in sorted(range(len(gains)), key=gains.__getitem__, reverse=True):
        while mergers and (mergers[-1] in taken or heirs[mergers[-1]] in taken):
            mergers.pop()
        if not (mergers and gains[split] > PROMISING * costs[mergers[-1]]):
            return
        if split in taken:
            continue
        for freed in reversed(mergers):
            if taken.isdisjoint(pair := (freed, heirs[freed])) and split not in pair:
                break
        else:
            continue
        if gains[split] <= PROMISING * costs[freed]:
            continue
        swap = Swap(split, freed, heirs[freed], gains[split] > costs[freed])
        yield swap
        if swap.is_sure:
            taken.update(swap[:3])
        elif (n_unsure := n_unsure + 1) == MOST_FAILURES:
            return
