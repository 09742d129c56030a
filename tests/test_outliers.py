"""Trimming and outlier scores."""

import numpy as np
import pytest
from datasets import blobs, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import kmeans_fast as kf
from kmeans_fast import reference


def dirty_blobs(seed, clumped=False):
    """The first 0.5% of the rows are a thousand times too far out."""
    truth = np.arange(4000) % 8
    corners = (truth[:, None] >> np.arange(3) & 1) * 2 - 1
    X = corners + 0.1 * np.random.default_rng(seed).normal(size=(4000, 3))
    X[:20] = 1000 * (X[:20] if not clumped else 1 + X[:20] / 1000)
    return X, truth


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("trim", [0.0001, 0.01, 0.3])
def test_lloyd_is_the_references(metric, weighted, trim):
    rng = np.random.default_rng(0)
    X = blobs(1500, 5, 6)[0] + 0.1 * rng.standard_cauchy((1500, 5))
    X[40] = 0
    weights = rng.integers(4, size=1500) * 0.5 if weighted else None
    model = kf.KMeans(7, init=X[:7], tol=0, metric=metric, trim=trim).fit(X, sample_weight=weights)
    expected = reference.lloyd(X, X[:7], sample_weight=weights, metric=metric, trim=trim)
    assert_array_equal(model.labels_, expected.labels)
    assert_allclose(model.cluster_centers_, expected.centers, atol=1e-10)
    assert model.inertia_ == pytest.approx(expected.inertia)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)
    kept = model.labels_ >= 0
    assert_array_equal(model.predict(X)[kept], model.labels_[kept])
    assert_array_equal(model.cluster_sizes_, np.bincount(model.labels_[kept]))
    kept_weights = None if weights is None else weights[kept]
    whole = reference.lloyd(X[kept], X[:1], sample_weight=kept_weights, metric=metric)
    assert model.total_ss_ == pytest.approx(whole.inertia)


@pytest.mark.parametrize(
    "options",
    [{}, {"refine": "deep"}, {"n_init": 3}, {"metric": "manhattan"}, {"trim": 0.005}],
    ids=str,
)
@pytest.mark.parametrize("clumped", [False, True])
def test_far_rows_take_no_centre(options, clumped):
    for seed in range(6):
        X, truth = dirty_blobs(seed, clumped)
        model = kf.KMeans(8, random_state=seed, **{"trim": 0.01} | options).fit(X)
        kept = model.labels_ >= 0
        assert not kept[:20].any()
        assert (~kept).sum() == 4000 * model.trim
        assert same_partition(model.labels_[kept], truth[kept])
        clean, _ = reference.update(X[20:], truth[20:], 8)
        assert reference.assign(clean, model.cluster_centers_)[1].max() < 0.03**2


@pytest.mark.parametrize("init", ["plain-k-means++", "forgy", "random-partition"])
def test_no_start_picks_a_far_row(init):
    X, _ = dirty_blobs(0)
    for seed in range(20):
        model = kf.KMeans(30, init=init, n_init=1, trim=0.01, random_state=seed).fit(X)
        assert np.abs(model.cluster_centers_).max() < 10


def test_refinement_takes_a_centre_back_from_a_far_row():
    X, _ = dirty_blobs(0)
    model = kf.KMeans(8, init=X[19:27], trim=0.01, refine="deep", random_state=0).fit(X)
    assert_array_equal(model.labels_[:20], -1)


def test_sparse_rows_and_the_sweep():
    X, _ = dirty_blobs(1)
    dense, thin = (
        kf.KMeans(8, trim=0.01, random_state=0).fit(rows) for rows in (X, sparse.csr_array(X))
    )
    assert_array_equal(dense.labels_, thin.labels_)
    sweep = kf.elbow(X, range(1, 12), trim=0.01, random_state=0)
    assert sweep.best_k == 8
    assert sweep.wcss[7] == pytest.approx(dense.inertia_, rel=1e-3)
    assert_array_equal(sweep.model(8).labels_[:20], -1)


def test_ties_go_in_row_order_and_rows_on_their_centre_stay():
    X = np.array([[-1.0], [1], [-1], [1], *[[0]] * 6])
    assert kf.KMeans(1, init=[[0]], trim=0.2).fit_predict(X).tolist() == [-1, -1] + [0] * 8
    assert kf.KMeans(1, init=[[0]], trim=0.9).fit_predict(X).tolist() == [-1] * 4 + [0] * 6


@pytest.mark.parametrize("trim", [-0.1, 1, 5, "0.1", None, True, np.nan])
def test_bad_trim(trim):
    with pytest.raises(ValueError, match=r"trim is .* Give the share"):
        kf.KMeans(1, trim=trim).fit([[0.0], [1]])


def test_too_few_rows_are_kept():
    with pytest.raises(ValueError, match=r"only 5 rows that trim=0.5 keeps"):
        kf.KMeans(6, trim=0.5).fit(np.eye(10))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_row_with_its_own_cluster_ranks_first(metric):
    X, _ = blobs(300, 3, 4, spread=0.2)
    X[17] = 500
    model = kf.KMeans(5, metric=metric, random_state=0).fit(X)
    assert model.transform(X).min(axis=1)[17] == 0
    others = np.arange(5) != model.labels_[17]
    assert_allclose(model.outlier_scores(X), model.transform(X)[:, others].min(axis=1))
    assert model.outlier_scores(X).argmax() == 17


def test_a_heavy_row_is_no_outlier():
    X, weights = [[0.0], [1], [2], [50]], [1, 1, 1, 3]
    model = kf.KMeans(2, random_state=0).fit(X, sample_weight=weights)
    assert model.outlier_scores(X).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("trim", [0.001, 0.1, 0.45])
@pytest.mark.parametrize("weighing", ["none", "even", "lopsided"])
def test_a_sample_and_the_bounds_change_no_result(metric, trim, weighing):
    """Enough rows to bracket the cut. A few heavy ones make the sample miss it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 5)) + 3 * rng.integers(2, size=(6000, 5))
    X[::500] = 0
    weights = {"none": None, "even": rng.random(6000), "lopsided": rng.pareto(0.7, 6000)}[weighing]
    options = {"metric": metric, "trim": trim, "max_iter": 4}
    expected = reference.lloyd(X, X[1:5], sample_weight=weights, **options)
    with pytest.warns(kf.ConvergenceWarning):
        one, many = (
            kf.KMeans(4, init=X[1:5], tol=0, n_threads=n, **options).fit(X, sample_weight=weights)
            for n in (1, 3)
        )
    assert_array_equal(one.labels_, expected.labels)
    assert_array_equal(one.cluster_centers_, many.cluster_centers_)
    assert one.inertia_ == pytest.approx(expected.inertia)


def test_among_many_equal_rows_the_first_go_first():
    X = np.tile([[-2.0], [-1], [0], [1], [2]], (1000, 1))
    model = kf.KMeans(1, trim=0.25)
    model.cluster_centers_ = np.zeros((1, 1))
    assert model.score(X) == -(750 * 4 + 2000)
    labels = kf.KMeans(1, init=[[0.0]], trim=0.25).fit(X).labels_
    assert_array_equal(labels, reference.lloyd(X, [[0.0]], trim=0.25).labels)
