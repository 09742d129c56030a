"""One recommended k: the most clusters that the data keeps apart. See docs/choosing-k.md."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kmeans_fast._sample import Sample
from kmeans_fast._types import Indices, Matrix, Vector
from kmeans_fast._valleys import Valleys

# Depths of valleys, in standard errors. k-means seeks out chance gaps, so noise can give a shallow
# one, and seldom gives a significant one.
SHALLOW, SIGNIFICANT = 1.5, 3.5
# Bends of the WCSS curve. Cutting up clusters can give a clear one, and seldom a sharp one.
CLEAR, SHARP = 2.0, 3.0
# The sample depends on k alone, so that widening the range changes no verdict.
LEAST_ROWS, ROWS_PER_CLUSTER, MOST_VALUES = 2000, 250, 1 << 21


class Candidate(NamedTuple):
    centers: Matrix
    sizes: Indices
    rivals: Indices
    similarity: Vector


class Choice(NamedTuple):
    k: int | None
    reason: str


def choose(sample: Sample, candidates: Sequence[Candidate], bends: Vector, is_exhausted: bool) -> Choice:
    """`is_exhausted` says that the last candidate has a centre on every distinct row."""
    ks, last = [len(candidate.centers) for candidate in candidates], len(candidates) - 1

    def all_parted(at: int) -> bool:
        return ks[at] > 1 and all(depth >= SIGNIFICANT for depth in depths(sample, candidates[at]))

    def all_depths(at: int) -> Vector:
        return np.array([*depths(sample, candidates[at])] if ks[at] > 1 else [0.0])

    def is_borne_out(at: int) -> bool:
        needed = SHALLOW if bends[at] >= SHARP else SIGNIFICANT
        return bool(np.median(all_depths(at)) >= needed)

    def goes_on(n_found: int) -> bool:
        parted = all_depths(last) >= SIGNIFICANT
        return bool(parted.sum() > max(n_found, len(parted) / 2))

    bends = np.where(np.isfinite(bends), bends, 0)
    best = next(filter(all_parted, range(last, -1, -1)), None)
    reason = "the most clusters that valleys in the data keep apart"
    # Clusters that touch have little or no valley, but still bend the curve.
    least_bend = CLEAR if best is None else np.clip(bends[best], CLEAR, SHARP)
    beyond = sorted(range(0 if best is None else best + 1, last), key=lambda at: -bends[at])
    elbow = next((at for at in beyond if bends[at] >= least_bend and is_borne_out(at)), None)
    if elbow is not None:
        best, reason = elbow, "a clear elbow, with valleys between most of the clusters"
    if best != last and goes_on(0 if best is None else ks[best]):
        best, reason = last, "valleys still part most of the clusters"

    if best is None:
        return Choice(None, f"no clusters found: at no k up to {ks[-1]} do valleys keep them apart")
    if best == last and is_exhausted:
        reason += "; this is the end of the range, as X has no more distinct rows"
    elif best == last:
        reason += "; this is the end of the range, so try larger k"
    elif best == 0 and ks[0] > 2:
        reason += "; this is the lower end of the range, so try smaller k"
    return Choice(ks[best], reason)


def depths(sample: Sample, candidate: Candidate) -> Iterator[float]:
    """The valley between each cluster and its closest rival, the likeliest to fail first."""
    centers, sizes, rivals, similarity = candidate
    size = min(ROWS_PER_CLUSTER * len(centers), MOST_VALUES // centers.shape[1])
    valleys = Valleys(sample.rows(max(size, LEAST_ROWS)), centers, sizes)
    order = np.argsort(-similarity, kind="stable")
    pairs = zip(order.tolist(), rivals[order].tolist(), strict=True)
    for pair in dict.fromkeys((min(pair), max(pair)) for pair in pairs):
        yield valleys.depth(*pair)
