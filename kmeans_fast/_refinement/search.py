"""Which searches follow Lloyd's iteration."""

from __future__ import annotations

import numpy as np

from kmeans_fast import _core
from kmeans_fast._options import Options
from kmeans_fast._refinement.incumbent import TRIAL_TOL, Incumbent
from kmeans_fast._refinement.one_feature import optimal_centers
from kmeans_fast._refinement.random_swaps import swap_at_random
from kmeans_fast._refinement.swaps import swap_by_estimates


def refine(
    engine: _core.Engine, options: Options, seed: int, tol: float = TRIAL_TOL, polish: bool = False
) -> None:
    """Improve in place an engine that Lloyd has run on.

    `seed` is for the deep search. `tol` and `polish`, as in `Incumbent`, are for the other.
    """
    if options.refine is None or engine.k == 1 or engine.wcss() == 0:
        return
    is_deep, rows = options.refine == "deep", engine.rows
    if not is_deep and (engine.n_empty or not engine.converged):
        return
    best = Incumbent(engine, options, TRIAL_TOL if is_deep else tol)
    swap_by_estimates(best)
    if is_deep and rows.d == 1 and rows.metric == "euclidean" and not rows.trim:
        best.challenge(optimal_centers(rows, engine.k, best.wcss))
    elif is_deep:
        swap_at_random(best, np.random.default_rng(seed))
    elif polish:
        best.challenge(best.centers, polish=True)
    best.finish()
