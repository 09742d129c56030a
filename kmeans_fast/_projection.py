"""Principal components."""

from __future__ import annotations

import numpy as np

from kmeans_fast._types import Matrix, Vector

MOST_VALUES = 1 << 21


def principal_axes(X: Matrix) -> tuple[Vector, Vector, Vector]:
    """The mean, the axes as rows, and each axis's share of the variance, largest first.

    They come from a fixed sample when X is large.
    """
    if len(X) > (size := max(1000, MOST_VALUES // X.shape[1])):
        X = X[np.random.default_rng(0).choice(len(X), size, replace=False)]
    mean = X.mean(axis=0, dtype=np.float64)
    _, spreads, axes = np.linalg.svd(X - mean, full_matrices=False)
    # An axis's sign is arbitrary, and would otherwise differ from one LAPACK to the next.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return mean, axes, spreads**2 / ((spreads**2).sum() or 1)
