"""The seeded sample of rows on which a sweep judges its solutions."""

from __future__ import annotations

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select

MOST_ROWS = 100_000


class Sample:
    """Rows of positive weight in a random order, and how many observations X stands for.

    Whole-number weights count as repeated rows. Others have no unit, and are scaled to average 1.
    """

    def __init__(self, rows: _core.Rows, seed: int) -> None:
        self.source = rows
        weights = rows.weights
        usable = rows.n if weights is None else np.flatnonzero(weights)
        self.n_rows: int = rows.n if weights is None else np.size(usable)
        self.order = np.random.default_rng(seed).choice(usable, min(self.n_rows, MOST_ROWS), False)
        self.repeats = weights is None or bool((weights == np.rint(weights)).all())
        self.count = float(weights.sum() if weights is not None and self.repeats else self.n_rows)
        self.gathered = select(rows, self.order[:1])

    def rows(self, size: int) -> _core.Rows:
        """The first `size` rows, or all if there are fewer."""
        if self.gathered.n < min(size, len(self.order)):
            self.gathered = select(self.source, self.order[:size])
        return select(self.gathered, slice(size))
