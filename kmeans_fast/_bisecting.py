"""The `BisectingKMeans` estimator."""

from __future__ import annotations

from typing import Literal, Self

from numpy.typing import ArrayLike

from kmeans_fast._columns import narrow_fit
from kmeans_fast._data import rows_to_fit
from kmeans_fast._engines import assigned
from kmeans_fast._fit import read_solution, refuse_underflow, warn_if_unfinished
from kmeans_fast._model import Model
from kmeans_fast._options import MOST_ITERATIONS, Options
from kmeans_fast._progress import Progress
from kmeans_fast._quick.bisection import Tree
from kmeans_fast._quick.options import INITS, check_shared_options, is_auto
from kmeans_fast._random import open_stream
from kmeans_fast._types import Data, Init, Metric, Seed
from kmeans_fast._validation import (
    Guard,
    check_choice,
    check_count,
    check_enough_rows,
    check_n_clusters,
    check_tolerance,
    column_names,
)

STRATEGIES = ("biggest_inertia", "largest_cluster")


class BisectingKMeans(Model):
    """Clusters found by splitting one cluster in two, again and again.

    The centres are the means of the tree's leaves, from left to right. Labels and `predict` give
    the nearest centre, where scikit-learn's follow the tree.

    Parameters
    ----------
    n_clusters : int
    init : str or callable
        The start of each split. ``"auto"`` is the split that refinement proposes. The named starts
        of `KMeans` are accepted too, and ``init(X, 2, random_state=...)``.
    n_init : int
        Starts for each split, of which the lowest WCSS is kept. After ``"auto"``, the others are
        by k-means++.
    random_state : int, RandomState or Generator, optional
    max_iter : int
        Iterations allowed in one split.
    tol : float or "auto"
        As in `KMeans`, for each split. ``"auto"`` stops once an iteration gains little beside
        the split itself.
    verbose : int
        If positive, print progress.
    copy_x, algorithm
        scikit-learn's values are accepted. All take the fastest path, and X is never changed.
    bisecting_strategy : "biggest_inertia" or "largest_cluster"
        Split next the cluster with the highest WCSS, or the one with most rows of positive weight.
    metric : "euclidean", "cosine" or "manhattan"
    n_threads : int, optional
        By default, every core that the process may use. Results do not depend on it.

    Attributes
    ----------
    n_iter_ : int
        The most iterations that any split took.
    converged_ : bool
        False if a split stopped at ``max_iter``.

    The others are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "auto",
        n_init: int = 1,
        random_state: Seed = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float | Literal["auto"] = "auto",
        copy_x: bool = True,
        algorithm: Literal["auto", "lloyd", "elkan"] = "auto",
        bisecting_strategy: Literal["biggest_inertia", "largest_cluster"] = "biggest_inertia",
        metric: Metric = "euclidean",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.metric = metric
        self.n_threads = n_threads

    def _fit(self, X: Data, sample_weight: ArrayLike | None) -> Self:
        k, options = check_n_clusters(self.n_clusters), self._options()
        rows = rows_to_fit(X, sample_weight, self.n_threads, self.metric)
        check_enough_rows(k, rows)
        rows, options, columns = narrow_fit(rows, k, options)
        stream = open_stream(self.random_state, shared_with_user=callable(self.init))
        with Guard(rows.array), Progress(options.verbose) as progress:
            by_size = self.bisecting_strategy == "largest_cluster"
            tree = Tree(
                rows, options._replace(show=progress.show), stream, by_size, is_auto(self.tol)
            )
            solution = read_solution(assigned(rows, tree.grow(k)), tree.n_iter)
            refuse_underflow(rows, solution)
        # A leaf can lose all its rows to nearer centres, however many distinct rows there are.
        n_spare = solution.n_empty if solution.wcss == 0 else 0
        solution = solution._replace(
            centers=columns.restore(solution.centers), converged=tree.converged, n_empty=n_spare
        )
        self._adopt(solution, column_names(X))
        warn_if_unfinished(solution, options, stacklevel=3)
        return self

    def _options(self) -> Options:
        if not (isinstance(self.init, str) or callable(self.init)):
            raise ValueError(
                "init cannot be an array or None, as every split needs a start of its own. "
                f"Choose one of {', '.join(map(repr, INITS))}, or give a callable."
            )
        check_shared_options(self)
        check_choice(self.bisecting_strategy, "bisecting_strategy", STRATEGIES)
        check_choice(self.algorithm, "algorithm", ("auto", "lloyd", "elkan"))
        check_choice(self.copy_x, "copy_x", (True, False))
        return Options(
            init=self.init,
            n_init=check_count(self.n_init, "n_init"),
            max_iter=min(check_count(self.max_iter, "max_iter"), MOST_ITERATIONS),
            tol=0 if is_auto(self.tol) else check_tolerance(self.tol),
            refine=None,
            random_state=self.random_state,
            verbose=bool(self.verbose),
            warning=self._warning,
        )
