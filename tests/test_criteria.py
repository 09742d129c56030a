"""Each criterion against scikit-learn, or against its paper's formula."""

import numpy as np
import pytest
from datasets import blobs
from scipy.stats import norm
from sklearn import cluster, metrics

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


def test_the_gap_follows_its_paper():
    sweep = kf.elbow(X, range(1, 7), gap=True, random_state=0)
    centred, rng = X - X.mean(axis=0), np.random.default_rng(0)
    turned = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    noises = rng.uniform(turned.min(axis=0), turned.max(axis=0), (20, *X.shape))
    logs = np.log(
        [
            [cluster.k_means(noise, k, n_init=2, random_state=0)[2] for k in sweep.ks]
            for noise in noises
        ]
    )
    np.testing.assert_allclose(sweep.scores["gap"], logs.mean(0) - np.log(sweep.wcss), atol=0.04)
    np.testing.assert_allclose(sweep.gap_errors, logs.std(0) * np.sqrt(1.05), rtol=0.6)
    assert sweep.picks["gap"] == 4


def test_the_gap_picks_one_cluster_in_noise_and_only_on_request():
    noise = np.random.default_rng(0).normal(size=(300, 2))
    assert kf.elbow(noise, range(1, 6), gap=True, random_state=0).picks["gap"] == 1
    assert "gap" not in kf.elbow(noise, range(1, 6)).scores
