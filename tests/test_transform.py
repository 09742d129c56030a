"""`transform` gives Euclidean distances by direct differences."""

import numpy as np
import pytest
from datasets import HARD, exact_sq_distances, hard_case

import kmeans_fast as kf
from kmeans_fast import _core
from kmeans_fast._engines import assigned

pytestmark = pytest.mark.usefixtures("every_isa")


def assert_distances(X, centers):
    model = kf.KMeans(len(centers))
    model.cluster_centers_ = centers
    distances = model.transform(X)
    assert distances.dtype == np.result_type(X, centers)
    slack = (X.shape[1] + 2) * np.finfo(distances.dtype).eps
    np.testing.assert_allclose(distances, np.sqrt(exact_sq_distances(X, centers)), rtol=slack)
    np.testing.assert_array_equal(model.transform(X[-1:]), distances[-1:])


@pytest.mark.parametrize("row_type", [np.float32, np.float64])
@pytest.mark.parametrize("center_type", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_awkward_shapes(row_type, center_type, offset):
    rng = np.random.default_rng(0)
    for n, d, k in [(1, 1, 1), (3, 2, 7), (5, 9, 16), (33, 17, 17), (1027, 3, 9), (70, 67, 65)]:
        X, centers = np.split(offset + rng.normal(size=(n + k, d)), [n])
        assert_distances(X.astype(row_type), centers.astype(center_type))


@pytest.mark.parametrize("kind", HARD)
def test_hard_data(kind):
    """Some rows are centres, so their distance must be exactly zero."""
    X, centers = hard_case(kind, 103)
    assert_distances(np.vstack([X[:150], centers[:3]]), centers)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_mergers_of_wide_centres_are_priced_by_their_distances(dtype):
    """With one row each, merging two clusters costs half their squared distance."""
    X = np.random.default_rng(0).normal(size=(70, 40)).astype(dtype)
    squares = exact_sq_distances(X, X) + np.diag(np.full(70, np.inf))
    _, costs, _, partners = assigned(_core.Rows(X, 2), X).survey()
    np.testing.assert_array_equal(partners, squares.argmin(axis=1))
    np.testing.assert_allclose(costs, squares.min(axis=1) / 2, rtol=1e-5)
