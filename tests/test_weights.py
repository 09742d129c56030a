"""A weight counts a row that many times."""

import numpy as np
import pytest
from datasets import blobs

import kmeans_fast as kf
from kmeans_fast._seeding import METHODS

X = blobs(300, 3, 5, spread=0.7)[0]
COUNTS = np.random.default_rng(0).integers(4, size=len(X))


def fit(X, weights, start=X[:5]):
    return kf.KMeans(5, init=start, tol=0).fit(X, sample_weight=weights)


@pytest.mark.usefixtures("every_isa")
def test_integer_weights_equal_repeated_rows():
    weighted, repeated = fit(X, COUNTS), fit(X.repeat(COUNTS, axis=0), None)
    np.testing.assert_array_equal(weighted.labels_.repeat(COUNTS), repeated.labels_)
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-13)
    np.testing.assert_allclose(weighted.cluster_wcss_, repeated.cluster_wcss_, rtol=1e-12)
    assert weighted.total_ss_ == pytest.approx(repeated.total_ss_, rel=1e-12)
    assert weighted.cluster_sizes_.sum() == len(X)


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**300])
@pytest.mark.parametrize("init", METHODS)
def test_scaling_the_weights_scales_only_the_wcss(scale, init):
    plain, scaled = (
        kf.KMeans(5, init=init, refine=None, random_state=0).fit(X, sample_weight=weights)
        for weights in (COUNTS, COUNTS * scale)
    )
    np.testing.assert_array_equal(scaled.cluster_centers_, plain.cluster_centers_)
    assert scaled.inertia_ == plain.inertia_ * scale


@pytest.mark.parametrize("init", METHODS)
def test_rows_of_weight_zero_are_labelled_but_draw_no_centre(init):
    far = np.vstack([X[:100] + 1e4, X])
    weights = np.arange(len(far)) >= 100
    model = kf.KMeans(5, init=init, refine=None, random_state=0).fit(far, sample_weight=weights)
    assert abs(model.cluster_centers_).max() < abs(X).max()
    assert model.inertia_ == pytest.approx(-model.score(X))
    np.testing.assert_array_equal(model.labels_, model.predict(far))


def test_one_number_weighs_every_row():
    assert fit(X, 2.5).inertia_ == pytest.approx(2.5 * fit(X, None).inertia_)


@pytest.mark.parametrize("seed", range(12))
def test_a_feature_that_is_zero_throughout_a_cluster_of_equal_rows_has_mean_zero(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.integers(2, size=(200, 2)).astype(float), rng.random(200)
    with pytest.warns(kf.ConvergenceWarning, match="distinct"):
        model = kf.BisectingKMeans(5, random_state=seed).fit(X, sample_weight=weights)
    assert np.array_equal(model.cluster_centers_[model.labels_], X)
