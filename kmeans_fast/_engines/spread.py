"""The rows of a Dask array, as the client knows them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._data import open_rows
from kmeans_fast._engines.block import Block, Census, in_whole_array, take_census
from kmeans_fast._engines.inputs import as_dask_array, with_weights
from kmeans_fast._exceptions import unsupported
from kmeans_fast._threads import thread_count
from kmeans_fast._types import METRICS, Indices, Matrix, Stored, Vector
from kmeans_fast._validation import check_choice, check_trim, check_weights

if TYPE_CHECKING:
    from kmeans_fast._engines.scheduling import Blocks


@contextmanager
def open_spread(values: Any, sample_weight: Any, model: Any) -> Iterator[Spread]:
    from kmeans_fast._engines.scheduling import Blocks

    check_choice(model.metric, "metric", METRICS)
    if model.metric == "manhattan":
        raise unsupported("metric='manhattan'", "medians do not add up over blocks")
    if check_trim(model.trim):
        raise unsupported("trim", "it ranks all rows in every iteration")
    if model.refine == "deep":
        raise unsupported("refine='deep'", "it takes thousands of passes")
    X, n_threads = as_dask_array(values), thread_count(model.n_threads)
    blocks = Blocks(*with_weights(X, sample_weight), model.metric, model.n_threads)
    try:
        yield Spread(X, blocks, model.metric, n_threads)
    finally:
        blocks.release()


class Spread:
    """Has the attributes of `Rows` that do not grow with the rows. Empty blocks are passed over."""

    trim, is_sparse = 0.0, False

    def __init__(self, X: Any, blocks: Blocks, metric: str, n_threads: int) -> None:
        self.array, self.blocks, self.metric, self.n_threads = X, blocks, metric, n_threads
        censuses = blocks.run(dict.fromkeys(range(blocks.count), take_census))
        self.filled = [index for index, census in enumerate(censuses) if census.n]
        censuses = [censuses[index] for index in self.filled]
        self.firsts = np.cumsum([0, *(census.n for census in censuses)])
        self.usable_firsts = np.cumsum([0, *(census.n_usable for census in censuses)])
        self.n, self.n_usable = int(self.firsts[-1]), int(self.usable_firsts[-1])
        self.d = self.work = int(X.shape[1])
        self.check(censuses)
        self.dtype = np.dtype(f"f{censuses[0].itemsize}")
        self.blank_weight = sum(census.blank_weight for census in censuses)
        self.unweighted = [census.summary for census in censuses]
        self.runs = itertools.count()

    def check(self, censuses: list[Census]) -> None:
        if not self.n:
            raise ValueError(f"X is empty, with shape {(0, self.d)}. Give at least one row.")
        for census, first in zip(censuses, self.firsts, strict=False):
            if message := in_whole_array(census.complaint, first):
                if (n_more := sum(each.n_not_finite for each in censuses) - 1) > 0:
                    more = f" (and {n_more} more that are not finite)"
                    message = re.sub(r"( \(and .*\))?(?=\. Drop or fill)", more, message, count=1)
                raise ValueError(message)
        if len({census.itemsize for census in censuses}) > 1:
            raise ValueError("X has chunks of different types. Cast each, with X.map_blocks.")
        place = max(range(len(censuses)), key=lambda place: censuses[place].heaviest[0])
        weight, row = censuses[place].heaviest
        try:
            check_weights([weight], 1)
        except ValueError as error:
            raise ValueError(in_whole_array(str(error), self.firsts[place] + row)) from None

    def check_enough(self, k: int, name: str) -> None:
        if k > self.n_usable:
            which = " of positive weight" + (" and length" if self.metric == "cosine" else "")
            raise ValueError(
                f"{name} is {k}, but X has only {self.n_usable} rows"
                f"{which if self.n_usable < self.n else ''}. "
                f"Ask for at most {self.n_usable} clusters."
            )

    @contextmanager
    def guard(self, given: Matrix | None) -> Iterator[None]:
        try:
            yield
        except _core.OutOfRange:
            refusals = self.map(partial(Block.refusal, given=given))
            place = max(range(len(refusals)), key=lambda place: refusals[place][0])
            raise ValueError(in_whole_array(refusals[place][1], self.firsts[place])) from None

    def run(self, calls: dict[int, Callable[[Block], Any]]) -> list[Any]:
        """The answers of some blocks, which are numbered without the empty ones."""
        return self.blocks.run({self.filled[place]: call for place, call in calls.items()})

    def map(self, call: Callable[[Block], Any]) -> list[Any]:
        return self.blocks.run(dict.fromkeys(self.filled, call))

    def local(self, X: Stored, weights: Vector | None = None) -> _core.Rows:
        """Rows that have come to the client."""
        return open_rows(X, self.n_threads, weights, self.dtype.itemsize == 8, self.metric)

    def stand_in(self) -> _core.Rows:
        """A row of the right width, type and metric."""
        return self.local(np.ones((1, self.d), self.dtype))

    def select(self, indices: Indices, among_usable: bool = False) -> _core.Rows:
        """Fetch rows with their weights. They can be counted among those that have any."""
        firsts = self.usable_firsts if among_usable else self.firsts
        owners = np.searchsorted(firsts, indices, "right") - 1
        pick = partial(Block.pick, among_usable=among_usable)
        answers = self.run(
            {b: partial(pick, places=indices[owners == b] - firsts[b]) for b in np.unique(owners)}
        )
        X, weights = zip(*answers, strict=True)
        order = np.argsort(np.argsort(owners, kind="stable"))
        given = None if weights[0] is None else np.concatenate(weights)[order]
        return self.local(np.concatenate(X)[order], given)

    def take(self, indices: ArrayLike) -> Matrix:
        rows = self.select(np.asarray(indices, np.int64))
        return rows.take(np.arange(rows.n))

    def has_distinct_rows(self) -> bool:
        first = self.select(np.zeros(1, np.int64), among_usable=True).take([0])
        return self.metric != "cosine" and any(self.map(partial(Block.differs_from, center=first)))
