"""Starting centres: each method's draws, and what seeds and weights do to them."""

from collections import Counter

import numpy as np
import pytest
from datasets import blobs, same_partition

import kmeans_fast as kf
from kmeans_fast import reference
from kmeans_fast._data import rows_to_fit
from kmeans_fast._seeding import METHODS, draw_start


def start_of(init, X, k, seed, weights=None):
    rows = rows_to_fit(X, weights, 1)
    return draw_start(init, rows, k, np.random.RandomState(seed))(rows)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_trials", [None, 1, 33])
def test_plusplus_picks_the_reference_rows(dtype, n_trials):
    """Clusters are large: two trials that help only each other would tie, up to rounding."""
    for seed, (n, d, k) in enumerate([(1, 1, 1), (301, 1, 4), (515, 3, 9), (1300, 19, 7)]):
        X = (1000 * (seed % 2) + blobs(n, d, 6, seed=seed)[0]).astype(dtype)
        for weights in (None, (np.arange(n) + 1) % 4):
            options = {"sample_weight": weights, "random_state": seed, "n_local_trials": n_trials}
            centers, indices = kf.kmeans_plusplus(X, k, **options)
            np.testing.assert_array_equal(indices, reference.kmeans_plusplus(X, k, **options)[1])
            np.testing.assert_array_equal(centers, X[indices], strict=True)


@pytest.mark.usefixtures("every_isa")
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16, np.uint8])
def test_every_narrow_width_picks_the_reference_rows(dtype, metric):
    rng = np.random.default_rng(0)
    for d in range(1 + (metric == "cosine"), 14):
        X = (1 + 200 * rng.random((rng.integers(200, 6000), d))).astype(dtype)
        options = {"random_state": d, "metric": metric, "n_local_trials": 1 + d % 3}
        options["sample_weight"] = rng.integers(3, size=len(X)) if d % 2 else None
        expected = reference.kmeans_plusplus(X.astype(float), 5, **options)[1]
        for n_threads in (1, 3):
            found = kf.kmeans_plusplus(X, 5, n_threads=n_threads, **options)[1]
            np.testing.assert_array_equal(found, expected, f"{d} features")


@pytest.mark.parametrize("unit", [2.0**-100, 2.0**-70, 2.0**62, 2.0**100])
def test_the_unit_of_float32_rows_changes_no_pick(unit):
    X = blobs(700, 3, 6)[0].astype(np.float32)
    expected = reference.kmeans_plusplus(X, 6, random_state=0)[1]
    found = kf.kmeans_plusplus(X * np.float32(unit), 6, random_state=0)[1]
    np.testing.assert_array_equal(found, expected)


def test_plain_plusplus_draws_in_proportion_to_weight_times_squared_distance():
    X, weights = np.array([[0.0], [1], [3]]), np.array([1.0, 2, 1])
    mass = (X - X.T) ** 2 * weights
    chances = weights[:, None] / weights.sum() * mass / mass.sum(axis=1, keepdims=True)
    options = {"sample_weight": weights, "random_state": np.random.default_rng(0)}
    draws = Counter(
        tuple(kf.kmeans_plusplus(X, 2, n_local_trials=1, **options)[1]) for _ in range(4000)
    )
    shares = [[draws[first, second] / 4000 for second in range(3)] for first in range(3)]
    np.testing.assert_allclose(shares, chances, atol=0.025)


@pytest.mark.parametrize(("init", "n_trials"), [("k-means++", None), ("plain-k-means++", 1)])
def test_the_named_plusplus_starts(init, n_trials):
    X, _ = blobs(500, 4, 8)
    expected, _ = reference.kmeans_plusplus(X, 8, random_state=5, n_local_trials=n_trials)
    np.testing.assert_array_equal(start_of(init, X, 8, 5), expected)


@pytest.mark.parametrize("init", METHODS)
def test_as_many_clusters_as_weighted_rows_takes_each_once(init):
    X = np.arange(20.0)[:, None]
    for seed in range(10):
        start = start_of(init, X, 10, seed, weights=np.arange(20) % 2)
        assert sorted(start[:, 0]) == list(range(1, 20, 2))


def test_random_partition_starts_near_the_overall_mean():
    X = np.random.default_rng(0).random((6000, 2))
    start = start_of("random-partition", X, 6, 0)
    assert len(np.unique(start, axis=0)) == 6
    np.testing.assert_allclose(start, 0.5, atol=0.04)


def test_plusplus_reaches_every_distant_group():
    X, truth = blobs(900, 6, 30, spread=1e-4)
    assert same_partition(kf.KMeans(30, random_state=0, refine=None).fit_predict(X), truth)


def test_plusplus_warns_when_it_runs_out_of_distinct_rows():
    with pytest.warns(kf.ConvergenceWarning, match="only 3 distinct rows") as caught:
        centers, _ = kf.kmeans_plusplus([[1], [2], [7]] * 9, 5, random_state=0)
    assert set(centers[:, 0]) == {1, 2, 7}
    assert caught[0].filename == __file__


def test_a_callable_start_is_called_for_each_restart():
    X, _ = blobs(100, 2, 3)
    draws = []

    def choose(data, n_clusters, random_state):
        assert not data.flags.writeable
        kf.kmeans_plusplus(data, 2, random_state=99)  # must not disturb the caller's stream
        draws.append(random_state.random())
        return data[:n_clusters]

    model = kf.KMeans(3, init=choose, n_init=4, random_state=6, tol=0).fit(X)
    assert draws == np.random.RandomState(6).random(4).tolist()
    np.testing.assert_array_equal(model.labels_, reference.lloyd(X, X[:3]).labels)


@pytest.mark.parametrize("init", METHODS)
@pytest.mark.parametrize("make_seed", [int, np.uint8, np.random.RandomState, np.random.default_rng])
def test_the_seed_decides_the_result(init, make_seed):
    X = np.random.default_rng(0).random((200, 3))
    first, other, again = (
        kf.KMeans(9, init=init, n_init=1, refine=None, random_state=make_seed(seed)).fit_predict(X)
        for seed in (1, 2, 1)
    )
    assert first.tolist() == again.tolist() != other.tolist()


def test_no_seed_means_the_global_stream_and_a_seed_leaves_it_alone():
    X = np.random.default_rng(0).random((200, 3))
    np.random.seed(4)  # noqa: NPY002
    seeded = kf.kmeans_plusplus(X, 5, random_state=4)[1].tolist()
    assert kf.kmeans_plusplus(X, 5)[1].tolist() == seeded
    assert kf.kmeans_plusplus(X, 5)[1].tolist() != seeded
