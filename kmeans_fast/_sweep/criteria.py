"""The classic scores of a clustering. Each is NaN where it is not defined."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import select
from kmeans_fast._silhouette import silhouettes
from kmeans_fast._sweep.sample import Sample
from kmeans_fast._types import Indices, Matrix, Vector

SILHOUETTE_ROWS = 1000
LOWER_IS_BETTER = ("bic", "davies_bouldin")
BATCH = 32  # labellings or centres at a time, which keeps memory linear in k


def bends(ks: Indices, wcss: Vector) -> Vector:
    """How many times steeper the curve is before each k than after it, on log-log axes.

    Without clusters WCSS follows a power of k, which has no bend on those axes.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.diff(np.log(wcss)) / np.diff(np.log(ks))
        ratios = np.full(len(ks), np.nan)
        ratios[1:-1] = np.abs(slopes[:-1] / slopes[1:])
    return ratios


def calinski_harabasz(ks: Indices, wcss: Vector, total_ss: float, n: float) -> Vector:
    """Variance between clusters over variance within them (Calinski and Harabasz 1974)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(ks > 1, (total_ss - wcss) / wcss * (n - ks) / (ks - 1), np.nan)


def bic(weights: list[float], wcss: float, n: float, d: int) -> float:
    """Of k round Gaussians with one variance, each row in its own (Pelleg and Moore 2000)."""
    k, total = len(weights), sum(weights)
    if wcss == 0 or n <= k:
        return math.nan
    entropy = -sum(weight / total * math.log(weight / total) for weight in weights if weight)
    variance = wcss / total * n / (d * (n - k))
    misfit = n * d * math.log(2 * math.pi * variance) + d * (n - k)
    return misfit + 2 * n * entropy + k * (d + 1) * math.log(n)


def closest_rivals(centers: Matrix, radii: Vector, metric: str) -> tuple[Indices, Vector]:
    """Each cluster's most similar other, and that similarity: their radii over their distance.

    The mean similarity is the index of Davies and Bouldin (1979). For cosine it is that of the
    rows scaled to length 1.
    """
    rivals, similarity = np.empty(len(centers), np.int64), np.empty(len(centers))
    rows = _core.Rows(centers, 1, metric="manhattan" if metric == "manhattan" else "euclidean")
    for first in range(0, len(centers), BATCH):
        part = slice(first, first + BATCH)
        gaps = distances(rows, centers[part])
        ratios = np.divide(radii[:, None] + radii[part], gaps, out=gaps - 1, where=gaps > 0)
        rivals[part], similarity[part] = ratios.argmax(axis=0), ratios.max(axis=0)
    return rivals, similarity


def distances(rows: _core.Rows, points: Matrix) -> Vector:
    """From each row to each point, in float64, whose range holds the squares."""
    out = np.empty((rows.n, len(points)), points.dtype)
    _core.transform(rows, points, out)
    return out.astype(np.float64, copy=False)


def sampled_silhouettes(sample: Sample, all_centers: Sequence[Matrix]) -> Vector:
    rows, scores = sample.rows(SILHOUETTE_ROWS), np.empty(len(all_centers))
    for first in range(0, len(all_centers), BATCH):
        batch = all_centers[first : first + BATCH]
        labels = np.empty((len(batch), rows.n), np.int32)
        for centers, out in zip(batch, labels, strict=True):
            _core.assign(rows, centers, out)
        order = np.lexsort(labels)  # rows that no labelling parts are then summed together
        grouped = select(rows, order)
        values = silhouettes(grouped, labels.take(order, axis=1), sample.repeats)
        means = np.average(values, axis=1, weights=grouped.weights)
        defined = np.ptp(labels, axis=1) > 0
        scores[first : first + BATCH] = np.where(defined, means, np.nan)
    return scores


def pick(name: str, ks: Indices, scores: Vector) -> int | None:
    known = np.flatnonzero(~np.isnan(scores))
    merits = -scores[known] if name in LOWER_IS_BETTER else scores[known]
    return int(ks[known[merits.argmax()]]) if len(known) else None
