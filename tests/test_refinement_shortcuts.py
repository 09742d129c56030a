"""What makes refinement quick must not change what it finds."""

from itertools import pairwise

import numpy as np
import pytest
from datasets import assert_nearest, blobs

import kmeans_fast as kf
from kmeans_fast import _core, reference
from kmeans_fast._engines import assigned
from kmeans_fast._refinement import rehearsal
from kmeans_fast._refinement.incumbent import Incumbent


def noise(dtype=np.float64):
    return np.random.default_rng(0).random((6000, 3)).astype(dtype)


@pytest.mark.parametrize("tails", ["light", "heavy"])
def test_rehearsals_save_trials_and_lose_no_win(tails, monkeypatch):
    rng = np.random.default_rng(0)
    X = blobs(30_000, 6, 20, 0.5)[0]
    X += 0.2 * rng.standard_t(2, X.shape) * (tails == "heavy")
    weights, trials, challenge = rng.random(len(X)), [], Incumbent.challenge
    monkeypatch.setattr(Incumbent, "challenge", lambda *args: trials.append(1) or challenge(*args))

    def fit_all():
        trials.clear()
        models = (kf.KMeans(8, random_state=seed).fit(X, None, weights) for seed in range(8))
        return [model.inertia_ for model in models], len(trials)

    rehearsed, n_rehearsed = fit_all()
    monkeypatch.setattr(rehearsal, "sample_of", lambda engine: None)
    plain, n_plain = fit_all()
    assert rehearsed == pytest.approx(plain, rel=1e-3)
    assert n_rehearsed < n_plain or tails == "heavy"


def test_a_stratified_sample_stands_for_each_cluster():
    sizes, rng = [20_000, 3000, 40], np.random.default_rng(0)
    truth = np.repeat(range(3), sizes)
    X, weights = rng.normal(size=(len(truth), 1)) + 100 * truth[:, None], rng.random(len(truth))
    weights[::7] = 0
    engine = assigned(_core.Rows(X, 2, weights), np.array([[0.0], [100], [200]]))
    picks, stands_for = _core.stratified_sample(engine, 400)
    assert weights[picks].all()
    assert np.bincount(truth[picks]) == pytest.approx([400, 400, 35], rel=0.15)
    assert np.bincount(truth[picks], stands_for) == pytest.approx(np.bincount(truth, weights))


@pytest.mark.parametrize("period", [7, 24, 89, 128, 144, 233, 365])
def test_a_sample_takes_from_every_series_of_interleaved_rows(period):
    engine = assigned(_core.Rows(np.zeros((400 * period, 1)), 2), np.zeros((1, 1)))
    picks, _ = _core.stratified_sample(engine, 40 * period)
    counts = np.bincount(picks % period, minlength=period)
    assert 15 < counts.min() <= counts.max() < 70  # binomial: a mean of 40, a deviation of 6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_momentum_converges_in_fewer_iterations(dtype):
    X, n_iters = noise(dtype), {"lloyd": 0, "settle": 0}
    for first in range(0, 120, 12):
        for method in n_iters:
            engine = assigned(_core.Rows(X, 2), X[first : first + 12])
            getattr(engine, method)(300, 0)
            n_iters[method] += engine.n_iter
            centers, labels = engine.copy_centers(), engine.view_labels()
            assert engine.converged
            assert_nearest(X, centers, labels)
            np.testing.assert_allclose(centers, reference.update(X, labels, 12)[0], 1e-6)
    assert n_iters["settle"] < 0.9 * n_iters["lloyd"]


def test_momentum_does_not_raise_wcss_wherever_a_run_is_cut():
    """A cut run ends on a plain step, which can gain a hair more than the full run's did."""
    X = noise()
    for first in range(0, 40, 8):
        scatters = []
        for max_iter in range(1, 40):
            engine = assigned(_core.Rows(X, 1), X[first : first + 8])
            engine.settle(max_iter, 0)
            scatters.append(engine.wcss())
        assert all(after <= before * (1 + 1e-4) for before, after in pairwise(scatters))
        assert max(scatters[1:]) < scatters[0]


def test_a_large_refined_fit_repeats_at_any_thread_count():
    X = blobs(40_000, 12, 20, 0.9)[0].astype(np.float32)
    for seed in range(3):
        fits = (kf.KMeans(8, random_state=seed, n_threads=count).fit(X) for count in (1, 2, 7))
        assert len({model.cluster_centers_.tobytes() for model in fits}) == 1


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_the_survey_finds_the_cheapest_merger_among_many_clusters(metric):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 3)), rng.lognormal(0, 2, 300)
    _, costs, _, heirs = assigned(_core.Rows(X, 2, weights, metric=metric), X).survey()
    gaps, own = abs(X[:, None] - X), weights[:, None]
    if metric == "manhattan":
        prices = gaps.sum(axis=2) * np.minimum(own, weights)
    else:
        prices = (gaps**2).sum(axis=2) * own * weights / (own + weights)
    np.fill_diagonal(prices, np.inf)
    assert np.array_equal(heirs, prices.argmin(axis=1))
    assert costs == pytest.approx(prices.min(axis=1))
