"""The `MiniBatchKMeans` estimator."""

from __future__ import annotations

import copy
import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_fast import _core
from kmeans_fast._columns import narrow_fit
from kmeans_fast._data import rows_to_fit, vary
from kmeans_fast._engines import assigned
from kmeans_fast._fit import Solution, read_solution, refuse_underflow
from kmeans_fast._model import CENTERS, Model
from kmeans_fast._progress import Progress
from kmeans_fast._quick.fixed_batches import run_fixed_batches
from kmeans_fast._quick.growing_batches import run_growing_batches, settled_start
from kmeans_fast._quick.options import BatchOptions, check_batch_options
from kmeans_fast._quick.running_means import RunningMeans
from kmeans_fast._quick.subsets import Sampler
from kmeans_fast._random import draw_seed, open_stream
from kmeans_fast._seeding import warn_few_distinct_rows
from kmeans_fast._steps import nearest_centers
from kmeans_fast._types import Data, Init, Labels, Metric, Seed, Vector
from kmeans_fast._validation import Guard, check_enough_rows, check_start, column_names

OF_THE_ROWS = (
    "labels_",
    "inertia_",
    "cluster_sizes_",
    "cluster_weights_",
    "cluster_wcss_",
    "total_ss_",
)


class MiniBatchKMeans(Model):
    """Approximate k-means, trained on samples of the rows. The labels are exact.

    By default the batches grow, for the lowest WCSS in the time. Setting any of `batch_size`,
    `tol`, `max_no_improvement` and `reassignment_ratio` selects scikit-learn's algorithm instead.

    Parameters
    ----------
    n_clusters : int
    init : str, array-like of shape (n_clusters, n_features), or callable
        ``"auto"`` grows the centres by splitting, or uses k-means++ on small data. The starts of
        `KMeans` are accepted too.
    max_iter : int
        The batches hold at most this many times the rows of X, in all.
    batch_size : int or "auto"
        Rows in each batch. In scikit-learn's algorithm, ``"auto"`` is 1024.
    verbose : int
        If positive, print progress.
    compute_labels : bool
        If False, skip the last pass. `inertia_` is then an estimate, and there are no `labels_`.
    random_state : int, RandomState or Generator, optional
    tol : float
        If positive, stop when a batch shifts the centres by at most ``tol`` times the mean feature
        variance, in summed squares.
    max_no_improvement : int, None or "auto"
        Stop after so many batches in a row that do not lower the smoothed WCSS. In scikit-learn's
        algorithm, ``"auto"`` is 10.
    init_size : int, optional
        Rows sampled for a start. By default 32 for each cluster, and at least 2048.
    n_init : int or "auto"
        Starts tried, of which only the best is run. ``"auto"`` is 3 for random or callable starts,
        and otherwise 1.
    reassignment_ratio : float or "auto"
        Centres that have won less than this share of the heaviest one's weight move to random
        rows. ``"auto"`` is 0.01, but spares small clusters that lie far from the rest.
    metric : "euclidean" or "cosine"
    n_threads : int, optional
        By default, every core that the process may use. Results do not depend on it.

    Attributes
    ----------
    n_iter_ : int
        The rows in all batches over the rows of X, rounded up.
    n_steps_ : int
        Updates of the centres, each from one batch.
    running_weights_ : float64 array of shape (n_clusters,)
        The weight behind each centre, against which `partial_fit` sets new rows.

    The others are those of `KMeans`. After `partial_fit`, they describe its last batch.
    """

    n_steps_: int
    running_weights_: Vector
    reassignment_seed_: int
    n_rows_unchecked_: int
    _is_streamed = False  # whether `partial_fit` came last

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "auto",
        max_iter: int = 100,
        batch_size: int | Literal["auto"] = "auto",
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Seed = None,
        tol: float = 0.0,
        max_no_improvement: int | Literal["auto"] | None = "auto",
        init_size: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        reassignment_ratio: float | Literal["auto"] = "auto",
        metric: Metric = "euclidean",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.n_threads = n_threads

    def fit_predict(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return each row's label."""
        self._fit(X, sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def outlier_scores(self, X: Data) -> Vector:
        """As in `KMeans`. A stream's clusters are tiny by their running weights alone."""
        if self._is_streamed:  # the last batch may hold few of the clusters
            whole = copy.copy(self)
            whole.cluster_weights_ = self.running_weights_
            whole.cluster_sizes_ = np.full(len(self.running_weights_), np.iinfo(np.int64).max)
            return Model.outlier_scores(whole, X)
        if hasattr(self, "cluster_centers_") and not hasattr(self, "labels_"):
            raise ValueError("outlier_scores needs cluster sizes. Fit with compute_labels=True.")
        return super().outlier_scores(X)

    def partial_fit(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the centres with X as one batch. The first must have `n_clusters` rows or more."""
        options = check_batch_options(self)
        rows = rows_to_fit(X, sample_weight, self.n_threads, self.metric)
        if hasattr(self, "cluster_centers_"):
            names = getattr(self, "feature_names_in_", None)
            if self.cluster_centers_.itemsize > rows.dtype.itemsize:  # a stream may mix types
                rows = vary(rows, wide=True)
            centers = check_start(self._centers_for(X), rows, options.k, CENTERS)
            means = RunningMeans(
                centers,
                self.running_weights_,
                self.reassignment_seed_,
                self.n_steps_,
                self.n_rows_unchecked_,
            )
        else:
            names, sampler = column_names(X), self._sampler(rows, options)
            with Guard(rows.array):
                centers = settled_start(sampler, options)
            means = RunningMeans(centers, np.zeros(options.k), draw_seed(sampler.stream))
        with Guard(rows.array, centers, CENTERS):
            wcss = means.step(rows, options.reassignment_ratio)
            if options.compute_labels:
                self._keep(means, read_solution(assigned(rows, means.centers), 0), names)
            else:
                self._keep(means, wcss + rows.blank_weight, names)
        self.n_iter_, self.converged_, self._is_streamed = 1, False, True
        if self.verbose:
            print(f"Step {means.n_steps}: batch inertia {self.inertia_:.10g}")
        return self

    def _fit(self, X: Data, sample_weight: ArrayLike | None) -> Self:
        options = check_batch_options(self)
        rows = rows_to_fit(X, sample_weight, self.n_threads, self.metric)
        rows, options, columns = narrow_fit(rows, options.k, options)
        sampler, solution = self._sampler(rows, options), None
        with Guard(rows.array), Progress(bool(self.verbose)) as progress:
            options = options._replace(show=progress.show) if self.verbose else options
            run = run_growing_batches if options.grows else run_fixed_batches
            means, estimate, n_rows_seen, converged, engine = run(sampler, options)
            if not options.compute_labels:
                nearest_centers(rows, means.centers[:1])  # to refuse bad values that no batch drew
            else:
                solution = read_solution(engine or assigned(rows, means.centers), 0)
                refuse_underflow(rows, solution)
        self._keep(means, solution or estimate + rows.blank_weight, column_names(X))
        self.cluster_centers_ = columns.restore(self.cluster_centers_)
        self.n_features_in_ = self.cluster_centers_.shape[1]
        self.n_iter_, self.converged_ = -(-n_rows_seen // rows.n), converged
        self._is_streamed = False
        if not converged and (options.tol or options.max_no_improvement is not None):
            warnings.warn(
                f"Mini-batch k-means had not converged after max_iter={options.max_iter} passes "
                "over the rows. Raise max_iter.",
                self._warning,
                stacklevel=3,
            )
        elif solution and solution.n_empty and solution.wcss == 0:
            warn_few_distinct_rows(options.k - solution.n_empty, options.k, 4, self._warning)
        return self

    def _sampler(self, rows: _core.Rows, options: BatchOptions) -> Sampler:
        check_enough_rows(options.k, rows)
        stream = open_stream(self.random_state, shared_with_user=callable(options.init))
        return Sampler(rows, stream)

    def _keep(
        self, means: RunningMeans, result: Solution | float, names: NDArray[Any] | None
    ) -> None:
        """`result` describes the labelled rows, or is only an estimate of their WCSS."""
        if isinstance(result, Solution):
            self._adopt(result, names)
        else:
            for name in (*OF_THE_ROWS, "feature_names_in_"):
                vars(self).pop(name, None)
            self.cluster_centers_, self.inertia_ = means.centers, result
            self.n_features_in_ = means.centers.shape[1]
            if names is not None:
                self.feature_names_in_ = names
        self.running_weights_, self.reassignment_seed_ = means.weights, means.seed
        self.n_steps_, self.n_rows_unchecked_ = means.n_steps, means.n_rows_unchecked
