"""k-means|| (Bahmani et al. 2012), and other draws that need only a total from each block.

Rows in memory are one block. A draw is a point on the running total of all rows' odds, so the
same seed picks the same rows however they are cut.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select, vary
from kmeans_fast._engines import AnyRows
from kmeans_fast._engines.block import Block, Settings
from kmeans_fast._engines.spread import Spread
from kmeans_fast._steps import nearest_centers, weigh
from kmeans_fast._types import Indices, Labels, Random, Stored, Vector

N_ROUNDS, LEAST_DRAWS = 5, 8  # a round draws k rows, and no fewer than this


class OneBlock:
    """Rows in memory, behind the calls of `Spread`."""

    def __init__(self, rows: _core.Rows) -> None:
        self.block = Block(rows.array, rows.given_weights, Settings(rows.metric, 1, 1, False))
        self.block.opened, self.firsts = rows, np.array([0, rows.n])

    def map(self, call: Callable[[Block], Any]) -> list[Any]:
        return [call(self.block)]

    def run(self, calls: dict[int, Callable[[Block], Any]]) -> list[Any]:
        return self.map(calls[0])

    def select(self, indices: Indices) -> _core.Rows:
        return select(self.block.rows, indices, trim=0)


def oversample(rows: AnyRows, k: int, seed: int) -> _core.Rows:
    """Well-spread candidates, each with the weight of the rows that are nearest to it.

    There are at least k, unless they are all the distinct rows.
    """
    blocks = rows if isinstance(rows, Spread) else OneBlock(rows)
    rng, rounds, chosen = np.random.default_rng(seed), list[Stored](), list[int]()
    is_stuck = False
    while True:
        state: dict[str, Any] = {"seed": seed, "rounds": tuple(rounds)}
        is_last = is_stuck or (len(rounds) > N_ROUNDS and len(chosen) >= 2 * k)
        totals, weights = zip(*blocks.map(partial(tally, **state, is_last=is_last)), strict=True)
        if not math.isfinite(total := sum(totals)):
            raise _core.OutOfRange
        if total == 0 or is_last:
            break
        uniforms = np.sort(rng.random(max(k, LEAST_DRAWS) if rounds else 1))
        indices, X = draw(blocks, partial(cost_odds, **state), totals, uniforms)
        places = {row: place for place, row in enumerate(indices.tolist())}  # each row once
        is_stuck = places.keys() <= {*chosen}  # rounding can leave a row a cost to itself
        rounds.append((X[0] if len(X) == 1 else np.concatenate(X))[[*places.values()]])
        chosen += places
    served = np.sum(weights, axis=0)  # nothing, by a copy of an earlier candidate
    return vary(blocks.select(np.array(chosen)[served > 0]), weights=served[served > 0])


def nearest_candidates(block: Block, seed: int, rounds: Any) -> tuple[Labels, Vector]:
    """Each row's candidate and its cost. A block measures only the rounds that are new to it."""
    rows = block.rows
    if block.nearest is None or block.nearest[0] != seed or block.nearest[1] > len(rounds):
        block.nearest = seed, 0, np.zeros(rows.n, np.int32), np.full(rows.n, np.inf)
    _, n_done, labels, costs = block.nearest
    block.nearest = None
    for number in range(n_done, len(rounds)):
        added = vary(rows, rounds[number], weights=None, trim=0)
        new_labels, new_costs = nearest_centers(rows, added.take(np.arange(added.n)))
        n_earlier = sum(earlier.shape[0] for earlier in rounds[:number])
        _core.keep_nearer(labels, costs, new_labels, new_costs, n_earlier)
    block.nearest = seed, len(rounds), labels, costs
    return labels, costs


def cost_odds(block: Block, seed: int, rounds: Any) -> Vector:
    if not rounds:
        return weight_odds(block)
    costs, weights = nearest_candidates(block, seed, rounds)[1], block.rows.weights
    return costs if weights is None else weigh(costs.copy(), weights)


def weight_odds(block: Block, taken: Any = ()) -> Vector:
    odds = np.ones(block.rows.n) if block.rows.weights is None else block.rows.weights.copy()
    odds[list(taken)] = 0
    return odds


def tally(block: Block, seed: int, rounds: Any, is_last: bool) -> tuple[float, Any]:
    """The block's total odds and, if the rounds may end, the weight that each candidate serves."""
    with np.errstate(over="ignore"):
        total = float(cost_odds(block, seed, rounds).sum())
    if not rounds or (total and not is_last):
        return total, None
    labels, count = nearest_candidates(block, seed, rounds)[0], sum(X.shape[0] for X in rounds)
    return total, np.bincount(labels, block.rows.weights, count).astype(np.float64)


def draw(blocks: Spread | OneBlock, odds: Any, totals: Any, uniforms: Vector) -> tuple[Any, Any]:
    """The row at each of the sorted `uniforms`: their indices, and each block's values.

    `odds` gives a block's odds. It is one function, or a list with one for each block.
    """
    passed = np.array([0.0, *accumulate(totals)])
    targets = uniforms * passed[-1]
    owners = _core.locate_sorted(np.array(totals), targets)
    targets -= passed[owners]
    calls: dict[int, Callable[[Block], Any]] = {
        b: partial(rows_at, odds=odds if callable(odds) else odds[b], targets=targets[owners == b])
        for b in dict.fromkeys(owners.tolist())
    }
    places, X = zip(*blocks.run(calls), strict=True)
    return np.concatenate(places) + blocks.firsts[owners], X


def rows_at(block: Block, odds: Any, targets: Vector) -> tuple[Indices, Stored]:
    places = _core.locate_sorted(odds(block), targets)
    return places, block.X[places]


def sample_spread_rows(rows: Spread, k: int, stream: Random) -> Indices:
    """k different rows, by weight. Those drawn twice are replaced, as in NumPy's `choice`."""
    chosen = np.empty(0, np.int64)
    while len(chosen) < k:
        odds = [
            partial(weight_odds, taken=chosen[(first <= chosen) & (chosen < end)] - first)
            for first, end in zip(rows.firsts, rows.firsts[1:], strict=False)
        ]
        totals = rows.run({b: partial(total_of, odds=own) for b, own in enumerate(odds)})
        uniforms = stream.random(k - len(chosen))
        found = draw(rows, odds, totals, np.sort(uniforms))[0][uniforms.argsort().argsort()]
        chosen = np.append(chosen, found[np.sort(np.unique(found, return_index=True)[1])])
    return chosen


def total_of(block: Block, odds: Any) -> float:
    return float(odds(block).sum())
