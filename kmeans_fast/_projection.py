"""Principal components."""

from __future__ import annotations

import numpy as np

from kmeans_fast._types import Indices, Matrix, Vector

MOST_VALUES = 1 << 21


def axis_sample(n: int, d: int) -> Indices | slice:
    size = max(1000, MOST_VALUES // d)
    return np.random.default_rng(0).choice(n, size, replace=False) if n > size else slice(None)


def principal_axes(X: Matrix) -> tuple[Vector, Vector, Vector]:
    """The mean, the axes as rows, and each axis's share of the variance, largest first.

    They come from a fixed sample when X is large.
    """
    X = X[axis_sample(*X.shape)]
    mean = X.mean(axis=0, dtype=np.float64)
    _, spreads, axes = np.linalg.svd(X - mean, full_matrices=False)
    # An axis's sign is arbitrary, and would otherwise differ from one LAPACK to the next.
    axes *= np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    return mean, axes, spreads**2 / ((spreads**2).sum() or 1)


class Plane:
    """Two coordinates to draw by: the features themselves, or the first principal components."""

    def __init__(self, X: Matrix) -> None:
        self.d = X.shape[1]
        self.mean, self.axes, self.shares = np.zeros(self.d), np.eye(2, self.d), np.zeros(2)
        if self.d > 2:
            self.mean, axes, shares = principal_axes(X)
            self.axes[: len(axes)], self.shares[: len(axes)] = axes[:2], shares[:2]

    def place(self, points: Matrix, jitter: bool = False) -> Vector:
        """With `jitter`, rows of one feature are spread over a band, to show their density."""
        placed: Vector = (points - self.mean) @ self.axes.T
        if jitter and self.d == 1:
            placed[:, 1] = np.random.default_rng(0).uniform(-1, 1, len(points))
        return placed

    def titles(self, names: list[str]) -> list[str]:
        if self.d <= 2:
            return [*names, ""][:2]
        return [f"PC {j} ({share:.0%} of variance)" for j, share in enumerate(self.shares, 1)]
