"""The `KMeans` estimator and its function form."""

from __future__ import annotations

from typing import Any, Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmeans_fast import _core
from kmeans_fast._data import rows_and_centers, rows_to_fit
from kmeans_fast._exceptions import NotFittedError
from kmeans_fast._fit import Solution, fit, warn_if_unfinished
from kmeans_fast._options import check_options
from kmeans_fast._steps import assign_named
from kmeans_fast._types import Indices, Init, Labels, Matrix, Seed, Vector
from kmeans_fast._validation import (
    Guard,
    check_choice,
    check_columns,
    check_matrix,
    check_n_clusters,
    check_weights,
    column_names,
    explain_refusal,
)

CENTERS = "the model's cluster_centers_"


class KMeans:
    """Exact k-means clustering, with scikit-learn's interface.

    Parameters
    ----------
    n_clusters : int
    init : str, array-like of shape (n_clusters, n_features), or callable
        ``"k-means++"`` (greedy, as in scikit-learn), ``"plain-k-means++"``, ``"forgy"`` or
        ``"random"`` (rows without replacement), ``"random-partition"``, the centres themselves,
        or ``init(X, n_clusters, random_state=...)`` returning them.
    n_init : int or "auto"
        Restarts, of which the lowest WCSS is kept. ``"auto"`` is 1 for either k-means++ and 10
        for the other starts. An array is always run once.
    max_iter : int
        Iterations allowed in one run of Lloyd's algorithm.
    tol : float
        A run stops when no label changes, or when the summed squared shift of the centres is at
        most ``tol`` times the mean feature variance and WCSS fell by at most ``tol`` of itself.
    random_state : int, RandomState or Generator, optional
    verbose : int
        If positive, print progress.
    refine : "auto", "deep" or None
        ``"auto"`` follows a ``"k-means++"`` start with cheap swaps of badly placed centres.
        ``"deep"`` follows any start with a long search, and is optimal with one feature.
        None is Lloyd's algorithm alone.
    n_threads : int, optional
        By default, every core that the process may use. Results do not depend on it.
    algorithm, copy_x
        scikit-learn's values are accepted. All take the fastest path, and X is never changed.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        float32 for float32 or float16 data, otherwise float64.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest centre.
    inertia_ : float
        The weighted sum of squared distances to those centres (WCSS).
    n_iter_ : int
        Iterations from the best start, before any refinement; ``max_iter`` if not converged.
    converged_ : bool
        False if the fit stopped at ``max_iter``.
    cluster_sizes_ : int64 array of shape (n_clusters,)
        Rows in each cluster, whatever their weight.
    cluster_wcss_ : float64 array of shape (n_clusters,)
        Each cluster's part of ``inertia_``.
    total_ss_ : float
        The weighted sum of squared distances to the mean of all rows.
    n_features_in_ : int
    feature_names_in_ : array of str
        Set when X is a frame with text column names.
    """

    cluster_centers_: Matrix
    labels_: Labels
    inertia_: float
    n_iter_: int
    converged_: bool
    cluster_sizes_: Indices
    cluster_wcss_: Vector
    total_ss_: float
    n_features_in_: int
    feature_names_in_: NDArray[Any]

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        random_state: Seed = None,
        verbose: int = 0,
        refine: Literal["auto", "deep"] | None = "auto",
        n_threads: int | None = None,
        algorithm: Literal["auto", "lloyd", "elkan"] = "auto",
        copy_x: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose
        self.refine = refine
        self.n_threads = n_threads
        self.algorithm = algorithm
        self.copy_x = copy_x

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X, of shape (n_samples, n_features). `y` is ignored."""
        return self._fit(X, sample_weight)

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Labels:
        """Fit, and return `labels_`."""
        return self._fit(X, sample_weight).labels_

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Matrix:
        """Fit, and return `transform(X)`."""
        return self._fit(X, sample_weight).transform(X)

    def predict(self, X: ArrayLike) -> Labels:
        """The index of each row's nearest centre, with ties to the lowest."""
        rows, centers = rows_and_centers(X, self._centers_for(X), CENTERS, self.n_threads)
        labels = np.empty(rows.n, np.int32)
        with Guard(rows.array, centers, CENTERS):
            _core.assign(rows, centers, labels)
        return labels

    def transform(self, X: ArrayLike) -> Matrix:
        """The Euclidean distance from each row to each centre: (n_samples, n_clusters)."""
        rows, centers = rows_and_centers(X, self._centers_for(X), CENTERS, self.n_threads)
        distances = np.empty((rows.n, len(centers)), centers.dtype)
        with Guard(rows.array, centers, CENTERS):
            _core.transform(rows, centers, distances)
        return distances

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Minus the WCSS of X about the fitted centres, so that higher is better."""
        centers = self._centers_for(X)
        _, squares = assign_named(X, centers, CENTERS, self.n_threads)
        weights = check_weights(sample_weight, len(squares))
        with np.errstate(over="ignore"):
            wcss = float((squares if weights is None else squares * weights).sum())
        if wcss == np.inf:
            raise explain_refusal(check_matrix(X), centers, CENTERS)
        return -wcss

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, untouched."""
        return {name: getattr(self, name) for name in DEFAULTS}

    def set_params(self, **params: Any) -> Self:
        """Change constructor arguments. The next `fit` checks their values."""
        for name in params:
            check_choice(name, "A parameter's name", DEFAULTS)
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is loaded already."""
        from sklearn.utils import Tags, TargetTags, TransformerTags

        transformer = TransformerTags(preserves_dtype=["float64", "float32"])
        return Tags("clusterer", TargetTags(required=False), transformer_tags=transformer)

    def __repr__(self) -> str:
        shown = {name: " ".join(repr(value).split()) for name, value in self.get_params().items()}
        changed = (f"{name}={text}" for name, text in shown.items() if text != repr(DEFAULTS[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def _fit(self, X: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        """Always one call below the user's, so that warnings point at the user's line."""
        k, options = check_n_clusters(self.n_clusters), check_options(self)
        solution = fit(rows_to_fit(X, sample_weight, self.n_threads), k, options)
        self._adopt(solution, column_names(X))
        warn_if_unfinished(solution, options, stacklevel=3)
        return self

    def _adopt(self, solution: Solution, names: NDArray[Any] | None) -> Self:
        self.cluster_centers_, self.labels_ = solution.centers, solution.labels
        self.inertia_, self.total_ss_ = solution.wcss, solution.total_ss
        self.n_iter_, self.converged_ = solution.n_iter, solution.converged
        self.cluster_sizes_, self.cluster_wcss_ = solution.sizes, solution.cluster_wcss
        self.n_features_in_ = solution.centers.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names
        return self

    def _centers_for(self, X: ArrayLike) -> Matrix:
        if not hasattr(self, "cluster_centers_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        check_columns(X, getattr(self, "feature_names_in_", None))
        return self.cluster_centers_


DEFAULTS: dict[str, Any] = vars(KMeans())


@overload
def k_means(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    return_n_iter: Literal[False] = False,
    **options: Any,
) -> tuple[Matrix, Labels, float]: ...
@overload
def k_means(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    return_n_iter: Literal[True],
    **options: Any,
) -> tuple[Matrix, Labels, float, int]: ...
def k_means(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    return_n_iter: bool = False,
    **options: Any,
) -> tuple[Matrix, Labels, float] | tuple[Matrix, Labels, float, int]:
    """Fit `KMeans(n_clusters, **options)` and return its centres, labels and inertia.

    With `return_n_iter`, the number of iterations follows them.
    """
    model = KMeans(n_clusters, **options)._fit(X, sample_weight)
    result = model.cluster_centers_, model.labels_, model.inertia_
    return (*result, model.n_iter_) if return_n_iter else result
