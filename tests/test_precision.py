"""Data on which the expanded square, a float32 sum or a running sum would go wrong."""

import numpy as np
import pytest
from datasets import blobs, exact_sq_distances, same_partition

import kmeans_fast as kf
from kmeans_fast import reference

pytestmark = pytest.mark.usefixtures("every_isa")

CLOSE_GROUPS = {
    "street corners": (np.float32, [[-33.86, 151.2], [-33.862, 151.2], [-33.86, 151.202]], 3e-4),
    "millisecond timestamps": (np.float64, [[1.7e12], [1.7e12 + 5], [1.7e12 + 10]], 1),
    "twins far from the mean": (np.float32, np.outer([-1e5, 1 - 1e5, 1e5, 1 + 1e5], [1] * 20), 0.2),
}


def assert_means_and_wcss(model, X, weights):
    X, labels = X.astype(np.longdouble), model.labels_
    for label, center in enumerate(model.cluster_centers_):
        mean = np.average(X[labels == label], axis=0, weights=weights[labels == label])
        np.testing.assert_allclose(center, mean, rtol=max(np.finfo(center.dtype).eps, 1e-12))
    wcss = weights @ exact_sq_distances(X, model.cluster_centers_).min(axis=1)
    np.testing.assert_allclose(model.inertia_, wcss, rtol=1e-9)


@pytest.mark.parametrize("case", CLOSE_GROUPS)
def test_close_groups_at_a_large_offset_are_recovered(case):
    dtype, sites, radius = CLOSE_GROUPS[case]
    truth = np.arange(1200) % len(sites)
    X = np.array(sites)[truth]
    X = (X + np.random.default_rng(0).uniform(-radius, radius, X.shape)).astype(dtype)
    model = kf.KMeans(len(sites), init=X[: len(sites)]).fit(X)
    np.testing.assert_array_equal(model.labels_, truth)
    np.testing.assert_array_equal(model.predict(X), truth)
    assert_means_and_wcss(model, X, np.ones(len(X)))


def test_many_float32_rows_do_not_drift():
    values = np.float32([[0.1], [0.3], [4000.1], [4000.7]])
    model = kf.KMeans(2, init=values[::2]).fit(np.tile(values, (300_000, 1)))
    means = values.astype(float).reshape(2, 2).mean(axis=1, keepdims=True)
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-7)
    wcss = 300_000 * reference.assign(values, model.cluster_centers_)[1].sum()
    assert model.inertia_ == pytest.approx(wcss, rel=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1e8, 1e18, 1e30])
def test_a_huge_row_leaves_no_trace_in_a_cluster_it_left(dtype, size):
    """The row at `size` starts among the small ones, and goes when the other centre comes in."""
    X = np.append(np.random.default_rng(1).random(500), [size, 1.6 * size]).astype(dtype)[:, None]
    model = kf.KMeans(2, init=[[0.5], [3 * size]], tol=0).fit(X)
    assert model.cluster_sizes_.tolist() == [500, 2]
    assert_means_and_wcss(model, X, np.ones(len(X)))
    small = exact_sq_distances(X[:500], model.cluster_centers_[:1]).sum()
    np.testing.assert_allclose(model.cluster_wcss_[0], small, rtol=1e-9)


@pytest.mark.parametrize("heavy", [1e9, 1e17, 1e60])
def test_a_huge_weight_leaves_no_trace_in_a_cluster_it_left(heavy):
    """The heavy rows at -10 and 10 start with the light ones, and then join their neighbours."""
    X = np.append(np.random.default_rng(2).random(300), [-10, -12, 10, 12])[:, None]
    weights = np.append(np.ones(300), [heavy] * 4)
    model = kf.KMeans(3, init=[[0], [-22], [22]], tol=0).fit(X, sample_weight=weights)
    assert model.cluster_sizes_.tolist() == [300, 2, 2]
    assert_means_and_wcss(model, X, weights)
    light = exact_sq_distances(X[:300], model.cluster_centers_[:1]).sum()
    np.testing.assert_allclose(model.cluster_wcss_[0], light, rtol=1e-9)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [(np.float32, 2.0**power) for power in (-120, -75, 64, 120)]
    + [(np.float64, 2.0**power) for power in (-440, -160, 130, 490)],
)
@pytest.mark.parametrize("d", [2, 40])
def test_extreme_scales_change_nothing_but_the_unit(dtype, scale, d):
    unit, truth = blobs(600, d, 4, spread=0.01)
    unit = unit.astype(dtype)
    X = unit * dtype(scale)
    model, plain = (kf.KMeans(4, random_state=0, refine=None).fit(data) for data in (X, unit))
    assert same_partition(model.labels_, truth)
    np.testing.assert_array_equal(model.predict(X), plain.labels_)
    assert model.inertia_ / scale**2 == pytest.approx(plain.inertia_, rel=1e-5)
    np.testing.assert_allclose(model.transform(X) / scale, plain.transform(unit), 1e-5, 1e-6)


@pytest.mark.parametrize(("scale", "cause"), [(1e170, "overflow"), (1e-180, "underflow")])
@pytest.mark.parametrize("n", [6, 900])
def test_squares_beyond_float64_are_refused(scale, cause, n):
    X = blobs(n, 24, 3)[0] * scale
    calls = [
        lambda: kf.KMeans(3, init=X[:3]).fit(X),
        lambda: kf.KMeans(1, init="random").fit(X),
        lambda: kf.kmeans_plusplus(X, 3),
        lambda: kf.assign(X, X[:3]),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=rf"(?=.*{cause})(?=.*row \d+, column \d+).* constant"):
            call()


def test_a_score_that_overflows_is_refused():
    model = kf.KMeans(1).fit([[0.0]])
    with pytest.raises(ValueError, match=r"X has 1e\+150 at row 1, column 0, .* overflow"):
        model.score([[1], [1e150]], sample_weight=[1, 1e30])
