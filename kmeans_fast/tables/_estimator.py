"""The `TableKMeans` estimator."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_fast._data import rows_to_fit
from kmeans_fast._elbow import Sweep, elbow
from kmeans_fast._estimator import KMeans
from kmeans_fast._fit import fit, warn_if_unfinished
from kmeans_fast._model import Model, defaults_of
from kmeans_fast._options import check_options, usual_restarts
from kmeans_fast._steps import nearest_centers, update
from kmeans_fast._threads import thread_count
from kmeans_fast._types import Init, Labels, Matrix, Metric, Seed, Vector
from kmeans_fast._validation import Guard, check_choice, check_n_clusters, check_weights
from kmeans_fast.tables._fitting import (
    MOST_RESTARTS,
    NO_LABEL,
    RESTART_VALUES,
    keep_ties,
    until_repeated,
)
from kmeans_fast.tables._frames import frame_of, table_of
from kmeans_fast.tables._preparation import Feature, Prepared, prepare_again, prepare_to_fit
from kmeans_fast.tables._report import SCALES, Report
from kmeans_fast.tables._table import Table, units_clash, unused_name

Names = Iterable[object] | str | None


class TableKMeans(Model):
    """k-means on a pandas or polars frame, with its columns chosen, scaled and remembered.

    Parameters
    ----------
    n_clusters : int
    columns : list of names, optional
        The columns to use as numbers. By default every numeric one that is not constant, a date,
        id-like or over 20% blank.
    exclude : list of names, optional
        Columns to leave out.
    categorical : list of names, optional
        Columns to add as one unscaled 0/1 feature for each category.
    scale : "standard", "robust", "minmax", "log" or None
        By mean and standard deviation; by median and interquartile range; to 0..1; or as
        ``"standard"`` after ``log(1 + |x|)`` with the sign of x.
    missing : "drop" or "median"
        Leave out a row with a gap in a used column, or fill the gap with the column's median or
        commonest category.
    weight : name, optional
        The column of row weights. They count in means and standard deviations too.
    na_values : list, optional
        More words or numbers that mean "missing".
    n_init : int or "auto"
        ``"auto"`` restarts a small table until the best result repeats, up to 50 times.
    trim : float
        The share of rows to set aside as outliers, with label -1. `predict` does the same to any
        row that is farther from its centre than every row that the fit kept.
    init, max_iter, tol, random_state, verbose, refine, metric, n_threads
        As in `KMeans`, on the prepared features. The seed is fixed by default.

    Attributes
    ----------
    labels_ : int32 array of shape (n_rows,)
        One for each row of the frame, and -1 for a row that was left out or trimmed.
        Cluster 0 is the largest.
    report_ : Report
        What was used, skipped and left out. Print it.
    feature_names_in_ : array of str
        The prepared features, with ``"column=category"`` for an encoded one.
    cluster_centers_, inertia_, cluster_wcss_, total_ss_
        In the prepared features' units. `profile` has the centres in the columns' own.
    cluster_sizes_, cluster_weights_, n_iter_, converged_
        As in `KMeans`.
    """

    report_: Report
    _units: Mapping[str, str] = {}  # models of version 0.3.0 have none

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        columns: Names = None,
        exclude: Names = None,
        categorical: Names = None,
        scale: Literal["standard", "robust", "minmax", "log"] | None = "standard",
        missing: Literal["drop", "median"] = "drop",
        weight: object = None,
        na_values: Names = None,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = 0,
        verbose: int = 0,
        refine: Literal["auto", "deep"] | None = "auto",
        metric: Metric = "euclidean",
        trim: float = 0.0,
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.columns = columns
        self.exclude = exclude
        self.categorical = categorical
        self.scale = scale
        self.missing = missing
        self.weight = weight
        self.na_values = na_values
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.refine = refine
        self.metric = metric
        self.trim = trim
        self.n_threads = n_threads

    def elbow(self, X: Any, ks: Iterable[int] = range(1, 11), *, gap: bool = False) -> Sweep:
        """`kmeans_fast.elbow` on the features that `fit` would prepare. The model is unchanged."""
        return self._sweep(self._prepare(self._table(X)), ks, gap)

    def predict(self, X: Any) -> Labels:
        """A label for each row, from the columns of the fitted names; -1 if it is left out."""
        return self._label(self._prepare_again(self._table(X)))

    def transform(self, X: Any) -> Matrix:
        """Each prepared row's distance to each centre; NaN for a row that is left out."""
        prepared = self._prepare_again(self._table(X))
        distances = np.empty((len(prepared.X), len(self._numbers)))
        if len(prepared.X):
            distances[:, self._numbers] = self._kmeans.transform(prepared.X)
        return prepared.for_every_row(distances, np.nan)

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the WCSS of the prepared rows that are not left out."""
        table = self._table(X)
        weights = self._weights(table, sample_weight)
        prepared = self._prepare_again(table, self.weight, weights)
        if not len(prepared.X):
            raise ValueError(f"Every row is left out, so there is no score.\n{prepared.report}")
        return self._kmeans.score(prepared.X, sample_weight=prepared.weights)

    def outlier_scores(self, X: Any) -> Vector:
        """`KMeans.outlier_scores` of the prepared rows; NaN for a row that is left out."""
        prepared = self._prepare_again(self._table(X))
        scores = self._kmeans.outlier_scores(prepared.X) if len(prepared.X) else np.empty(0)
        return prepared.for_every_row(scores, np.nan)

    def profile(self) -> Any:
        """A frame with a row for each cluster: its size, and its centre in the columns' units.

        An encoded category shows its share of the cluster.
        """
        self._check_fitted()
        return frame_of(self._profile(), self._library)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = False
        return tags

    def _fit(self, X: Any, sample_weight: ArrayLike | None) -> Self:
        table = self._table(X)
        return self._fit_prepared(self._prepare(table, sample_weight), table.library)

    def _table(self, X: Any) -> Table:
        return table_of(X, as_list(self.na_values))

    def _weights(self, table: Table, sample_weight: ArrayLike | None) -> NDArray[Any] | None:
        if sample_weight is not None and self.weight is not None:
            raise ValueError("Both weight and sample_weight are given. Give only one.")
        return check_weights(sample_weight, table.n_rows)

    def _prepare(self, table: Table, sample_weight: ArrayLike | None = None) -> Prepared:
        check_choice(self.scale, "scale", SCALES)
        check_choice(self.missing, "missing", ("drop", "median"))
        return prepare_to_fit(
            table,
            None if self.columns is None else as_list(self.columns),
            as_list(self.exclude),
            as_list(self.categorical),
            self.scale,
            self.missing,
            self.weight,
            self._weights(table, sample_weight),
            thread_count(self.n_threads),
        )

    def _prepare_again(
        self, table: Table, weight: object = None, weights: NDArray[Any] | None = None
    ) -> Prepared:
        self._check_fitted()
        used = self.report_.numeric + self.report_.categorical
        for renamed, name in table.repeats.items():
            if name in used and renamed not in (*used, *self.report_.skipped, self.report_.weight):
                raise ValueError(
                    f"Two columns are called {name!r}, where the fit had one. Rename the other."
                )
        scale, dtype = self.report_.scale, self.cluster_centers_.dtype
        n_threads = thread_count(self._kmeans.n_threads)
        prepared = prepare_again(table, self._features, scale, dtype, weight, weights, n_threads)
        for name, unit in self._units.items():
            if units_clash(unit, prepared.units[name]):
                warnings.warn(
                    f"Column {name!r} is in {prepared.units[name]}, but the model was fitted on "
                    f"{unit}. Nothing is converted, and 7% counts as 0.07. Write it as in the fit.",
                    stacklevel=3,
                )
        return prepared

    def _options(self, prepared: Prepared, most_restarts: int) -> dict[str, Any]:
        """For `KMeans`."""
        options = {name: getattr(self, name) for name in SHARED_OPTIONS}
        restarts = min(RESTART_VALUES // prepared.X.size, most_restarts)
        if self.n_init == "auto" and self.refine != "deep" and restarts > usual_restarts(self.init):
            options["n_init"] = restarts
        return options

    def _sweep(self, prepared: Prepared, ks: Iterable[int], gap: bool) -> Sweep:
        options = self._options(prepared, most_restarts=10)
        sweep = elbow(prepared.X, ks, sample_weight=prepared.weights, gap=gap, **options)
        # Its models know nothing of the preparation, and by these names refuse the raw frame.
        for model in sweep._models.values():
            model.feature_names_in_ = np.array(prepared.titles, dtype=object)
        return sweep

    def _fit_prepared(self, prepared: Prepared, library: str | None = None) -> Self:
        k, X = check_n_clusters(self.n_clusters), prepared.X
        if k > len(X):
            raise ValueError(
                f"n_clusters is {k}, but the table has only {len(X)} usable rows. "
                f"Ask for at most {len(X)} clusters."
            )
        kmeans = KMeans(k, **self._options(prepared, MOST_RESTARTS))
        options = check_options(kmeans)
        rows = rows_to_fit(X, prepared.weights, self.n_threads, self.metric, self.trim)
        solution = fit(rows, k, options, None if kmeans.n_init == self.n_init else until_repeated)
        self._most_cost = np.inf
        if rows.trim:
            solution, self._most_cost = keep_ties(rows, solution)
        labels = vars(kmeans._adopt(solution, None)).pop("labels_")
        self._kmeans = kmeans
        order = np.lexsort((*kmeans.cluster_centers_.T[::-1], -kmeans.cluster_sizes_))
        # The inner model keeps its own order, so that predict breaks ties as the fit did.
        self._numbers = np.argsort(order).astype(np.int32)
        self._features: list[Feature] = prepared.features
        self._library, self.report_, self._units = library, prepared.report, prepared.units
        self.labels_ = self._spread(labels, prepared)
        self._middles = _middles(kmeans, prepared, labels)[order]
        for name in ("cluster_centers_", "cluster_sizes_", "cluster_weights_", "cluster_wcss_"):
            setattr(self, name, getattr(kmeans, name)[order])
        for name in ("inertia_", "total_ss_", "n_iter_", "converged_", "n_features_in_"):
            setattr(self, name, getattr(kmeans, name))
        names = [name for feature in self._features for name in feature.names]
        self.feature_names_in_ = np.array(names, dtype=object)
        warn_if_unfinished(solution, options, stacklevel=4)
        return self

    def _label(self, prepared: Prepared) -> Labels:
        labels = np.empty(0, np.int32)
        if len(prepared.X):
            rows, centers = self._kmeans._open(prepared.X)
            with Guard(rows.array, centers):
                labels, costs = nearest_centers(rows, centers)
            labels[costs > self._most_cost] = NO_LABEL
        return self._spread(labels, prepared)

    def _spread(self, labels: Labels, prepared: Prepared) -> Labels:
        numbers = np.append(self._numbers, np.int32(NO_LABEL)).take(labels)
        return prepared.for_every_row(numbers, NO_LABEL)

    def _centers_in_units(self) -> Matrix:
        owners = [feature for feature in self._features for _ in feature.names]
        return np.column_stack([*map(Feature.decode, owners, self._middles.T)])

    def _profile(self) -> dict[str, NDArray[Any]]:
        centers, sizes = self._centers_in_units(), self.cluster_sizes_
        profile = {"cluster": np.arange(len(sizes)), "size": sizes, "share": sizes / sizes.sum()}
        if self.report_.weight:
            profile["weight"] = self.cluster_weights_
        for name, values in zip(self.feature_names_in_, centers.T, strict=True):
            profile[unused_name(name, profile)] = values
        return profile


SHARED_OPTIONS = defaults_of(KMeans).keys() & defaults_of(TableKMeans).keys() - {"n_clusters"}


def _middles(kmeans: KMeans, prepared: Prepared, labels: Labels) -> Matrix:
    """A cosine centre is only a direction, so the mean of its rows stands for it."""
    if kmeans.metric != "cosine":
        return kmeans.cluster_centers_
    weights = (labels >= 0) * (1.0 if prepared.weights is None else prepared.weights)
    means, _ = update(prepared.X, np.maximum(labels, 0), kmeans.n_clusters, sample_weight=weights)
    return np.where(np.isnan(means), kmeans.cluster_centers_, means)


def as_list(names: Any) -> list[object]:
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
