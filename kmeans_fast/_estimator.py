"""The `KMeans` estimator and its function form."""

from __future__ import annotations

from typing import Any, Literal, Self, overload

from numpy.typing import ArrayLike

from kmeans_fast._columns import narrow_fit
from kmeans_fast._engines import open_data
from kmeans_fast._fit import fit, warn_if_unfinished
from kmeans_fast._model import Model
from kmeans_fast._options import check_options
from kmeans_fast._types import Data, Init, Labels, Matrix, Metric, Seed
from kmeans_fast._validation import check_n_clusters, column_names


class KMeans(Model):
    """Exact k-means clustering, with scikit-learn's interface.

    Parameters
    ----------
    n_clusters : int
    init : str, array-like of shape (n_clusters, n_features), or callable
        ``"k-means++"`` (greedy, as in scikit-learn), ``"plain-k-means++"``, ``"k-means||"``,
        ``"forgy"`` or ``"random"`` (rows without replacement), ``"random-partition"``, the centres
        themselves, or ``init(X, n_clusters, random_state=...)`` returning them. For a Dask array,
        ``"k-means++"`` means ``"k-means||"``.
    n_init : int or "auto"
        Restarts, of which the lowest WCSS is kept. ``"auto"`` is 1 for either k-means++ and
        k-means||, and 10 for the other starts. An array is always run once.
    max_iter : int
        Iterations allowed in one run of Lloyd's algorithm.
    tol : float
        A run stops when no label changes, or when the summed squared shift of the centres is at
        most ``tol`` times the mean feature variance and WCSS fell by at most ``tol`` of itself.
    random_state : int, RandomState or Generator, optional
    verbose : int
        If positive, print progress.
    refine : "auto", "deep" or None
        ``"auto"`` follows ``"k-means++"`` or ``"k-means||"`` with cheap swaps of centres.
        ``"deep"`` follows any start with a long search, and is optimal with one feature.
        None is Lloyd's algorithm alone.
    metric : "euclidean", "cosine" or "manhattan"
        Cosine is spherical k-means: centres have length 1, and a row of zeros has label 0,
        distance 1 and no pull on any centre. Manhattan is k-medians, for dense rows.
    trim : float
        The share of the weight that every iteration sets aside as outliers: the rows farthest
        from their centres. They have label -1 and count in no attribute.
    n_threads : int, optional
        By default, every core that the process may use. Results do not depend on it.
    algorithm, copy_x
        scikit-learn's values are accepted. All take the fastest path, and X is never changed.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        float32 for float32 or float16 data, otherwise float64.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest centre. It is a lazy Dask array if X is a Dask array.
    inertia_ : float
        The weighted sum of squared distances to those centres (WCSS); or of 1 - cosine, or of
        Manhattan distances.
    n_iter_ : int
        Iterations from the best start, before any refinement; ``max_iter`` if not converged.
    converged_ : bool
        False if the fit stopped at ``max_iter``.
    cluster_sizes_ : int64 array of shape (n_clusters,)
        Rows in each cluster, whatever their weight.
    cluster_weights_ : float64 array of shape (n_clusters,)
        Their total weight.
    cluster_wcss_ : float64 array of shape (n_clusters,)
        Each cluster's part of ``inertia_``.
    total_ss_ : float
        What ``inertia_`` would be with one cluster.
    n_features_in_ : int
    feature_names_in_ : array of str
        Set when X is a frame with text column names.
    """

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
        metric: Metric = "euclidean",
        trim: float = 0.0,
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
        self.metric = metric
        self.trim = trim
        self.n_threads = n_threads
        self.algorithm = algorithm
        self.copy_x = copy_x

    def _fit(self, X: Data, sample_weight: ArrayLike | None) -> Self:
        k, options = check_n_clusters(self.n_clusters), check_options(self)
        with open_data(X, sample_weight, self) as rows:
            rows, options, columns = narrow_fit(rows, k, options)
            solution = fit(rows, k, options)
        self._adopt(solution, column_names(X))
        self.cluster_centers_ = columns.restore(solution.centers)
        self.n_features_in_ = self.cluster_centers_.shape[1]
        warn_if_unfinished(solution, options, stacklevel=3)
        return self


@overload
def k_means(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    return_n_iter: Literal[False] = False,
    **options: Any,
) -> tuple[Matrix, Labels, float]: ...
@overload
def k_means(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    return_n_iter: Literal[True],
    **options: Any,
) -> tuple[Matrix, Labels, float, int]: ...
def k_means(
    X: Data,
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
