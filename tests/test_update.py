"""The update step gives each cluster's weighted mean."""

import numpy as np
import pytest

import kmeans_fast as kf
from kmeans_fast import reference

SHAPES = [(1, 1, 1), (3, 2, 9), (17, 3, 4), (64, 4, 1), (333, 5, 70), (500, 17, 8), (90, 131, 3)]

pytestmark = pytest.mark.usefixtures("every_isa")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_awkward_shapes_match_the_reference(dtype, weighted):
    rng = np.random.default_rng(0)
    for n, d, k in [*SHAPES, (20_011, 9, 5)]:
        X, labels = rng.normal(size=(n, d)).astype(dtype), rng.integers(k, size=n)
        weights = rng.random(n) * (np.arange(n) % 5 != 1) if weighted else None
        centers, sizes = kf.update(X, labels, k, weights)
        expected_centers, expected_sizes = reference.update(X, labels, k, weights)
        assert (centers.dtype, sizes.dtype) == (dtype, np.float64)
        np.testing.assert_allclose(centers, expected_centers, rtol=np.finfo(dtype).eps, atol=1e-13)
        np.testing.assert_allclose(sizes, expected_sizes, rtol=1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
def test_few_clusters_of_every_narrow_width(dtype):
    rng = np.random.default_rng(0)
    for d in range(1, 67):
        n, k = rng.integers(100, 3000), 1 + d % 9
        X, labels = rng.normal(size=(n, d)).astype(dtype), rng.integers(k, size=n)
        weights = rng.integers(3, size=n) / 3 if d % 3 else None
        found, expected = kf.update(X, labels, k, weights), reference.update(X, labels, k, weights)
        np.testing.assert_allclose(found[0], expected[0], np.finfo(found[0].dtype).eps, 1e-13)
        np.testing.assert_allclose(found[1], expected[1], 1e-13)


def test_a_cluster_without_weight_has_no_mean():
    centers, sizes = kf.update([[1], [3], [8]], [0, 0, 2], 3, [1, 3, 0])
    np.testing.assert_array_equal(centers, [[2.5], [np.nan], [np.nan]])
    assert sizes.tolist() == [4, 0, 0]


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 3e4), (np.float64, 1.7e15)])
def test_long_sums_at_an_offset_lose_no_digits(dtype, offset):
    """The labels are sorted, so the second cluster's first row comes late."""
    noise = np.random.default_rng(1).integers(400, size=(2, 150_000)) / 4
    X = (offset + noise).astype(dtype).reshape(-1, 1)
    centers, _ = kf.update(X, np.repeat([0, 1], 150_000), 2)
    np.testing.assert_allclose(centers[:, 0], offset + noise.mean(axis=1), rtol=np.finfo(dtype).eps)


@pytest.mark.parametrize("weight", [0, 1e-60])
def test_a_huge_first_row_of_no_weight_costs_no_digits(weight):
    X = np.vstack([[1e20, -1e20], np.random.default_rng(2).random((200, 2))])
    centers, _ = kf.update(X, np.zeros(201, int), 1, [weight] + [1] * 200)
    np.testing.assert_allclose(centers[0], X[1:].mean(axis=0), rtol=1e-13)
