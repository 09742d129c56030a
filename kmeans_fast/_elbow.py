"""The WCSS of a range of cluster counts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast._data import rows_to_fit
from kmeans_fast._estimator import KMeans
from kmeans_fast._fit import fit, warn_if_unfinished
from kmeans_fast._options import check_options
from kmeans_fast._validation import check_enough_rows, check_ks, column_names


class Sweep:
    def __init__(self, models: dict[int, KMeans]) -> None:
        self._models = models
        self.ks = np.array(list(models))
        self.wcss = np.array([model.inertia_ for model in models.values()])

    def model(self, k: int) -> KMeans:
        return self._models[k]


def elbow(
    X: ArrayLike, ks: Iterable[int], *, sample_weight: ArrayLike | None = None, **options: Any
) -> Sweep:
    template = KMeans(**options)
    checked, counts = check_options(template), check_ks(ks)
    rows = rows_to_fit(X, sample_weight, template.n_threads)
    check_enough_rows(counts[-1], rows.n, rows.weights)
    models = {}
    for k in counts:
        solution = fit(rows, k, checked)
        warn_if_unfinished(solution, checked, stacklevel=2)
        models[k] = KMeans(k, **options)._adopt(solution, column_names(X))
    return Sweep(models)
