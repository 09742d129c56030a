import warnings
from itertools import pairwise

import numpy as np
import pytest
from datasets import HARD, assert_nearest, blobs, hard_case, same_partition
from sklearn.datasets import load_iris

import kmeans_fast as kf
from kmeans_fast import _core, reference
from kmeans_fast._options import check_options
from kmeans_fast._refinement.search import refine

# The published optima for k = 2 to 10.
IRIS_OPTIMA = [152.348, 78.8514, 57.2285, 46.4462, 39.0400, 34.2982, 29.9889, 27.7861, 25.8341]


def lattice(seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(49 * 40) % 49
    return np.c_[truth // 7, truth % 7] + 0.08 * rng.normal(size=(len(truth), 2)), truth


@pytest.mark.parametrize("make", [lattice, lambda seed: blobs(3000, 24, 40, 0.45, seed)])
def test_default_finds_the_clusters_that_lloyd_alone_misses(make):
    found = {None: 0, "auto": 0}
    for seed in range(10):
        X, truth = make(seed)
        for mode in found:
            model = kf.KMeans(truth.max() + 1, refine=mode, random_state=seed).fit(X)
            found[mode] += same_partition(model.labels_, truth)
    assert found[None] < found["auto"] == 10


@pytest.mark.parametrize("kind", HARD)
def test_refinement_only_lowers_wcss_and_ends_converged(kind):
    for seed in range(2):
        X, start = hard_case(kind, seed)
        X, k = X[:400, :9].copy(), min(len(start), 17)
        weights = np.random.default_rng(seed).integers(1, 5, len(X)) if seed else None
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X has only")
            models = [
                kf.KMeans(k, refine=mode, tol=0, random_state=seed).fit(X, sample_weight=weights)
                for mode in (None, "auto", "deep")
            ]
        for before, after in pairwise(models):
            assert after.inertia_ <= before.inertia_ * (1 + 1e-9)
            assert after.converged_
            assert_nearest(X, after.cluster_centers_, after.labels_)
            means, sizes = reference.update(X, after.labels_, k, weights)
            np.testing.assert_allclose(
                after.cluster_centers_[sizes > 0], means[sizes > 0], 1e-6, 1e-12 * abs(X).max()
            )


@pytest.mark.parametrize("init", ["forgy", "random-partition", "plain-k-means++", "array"])
def test_auto_leaves_other_starts_as_in_the_textbook(init):
    X, _ = lattice(0)
    options = {"init": X[::-1][:343:7] if init == "array" else init, "n_init": 1, "random_state": 0}
    plain, auto, deep = (
        kf.KMeans(49, refine=mode, **options).fit(X) for mode in (None, "auto", "deep")
    )
    assert np.array_equal(auto.cluster_centers_, plain.cluster_centers_)
    assert deep.inertia_ < 0.9 * plain.inertia_


def test_weights_decide_where_centres_go():
    X, truth = lattice(1)
    counted = truth < 20
    weights = np.where(counted, 1.0, 1e-9)
    for seed in range(5):
        model = kf.KMeans(20, random_state=seed).fit(X, sample_weight=weights)
        assert same_partition(model.labels_[counted], truth[counted])


@pytest.mark.parametrize(("k", "optimum"), list(enumerate(IRIS_OPTIMA, 2)))
def test_deep_reaches_the_published_optima_of_iris(k, optimum):
    model = kf.KMeans(k, refine="deep", random_state=0).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(optimum, rel=1e-5)


def test_no_single_row_can_improve_a_deep_fit():
    X = np.random.default_rng(0).normal(size=(120, 30))
    model = kf.KMeans(12, refine="deep", random_state=0).fit(X)
    sizes, own = model.cluster_sizes_, (np.arange(len(X)), model.labels_)
    squares = reference.sq_distances(X, model.cluster_centers_)
    saved = squares[own] * (sizes / np.maximum(sizes - 1, 1))[model.labels_]
    added = squares * sizes / (sizes + 1)
    added[own] = np.inf
    assert (added.min(axis=1) >= saved * (1 - 1e-5)).all()


@pytest.mark.parametrize("mode", ["auto", "deep"])
def test_a_seed_repeats_on_every_path_and_thread_count(mode):
    X = blobs(1500, 20, 40, 0.9)[0].astype(np.float32)
    options = check_options(kf.KMeans(refine=mode))
    methods = [(1, {"screen": "plain"}), (2, {}), (7, {"screen": "bytes", "group_size": 4})]
    results = set()
    for n_threads, method in methods:
        engine = _core.Engine(_core.Rows(X, n_threads, cacheable=True, **method), 16)
        engine.start(X[:16])
        engine.lloyd(300, 1e-4)
        before = engine.wcss()
        refine(engine, options, seed=3)
        assert engine.wcss() < before
        results.add(engine.copy_centers().tobytes())
    assert len(results) == 1


def test_n_iter_agrees_with_the_warning_when_refinement_runs_out_of_iterations():
    X = np.random.default_rng(70).normal(size=(600, 2))
    plain = kf.KMeans(12, random_state=70, max_iter=12, refine=None).fit(X)
    with pytest.warns(kf.ConvergenceWarning, match="max_iter=12"):
        refined = kf.KMeans(12, random_state=70, max_iter=12).fit(X)
    assert plain.n_iter_ < refined.n_iter_ == 12
    assert refined.inertia_ < plain.inertia_


def test_a_far_group_wins_a_centre_from_the_cluster_that_holds_it():
    """No swap can do this with two clusters, as the one to split is also the one to merge."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2040, 2)) + np.repeat(
        [[0, 0], [10, 0], [10, 60]], [1000, 1000, 40], axis=0
    )
    best = reference.lloyd(X, [[5, 0], [10, 60]]).inertia
    missed = {
        refine: sum(
            kf.KMeans(2, refine=refine, random_state=seed).fit(X).inertia_ > 1.001 * best
            for seed in range(40)
        )
        for refine in (None, "auto")
    }
    assert missed[None] > missed["auto"] == 0
