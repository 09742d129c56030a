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
