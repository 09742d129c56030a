"""A seed gives the same bits at any number of threads."""

import pickle

import numpy as np
import pytest
from datasets import blobs

import kmeans_fast as kf
from kmeans_fast import _core
from kmeans_fast._seeding import METHODS

THREADS = [1, 2, 7]

pytestmark = pytest.mark.filterwarnings("ignore::kmeans_fast.ConvergenceWarning")


def fitted_bits(model):
    return pickle.dumps({name: value for name, value in vars(model).items() if name.endswith("_")})


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize(("dtype", "weighted"), [(np.float32, True), (np.float64, False)])
@pytest.mark.parametrize(
    ("n", "d", "k"), [(50_021, 3, 7), (20_003, 17, 70), (5_003, 150, 20), (1_201, 700, 40)]
)
def test_data_that_is_split_between_threads(dtype, weighted, n, d, k):
    X = blobs(n, d, 15, spread=1)[0].astype(dtype)
    weights = np.random.default_rng(0).random(n) if weighted else None
    results = []
    for n_threads in THREADS:
        model = kf.KMeans(k, max_iter=12, refine=None, random_state=0, n_threads=n_threads)
        model.fit(X, sample_weight=weights)
        arrays = [
            *kf.assign(X, model.cluster_centers_, n_threads=n_threads),
            *kf.update(X, model.labels_, k, weights, n_threads=n_threads),
            model.transform(X),
        ]
        results.append((fitted_bits(model), model.score(X), *(a.tobytes() for a in arrays)))
    assert len(set(results)) == 1


@pytest.mark.parametrize("init", METHODS)
def test_restarts_side_by_side_equal_restarts_in_turn(init, monkeypatch):
    X, weights = blobs(700, 6, 15, spread=1)[0], np.linspace(0, 2, 700)
    run, team_sizes = _core.run_side_by_side, set()

    def record(function, n_calls, n_threads):
        team_sizes.add(n_threads)
        run(function, n_calls, n_threads)

    monkeypatch.setattr(_core, "run_side_by_side", record)
    models = (
        kf.KMeans(9, init=init, n_init=19, refine=None, random_state=1, n_threads=n_threads)
        for n_threads in THREADS
    )
    assert len({fitted_bits(model.fit(X, sample_weight=weights)) for model in models}) == 1
    assert team_sizes == {2, 7}
