"""The best solution of a search, and the trials that challenge it."""

from __future__ import annotations

from kmeans_fast import _core
from kmeans_fast._options import Options
from kmeans_fast._types import Matrix

# A trial stops once an iteration gains less than this share of an average cluster's WCSS.
TRIAL_TOL = 1e-2


class Incumbent:
    """The best centres so far. The engine holds them (`is_held`), or the last trial that failed."""

    def __init__(self, engine: _core.Engine, options: Options, tol: float = TRIAL_TOL) -> None:
        self.engine, self.options, self.tol = engine, options, tol
        self.centers, self.wcss = engine.copy_centers(), engine.wcss()
        self.is_finished = self.is_held = True

    def challenge(self, centers: Matrix, *, polish: bool = False) -> float:
        """Descend from `centers` and keep the result if it is lower. Returns the gain.

        With `polish`, the descent goes on until not even moving a single row would help.
        """
        engine, self.is_finished, self.is_held = self.engine, False, False
        engine.move(centers)
        tol = 0 if polish else self.tol / engine.k
        bar = self.wcss * (1 + 1e-12)  # rounding must not end a polish before it starts
        engine.descend(self.options.max_iter, tol, bar, polish)
        gain = self.wcss - engine.wcss()
        if gain <= 1e-12 * self.wcss or engine.n_empty:
            return 0.0
        self.centers, self.wcss, self.is_held = engine.copy_centers(), engine.wcss(), True
        if self.options.verbose:
            self.options.show(f"Refined: WCSS {self.wcss:.10g}")
        return gain

    def finish(self) -> None:
        """Leave the engine converged on the best centres."""
        if not self.is_finished:
            self.engine.move(self.centers)
            self.engine.settle(self.options.max_iter, self.options.tol)
