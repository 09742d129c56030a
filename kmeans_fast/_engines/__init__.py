"""What a fit needs of its rows, whether they are in memory or spread over Dask's workers."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

from kmeans_fast import _core
from kmeans_fast._data import rows_to_fit, select
from kmeans_fast._engines.engine import SpreadEngine, SpreadReview
from kmeans_fast._engines.spread import Spread, open_spread
from kmeans_fast._types import Matrix
from kmeans_fast._validation import Guard, check_enough_rows, is_dask

AnyRows: TypeAlias = _core.Rows | Spread
AnyReview: TypeAlias = _core.Review | SpreadReview

__all__ = ["Spread", "SpreadEngine"]


def open_data(X: Any, sample_weight: Any, model: Any) -> AbstractContextManager[AnyRows]:
    """Rows for a model with the parameters of `KMeans`. Workers hold them until the exit."""
    if is_dask(X):
        return open_spread(X, sample_weight, model)
    return nullcontext(rows_to_fit(X, sample_weight, model.n_threads, model.metric, model.trim))


def check_enough(k: int, rows: AnyRows, name: str = "n_clusters") -> None:
    if isinstance(rows, Spread):
        rows.check_enough(k, name)
    else:
        check_enough_rows(k, rows, name)


def guard(rows: AnyRows, given: Matrix | None = None) -> AbstractContextManager[None]:
    """Explains a value that the kernels refuse, in the rows or in the `given` start."""
    return rows.guard(given) if isinstance(rows, Spread) else Guard(rows.array, given, "init")


def open_engine(rows: AnyRows, k: int) -> _core.Engine:
    return SpreadEngine(rows, k) if isinstance(rows, Spread) else _core.Engine(rows, k)


def assigned(rows: AnyRows, centers: Matrix) -> _core.Engine:
    """An engine that has labelled the rows, and not moved the centres."""
    engine = open_engine(rows, len(centers))
    engine.start(centers)
    engine.lloyd(0, 0)
    return engine


def take_review(engine: _core.Engine, size: int, seed: int) -> AnyReview:
    if isinstance(engine, SpreadEngine):
        return engine.review(size, seed)
    return _core.Review(engine, size, seed)


def coreset_of(rows: AnyRows, review: AnyReview) -> _core.Rows:
    if isinstance(review, SpreadReview):
        return review.coreset()
    assert not isinstance(rows, Spread)
    return select(rows, review.picks, weights=review.weights, trim=0)
