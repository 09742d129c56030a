"""`best_k` on data whose number of clusters is known."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import kmeans_fast as kf


def spaced(k, d, least_gap, seed=0):
    tries = np.random.default_rng(seed).normal(size=(20, k, d))
    means = max(tries, key=lambda means: pdist(means).min())
    return means * least_gap / pdist(means).min()


def around(means, sizes=150, spreads=1.0):
    groups = np.repeat(range(len(means)), sizes)
    spreads = np.broadcast_to(spreads, len(means))
    return np.random.default_rng(1).normal(means[groups], spreads[groups, None])


def sweep_to(end, X, **options):
    return kf.elbow(X, range(1, end + 1), random_state=0, **options)


FAMILIES = {
    "mixture": lambda d: around(spaced(6, d, 7)),
    "unequal": lambda d: around(
        spaced(6, d, 9), [500, 300, 90, 60, 40, 30], np.linspace(0.5, 1.5, 6)
    ),
    "touching": lambda d: around(spaced(6, d, 4), 500),
    "line": lambda d: around(np.outer(range(6), np.full(d, 6 / np.sqrt(d)))),
    "far group": lambda d: around(np.vstack([spaced(5, d, 7), np.full(d, 1000)])),
}


@pytest.mark.parametrize("d", [1, 2, 5, 20, 100])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_true_k_at_twice_and_four_times_the_range(family, d):
    X = FAMILIES[family](d)
    assert sweep_to(12, X).best_k == sweep_to(24, X).best_k == 6


@pytest.mark.parametrize("n", [60, 3000])
@pytest.mark.parametrize("d", [1, 2, 3, 5, 10, 20])
def test_no_clusters_in_noise(n, d):
    rng = np.random.default_rng(d)
    gaussian = rng.normal(size=(n, d))
    for X in rng.random((n, d)), gaussian, gaussian @ rng.normal(size=(d, d)):
        sweep = sweep_to(15, X)
        assert sweep.best_k is None
        assert "no clusters" in sweep.reason


def test_large_weights_do_not_make_clusters_of_noise():
    rng = np.random.default_rng(0)
    weights = rng.integers(1000, size=500)
    assert sweep_to(10, rng.random((500, 2)), sample_weight=weights).best_k is None


def test_an_elbow_counts_clusters_that_have_no_valley():
    X = around(np.array([[0, 0], [2.8, 0], [0, 6], [6, 6], [9, 0]]), 100, [0.5, 1, 0.6, 0.6, 0.6])
    assert sweep_to(10, X).best_k == 5


def test_a_range_up_to_every_row_changes_nothing():
    assert sweep_to(100, around(spaced(4, 2, 8), 25)).best_k == 4


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_the_unit_does_not_matter(unit):
    assert sweep_to(12, (unit * FAMILIES["mixture"](5)).astype(np.float32)).best_k == 6


@pytest.mark.parametrize("end", [7, 12])
def test_the_end_of_the_range_is_named(end):
    X = around(spaced(12, 5, 8))
    sweep = sweep_to(end, X)
    assert sweep.best_k == end
    assert "end of the range" in sweep.reason
    assert "end of the range" not in sweep_to(13, X).reason
    assert "lower end" in kf.elbow(X, range(12, 20), random_state=0).reason


def test_the_reason_owns_up_to_skipped_ks():
    X = around(spaced(4, 3, 9))
    assert "skip 2" in kf.elbow(X, [1, 10, 20], random_state=0).reason
    assert "skips a neighbour" in kf.elbow(X, [2, 4, 8], random_state=0).reason
    assert "skip" not in kf.elbow(X, [1, 3, 4, 5, 8], random_state=0).reason
