"""What a fitted model says of a Dask array's rows, block by block and only on demand."""

# mypy: allow-untyped-calls

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from kmeans_fast._data import rows_and_centers
from kmeans_fast._engines.block import check_block_weights, in_whole_array, join
from kmeans_fast._engines.inputs import as_dask_array, with_weights
from kmeans_fast._steps import nearest_labels
from kmeans_fast._types import Labels, Matrix
from kmeans_fast._validation import check_weights


@dataclass(frozen=True)
class Place:
    number: int
    first_row: float


class LazyRows:
    def __init__(self, values: Any) -> None:
        self.array = as_dask_array(values)

    def map(self, method: Callable[..., Any], dtype: Any, width: int | None = None) -> Any:
        return by_blocks(method, self.array, dtype, width)

    def total_score(self, score: Callable[..., float], sample_weight: Any) -> float:
        X, weights = with_weights(self.array, sample_weight)
        parts = by_blocks(partial(score_block, score), X, np.float64, 2, weights).compute()
        if not len(parts):
            raise ValueError("X is empty. Give at least one row.")
        check_weights(parts[:, 1].max(), 1)
        return float(parts[:, 0].sum())


def by_blocks(
    method: Callable[..., Any], X: Any, dtype: Any, width: int | None = None, weights: Any = None
) -> Any:
    """`method` of each block of whole rows: a value for each row, or `width` of them."""
    import dask.array as da
    from dask.layers import ArrayValuesDep

    tail = () if width is None else (width,)
    firsts = np.cumsum((0, *X.chunks[0][:-1]))  # NaN from the first unknown size on
    places = ArrayValuesDep(X.chunks[:1], {(i,): Place(i, row) for i, row in enumerate(firsts)})
    return da.blockwise(
        partial(answer, method, np.empty((0, *tail), dtype)),
        "ik" if tail else "i",
        *(X, "ij", places, "i", weights, "i" if isinstance(weights, da.Array) else None),
        new_axes={"k": width} if tail else None,
        adjust_chunks={"i": X.chunks[0]},
        align_arrays=False,
        concatenate=False,  # Dask would copy even a chunk that stands alone
        token="kmeans",
        meta=np.empty((0, *tail), dtype),
    )


def answer(
    method: Callable[..., Any], nothing: Any, pieces: Any, place: Place, weights: Any
) -> Any:
    X = join(pieces)
    if X.shape[0] == 0:
        return nothing
    try:
        return method(X) if weights is None else method(X, weights)
    except ValueError as error:
        if math.isnan(place.first_row):
            raise ValueError(f"In block {place.number} of the rows, {error}") from None
        raise ValueError(in_whole_array(str(error), int(place.first_row))) from None


def lazy_labels(X: Any, centers: Matrix, metric: str) -> Any:
    return by_blocks(partial(label, centers.copy(), metric), X, np.int32)


def label(centers: Matrix, metric: str, X: Any) -> Labels:
    return nearest_labels(*rows_and_centers(X, centers, "centers", 1, metric), "centers")


def score_block(score: Callable[..., float], X: Any, weights: Any = None) -> Any:
    """The score and the largest weight. The weights are scaled, as one block's may be tiny."""
    if weights is None:
        return np.array([[score(X), 1]])
    weights = check_block_weights(weights, X.shape[0])
    most = weights.max()
    return np.array([[most * score(X, None, weights / most if most else None), most]])
