"""One block of rows, and the calls that run where it lies.

Each call names all that its answer depends on. What a block keeps between calls only saves time,
and is dropped when the block is moved, spilled or lost.
"""

# mypy: allow-untyped-calls

from __future__ import annotations

import re
import threading
from typing import Any, NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import open_rows
from kmeans_fast._steps import nearest_centers
from kmeans_fast._types import Indices, Labels, Matrix, Stored, Vector
from kmeans_fast._validation import check_rows, check_weights, explain_refusal, is_mapped, is_sparse


class Settings(NamedTuple):
    metric: str
    n_threads: int
    n_blocks: int
    is_kept: bool  # from pass to pass


class Census(NamedTuple):
    n: int = 0
    n_usable: int = 0
    blank_weight: float = 0
    heaviest: tuple[float, int] = (0, 0)  # the largest weight given, and its row
    itemsize: int = 0  # of the centres
    summary: Any = None
    complaint: str = ""
    n_not_finite: int = 0


class Block:
    def __init__(self, X: Stored, weights: Vector | None, settings: Settings) -> None:
        self.X, self.weights, self.settings = X, weights, settings
        self.lock = threading.Lock()
        self.opened: _core.Rows | None = None
        self.is_shared = False  # with a chunk that Dask has counted already
        self.kept: tuple[_core.BlockEngine, int, Matrix | None] | None = None
        self.nearest: tuple[int, int, Labels, Vector] | None = None  # for k-means||

    def __reduce__(self) -> tuple[Any, ...]:
        return Block, (self.X, self.weights, self.settings)

    def __sizeof__(self) -> int:
        """For Dask's memory manager: the rows, and about what an engine will add."""
        return int(self.X.nbytes * (0.25 if self.is_shared else 1.25) + 24 * len(self.X))

    @property
    def rows(self) -> _core.Rows:
        """Not a `cached_property`, whose lock in Python 3.11 would let one block open at a time."""
        if self.opened is None:
            metric, n_threads, n_blocks, is_kept = self.settings
            cacheable = is_kept and not is_mapped(self.X)
            self.opened = open_rows(self.X, n_threads, self.weights, False, metric, 0, cacheable)
            _core.share_memory(self.opened, n_blocks)
        return self.opened

    def engine_at(
        self, centers: Matrix, run: int, moves: dict[int, int] | None = None
    ) -> _core.BlockEngine:
        """An engine that has assigned the rows to `centers`, and then made the `moves`."""
        engine, last_run, last_centers = self.kept or (None, -1, None)
        self.kept = self.nearest = None  # so that a failure leaves nothing half done
        if engine is None or engine.k != len(centers):
            del engine
            engine, last_run = _core.BlockEngine(self.rows, len(centers)), -1
        if last_centers is None or not np.array_equal(centers, last_centers):
            if run != last_run:
                # Anchored apart from the centres, the same labels give the same bits. A run
                # could not otherwise end on blocks that start afresh in every pass.
                engine.start(self.rows.take(np.zeros(engine.k)))
            engine.move(centers)
            engine.lloyd(0, 0)
        if moves:
            engine.relabel(moves)
        self.kept = engine, run, None if moves else centers
        return engine

    def summarize(self, centers: Matrix, run: int, moves: dict[int, int] | None = None) -> Vector:
        return self.engine_at(centers, run, moves).summary()

    def review(
        self, centers: Matrix, run: int, weights: list[float], wcss: float, size: int, seed: int
    ) -> tuple[Vector, float, int, Indices, Vector, Stored]:
        part = self.engine_at(centers, run).review(weights, wcss, size, seed)
        farthest = part.farthest_square, part.farthest_row
        return part.radii, *farthest, part.picks, part.weights, self.X[part.picks]

    def farthest_rows(self, centers: Matrix, count: int) -> tuple[Indices, Stored]:
        """The `count` distinct rows that are farthest from their centres, in the block's order."""
        costs = self.costs_to(centers)
        size = count
        while True:
            least = np.partition(costs, -size)[-size] if size < len(costs) else 0
            far = np.flatnonzero((costs >= least) & (costs > 0))
            far = far[np.sort(np.unique(self.rows.take(far), return_index=True, axis=0)[1])]
            if len(far) >= count or least == 0:
                far = np.sort(far[np.argsort(-costs[far], kind="stable")[:count]])
                return far, self.X[far]
            size *= 8

    def costs_to(self, centers: Matrix) -> Vector:
        """Zero for the rows that have no weight."""
        costs = nearest_centers(self.rows, centers)[1]
        return costs if self.rows.weights is None else costs * (self.rows.weights > 0)

    def differs_from(self, center: Matrix) -> bool:
        return bool(self.costs_to(center).any())

    def pick(self, places: Indices, among_usable: bool) -> tuple[Stored, Vector | None]:
        if among_usable and self.rows.weights is not None:
            places = np.flatnonzero(self.rows.weights)[places]
        return self.X[places], None if self.weights is None else self.weights[places]

    def refusal(self, given: Matrix | None) -> tuple[float, str]:
        """The largest magnitude here, and the error to raise if no block has a larger."""
        largest = max(float(self.X.max()), -float(self.X.min()))
        return largest, str(explain_refusal(self.X, given, "init"))


def load_block(
    pieces: list[Any], weights: Any, settings: Settings, is_persisted: bool
) -> Block | Census:
    """Bad or empty chunks give only their census."""
    n = pieces[0].shape[0]
    if n == 0:
        return Census()
    try:
        if any(is_sparse(piece) or hasattr(piece, "todense") for piece in pieces):
            raise ValueError("X is a Dask array of sparse chunks, and only dense ones are fitted.")
        X = check_rows(join(pieces))
        checked = None if weights is None else check_block_weights(weights, n)
    except ValueError as error:
        return Census(n, complaint=str(error))
    block = Block(X, checked, settings)
    block.is_shared = is_persisted and X is pieces[0]
    return block


def join(pieces: list[Any]) -> Any:
    """Chunks that lie side by side, as one of their own kind, so that a mask is kept."""
    from dask.array.dispatch import concatenate_lookup

    kind = type(max(pieces, key=lambda piece: getattr(piece, "__array_priority__", 0)))
    return pieces[0] if len(pieces) == 1 else concatenate_lookup.dispatch(kind)(pieces, axis=1)


def check_block_weights(weights: Any, n: int) -> Vector:
    """One more weight is added for the check, as a block's own may well all be zero or tiny."""
    given = np.full(n, weights) if np.ndim(weights) == 0 else weights
    checked = check_weights(np.ma.append(given, 1.0), n + 1)
    assert checked is not None
    return checked[:n]


def take_census(block: Block | Census) -> Census:
    if isinstance(block, Census):
        return block
    try:
        rows = block.rows
        summary = _core.summarize_unweighted(rows)
    except (ValueError, _core.OutOfRange):
        n_not_finite = int(np.count_nonzero(~np.isfinite(block.X)))
        return Census(len(block.X), complaint=block.refusal(None)[1], n_not_finite=n_not_finite)
    n_usable = rows.n if rows.weights is None else int(np.count_nonzero(rows.weights))
    given = block.weights
    heaviest = (1.0, 0) if given is None else (float(given.max()), int(given.argmax()))
    return Census(rows.n, n_usable, rows.blank_weight, heaviest, rows.dtype.itemsize, summary)


def in_whole_array(message: str, first_row: int) -> str:
    """A block's complaint about X or its weights, with the row counted from the array's start."""
    if message.startswith("init ") or " of init)" in message:
        return message
    return re.sub(r"(?<=at row )\d+", lambda row: str(first_row + int(row[0])), message, count=1)
