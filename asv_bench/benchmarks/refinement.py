"""What each level of refinement costs and finds, on mixtures with planted clusters."""

from statistics import fmean
from typing import Any

import kmeans_fast as kf

from . import scores
from .synthetic import Array, planted

N_CLUSTERS = 30
SEEDS = range(5)


class Refinement:
    params = ((None, "auto", "deep"), (2, 32))
    param_names = ("refine", "n_features")

    def setup(self, refine: Any, n_features: int) -> None:
        self.X, self.y = planted(n_features, N_CLUSTERS)
        self.refine = refine

    def _centers(self, seed: int) -> Array:
        model = kf.KMeans(N_CLUSTERS, refine=self.refine, random_state=seed).fit(self.X)
        centers: Array = model.cluster_centers_
        return centers

    def time_fit(self, *_: object) -> None:
        self._centers(seed=0)

    def track_wcss(self, *_: object) -> float:
        return fmean(scores.wcss(self.X, self._centers(seed)) for seed in SEEDS)

    def track_share_found(self, *_: object) -> float:
        return fmean(scores.share_found(self.X, self.y, self._centers(seed)) for seed in SEEDS)

    track_wcss.unit = "WCSS"  # type: ignore[attr-defined]
    track_share_found.unit = "share of planted clusters"  # type: ignore[attr-defined]
