"""On float64 data and the same seed, Lloyd's algorithm alone gives scikit-learn's answer."""

import numpy as np
import pytest
from datasets import blobs
from sklearn import cluster

import kmeans_fast as kf

SHAPES = [(200, 1, 3), (500, 2, 8), (1001, 7, 5), (1500, 30, 12), (400, 90, 4)]


def cases(weighted):
    for seed, (n, d, k) in enumerate(SHAPES):
        weights = np.random.default_rng(seed).uniform(0.2, 3, n) if weighted else None
        yield blobs(n, d, 6, spread=1, seed=seed)[0], weights, k, seed


def fit_both(X, weights, k, **options):
    ours, theirs = kf.KMeans(k, refine=None, **options), cluster.KMeans(k, **options)
    return ours.fit(X, sample_weight=weights), theirs.fit(X, sample_weight=weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("n_init", [1, 4, "auto"])
def test_zero_tolerance_gives_the_same_fit(weighted, init, n_init):
    for X, weights, k, seed in cases(weighted):
        ours, theirs = fit_both(X, weights, k, init=init, n_init=n_init, tol=0, random_state=seed)
        np.testing.assert_array_equal(ours.labels_, theirs.labels_)
        np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
        assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-12)
        assert ours.n_iter_ == theirs.n_iter_


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("tol", [1e-4, 1e-2])
def test_a_tolerance_never_stops_earlier(weighted, init, tol):
    for X, weights, k, _ in cases(weighted):
        for seed in range(4):
            ours, theirs = fit_both(X, weights, k, init=init, n_init=1, tol=tol, random_state=seed)
            assert ours.n_iter_ >= theirs.n_iter_
            assert ours.inertia_ <= theirs.inertia_ * (1 + 1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_seeding_picks_the_same_rows_and_leaves_the_stream_at_the_same_point(weighted):
    for X, weights, k, seed in cases(weighted):
        streams = np.random.RandomState(seed), np.random.RandomState(seed)
        ours = kf.kmeans_plusplus(X, k, sample_weight=weights, random_state=streams[0])
        theirs = cluster.kmeans_plusplus(X, k, sample_weight=weights, random_state=streams[1])
        np.testing.assert_equal(ours, theirs)
        assert streams[0].random() == streams[1].random()


def test_new_rows_get_the_same_predictions_distances_and_score():
    X, weights, k, seed = list(cases(weighted=True))[2]
    ours, theirs = fit_both(X, weights, k, tol=0, random_state=seed)
    new = X[::-1] + 0.5
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    np.testing.assert_allclose(ours.transform(new), theirs.transform(new))
    assert ours.score(new, None, weights) == pytest.approx(theirs.score(new, None, weights))
