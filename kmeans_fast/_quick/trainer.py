"""Steps and swaps on one batch after another, within their share of the time and `max_iter`."""

from __future__ import annotations

import math

from kmeans_fast import _core
from kmeans_fast._quick.divisive import swapped
from kmeans_fast._quick.options import BatchOptions
from kmeans_fast._quick.subsets import row_work

# A batch's steps may take as long as the final labelling, or so many multiply-adds if that is more.
FREE_WORK_ON_SAMPLE, FREE_WORK_ON_ALL = 2e8, 9e8
LEAST_STEPS, MOST_STEPS = 2, 30
STEPS_PER_SWAP_ROUND, MOST_SWAP_ROUNDS = 4, 20
FEW_STEPS = 3  # too few to repay bounds, so each scans every pair
OVERSHOOT = 0.7  # of such a step, as the next would mostly go the same way
# Shares of WCSS: the least worth another step, another round of swaps, and one past the time.
TOL, SWAP_TOL, OVERTIME_SWAP_TOL = 5e-4, 3e-3, 1e-2
PROMISE = 1 / 3  # of what a round must gain, that its estimates must foresee


class Trainer:
    def __init__(self, n_rows: int, options: BatchOptions) -> None:
        self.n_rows, self.options = n_rows, options
        self.n_steps = self.n_rows_seen = 0
        self.converged = True

    def improve(self, engine: _core.Engine, least_steps: int, must_swap: bool) -> _core.Engine:
        """Lloyd's steps, then swaps, for as long as the batch's share of the time lasts."""
        rows = engine.rows
        free_work = FREE_WORK_ON_ALL if rows.n == self.n_rows else FREE_WORK_ON_SAMPLE
        affordable = max(self.n_rows, free_work / row_work(rows, engine.k)) / rows.n
        n_steps = int(min(max(affordable, least_steps), MOST_STEPS))
        n_rounds = max(n_steps // STEPS_PER_SWAP_ROUND, must_swap)
        self.descend(engine, n_steps - (n_rounds > 0))
        if n_rounds:
            self.swap(engine, n_rounds, SWAP_TOL)
        return self.report(engine)

    def prepare(self, engine: _core.Engine) -> bool:
        """Only swaps that gain much, for centres whose steps lie ahead. Returns whether any did."""
        engine.update_once()
        n_steps = self.n_steps
        self.swap(engine, 1, OVERTIME_SWAP_TOL)
        self.report(engine)
        return self.n_steps > n_steps

    def swap(self, engine: _core.Engine, n_rounds: int, tol: float) -> None:
        """Rounds of swaps with as many steps after each. They run over if they gain much."""
        for number in range(1, MOST_SWAP_ROUNDS + 1):
            before = engine.wcss()
            if not self.converged or (centers := swapped(engine, PROMISE * tol * before)) is None:
                return
            engine.move(centers, n_rounds > FEW_STEPS)
            engine.lloyd(0, 0)
            self.descend(engine, n_rounds)
            if 1 - engine.wcss() / before < (tol if number < n_rounds else OVERTIME_SWAP_TOL):
                return

    def descend(self, engine: _core.Engine, n_steps: int) -> None:
        """Take at most `n_steps`, and what `max_iter` allows, from labels that are up to date."""
        most, n_taken, is_settled = min(n_steps, self.allowed(engine.rows.n)), 0, False
        if most > FEW_STEPS:
            n_taken, is_settled = 1, not engine.update_once()
            if not is_settled:
                engine.descend(most - 1, TOL * explained_share(engine), math.inf, False)
                n_taken, is_settled = 1 + engine.n_iter, engine.converged
        while n_taken < most and not is_settled:
            n_taken += 1
            # A plain step first tells whether more are needed.
            before, overshoot = engine.wcss(), OVERSHOOT if 1 < n_taken < most else 0
            is_settled = not stride(engine, overshoot)
            if n_taken < most and not overshoot and not is_settled:
                is_settled = before - engine.wcss() < TOL * explained_share(engine) * before
        self.spend(n_taken if is_settled else n_steps, engine.rows.n)

    def allowed(self, size: int) -> int:
        return (self.options.max_iter * self.n_rows - self.n_rows_seen) // size

    def spend(self, n_steps: int, size: int) -> int:
        """Count steps on batches of this size. Returns how many of them `max_iter` allows."""
        n_taken = min(n_steps, self.allowed(size))
        self.n_steps, self.n_rows_seen = self.n_steps + n_taken, self.n_rows_seen + n_taken * size
        self.converged = n_taken == n_steps
        return n_taken

    def report(self, engine: _core.Engine) -> _core.Engine:
        if self.options.show:
            self.options.show(
                f"Step {self.n_steps}: batch of {engine.rows.n} rows, "
                f"mean inertia {engine.wcss() / sum(engine.cluster_weights()):.10g}"
            )
        return engine


def stride(engine: _core.Engine, overshoot: float) -> bool:
    """A step of Lloyd's, lengthened by a share of itself. Returns whether a centre moved."""
    is_lengthened = overshoot and engine.rows.metric == "euclidean" and not engine.n_empty
    before = engine.copy_centers() if is_lengthened else None
    if not engine.update_once():
        return False
    centers = engine.copy_centers()
    engine.move(centers if before is None else centers + overshoot * (centers - before), False)
    engine.lloyd(0, 0)
    return True


def explained_share(engine: _core.Engine) -> float:
    """What the clusters explain as a share of WCSS, up to 1. In text it is a few percent."""
    wcss = engine.wcss()
    return min(1, abs(engine.total_ss() - wcss) / wcss) if wcss else 1
