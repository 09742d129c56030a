"""Restarts keep the lowest WCSS."""

import numpy as np
import pytest
from sklearn.datasets import load_iris

import kmeans_fast as kf
from kmeans_fast import reference
from kmeans_fast._seeding import METHODS

# The proven optima for Fisher's iris data.
IRIS_OPTIMA = {2: 152.347951760358, 3: 78.8514414261460, 4: 57.2284732142857, 5: 46.4461820512821}


@pytest.mark.parametrize("init", ["k-means++", "plain-k-means++", "forgy"])
@pytest.mark.parametrize("k", IRIS_OPTIMA)
def test_restarts_reach_the_iris_optima(init, k):
    model = kf.KMeans(k, init=init, n_init=100, refine=None, random_state=0).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(IRIS_OPTIMA[k], rel=1e-12)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_best_run_is_returned_whole(n_threads):
    X = np.random.default_rng(0).random((500, 5))
    starts = X[:180].reshape(30, 6, 5)
    best = min((reference.lloyd(X, start) for start in starts), key=lambda run: run.inertia)
    queue = iter(starts)
    options = {"n_init": 30, "tol": 0, "n_threads": n_threads}
    model = kf.KMeans(6, init=lambda *_, random_state: next(queue), **options).fit(X)
    np.testing.assert_array_equal(model.labels_, best.labels)
    np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(best.labels))
    np.testing.assert_allclose(model.cluster_centers_, best.centers)
    assert (model.inertia_, model.n_iter_) == (pytest.approx(best.inertia), best.n_iter)


@pytest.mark.parametrize("init", [*METHODS, "array"])
def test_the_default_number_of_restarts(init, capsys):
    X = np.arange(8.0)[:, None]
    kf.KMeans(2, init=X[:2] if init == "array" else init, refine=None, verbose=1).fit(X)
    expected = 10 if init in ("forgy", "random", "random-partition") else 1
    assert capsys.readouterr().out.count("Start ") == expected


@pytest.mark.parametrize("k", [2, 5, 9])
def test_a_final_ends_no_higher_than_one_fit_or_the_unrefined_restarts(k):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, weights = rng.lognormal(size=(700, 4)), rng.random(700) if seed % 2 else None
        final, threaded, single, unrefined = (
            kf.KMeans(k, random_state=seed, **{"n_init": 12} | options).fit(X, None, weights)
            for options in [{"n_threads": 1}, {"n_threads": 3}, {"n_init": 1}, {"refine": None}]
        )
        assert final.inertia_ <= min(single.inertia_, unrefined.inertia_) * (1 + 1e-12)
        assert final.cluster_centers_.tobytes() == threaded.cluster_centers_.tobytes()
        np.testing.assert_array_equal(final.labels_, reference.assign(X, final.cluster_centers_)[0])


@pytest.mark.parametrize("k", IRIS_OPTIMA)
def test_ten_restarts_and_a_final_reach_the_iris_optima(k):
    model = kf.KMeans(k, n_init=10, random_state=0).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(IRIS_OPTIMA[k], rel=1e-12)


def test_a_final_adds_no_iterations_to_restarts_that_max_iter_stopped():
    X = np.random.default_rng(0).random((900, 5))
    with pytest.warns(kf.ConvergenceWarning):
        final, unrefined = (
            kf.KMeans(4, n_init=10, max_iter=1, refine=refine, random_state=0).fit(X)
            for refine in ("auto", None)
        )
    np.testing.assert_array_equal(final.cluster_centers_, unrefined.cluster_centers_)
