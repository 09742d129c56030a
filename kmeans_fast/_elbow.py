"""The sweep over a range of cluster counts, and its result."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._columns import narrow_fit
from kmeans_fast._data import keep_only, rows_to_fit
from kmeans_fast._engines import AnyRows, check_enough, guard, open_data
from kmeans_fast._estimator import KMeans
from kmeans_fast._exceptions import unsupported
from kmeans_fast._fit import Solution, warn_if_unfinished
from kmeans_fast._options import Options, check_options
from kmeans_fast._progress import Progress
from kmeans_fast._random import draw_seed, open_stream
from kmeans_fast._steps import nearest_centers
from kmeans_fast._sweep import criteria
from kmeans_fast._sweep.choice import Candidate, Choice, choose
from kmeans_fast._sweep.gap import gap_statistic, pick_by_gap
from kmeans_fast._sweep.growth import grow
from kmeans_fast._sweep.sample import Sample
from kmeans_fast._types import Data, Indices, Matrix, Stored, Vector
from kmeans_fast._validation import (
    Guard,
    check_choice,
    check_count,
    check_ks,
    column_names,
    is_dask,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NO_LABELS = np.empty(0, np.int32)
# One rests on Gaussian noise, and the other on sums of squares.
UNDEFINED = {"euclidean": [], "cosine": ["bic"], "manhattan": ["bic", "calinski_harabasz"]}


class Sweep:
    """The result of `elbow`. It prints as a table, and refers to X without copying it.

    Attributes
    ----------
    ks : int64 array
        The numbers of clusters, ending early at the number of distinct rows.
    wcss : float64 array
        Each k's within-cluster sum of squares. It never rises.
    scores : dict of float64 arrays
        ``"elbow"``, ``"calinski_harabasz"``, ``"bic"``, ``"davies_bouldin"``, ``"silhouette"``
        and, on request, ``"gap"``, for each k. NaN marks a score that is not defined.
        Cosine has no BIC, and Manhattan distance neither that nor Calinski-Harabasz.
    picks : dict of int or None
        The k that each of those criteria prefers.
    gap_errors : float64 array or None
        The standard error of each gap.
    best_k : int or None
        The recommendation, or None if the data shows no clusters.
    reason : str
        Why, in one line.
    """

    _weights: Vector | None = None  # of the rows, kept only if trimming needs them

    def __init__(
        self,
        X: Stored,
        weights: Vector | None,
        models: list[KMeans],
        scores: dict[str, Vector],
        gap_errors: Vector | None,
        choice: Choice,
    ) -> None:
        self._X, self._models = X, {model.n_clusters: model for model in models}
        self._weights = weights
        self.ks: Indices = np.array(list(self._models))
        self.wcss: Vector = np.array([model.inertia_ for model in models])
        self.scores, self.gap_errors = scores, gap_errors
        self.picks = {name: criteria.pick(name, self.ks, score) for name, score in scores.items()}
        if gap_errors is not None:
            self.picks["gap"] = pick_by_gap(self.ks, scores["gap"], gap_errors)
        self.best_k, self.reason = choice

    def model(self, k: int | None) -> KMeans:
        """A new fitted `KMeans` for one of `ks`. X is labelled now, and must be unchanged."""
        if k is None:
            raise ValueError("k is None, as best_k is when no clusters are found. Give one of ks.")
        if check_count(k, "k") not in self._models:
            listed = np.array2string(self.ks, threshold=12, separator=", ")
            raise ValueError(f"k is {k}, which the sweep does not hold. Give one of {listed}.")
        model = KMeans()
        for name, value in vars(self._models[k]).items():
            setattr(model, name, value.copy() if isinstance(value, np.ndarray) else value)
        if is_dask(self._X):
            from kmeans_fast._engines.lazy import lazy_labels

            model.labels_ = lazy_labels(self._X, model.cluster_centers_, model.metric)
            return model
        rows = rows_to_fit(self._X, self._weights, model.n_threads, model.metric, model.trim)
        with Guard(rows.array):
            labels, costs = nearest_centers(rows, model.cluster_centers_)
        model.labels_ = _core.trim_labels(rows, costs, labels) if rows.trim else labels
        return model

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the WCSS curve and the picks, with `kmeans_fast.plot.elbow`."""
        from kmeans_fast import plot

        return plot.elbow(self, ax=ax)

    def __repr__(self) -> str:
        columns = [["k", *map(str, self.ks)], ["wcss", *(f"{wcss:.7g}" for wcss in self.wcss)]]
        columns += [list(self._column(name)) for name in self.scores]
        aligned = [[cell.rjust(max(map(len, cells))) for cell in cells] for cells in columns]
        lines = ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)]
        return "\n".join([*lines, "* a criterion's pick", f"best_k = {self.best_k}: {self.reason}"])

    def _column(self, name: str) -> Iterator[str]:
        yield f"{name} "
        style = ".7g" if name == "bic" else ".1f" if name == "calinski_harabasz" else ".3f"
        for k, score in zip(self.ks, self.scores[name], strict=True):
            text = "-" if np.isnan(score) else format(score, style if abs(score) < 1e9 else ".4g")
            yield text + ("*" if k == self.picks[name] else " ")


def elbow(
    X: Data,
    ks: Iterable[int],
    *,
    sample_weight: ArrayLike | None = None,
    gap: bool = False,
    **options: Any,
) -> Sweep:
    """Cluster X for each k, growing each solution from the last, and recommend one.

    Parameters
    ----------
    X : array-like, sparse matrix or Dask array of shape (n_samples, n_features)
    ks : increasing integers
    sample_weight : array-like of shape (n_samples,), optional
    gap : bool
        Add the gap statistic, which repeats the sweep on 20 sets of uniform noise.
    **options
        Those of `KMeans`. `init` starts the first k. When there are restarts (`n_init`), they
        also compete with the grown solution at every later k.

    Returns
    -------
    Sweep
        Its silhouettes are those of a sample of 1,000 rows, if X has more.
    """
    if "n_clusters" in options:
        raise TypeError("elbow takes no n_clusters. Give the numbers of clusters as ks.")
    template = KMeans(**options)
    checked, wanted = check_options(template), check_ks(ks)
    check_choice(gap, "gap", (True, False))
    if gap and is_dask(X):
        raise unsupported("gap=True", "it clusters 20 sets of noise as large as X")
    with open_data(X, sample_weight, template) as rows:
        return sweep(rows, wanted, checked, options, gap, column_names(X))


def sweep(
    rows: AnyRows,
    wanted: Sequence[int],
    checked: Options,
    options: dict[str, Any],
    gap: bool,
    names: Any,
) -> Sweep:
    check_enough(wanted[-1], rows, "The last of ks")
    if gap and (rows.metric != "euclidean" or rows.trim):
        raise ValueError("gap=True is defined only for Euclidean distance, without trim.")
    X, d = rows.array, rows.d
    rows, checked, columns = narrow_fit(rows, wanted[0], checked)
    quiet, seed = checked._replace(verbose=False), draw_seed(open_stream(checked.random_state))

    solutions: list[Solution] = []
    candidates: list[Candidate] = []
    with guard(rows), Progress(checked.verbose) as progress:
        for solution, engine, review in grow(rows, wanted, quiet, seed + 1):
            solutions.append(solution._replace(labels=NO_LABELS))
            rivals = criteria.closest_rivals(solution.centers, review.radii, rows.metric)
            candidates.append(Candidate(middles(rows, solution), solution.sizes, *rivals))
            progress.show(
                f"k = {engine.k} ({len(solutions)} of {len(wanted)}): WCSS {solution.wcss:.7g}"
            )

        kept = rows
        if isinstance(rows, _core.Rows) and rows.trim:
            kept = keep_only(rows, solution.labels >= 0)
        sample = Sample(kept, seed)
        restored = (each._replace(centers=columns.restore(each.centers)) for each in solutions)
        models = [KMeans(len(each.centers), **options)._adopt(each, names) for each in restored]
        if not (isinstance(checked.init, str) or callable(checked.init)):
            for model in models[1:]:  # the given centres suit the first k alone
                model.init = model.cluster_centers_
        found = np.array([model.n_clusters for model in models])
        wcss = np.array([model.inertia_ for model in models])
        similarity = [candidate.similarity.mean() for candidate in candidates]
        # With a cluster for every row these scores are perfect or zero, whatever the data.
        comparable = (found > 1) & (found < sample.count)
        silhouettes = criteria.sampled_silhouettes(sample, [each.centers for each in solutions])
        scores = {
            "elbow": criteria.bends(found, wcss),
            "calinski_harabasz": criteria.calinski_harabasz(
                found, wcss, solutions[0].total_ss, sample.count
            ),
            "bic": np.array(
                [
                    criteria.bic(each.weights.tolist(), each.wcss, sample.count, d)
                    for each in solutions
                ]
            ),
            "davies_bouldin": np.where(comparable, similarity, np.nan),
            "silhouette": np.where(comparable, silhouettes, np.nan),
        }
        scores = {name: scores[name] for name in scores if name not in UNDEFINED[rows.metric]}
        gap_errors = None
        if gap:
            assert isinstance(rows, _core.Rows)
            scores["gap"], gap_errors = gap_statistic(rows, found, wcss, quiet, seed + 2, progress)
        choice = choose(sample, candidates, scores["elbow"], is_exhausted=wcss[-1] == 0)
    for solution in solutions:  # only now, as a warning would break into the line of progress
        warn_if_unfinished(solution, checked, stacklevel=3)
    weights = rows.given_weights if isinstance(rows, _core.Rows) and rows.trim else None
    return Sweep(X, weights, models, scores, gap_errors, choice)


def middles(rows: AnyRows, solution: Solution) -> Matrix:
    """Where each cluster's rows gather. For cosine that is their mean, inside the unit sphere."""
    if rows.metric != "cosine":
        return solution.centers
    costs = solution.cluster_wcss.copy()
    costs[0] -= rows.blank_weight
    lengths = 1 - costs / np.where(solution.weights > 0, solution.weights, 1)
    return np.asarray(solution.centers * lengths[:, None])
