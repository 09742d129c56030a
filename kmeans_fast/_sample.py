"""The seeded sample of rows on which a sweep judges its solutions."""

from __future__ import annotations

import numpy as np

from kmeans_fast import _core
from kmeans_fast._types import Matrix, Vector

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
        self.latest: _core.Rows | None = None

    def rows(self, size: int) -> _core.Rows:
        """The first `size` rows, or all if there are fewer."""
        chosen, source = self.order[:size], self.source
        if self.latest is None or self.latest.n != len(chosen):
            weights = None if source.weights is None else source.weights[chosen]
            self.latest = _core.Rows(source.array.take(chosen, axis=0), source.n_threads, weights)
        return self.latest


def distances(rows: _core.Rows, points: Matrix) -> Vector:
    """From each row to each point, in float64, whose range holds the squares."""
    out = np.empty((rows.n, len(points)), points.dtype)
    _core.transform(rows, points, out)
    return out.astype(np.float64, copy=False)
