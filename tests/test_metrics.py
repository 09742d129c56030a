"""Cosine and Manhattan distance, against the reference, SciPy and scikit-learn."""

import tracemalloc

import numpy as np
import pytest
from datasets import blobs, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import metrics

import kmeans_fast as kf
from kmeans_fast import reference

SCIPY_NAMES = {"cosine": "cosine", "manhattan": "cityblock"}
each_metric = pytest.mark.parametrize("metric", SCIPY_NAMES)
SHAPES = [(300, 2, 4), (900, 5, 9), (700, 19, 40), (2500, 70, 12)]


def uneven_rows(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return blobs(n, d, 7, spread=0.6, seed=seed)[0] * rng.uniform(0.5, 2, (n, 1))


@each_metric
@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
def test_lloyd_is_the_references(metric, n, d, k, weighted, every_isa):
    X = uneven_rows(n, d)
    weights = np.random.default_rng(1).integers(4, size=n) * 0.3 if weighted else None
    model = kf.KMeans(k, init=X[:k], tol=0, metric=metric).fit(X, sample_weight=weights)
    expected = reference.lloyd(X, X[:k], sample_weight=weights, metric=metric)
    assert_array_equal(model.labels_, expected.labels)
    assert_allclose(model.cluster_centers_, expected.centers, atol=1e-12)
    assert model.inertia_ == pytest.approx(expected.inertia, rel=1e-10)
    whole = reference.lloyd(X, X[:1], sample_weight=weights, metric=metric)
    assert model.total_ss_ == pytest.approx(whole.inertia, rel=1e-10)


@each_metric
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("refine", ["auto", "deep"])
def test_every_result_agrees_with_scipys_distances(metric, dtype, refine):
    X = uneven_rows(600, 11).astype(dtype)
    model = kf.KMeans(6, metric=metric, refine=refine, random_state=0).fit(X)
    expected = cdist(X, model.cluster_centers_, SCIPY_NAMES[metric])
    assert model.cluster_centers_.dtype == dtype
    assert_allclose(model.transform(X), expected, rtol=100 * np.finfo(dtype).eps * 10)
    assert_array_equal(model.labels_, expected.argmin(axis=1))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(expected.min(axis=1).sum(), rel=1e-5)
    assert model.score(X) == pytest.approx(-model.inertia_, rel=1e-5)
    _, costs = kf.assign(X, model.cluster_centers_, metric=metric)
    assert_allclose(costs, expected.min(axis=1), rtol=1e-4)


@each_metric
@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
def test_seeding_is_the_references(metric, n, d, k, every_isa):
    X = uneven_rows(n, d)
    centers, rows = kf.kmeans_plusplus(X, k, metric=metric, random_state=3)
    expected = reference.kmeans_plusplus(X, k, metric=metric, random_state=3)
    assert_array_equal(rows, expected[1])
    assert_allclose(centers, expected[0])


@each_metric
def test_refinement_finds_groups_that_lloyd_misses(metric):
    X, truth = blobs(4000, 6, 40, spread=0.06)
    found = {
        refine: sum(
            same_partition(
                kf.KMeans(40, metric=metric, refine=refine, random_state=seed).fit_predict(X), truth
            )
            for seed in range(10)
        )
        for refine in ("auto", None)
    }
    assert found[None] < found["auto"] == 10


@each_metric
@pytest.mark.parametrize("init", ["forgy", "random-partition", "plain-k-means++"])
def test_threads_change_no_bit(metric, init):
    X = uneven_rows(9000, 6).astype(np.float32)
    one, three = (
        kf.KMeans(9, init=init, n_init=2, metric=metric, random_state=0, n_threads=n).fit(X)
        for n in (1, 3)
    )
    assert one.cluster_centers_.tobytes() == three.cluster_centers_.tobytes()
    assert one.inertia_ == three.inertia_


@each_metric
def test_sweep_and_silhouettes(metric):
    X, truth = blobs(900, 8, 5, spread=0.2)
    sweep = kf.elbow(X, range(1, 9), metric=metric, random_state=0)
    assert sweep.best_k == 5
    assert "bic" not in sweep.scores
    assert same_partition(sweep.model(5).labels_, truth)
    expected = metrics.silhouette_score(X, truth, metric=metric)
    assert sweep.scores["silhouette"][4] == pytest.approx(expected)
    assert kf.silhouette_score(X, truth, metric=metric) == pytest.approx(expected)


def test_medians_are_numpys_and_weights_are_repeats():
    rng = np.random.default_rng(0)
    for n in (1, 2, 3, 10, 11, 500, 40_000):
        X = np.c_[rng.normal(size=n), rng.integers(3, size=n), np.arange(n), np.ones(n)]
        repeats, labels = rng.integers(1, 4, size=n), np.zeros(n, int)
        assert_array_equal(kf.update(X, labels, 1, metric="manhattan")[0][0], np.median(X, axis=0))
        weighted, _ = kf.update(X, labels, 1, repeats * 0.1, metric="manhattan")
        assert_array_equal(weighted[0], np.median(X.repeat(repeats, axis=0), axis=0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cosine_ignores_the_lengths_of_rows(dtype):
    X = uneven_rows(500, 7).astype(dtype)
    X[0, 1:] = 0
    exponents = np.random.default_rng(0).integers(-100, 100, (500, 1))
    exponents[0] = -135  # subnormal in float32
    plain, scaled = (
        kf.KMeans(5, metric="cosine", random_state=0).fit(rows)
        for rows in (X, np.ldexp(X, exponents))
    )
    assert_array_equal(plain.labels_, scaled.labels_)
    assert_allclose(np.linalg.norm(scaled.cluster_centers_, axis=1), 1, rtol=1e-6)


def test_rows_of_zeros_are_at_distance_one_and_move_no_centre():
    X = uneven_rows(400, 5)
    padded = np.insert(X, [0, 7, 7, 400], 0, axis=0)
    is_blank = ~padded.any(axis=1)
    plain, model = (
        kf.KMeans(4, init=X[:4], tol=0, metric="cosine").fit(rows) for rows in (X, padded)
    )
    assert_allclose(model.cluster_centers_, plain.cluster_centers_)
    assert_array_equal(model.labels_[is_blank], 0)
    assert_array_equal(model.predict(padded), model.labels_)
    assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_))
    assert_array_equal(model.transform(padded)[is_blank], 1)
    assert model.inertia_ == pytest.approx(plain.inertia_ + 4)
    assert model.score(padded) == pytest.approx(-model.inertia_)
    assert_allclose(
        kf.silhouette_samples(padded, model.labels_, metric="cosine"),
        metrics.silhouette_samples(padded, model.labels_, metric="cosine"),
        atol=1e-12,
    )


@pytest.mark.parametrize("init", ["k-means++", "forgy", "random-partition"])
def test_rows_of_zeros_never_hold_a_centre(init):
    X = np.r_[np.zeros((200, 3)), np.eye(3)]
    centers = kf.KMeans(3, init=init, metric="cosine", random_state=0).fit(X).cluster_centers_
    assert sorted(centers.tolist()) == sorted(np.eye(3).tolist())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.filterwarnings("ignore:X has only")
def test_few_directions_converge(dtype):
    rng = np.random.default_rng(0)
    for d in (1, 2, 7, 300):
        truth = rng.integers(2, size=500)
        X = (rng.random((2, d)) * [[1], [-1]])[truth] * rng.integers(1, 50, (500, 1))
        model = kf.KMeans(5, metric="cosine", tol=0, random_state=0).fit(X.astype(dtype))
        assert model.converged_
        assert model.inertia_ < 1e-9
        assert_array_equal(model.predict(X.astype(dtype)), model.labels_)


def test_opposite_rows_keep_a_centre_of_length_one():
    model = kf.KMeans(1, metric="cosine").fit([[1.0, 0], [-1, 0]])
    assert np.linalg.norm(model.cluster_centers_) == 1
    assert model.inertia_ == model.total_ss_ == 2


def test_cosine_makes_no_copy():
    X = uneven_rows(20_000, 200)
    tracemalloc.start()
    kf.KMeans(5, metric="cosine", random_state=0).fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_refusals():
    X = np.r_[np.zeros((3, 2)), np.eye(2)]
    for options, message in [
        ({"metric": "l2"}, "metric is 'l2'. Choose one of 'euclidean'"),
        ({"metric": "cosine", "n_clusters": 3}, "only 2 rows that are not all zeros"),
        ({"metric": "cosine", "n_clusters": 2, "init": X[2:4]}, "init is all zeros in row 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            kf.KMeans(**options).fit(X)
    with pytest.raises(ValueError, match="gap=True is defined only for Euclidean"):
        kf.elbow(X, [1, 2], metric="manhattan", gap=True)
    X[4, 1] = np.nan
    for metric in SCIPY_NAMES:
        with pytest.raises(ValueError, match="NaN at row 4, column 1"):
            kf.KMeans(1, metric=metric).fit(X)
