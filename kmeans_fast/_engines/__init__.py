"""What a fit needs of its rows, whether they are in memory or spread over Dask's workers.

The modules beside this one serve Dask, and are imported only when they are needed.
"""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from kmeans_fast import _core
from kmeans_fast._data import rows_to_fit, select
from kmeans_fast._types import Matrix
from kmeans_fast._validation import Guard, check_enough_rows, is_dask

if TYPE_CHECKING:
    from kmeans_fast._engines.engine import SpreadEngine, SpreadReview
    from kmeans_fast._engines.spread import Spread

AnyRows: TypeAlias = "_core.Rows | Spread"
AnyReview: TypeAlias = "_core.Review | SpreadReview"


def open_data(X: Any, sample_weight: Any, model: Any) -> AbstractContextManager[AnyRows]:
    """Rows for a model with the parameters of `KMeans`. Workers hold them until the exit."""
    if is_dask(X):
        from kmeans_fast._engines.spread import open_spread

        return open_spread(X, sample_weight, model)
    return nullcontext(rows_to_fit(X, sample_weight, model.n_threads, model.metric, model.trim))


def check_enough(k: int, rows: AnyRows, name: str = "n_clusters") -> None:
    if isinstance(rows, _core.Rows):
        check_enough_rows(k, rows, name)
    else:
        rows.check_enough(k, name)


def guard(rows: AnyRows, given: Matrix | None = None) -> AbstractContextManager[None]:
    """Explains a value that the kernels refuse, in the rows or in the `given` start."""
    return Guard(rows.array, given, "init") if isinstance(rows, _core.Rows) else rows.guard(given)


def open_engine(rows: AnyRows, k: int) -> _core.Engine:
    if isinstance(rows, _core.Rows):
        return _core.Engine(rows, k)
    from kmeans_fast._engines.engine import SpreadEngine

    return SpreadEngine(rows, k)


def as_spread(engine: _core.Engine) -> SpreadEngine | None:
    return cast("SpreadEngine", engine) if isinstance(engine, _core.SummaryEngine) else None


def assigned(rows: AnyRows, centers: Matrix) -> _core.Engine:
    """An engine that has labelled the rows, and not moved the centres."""
    engine = open_engine(rows, len(centers))
    engine.start(centers)
    engine.lloyd(0, 0)
    return engine


def take_review(engine: _core.Engine, size: int, seed: int) -> AnyReview:
    spread = as_spread(engine)
    return spread.review(size, seed) if spread else _core.Review(engine, size, seed)


def coreset_of(rows: AnyRows, review: AnyReview) -> _core.Rows:
    if isinstance(rows, _core.Rows):
        return select(rows, review.picks, weights=review.weights, trim=0)
    return cast("SpreadReview", review).coreset()
