"""The seeded sample of rows on which a sweep judges its solutions."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select
from kmeans_fast._engines import AnyRows

if TYPE_CHECKING:
    from kmeans_fast._engines.block import Block

MOST_ROWS = 100_000


class Sample:
    """Rows of positive weight in a random order, and how many observations X stands for.

    Whole-number weights count as repeated rows. Others have no unit, and are scaled to average 1.
    """

    def __init__(self, rows: AnyRows, seed: int) -> None:
        self.source = rows
        if not isinstance(rows, _core.Rows):
            self.n_rows, totals = rows.n_usable, rows.map(count_block_repeats)
            self.fetch = partial(rows.select, among_usable=True)
            usable: Any = self.n_rows
        else:
            usable = rows.n if rows.weights is None else np.flatnonzero(rows.weights)
            self.n_rows = rows.n if rows.weights is None else np.size(usable)
            self.fetch, totals = partial(select, rows), [count_repeats(rows)]
        self.order = np.random.default_rng(seed).choice(usable, min(self.n_rows, MOST_ROWS), False)
        self.repeats = None not in totals
        self.count = float(sum(totals) if self.repeats else self.n_rows)
        self.gathered = self.fetch(self.order[:1])

    def rows(self, size: int) -> _core.Rows:
        """The first `size` rows, or all if there are fewer."""
        if self.gathered.n < min(size, len(self.order)):
            self.gathered = self.fetch(self.order[:size])
        return select(self.gathered, slice(size))


def count_repeats(rows: _core.Rows) -> float | None:
    """The total weight, if every weight is a whole number."""
    if rows.weights is None:
        return rows.n
    return float(rows.weights.sum()) if (rows.weights == np.rint(rows.weights)).all() else None


def count_block_repeats(block: Block) -> float | None:
    return count_repeats(block.rows)
