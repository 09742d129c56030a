"""The options of `MiniBatchKMeans`, checked, and the start that they ask for."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._options import REFINED
from kmeans_fast._quick.divisive import divide
from kmeans_fast._quick.subsets import Sampler, row_length, row_work, wcss_about
from kmeans_fast._seeding import METHODS, draw_start
from kmeans_fast._types import Init, Matrix
from kmeans_fast._validation import (
    check_choice,
    check_count,
    check_n_clusters,
    check_seed,
    check_tolerance,
)

INITS = ("auto", *METHODS)
BATCH_SIZE, MAX_NO_IMPROVEMENT = 1024, 10  # scikit-learn's defaults
START_ROWS_PER_CLUSTER, LEAST_START_ROWS = 32, 2048
# Multiply-adds in a pass. With fewer, k-means++ can end before the rounds of splits would.
LEAST_WORK_TO_DIVIDE_SAMPLE, LEAST_WORK_TO_DIVIDE_ALL = 1e7, 1.2e8


class BatchOptions(NamedTuple):
    k: int
    init: Init
    n_init: int
    init_size: int | None
    max_iter: int
    grows: bool  # otherwise the batches have one size, and the next four apply
    batch_size: int
    tol: float
    max_no_improvement: int | None
    reassignment_ratio: float | None  # None spares the light clusters that are worth a centre
    compute_labels: bool
    show: Callable[[str], None] | None = None  # where progress goes

    @property
    def has_given_start(self) -> bool:
        return not (isinstance(self.init, str) or callable(self.init))


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def check_shared_options(model: Any) -> None:
    """Those that need no resolving, in both quick estimators."""
    if isinstance(model.init, str | None):
        check_choice(model.init, "init", INITS, ", or give a callable")
    if not isinstance(model.verbose, bool | np.bool_):
        check_count(model.verbose, "verbose", least=0)
    check_seed(model.random_state)


def check_batch_options(model: Any) -> BatchOptions:
    check_shared_options(model)
    check_choice(model.metric, "metric", ("euclidean", "cosine"), ", or use KMeans")
    check_choice(model.compute_labels, "compute_labels", (True, False))
    k, tol, init = check_n_clusters(model.n_clusters), check_tolerance(model.tol), model.init
    size, patience, ratio = model.batch_size, model.max_no_improvement, model.reassignment_ratio
    grows = tol == 0 and is_auto(size) and is_auto(patience) and is_auto(ratio)
    if is_auto(model.n_init):
        is_careful = isinstance(init, str) and init.endswith(("auto", *REFINED))
        n_init = 1 if is_careful else 3
    else:
        n_init = check_count(model.n_init, "n_init", ", or 'auto'")
    if is_auto(patience):
        patience = MAX_NO_IMPROVEMENT
    elif patience is not None:
        patience = check_count(patience, "max_no_improvement", ", None or 'auto'", least=0)
    if not (is_auto(ratio) or (isinstance(ratio, Real) and 0 <= float(ratio) <= 1)):
        raise ValueError(f"reassignment_ratio is {ratio!r}. Give a number from 0 to 1, or 'auto'.")
    return BatchOptions(
        k,
        init,
        n_init,
        check_init_size(model.init_size, k),
        check_count(model.max_iter, "max_iter"),
        grows,
        BATCH_SIZE if is_auto(size) else check_count(size, "batch_size", ", or 'auto'"),
        tol,
        patience,
        None if is_auto(ratio) else float(ratio),
        bool(model.compute_labels),
    )


def check_init_size(value: object, k: int) -> int | None:
    if value is None:
        return None
    if (size := check_count(value, "init_size", ", or None")) >= k:
        return size
    warnings.warn(
        f"init_size={size} should be larger than n_clusters={k}, so {3 * k} is used.",
        RuntimeWarning,
        stacklevel=5,
    )
    return 3 * k


def rough_size(rows: _core.Rows, k: int) -> int:
    """Rows enough to place k centres roughly. Sparse ones must also fill a centre's features."""
    return k * max(START_ROWS_PER_CLUSTER, math.ceil(rows.d / row_length(rows)))


def enough_rows(rows: _core.Rows, k: int) -> int:
    """Rows enough to place them within about 1% of WCSS."""
    return 4 * rough_size(rows, k)


def start_size(sampler: Sampler, k: int) -> int:
    """All the rows if a sample saves little, or would mostly repeat a few heavy ones."""
    rows = sampler.rows
    size = max(rough_size(rows, k), LEAST_START_ROWS)
    return size if 3 * size <= rows.n and 2 * sampler.n_distinct(size) >= size else rows.n


def choose_start(sampler: Sampler, options: BatchOptions) -> tuple[Matrix, _core.Rows]:
    """The best of `n_init` starts, each made from a sample, and the sample that judged them."""
    size = options.init_size or start_size(sampler, options.k)
    judge = sampler.even(size)
    if is_auto(options.init) and sampler.meets_far_rows(judge, options.k):
        judge = sampler.even(size)
    best = make_start(judge, sampler, options)
    if options.n_init == 1 or options.has_given_start:
        return best, judge
    judge = sampler.even(size)
    least = wcss_about(judge, best)
    for _ in range(1, options.n_init):
        sample = sampler.even(size)
        # Division draws nothing, so on the same rows it would only repeat itself.
        repeats = sample is judge and is_auto(options.init)
        rival = make_start(
            sample, sampler, options._replace(init="k-means++") if repeats else options
        )
        if (wcss := wcss_about(judge, rival)) < least:
            best, least = rival, wcss
    return best, judge


def make_start(sample: _core.Rows, sampler: Sampler, options: BatchOptions) -> Matrix:
    init, k = options.init, options.k
    if is_auto(init):
        is_sample = sample is not sampler.rows
        least = LEAST_WORK_TO_DIVIDE_SAMPLE if is_sample else LEAST_WORK_TO_DIVIDE_ALL
        if sampler.farness is not None or sample.n * row_work(sample, k) >= least:
            return divide(sample, k, is_sample)
        init = "k-means++"
    return draw_start(init, sample, k, sampler.stream)(sample)
