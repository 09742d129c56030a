"""What every estimator does once it has centres, and scikit-learn's conventions for them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_fast import _core
from kmeans_fast._data import rows_and_centers, vary
from kmeans_fast._exceptions import ConvergenceWarning, NotFittedError, unsupported
from kmeans_fast._steps import nearest_centers, nearest_labels, weigh
from kmeans_fast._threads import thread_count
from kmeans_fast._types import Data, Indices, Labels, Matrix, Metric, Vector
from kmeans_fast._validation import (
    Guard,
    check_choice,
    check_columns,
    check_trim,
    check_weights,
    check_width,
    is_dask,
)

if TYPE_CHECKING:
    from kmeans_fast._engines.lazy import LazyRows
    from kmeans_fast._fit import Solution

CENTERS = "the model's cluster_centers_"


class Model:
    """A subclass stores its parameters, which all have defaults, and defines `_fit`."""

    n_threads: int | None
    metric: Metric = "euclidean"
    trim: float = 0.0
    _warning: type[Warning] = ConvergenceWarning  # kmeans_fast.sklearn puts scikit-learn's here

    cluster_centers_: Matrix
    labels_: Labels
    inertia_: float
    n_iter_: int
    converged_: bool
    cluster_sizes_: Indices
    cluster_weights_: Vector
    cluster_wcss_: Vector
    total_ss_: float
    n_features_in_: int
    feature_names_in_: NDArray[Any]

    def fit(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, of shape (n_samples, n_features). `y` is ignored."""
        return self._fit(X, sample_weight)

    def fit_predict(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return `labels_`."""
        return self._fit(X, sample_weight).labels_

    def fit_transform(
        self, X: Data, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Fit, and return `transform(X)`."""
        return self._fit(X, sample_weight).transform(X)

    def predict(self, X: Data) -> Labels:
        """The index of each row's nearest centre, with ties to the lowest."""
        given = getattr(self, "cluster_centers_", None)
        found = _core.assign_briefly(X, given, self.metric, self.n_threads, thread_count, False)
        if found is not None:
            return found
        if type(X) is not np.ndarray and is_dask(X):
            model, lazy = self._open_lazily(X)
            return cast(Labels, lazy.map(model.predict, np.int32))
        return nearest_labels(*self._open(X), CENTERS)

    def transform(self, X: Data) -> Matrix:
        """The distance from each row to each centre, in the metric: (n_samples, n_clusters)."""
        if type(X) is not np.ndarray and is_dask(X):
            model, lazy = self._open_lazily(X)
            one = model.transform(np.ones((1, lazy.array.shape[1]), lazy.array.dtype))
            return cast(Matrix, lazy.map(model.transform, one.dtype, one.size))
        rows, centers = self._open(X)
        distances = np.empty((rows.n, len(centers)), centers.dtype)
        with Guard(rows.array, centers, CENTERS):
            _core.transform(rows, centers, distances)
        return distances

    def score(self, X: Data, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the WCSS of X about the fitted centres, after any trimming. Higher is better."""
        if is_dask(X):
            if check_trim(self.trim):
                raise unsupported("score with trim", "it ranks all rows")
            model, lazy = self._open_lazily(X)
            return lazy.total_score(model.score, sample_weight)
        rows, centers = self._open(X)
        weights = check_weights(sample_weight, rows.n)
        with Guard(rows.array, centers, CENTERS), np.errstate(over="ignore"):
            labels, costs = nearest_centers(rows, centers)
            if trim := check_trim(self.trim):
                costs *= (
                    _core.trim_labels(vary(rows, weights=weights, trim=trim), costs, labels) >= 0
                )
            if (wcss := float(weigh(costs, weights).sum())) == np.inf:
                raise _core.OutOfRange
        return -wcss

    def outlier_scores(self, X: Data) -> Vector:
        """Each row's distance to the nearest centre of a cluster that is not tiny.

        A far row often wins a cluster of its own, and would then score 0. A cluster is tiny with
        under a tenth of the average cluster's weight, or with one or two rows and under half.
        """
        if is_dask(X):
            model, lazy = self._open_lazily(X)
            model.cluster_weights_ = self.cluster_weights_.copy()
            model.cluster_sizes_ = self.cluster_sizes_.copy()
            return cast(Vector, lazy.map(model.outlier_scores, np.float64))
        rows, centers = self._open(X)
        shares = self.cluster_weights_ / self.cluster_weights_.mean()
        is_tiny = shares < np.where(self.cluster_sizes_ <= 2, 0.5, 0.1)
        with Guard(rows.array, centers, CENTERS):
            _, costs = nearest_centers(rows, centers[~is_tiny])
        return np.sqrt(costs, out=costs) if self.metric == "euclidean" else costs

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, untouched."""
        return {name: getattr(self, name) for name in defaults_of(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments. The next `fit` checks their values."""
        for name in params:
            check_choice(name, "A parameter's name", defaults_of(type(self)))
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is loaded already."""
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        transformer = TransformerTags(preserves_dtype=["float64", "float32"])
        return Tags(
            "clusterer",
            TargetTags(required=False),
            transformer_tags=transformer,
            input_tags=InputTags(sparse=self.metric != "manhattan"),
        )

    def __repr__(self) -> str:
        defaults = defaults_of(type(self))
        shown = {name: " ".join(repr(value).split()) for name, value in self.get_params().items()}
        changed = (f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def _fit(self, X: Data, sample_weight: ArrayLike | None) -> Self:
        """Always one call below the user's, so that warnings point at the user's line."""
        raise NotImplementedError

    def _adopt(self, solution: Solution, names: NDArray[Any] | None) -> Self:
        self.cluster_centers_, self.labels_ = solution.centers, solution.labels
        self.inertia_, self.total_ss_ = solution.wcss, solution.total_ss
        self.n_iter_, self.converged_ = solution.n_iter, solution.converged
        self.cluster_sizes_, self.cluster_wcss_ = solution.sizes, solution.cluster_wcss
        self.cluster_weights_ = solution.weights
        self.n_features_in_ = solution.centers.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names
        return self

    def _open(self, X: Data) -> tuple[_core.Rows, Matrix]:
        return rows_and_centers(X, self._centers_for(X), CENTERS, self.n_threads, self.metric)

    def _open_lazily(self, X: Data) -> tuple[Model, LazyRows]:
        """A Dask array, and a model for its blocks that carries no labels and no later fit."""
        from kmeans_fast._engines.lazy import LazyRows

        model, lazy = Model(), LazyRows(X)
        model.cluster_centers_ = np.array(self._centers_for(X))
        check_width(lazy.array, model.cluster_centers_, CENTERS)
        model.metric = self.metric
        model.n_threads = 1 if self.n_threads is None else self.n_threads  # Dask has the threads
        return model, lazy

    def _check_fitted(self) -> None:
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _centers_for(self, X: Data) -> Matrix:
        self._check_fitted()
        check_columns(X, getattr(self, "feature_names_in_", None))
        return self.cluster_centers_


def defaults_of(kind: type[Model]) -> dict[str, Any]:
    return vars(kind())
