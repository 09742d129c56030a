"""A tree of clusters, grown by splitting one leaf at a time."""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kmeans_fast import _core
from kmeans_fast._data import heaviest_row, vary
from kmeans_fast._engines import assigned
from kmeans_fast._options import Options
from kmeans_fast._quick.halving import TOL_OF_GAIN, Halves, halve, sample_size
from kmeans_fast._quick.subsets import MOST_VALUES, gather, row_length
from kmeans_fast._seeding import draw_start
from kmeans_fast._steps import cluster_means
from kmeans_fast._sweep.growth import OUTLYING
from kmeans_fast._types import Indices, Matrix, Random, Vector

# By default a split ends when an iteration gains less than this share of the cluster's WCSS, and
# than `TOL_OF_GAIN` of what the split is expected to gain, which in text is under 1% of that.
TOL_OF_WCSS = 1e-3
MOST_COPIED = 0.5  # of the rows, beyond `MOST_VALUES`; a larger cluster is split in place
LEAST_SAVING, LEAST_WORK_REHEARSED = 8, 500_000
SURELY_SURVEYED = 64  # rows
# With fewer, halving saves little time, so sparse rows get the tree of dense ones.
LEAST_ENTRIES_HALVED, LEAST_FEATURES_HALVED = 4096, 200

Path: TypeAlias = tuple[int, ...]  # the sides taken from the root


class Leaf(NamedTuple):
    rank: float  # the lowest is split next
    path: Path
    members: Indices
    center: Matrix | None = None  # known with the rest, if an engine has held the leaf
    proposals: Sequence[Matrix] = ()  # pairs of centres to start its split from
    tol: float = TOL_OF_WCSS


class Tree:
    def __init__(
        self, rows: _core.Rows, options: Options, stream: Random, by_size: bool, auto_tol: bool
    ) -> None:
        is_default = auto_tol and options.init == "auto" and options.n_init == 1
        self.rows, self.options, self.stream = rows, options, stream
        self.by_size, self.auto_tol = by_size, auto_tol
        is_large = rows.array.size >= LEAST_ENTRIES_HALVED and rows.d >= LEAST_FEATURES_HALVED
        self.can_halve = is_default and rows.is_sparse and is_large
        self.n_iter, self.converged = 1, True
        share = MOST_COPIED if rows.cacheable else 0  # a file may be larger than memory
        self.most_copied = MOST_VALUES / row_length(rows) + share * rows.n

    def grow(self, k: int) -> Matrix:
        """The centres of k leaves, from left to right. Spare ones repeat others."""
        weights, whole = self.rows.weights, list[Leaf]()
        leaves = [Leaf(0, (), np.arange(self.rows.n) if weights is None else weights.nonzero()[0])]
        while leaves and len(leaves) + len(whole) < k:
            leaf = leaves.pop(0)
            n_splits_left = k - len(leaves) - len(whole) - 2
            # A half that ranks behind as many leaves as there are splits left needs no proposal.
            ranks_ahead = [other.rank for other in leaves[n_splits_left - 1 : n_splits_left]]
            bar = min(ranks_ahead, default=math.inf) if n_splits_left else -math.inf
            if not (halves := self.bisect(leaf, bar)):
                whole.append(leaf)
            for half in halves:
                bisect.insort(leaves, half)
            if self.options.verbose:
                self.options.show(f"{len(leaves) + len(whole)} of {k} clusters")
        centers = self.centers_of(sorted(leaves + whole, key=lambda leaf: leaf.path))
        return centers if len(centers) == k else np.resize(centers, (k, self.rows.d))

    def centers_of(self, leaves: list[Leaf]) -> Matrix:
        known = [leaf.center for leaf in leaves if leaf.center is not None]
        if len(known) == len(leaves):
            return np.stack(known)
        labels = np.zeros(self.rows.n, np.int32)
        for label, leaf in enumerate(leaves):
            labels[leaf.members] = label
        centers = cluster_means(self.rows, labels, len(leaves))[0]
        centers[np.isnan(centers[:, 0])] = heaviest_row(self.rows)  # where directions cancel
        return centers

    def bisect(self, leaf: Leaf, bar: float) -> list[Leaf]:
        """The two halves, or none if the rows are all alike."""
        members = leaf.members
        if len(members) < 2:
            return []
        if self.can_halve and (halves := halve(self.rows, members, self.options.max_iter)):
            self.note(halves)
            sides = parted(members, halves.is_right)
            ranks = self.ranks(sides, halves.wcss)
            return [Leaf(ranks[side], (*leaf.path, side), sides[side]) for side in range(2)]
        part = self.isolate(members)
        if leaf.center is None:
            (leaf,) = self.leaves_of(assigned(part, heaviest_row(part)), leaf.path, [members])
        if (engine := self.two_means(part, leaf)) is None:
            return []
        self.note(engine)
        is_right = engine.view_labels() != 0
        is_right = is_right if part.n == len(members) else is_right[members]
        return self.leaves_of(engine, leaf.path, parted(members, is_right), bar)

    def note(self, split: _core.Engine | Halves) -> None:
        self.n_iter = max(self.n_iter, split.n_iter)
        self.converged &= split.converged

    def ranks(self, sides: list[Indices], wcss: list[float]) -> list[float]:
        return [-len(side) if self.by_size else -own for side, own in zip(sides, wcss, strict=True)]

    def isolate(self, members: Indices) -> _core.Rows:
        """The members alone: a copy, or all the rows with no weight on the others."""
        rows = self.rows
        if len(members) == rows.n:
            return rows
        own = None if rows.weights is None else rows.weights[members]
        if len(members) <= self.most_copied or callable(self.options.init):
            return gather(rows, members, own, cacheable=False)
        weights = np.zeros(rows.n)
        weights[members] = 1 if own is None else own
        return vary(rows, weights=weights, cacheable=False)

    def leaves_of(
        self, engine: _core.Engine, path: Path, sides: list[Indices], bar: float = math.inf
    ) -> list[Leaf]:
        engine.update_once()  # a run that tol ends has not yet followed its last labels
        centers, wcss = engine.copy_centers(), engine.describe_clusters()[1]
        ranks = self.ranks(sides, wcss.tolist())
        proposals: list[list[Matrix]] = [[] for _ in sides]
        tols = np.full(len(sides), TOL_OF_WCSS)
        if min(ranks) <= bar:
            gains, _, halves, _ = engine.survey()
            tols = np.minimum(TOL_OF_GAIN * gains / (wcss + (wcss == 0)), tols)
            if self.options.init == "auto":
                proposals = [[pair] for pair in halves]
                if far := far_row(engine, wcss):
                    proposals[far[0]].append(np.vstack([centers[far[0]], far[1]]))
        return [
            Leaf(ranks[side], (*path, side), members, centers[side], proposals[side], tols[side])
            for side, members in enumerate(sides)
        ]

    def two_means(self, part: _core.Rows, leaf: Leaf) -> _core.Engine | None:
        best = None
        for start in self.starts(part, leaf):
            engine = _core.Engine(part, 2)
            engine.start(start)
            if self.auto_tol:
                engine.descend(self.options.max_iter, leaf.tol, math.inf, False)
            else:
                engine.lloyd(self.options.max_iter, self.options.tol)
            if not engine.n_empty and (best is None or engine.wcss() < best.wcss()):
                best = engine
        return best

    def rehearse(self, leaf: Leaf) -> Matrix:
        """The proposed split, improved on every so many rows, where iterations cost little."""
        rows, size = self.rows, sample_size(self.rows)
        if len(leaf.members) < max(LEAST_SAVING * size, LEAST_WORK_REHEARSED / rows.work):
            return leaf.proposals[0]
        chosen = leaf.members[:: len(leaf.members) // size]
        sample = gather(rows, chosen, None if rows.weights is None else rows.weights[chosen])
        engine = _core.Engine(sample, 2)
        engine.start(leaf.proposals[0])
        engine.descend(self.options.max_iter, leaf.tol / LEAST_SAVING, math.inf, False)
        return engine.copy_centers()

    def starts(self, part: _core.Rows, leaf: Leaf) -> Iterator[Matrix]:
        init = "k-means++" if self.options.init == "auto" else self.options.init
        if leaf.proposals:
            yield self.rehearse(leaf)
            yield from leaf.proposals[1:]
        for _ in range(self.options.n_init - bool(leaf.proposals)):
            yield draw_start(init, part, 2, self.stream)(part)


def parted(members: Indices, is_right: NDArray[np.bool_]) -> list[Indices]:
    return [members.compress(~is_right), members.compress(is_right)]


def far_row(engine: _core.Engine, wcss: Vector) -> tuple[int, Matrix] | None:
    """The farthest row after its cluster's number, if it is an outlier that a survey may miss."""
    weights = engine.cluster_weights()
    limits = [OUTLYING * a / b if b else math.inf for a, b in zip(wcss, weights, strict=True)]
    if engine.rows.n <= SURELY_SURVEYED or not _core.may_cost(engine, min(limits)):
        return None
    review = _core.Review(engine, 0, 0)
    side = engine.view_labels()[review.farthest_row]
    is_far = review.farthest_square > limits[side]
    return (side, engine.rows.take([review.farthest_row])) if is_far else None
