import numpy as np
import pytest
from datasets import HARD, assert_nearest, blobs, hard_case, same_partition
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster

import kmeans_fast as kf
from kmeans_fast import BisectingKMeans, reference
from kmeans_fast._data import rows_to_fit
from kmeans_fast._quick import bisection, halving

pytestmark = pytest.mark.usefixtures("serial_scikit_learn")


def ends(X, k, random_state):
    return X[[X[:, 0].argmin(), X[:, 0].argmax()]]


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_same_starts_give_scikit_learns_tree(strategy, weighted):
    X = blobs(2000, 3, 7, spread=0.6)[0]
    weights = np.random.default_rng(0).uniform(0.1, 3, 2000) if weighted else None
    options = {"init": ends, "tol": 0, "bisecting_strategy": strategy}
    ours = BisectingKMeans(11, **options).fit(X, sample_weight=weights)
    theirs = cluster.BisectingKMeans(11, **options).fit(X, sample_weight=weights)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.inertia_ < theirs.inertia_  # as some rows have a nearer centre than their leaf's


@pytest.mark.parametrize(("d", "k"), [(1, 9), (2, 30), (40, 16)])
def test_wcss_is_no_higher_than_scikit_learns_on_average(d, k):
    sets = [blobs(3000, d, 20, spread=0.5, seed=seed)[0] for seed in range(5)]
    ours, theirs = (
        sum(kind(k, random_state=0).fit(X).inertia_ for X in sets)
        for kind in (BisectingKMeans, cluster.BisectingKMeans)
    )
    assert ours <= theirs


def test_a_split_in_place_equals_a_split_of_a_copy(monkeypatch):
    X, weights = blobs(200, 3, 8, spread=0.05)[0], np.arange(200.0) % 4
    copied = BisectingKMeans(8).fit(X, sample_weight=weights)
    monkeypatch.setattr(bisection, "MOST_VALUES", 0)
    monkeypatch.setattr(bisection, "MOST_COPIED", 0)
    in_place = BisectingKMeans(8).fit(X, sample_weight=weights)
    assert same_partition(copied.labels_, in_place.labels_)
    assert in_place.inertia_ == pytest.approx(copied.inertia_)


def padded(X):
    """Sparse, and wide enough to be split row by row."""
    return sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 1000))], "csr")


def test_narrow_sparse_rows_get_the_tree_of_dense_ones():
    X = np.random.default_rng(0).lognormal(size=(3000, 8))
    dense, thin = (BisectingKMeans(10).fit_predict(rows) for rows in (X, sparse.csr_array(X)))
    assert same_partition(dense, thin)


@pytest.mark.parametrize("form", [np.asarray, padded])
@pytest.mark.parametrize("jitter", [0, 1])
def test_a_tiny_far_group_is_split_off(form, jitter):
    X, truth = blobs(50_000, 4, 3, spread=0.05)
    X[[5, 777]], truth[[5, 777]] = 500 + jitter * X[:2], 3
    assert same_partition(BisectingKMeans(4).fit_predict(form(X)), truth)


def documents(n, n_topics, seed):
    """Unit rows of 30 terms, a third of which come from the row's topic."""
    rng = np.random.default_rng(seed)
    terms = (2000 ** rng.random((n, 30))).astype(int)
    terms[:, :10] = (terms[:, :10] + 97 * rng.integers(1, n_topics + 1, size=(n, 1))) % 2000
    X = sparse.csr_matrix((np.ones(30 * n), (np.arange(n).repeat(30), terms.ravel())), (n, 2000))
    return sparse.csr_matrix(X.multiply(1 / sparse.linalg.norm(X, axis=1)[:, None]))


@pytest.mark.parametrize("n", [1000, 12_000])
def test_wcss_of_text_is_no_higher_than_scikit_learns_on_average(n):
    sets = [documents(n, 12, seed) for seed in range(3)]
    ours, theirs = (
        sum(kind(8, random_state=0).fit(X).inertia_ for X in sets)
        for kind in (BisectingKMeans, cluster.BisectingKMeans)
    )
    assert ours <= theirs


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n", "slack"), [(1500, 1e-9), (20_000, 1e-2)])
def test_halving_gives_each_sides_wcss_on_any_threads(metric, n, slack):
    X = sparse.csr_array(blobs(n, 12, 5)[0].clip(0) + np.eye(1, 12))
    weights, members = np.random.default_rng(0).uniform(0.1, 3, n), np.arange(1, n, 2)
    one, three = (
        halving.halve(rows_to_fit(X, weights, count, metric), members, 300) for count in (1, 3)
    )
    np.testing.assert_equal(one, three)
    for side, wcss in zip(bisection.parted(members, one.is_right), one.wcss, strict=True):
        alone = kf.KMeans(1, metric=metric).fit(X[side].toarray(), sample_weight=weights[side])
        assert wcss == pytest.approx(alone.inertia_, rel=slack)


@pytest.mark.parametrize(
    ("offset", "scale", "weight"), [(1e9, 1, 1), (0, 1e-120, 1), (0, 1e150, 1), (0, 1e-80, 1e-90)]
)
def test_sparse_groups_are_found_where_dot_products_fail(offset, scale, weight):
    X, truth = blobs(3000, 6, 5, spread=0.02)
    X = padded(scale * X + offset * np.eye(1, 6))
    labels = BisectingKMeans(5).fit_predict(X, sample_weight=np.full(3000, weight))
    assert same_partition(labels, truth)


@pytest.mark.filterwarnings("ignore::kmeans_fast.ConvergenceWarning")
@pytest.mark.parametrize("kind", HARD)
def test_hard_data_is_served_as_well_sparse_as_dense(kind, monkeypatch):
    monkeypatch.setattr(bisection, "LEAST_ENTRIES_HALVED", 0)
    monkeypatch.setattr(bisection, "LEAST_FEATURES_HALVED", 0)
    X, start = hard_case(kind, 1)
    dense, thin = (BisectingKMeans(len(start)).fit(rows) for rows in (X, sparse.csr_array(X)))
    assert_nearest(X, thin.cluster_centers_, thin.labels_)
    assert thin.inertia_ <= 1.25 * dense.inertia_


def test_more_starts_give_a_better_split():
    X = blobs(500, 10, 12)[0]
    one, many = (
        sum(
            BisectingKMeans(2, init="random", n_init=n, random_state=s).fit(X).inertia_
            for s in (0, 1)
        )
        for n in (1, 20)
    )
    assert many < one


def test_one_cluster_is_the_mean_and_n_clusters_are_the_rows():
    X = blobs(40, 3, 4)[0]
    assert_allclose(BisectingKMeans(1).fit(X).cluster_centers_[0], X.mean(axis=0))
    assert_allclose(BisectingKMeans(40).fit(X).inertia_, 0, atol=1e-25)


def test_manhattan_centres_are_medians():
    X, truth = blobs(301, 5, 3, spread=0.05)
    model = BisectingKMeans(3, metric="manhattan").fit(X)
    assert same_partition(model.labels_, truth)
    assert_array_equal(
        model.cluster_centers_, reference.update(X, model.labels_, 3, metric="manhattan")[0]
    )


@pytest.mark.parametrize("form", [np.asarray, padded])
def test_reaching_max_iter_warns(form):
    tol = 0 if form is np.asarray else "auto"
    with pytest.warns(kf.ConvergenceWarning, match="max_iter=1"):
        model = BisectingKMeans(4, max_iter=1, tol=tol).fit(form(blobs(3000, 4, 1)[0]))
    assert (model.converged_, model.n_iter_) == (False, 1)


@pytest.mark.parametrize(
    "bad",
    [{"init": np.eye(2)}, {"bisecting_strategy": "widest"}, {"algorithm": "full"}, {"copy_x": 2}],
    ids=lambda bad: next(iter(bad)),
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} "):
        BisectingKMeans(2, **bad).fit(np.eye(2))
