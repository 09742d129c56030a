"""The engine for spread rows: its passes run in the blocks, and its loop is the usual one."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._engines.block import Block
from kmeans_fast._engines.lazy import lazy_labels
from kmeans_fast._engines.spread import Spread
from kmeans_fast._types import Indices, Labels, Matrix, Stored, Vector

# A survey's sample: rows to a cluster, as far as this many values in all allow.
SURVEY_ROWS, LEAST_SURVEY_ROWS, MOST_SURVEY_VALUES = 512, 32, 1 << 23


class SpreadReview(NamedTuple):
    """A `Review`, with the rows that it picked."""

    radii: Vector
    farthest_square: float
    farthest_row: int
    picks: Indices
    weights: Vector
    picked: Stored
    source: Spread

    def coreset(self) -> _core.Rows:
        return self.source.local(self.picked, self.weights)


class SpreadEngine(_core.SummaryEngine):
    def __init__(self, spread: Spread, k: int) -> None:
        super().__init__(spread.stand_in(), k, spread.blank_weight, spread.unweighted)
        self.spread, self.run = spread, next(spread.runs)
        self.last_review: SpreadReview | None = None

    def start(self, centers: Matrix) -> None:
        super().start(centers)
        self.run = next(self.spread.runs)

    def summarize_blocks(self) -> list[Vector]:
        self.last_review = None
        return self.spread.map(partial(Block.summarize, centers=self.copy_centers(), run=self.run))

    def refill_blocks(self) -> list[Vector]:
        """Nothing if no row can move. Each cluster may refuse to give up one row: its last."""
        spread, centers = self.spread, self.copy_centers()
        count = self.n_empty + self.k
        places, X = zip(
            *spread.map(partial(Block.farthest_rows, centers=centers, count=count)), strict=True
        )
        origins = [(block, row) for block, rows in enumerate(places) for row in rows.tolist()]
        chosen = self.choose_refills(spread.local(np.concatenate(X))) if origins else {}
        if not chosen:
            return []
        moves: list[dict[int, int]] = [{} for _ in places]
        for place, cluster in chosen.items():
            block, row = origins[place]
            moves[block][row] = cluster
        summarize = partial(Block.summarize, centers=centers, run=self.run)
        return spread.run({block: partial(summarize, moves=own) for block, own in enumerate(moves)})

    def review(self, size: int, seed: int) -> SpreadReview:
        """Picks the rows that a review in memory would, as each row's draw follows its number."""
        firsts = self.spread.firsts[:-1].tolist()
        whole: dict[str, Any] = {"weights": self.cluster_weights(), "wcss": self.wcss()}
        review = partial(Block.review, centers=self.copy_centers(), run=self.run, **whole)
        answers = self.spread.run(
            {b: partial(review, size=size, seed=seed + first) for b, first in enumerate(firsts)}
        )
        radii, squares, rows, picks, weights, X = zip(*answers, strict=True)
        farthest = int(np.argmax(squares))
        self.last_review = SpreadReview(
            np.sum(radii, axis=0),
            squares[farthest],
            firsts[farthest] + rows[farthest],
            np.concatenate([own + first for own, first in zip(picks, firsts, strict=True)]),
            np.concatenate(weights),
            np.concatenate(X),
            self.spread,
        )
        return self.last_review

    def coreset(self) -> _core.Rows:
        """The rows that the last review picked, or a new one's if the engine has run since."""
        review, k, d = self.last_review, self.k, self.spread.d
        if review is None or not len(review.picks):
            per_cluster = min(SURVEY_ROWS, 128 + 8 * d, MOST_SURVEY_VALUES // (k * d))
            review = self.review(k * max(per_cluster, LEAST_SURVEY_ROWS), seed=0)
        return review.coreset()

    def survey(self) -> tuple[Vector, Vector, Matrix, Labels]:
        return self.survey_on(self.coreset())

    def view_labels(self) -> Any:
        return lazy_labels(self.spread.array, self.copy_centers(), self.spread.metric)
