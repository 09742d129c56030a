"""Each criterion against scikit-learn, R, or its paper's formula."""

import numpy as np
import pytest
from datasets import blobs
from scipy.stats import norm
from sklearn import metrics
from sklearn.datasets import load_iris

import kmeans_fast as kf

X, _ = blobs(400, 3, 4, spread=0.15, seed=2)
ORACLES = {
    "calinski_harabasz": metrics.calinski_harabasz_score,
    "davies_bouldin": metrics.davies_bouldin_score,
    "silhouette": metrics.silhouette_score,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ORACLES)
def test_scores_are_scikit_learns_with_weights_as_repeats(name, weighted):
    counts = np.random.default_rng(0).integers(4, size=len(X)) if weighted else np.ones(400, int)
    weights = counts if weighted else None
    sweep = kf.elbow(X, [1, 2, 3, 4, 5, 40], sample_weight=weights, tol=0, random_state=0)
    expected = [
        ORACLES[name](X.repeat(counts, axis=0), sweep.model(k).labels_.repeat(counts))
        for k in sweep.ks[1:]
    ]
    np.testing.assert_allclose(sweep.scores[name], [np.nan, *expected], rtol=1e-6)
    best = np.argmin if name == "davies_bouldin" else np.argmax
    assert sweep.picks[name] == sweep.ks[1 + best(expected)]


def test_fractional_weights_have_no_unit():
    weights = np.random.default_rng(0).random(len(X))
    one, other = (
        kf.elbow(X, range(1, 6), sample_weight=weights * unit, random_state=0) for unit in (1, 1e-6)
    )
    for name, scores in one.scores.items():
        np.testing.assert_allclose(other.scores[name], scores)


def test_the_sampled_silhouette_is_near_the_exact_one():
    X, _ = blobs(5000, 4, 5)
    sweep = kf.elbow(X, range(2, 7), random_state=0)
    exact = [kf.silhouette_score(X, sweep.model(k).labels_) for k in sweep.ks]
    np.testing.assert_allclose(sweep.scores["silhouette"], exact, atol=0.02)


def test_bic_is_the_penalised_likelihood_of_round_gaussians():
    sweep, (n, d) = kf.elbow(X, range(1, 8), random_state=0), X.shape
    for k, bic in zip(sweep.ks, sweep.scores["bic"], strict=True):
        model = sweep.model(k)
        spread = np.sqrt(model.inertia_ / (d * (n - k)))
        likelihood = norm.logpdf(X, model.cluster_centers_[model.labels_], spread).sum()
        likelihood += np.log(model.cluster_sizes_[model.labels_] / n).sum()
        assert bic == pytest.approx(-2 * likelihood + ((k - 1) + k * d + 1) * np.log(n))
    assert sweep.picks["bic"] == sweep.picks["elbow"] == 4


def test_a_power_law_has_no_elbow():
    sweep = kf.elbow(np.arange(1200.0)[:, None], [1, 2, 3, 6, 12], random_state=0)
    np.testing.assert_allclose(sweep.scores["elbow"], [np.nan, 1, 1, 1, np.nan], atol=0.03)


def test_bic_is_mclusts_but_for_the_unbiased_variance():
    # R 4.2.2, mclust 6.0.0, on the best partitions of iris, with z = unmap(labels):
    #   p <- mstep(data=X, modelName="EII", z=z)$parameters
    #   logs <- cdens(data=X, modelName="EII", parameters=p, logarithm=TRUE)
    #   -bic("EII", sum(z * sweep(logs, 2, log(p$pro), "+")), 150, 4, k)
    expected = np.array([1804.085438, 1125.220752, 884.0344082, 801.4794684])
    ks, n, d = np.arange(1, 5), 150, 4
    expected += n * d * np.log(n / (n - ks)) - d * ks  # mclust divides WCSS by n, and not n - k
    sweep = kf.elbow(load_iris().data, ks, random_state=0)
    np.testing.assert_allclose(sweep.scores["bic"], expected, rtol=1e-8)


def test_the_gap_is_that_of_r():
    # R 4.2.2, cluster 2.1.4, on scikit-learn's iris, after set.seed(1):
    #   g <- clusGap(X, kmeans, K.max=8, B=200, d.power=2, spaceH0="scaledPCA",
    #                nstart=20, iter.max=50)$Tab
    #   maxSE(g[, "gap"], g[, "SE.sim"], "Tibs2001SEmax") is 5
    gaps = [0.0770, 0.5945, 0.8737, 1.0034, 1.0450, 1.0638, 1.0588, 1.0829]
    errors = [0.0648, 0.0466, 0.0404, 0.0399, 0.0388, 0.0386, 0.0391, 0.0401]
    sweep = kf.elbow(load_iris().data, range(1, 9), gap=True, random_state=0)
    # A mean of 20 references is itself uncertain, by about 0.01.
    np.testing.assert_allclose(sweep.scores["gap"], gaps, atol=0.035)
    np.testing.assert_allclose(sweep.gap_errors, errors, rtol=0.3)
    assert sweep.picks["gap"] == 5


def test_a_gap_that_rises_to_the_end_picks_the_last_k():
    assert kf.elbow(load_iris().data, range(1, 4), gap=True, random_state=0).picks["gap"] == 3


def test_a_cluster_for_every_row_is_not_scored():
    sweep = kf.elbow(X, [2, 4, len(X)], random_state=0)
    assert np.isnan([scores[-1] for scores in sweep.scores.values()]).all()


def test_the_gap_picks_one_cluster_in_noise_and_only_on_request():
    noise = np.random.default_rng(0).normal(size=(300, 2))
    assert kf.elbow(noise, range(1, 6), gap=True, random_state=0).picks["gap"] == 1
    assert "gap" not in kf.elbow(noise, range(1, 6)).scores
