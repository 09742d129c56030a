"""One recommended k: the most clusters that the data keeps apart. See docs/choosing-k.md."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from kmeans_fast._sweep.sample import Sample
from kmeans_fast._sweep.valleys import Valleys
from kmeans_fast._types import Indices, Matrix, Vector

SIGNIFICANT = 3.5  # standard errors; so many because k-means seeks out the chance gaps in noise
DEEP = 6.0  # needed where the curve has no bend to back the valleys
SUGGESTIVE, SECOND_LOOK = 1.5, 4  # such a valley is measured again, on this many times the rows
# Bends of the WCSS curve. Cutting up clusters can give a clear one, and seldom a sharp one.
FAINT, CLEAR, SHARP = 1.5, 2.0, 3.0
# The sample depends on k alone, so that widening the range changes no verdict.
LEAST_ROWS, ROWS_PER_CLUSTER, MOST_VALUES = 2000, 250, 1 << 20


class Candidate(NamedTuple):
    centers: Matrix
    sizes: Indices
    rivals: Indices
    similarity: Vector


class Choice(NamedTuple):
    k: int | None
    reason: str


def choose(
    sample: Sample, candidates: Sequence[Candidate], bends: Vector, is_exhausted: bool
) -> Choice:
    """`is_exhausted` says that the last candidate has a centre on every distinct row."""
    ks, last = [len(candidate.centers) for candidate in candidates], len(candidates) - 1

    def all_parted(at: int) -> bool:
        if ks[at] == 1 or 0 < bends[at] < 1:  # the curve steepens after it
            return False
        needed = DEEP if 0 < bends[at] < FAINT else SIGNIFICANT
        return has_valleys(sample, candidates[at], needed, share=1)

    def most_parted(at: int, more_than: int = 0) -> bool:
        return ks[at] > 1 and has_valleys(sample, candidates[at], SIGNIFICANT, 0.5, more_than)

    bends = np.where(np.isfinite(bends), bends, 0)  # 0: unknown, as at the ends
    best = next(filter(all_parted, range(last, -1, -1)), None)
    reason = "the most clusters that valleys in the data keep apart"
    # Clusters that touch have little or no valley, but still bend the curve.
    least_bend = CLEAR if best is None else np.clip(bends[best], CLEAR, SHARP)
    beyond = sorted(range(0 if best is None else best + 1, last), key=lambda at: -bends[at])
    elbow = next((at for at in beyond if bends[at] >= least_bend and most_parted(at)), None)
    if elbow is not None:
        best, reason = elbow, "a clear elbow, with valleys between most of the clusters"
    # Cutting up clusters adds no valleys, so more valleys than clusters show too short a range.
    if best != last and most_parted(last, more_than=0 if best is None else ks[best]):
        best, reason = last, "valleys still part most of the clusters"

    untried = set(range(2, ks[-1])).difference(ks)
    if best is None and untried:
        reason = f"no clusters found at these k, which skip {min(untried)}, so try every k from 2"
        return Choice(None, reason)
    if best is None:
        return Choice(None, f"no clusters found: at no k up to {ks[-1]} do valleys keep them apart")
    if best == last and is_exhausted:
        reason += "; this is the end of the range, as X has no more distinct rows"
    elif best == last:
        reason += "; this is the end of the range, so try larger k"
    elif best == 0 and ks[0] > 2:
        reason += "; this is the lower end of the range, so try smaller k"
    elif untried & {ks[best] - 1, ks[best] + 1}:
        reason += "; ks skips a neighbour of it, so try every k nearby"
    return Choice(ks[best], reason)


def has_valleys(
    sample: Sample, candidate: Candidate, needed: float, share: float, more_than: int = 0
) -> bool:
    """Whether valleys part all, or over `share`, of the pairs of closest rivals."""
    centers, sizes, rivals, similarity = candidate
    order = np.argsort(-similarity, kind="stable")  # the likeliest to fail come first
    pairs = dict.fromkeys(map(frozenset, zip(order.tolist(), rivals[order].tolist(), strict=True)))
    n_spare = len(pairs) - max(min(int(share * len(pairs)) + 1, len(pairs)), more_than + 1)
    if n_spare < 0:
        return False
    size = max(
        min(ROWS_PER_CLUSTER * len(centers), int(MOST_VALUES / sample.source.work)), LEAST_ROWS
    )
    valleys = cache(lambda size: Valleys(sample.rows(size), centers, sizes))

    def fails(pair: frozenset[int]) -> bool:
        depth = valleys(size).depth(*sorted(pair))
        if SUGGESTIVE <= depth < needed and size < sample.n_rows:
            depth = valleys(SECOND_LOOK * size).depth(*sorted(pair))
        return not depth >= needed

    return next(islice(filter(fails, pairs), n_spare, None), None) is None
