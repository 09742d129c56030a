"""Empty clusters are refilled for as long as distinct rows of positive weight remain."""

import numpy as np
import pytest
from datasets import blobs

import kmeans_fast as kf
from kmeans_fast import reference
from kmeans_fast._seeding import METHODS


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("d", [1, 3, 30])
@pytest.mark.parametrize("copies", [1, 4])
def test_repeated_and_stray_starts_are_refilled_as_in_the_reference(d, copies):
    X = np.tile(blobs(400, d, 5)[0], (copies, 1))
    start = np.vstack([X[[0, 0, 1, 0]], np.full((3, d), 1e3)])
    model = kf.KMeans(7, init=start, tol=0).fit(X)
    assert model.cluster_sizes_.min() > 0
    np.testing.assert_array_equal(model.labels_, reference.lloyd(X, start).labels)


def test_the_farthest_row_is_taken():
    model = kf.KMeans(2, init=[[1], [-50]]).fit([[0], [1], [2], [9]])
    assert model.cluster_centers_.tolist() == [[1], [9]]


def test_a_cluster_keeps_its_only_row():
    model = kf.KMeans(3, init=[[0], [60], [-500]]).fit([[0], [1], [100]])
    assert model.cluster_centers_.tolist() == [[0], [100], [1]]


def test_a_row_of_weight_zero_is_neither_taken_nor_left_holding_a_centre():
    model = kf.KMeans(2, init=[[1], [70]]).fit([[0], [2], [9], [80]], sample_weight=[1, 1, 1, 0])
    assert model.cluster_centers_.tolist() == [[1], [9]]
    assert model.labels_.tolist() == [0, 0, 1, 1]


def test_a_loose_tolerance_leaves_no_cluster_empty():
    rng = np.random.default_rng(0)
    for _ in range(200):
        X = rng.random((14, 2))
        model = kf.KMeans(8, init=rng.normal(size=(8, 2)), tol=1e9).fit(X)
        assert model.cluster_sizes_.min() > 0


@pytest.mark.parametrize("init", METHODS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_distinct", [1, 4])
def test_too_few_distinct_rows_warn_and_stop_promptly(init, dtype, n_distinct):
    rng = np.random.default_rng(1)
    X = np.tile(rng.random((n_distinct, 3)).astype(dtype), (70, 1))
    for weights in (None, rng.random(len(X))):
        model = kf.KMeans(6, init=init, refine=None, tol=0, random_state=0)
        with pytest.warns(kf.ConvergenceWarning, match=f"only {n_distinct} distinct") as caught:
            model.fit(X, sample_weight=weights)
        assert [warning.filename for warning in caught] == [__file__]
        assert model.converged_
        assert model.n_iter_ <= 6
        assert model.inertia_ == 0
        assert np.isfinite(model.cluster_centers_).all()
        np.testing.assert_array_equal(model.cluster_centers_[model.labels_], X)


@pytest.mark.parametrize("init", METHODS)
def test_exactly_enough_distinct_rows_get_a_centre_each(init):
    X = np.repeat([[0.1], [0.2], [0.7], [1.9], [2.0]], [300, 1, 40, 2, 1], axis=0)
    for seed in range(5):
        model = kf.KMeans(5, init=init, n_init=1, refine=None, random_state=seed).fit(X)
        np.testing.assert_array_equal(np.sort(model.cluster_centers_[:, 0]), np.unique(X))
