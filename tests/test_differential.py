"""Random problems through the public interface, against the reference.

KMEANS_FAST_TEST_SEEDS sets the length of the run. A failure names its problem, which
`draw_problem(seed)` builds again.
"""

import os
from typing import NamedTuple

import numpy as np
import pytest
from datasets import COUNTS, HARD, WIDTHS
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less
from scipy import sparse

import kmeans_fast as kf
from kmeans_fast import reference

BATCHES = range(int(os.environ.get("KMEANS_FAST_TEST_SEEDS", "4")))
BATCH_SIZE = 20
DTYPES = ["float64", "float64", "float32", "float32", "float16", "uint8", "int8", "int32"]
LAYOUTS = {
    "rows": np.asarray,
    "columns": np.asfortranarray,
    "csr": sparse.csr_array,
    "coo": sparse.coo_matrix,
}
INITS = ["k-means++", "k-means++", "plain-k-means++", "forgy", "random-partition"]
WITHOUT_TIES = ["blobs", "uniform", "cauchy", "sorted"]

pytestmark = [
    pytest.mark.usefixtures("every_isa"),
    pytest.mark.parametrize("batch", BATCHES),
    pytest.mark.filterwarnings("ignore::kmeans_fast.ConvergenceWarning"),
]


class Problem(NamedTuple):
    name: str
    X: np.ndarray  # the values, in float64
    given: object  # the same, as the user holds them
    weights: np.ndarray | None
    k: int
    metric: str
    trim: float
    seed: int
    n_threads: int

    @property
    def pulls(self):
        """Each row's weight in the centres."""
        weights = np.ones(len(self.X)) if self.weights is None else self.weights
        return weights * self.X.any(axis=1) if self.metric == "cosine" else weights

    def fit(self, **options):
        usual = {"random_state": self.seed, "n_threads": self.n_threads, "n_init": 1, "tol": 0}
        model = kf.KMeans(self.k, metric=self.metric, trim=self.trim, **usual | options)
        return model.fit(self.given, sample_weight=self.weights)


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def store_as(X, dtype):
    if dtype in ("float64", "float32"):
        return X.astype(dtype)
    X = (X - np.median(X)) / (np.quantile(abs(X - np.median(X)), 0.9) or 1)
    limits = np.finfo(dtype) if dtype == "float16" else np.iinfo(dtype)
    return np.clip(60 * X, float(limits.min), float(limits.max)).astype(dtype)


def draw_problem(seed, kinds=HARD, dtypes=DTYPES, widths=WIDTHS, rows_per_cluster=1):
    rng = np.random.default_rng(seed)
    kind, dtype, d, k = (pick(rng, choices) for choices in (kinds, dtypes, widths, COUNTS))
    most = min(30_000, 1_000_000 // (d * k))
    n = 12 + k * rows_per_cluster + int(most ** (rng.random() ** 0.5))
    metric = pick(rng, ["euclidean", "euclidean", "cosine", "manhattan"])
    can_be_sparse = metric != "manhattan" and dtype != "float16"
    layout = pick(rng, LAYOUTS if can_be_sparse else ["rows", "columns"])
    X = store_as(HARD[kind](rng, n, d), dtype)
    if layout in ("csr", "coo") and rows_per_cluster == 1:
        X *= rng.random(X.shape) < pick(rng, [0.05, 0.3, 0.9])
    X[0, 0] = X[0, 0] or X.max() or 1  # so that some row has a direction
    weights = pick(rng, [None, None, rng.integers(4, size=n) / 2, rng.lognormal(0, 3, n)])
    if weights is not None:
        weights[0] = 1
    trim, n_threads = pick(rng, [0, 0, 0.01, 0.2]), pick(rng, [2, 3, 7, 64])
    name = f"seed {seed}: {kind}, {n} x {d} {dtype} {layout}, {metric}, trim {trim}"
    problem = Problem(
        name, X.astype(float), LAYOUTS[layout](X), weights, k, metric, trim, seed, n_threads
    )
    n_usable = np.count_nonzero(problem.pulls)
    return problem._replace(k=min(k, n_usable - int(trim * n_usable)))


def check_each(check, batch, **limits):
    for seed in range(batch * BATCH_SIZE, (batch + 1) * BATCH_SIZE):
        problem = draw_problem(seed, **limits)
        try:
            check(problem)
        except Exception as error:
            error.add_note(f"{problem.name}, k = {problem.k}")
            raise


def cost_table(problem, centers):
    """The reference's cost of each pair, and how far rounding in the centres' type may move it."""
    costs = np.hstack([reference.costs(problem.X, [center], problem.metric) for center in centers])
    eps = float(np.finfo(centers.dtype).eps)
    ulps = (problem.X.shape[1] + 2) * eps
    if sparse.issparse(problem.given):  # works in float64, and may cancel 8 bits
        ulps += 2**8 * (problem.X.shape[1] + 2) * np.finfo(float).eps
    errors = ulps * costs + 1e-300
    if problem.metric == "cosine":  # rounding moves each direction too
        errors += 2 * ulps * np.sqrt(2 * costs) + 2 * ulps**2
    return costs, errors


def check_labels(problem, model):
    costs, errors = cost_table(problem, model.cluster_centers_)
    nearest, rows = model.predict(problem.given), np.arange(len(costs))
    assert_array_less((costs - errors)[rows, nearest], (costs + errors).min(axis=1))
    kept = model.labels_ >= 0
    assert_array_equal(model.labels_[kept], nearest[kept])
    assert_array_equal(model.cluster_sizes_, np.bincount(nearest[kept], minlength=problem.k))

    cost, error, pulls = costs[rows, nearest], errors[rows, nearest], problem.pulls
    assert pulls[~kept].sum() <= problem.trim * pulls.sum() * (1 + 1e-9)
    expected = reference.outliers(cost * (pulls > 0), pulls, problem.trim)
    weights = np.ones(len(cost)) if problem.weights is None else problem.weights
    inertia, slack = weights @ (cost * kept), weights @ (error * kept)
    assert model.inertia_ == pytest.approx(inertia, rel=1e-9, abs=slack)
    score = model.score(problem.given, sample_weight=problem.weights)
    assert -score == pytest.approx(inertia, rel=1e-11, abs=slack)
    # Only rows that tie at the cut may be trimmed differently.
    if (differs := (expected == kept) & (pulls > 0)).any():
        assert (cost - error)[differs].max() <= (cost + error)[differs].min()

    distances = model.transform(problem.given).astype(float)
    found = distances**2 if problem.metric == "euclidean" else distances
    assert_array_less(abs(found - costs), 16 * errors + np.finfo(np.float32).tiny ** 2)


def check_centers(problem, model):
    """They are the reference's update of the labels, and so is what `update` returns."""
    labels, weights = np.maximum(model.labels_, 0), problem.pulls * (model.labels_ >= 0)
    expected, sizes = reference.update(problem.X, labels, problem.k, weights, problem.metric)
    updated, found_sizes = kf.update(
        problem.given, labels, problem.k, weights, metric=problem.metric
    )
    assert_allclose(found_sizes, sizes, rtol=1e-12)
    assert_allclose(model.cluster_weights_, sizes, rtol=1e-10)
    tolerance = 1e-6 if updated.dtype == np.float32 else 1e-11
    points = reference.directions(problem.X) if problem.metric == "cosine" else problem.X
    for cluster in np.flatnonzero(sizes):
        members = (labels == cluster) & (weights > 0)
        scale = np.average(abs(points[members]).max(axis=1), weights=weights[members])
        if problem.metric == "cosine":  # directions that cancel leave few digits, or none
            length = np.linalg.norm(np.average(points[members], 0, weights[members]))
            if length < 1e-3:
                continue
            scale = 10 / length
        for centers in [updated] + [model.cluster_centers_] * model.converged_:
            assert abs(centers[cluster] - expected[cluster]).max() <= tolerance * scale + 1e-40


def test_a_fit_is_a_fixed_point_of_the_reference_at_any_thread_count(batch):
    def check(problem):
        rng = np.random.default_rng(problem.seed)
        is_small = problem.X.size * problem.k < 2000
        options = {
            "init": pick(rng, INITS),
            "n_init": pick(rng, [1, 1, 3]),
            "refine": pick(rng, ["auto", None, "deep" if is_small else "auto"]),
            "max_iter": pick(rng, [2, 1000, 1000]),
        }
        model, alone = problem.fit(**options), problem.fit(**options, n_threads=1)
        assert model.converged_ or options["max_iter"] == 2
        for name in ("cluster_centers_", "labels_", "inertia_", "total_ss_", "n_iter_"):
            assert_array_equal(getattr(model, name), getattr(alone, name))
        check_labels(problem, model)
        check_centers(problem, model)

    check_each(check, batch)


def test_without_ties_every_step_is_the_references(batch):
    def check(problem):
        # Were a few rows to hold nearly all the weight, rounding would decide which are trimmed.
        weights = None if problem.weights is None else np.cbrt(problem.weights)
        problem = problem._replace(k=min(problem.k, 17), weights=weights)
        shared = {"sample_weight": problem.weights, "metric": problem.metric}
        seeded = {"random_state": problem.seed, "n_local_trials": 1, **shared}
        start, indices = kf.kmeans_plusplus(problem.given, problem.k, **seeded)
        assert_array_equal(indices, reference.kmeans_plusplus(problem.X, problem.k, **seeded)[1])
        model = problem.fit(init=start, max_iter=5)
        expected = reference.lloyd(problem.X, start, max_iter=5, trim=problem.trim, **shared)
        counts = problem.pulls > 0
        assert_array_equal(model.labels_[counts], expected.labels[counts])
        assert_allclose(model.cluster_centers_, expected.centers, rtol=1e-9, atol=1e-10)
        assert model.inertia_ == pytest.approx(expected.inertia, rel=1e-9)

    limits = {"kinds": WITHOUT_TIES, "dtypes": ["float64"], "widths": WIDTHS[1:]}
    check_each(check, batch, rows_per_cluster=10, **limits)
