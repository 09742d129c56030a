"""Screens and bounds change the time, never a bit of the result."""

import os

import numpy as np
import pytest
from datasets import HARD, hard_case, run_lloyd
from scipy import sparse

from kmeans_fast import _core
from kmeans_fast._seeding import plusplus_indices

SEEDS = range(int(os.environ.get("KMEANS_FAST_TEST_SEEDS", "4")))
NO_BOUNDS, ONE_GROUP = -1, 1 << 20
SCREENS = ["plain", "differences", "products", "shorts", "lattice", "bytes"]
METHODS = [
    {},
    {"screen": "differences", "group_size": NO_BOUNDS},
    {"screen": "differences", "group_size": ONE_GROUP},
    {"screen": "differences", "group_size": 4},
    {"screen": "products", "group_size": ONE_GROUP},
    {"screen": "products", "group_size": 9},
    {"screen": "shorts", "group_size": ONE_GROUP},
    {"screen": "shorts", "group_size": 12},
    {"screen": "lattice", "group_size": NO_BOUNDS},
    {"screen": "lattice", "group_size": ONE_GROUP},
    {"screen": "lattice", "group_size": 44, "cacheable": False},
    {"screen": "bytes", "group_size": ONE_GROUP},
    {"screen": "bytes", "group_size": 7},
    {"screen": "bytes", "group_size": 16, "cacheable": False},
]


pytestmark = [pytest.mark.usefixtures("every_isa"), pytest.mark.parametrize("kind", HARD)]


@pytest.fixture(params=["euclidean", "cosine", "manhattan", "sparse euclidean", "sparse cosine"])
def make_rows(request):
    *is_sparse, metric = request.param.split()

    def make(X, method, n_threads=2, **more):
        if is_sparse:
            X = sparse.csr_array(X * (np.random.default_rng(0).random(X.shape) < 0.8))
        return _core.Rows(X, n_threads, metric=metric, **{"cacheable": True, **method, **more})

    # Sparse rows and Manhattan distance have a single screen.
    make.methods = METHODS[:4] if is_sparse or metric == "manhattan" else METHODS
    return make


def test_lloyd_matches_the_plain_path(kind, make_rows):
    for seed in SEEDS:
        X, start = hard_case(kind, seed)
        expected = run_lloyd(make_rows(X, {"screen": "plain"}, n_threads=1), start)
        for method in make_rows.methods:
            assert run_lloyd(make_rows(X, method), start) == expected, (seed, method)


def test_one_assignment_matches_the_plain_path(kind, make_rows):
    for seed in SEEDS:
        X, centers = hard_case(kind, seed)
        if seed % 2:
            centers = (centers.astype(np.float64) + centers[::-1]) / 2
        results = []
        for screen in SCREENS:
            labels, squares = np.empty(len(X), np.int32), np.empty(len(X))
            rows = make_rows(X, {"screen": screen}, wide=centers.itemsize == 8)
            _core.assign(rows, centers, labels, squares)
            results.append((labels.tobytes(), squares.tobytes()))
        assert len(set(results)) == 1, seed


def test_seeding_matches_the_plain_path(kind, make_rows):
    for seed in SEEDS:
        X, start = hard_case(kind, seed)
        rng = np.random.default_rng(seed)
        k, n_trials = min(len(start), 40), rng.choice([1, 3, 6, 35])
        uniforms = rng.random(1 + (k - 1) * n_trials)
        weights = rng.integers(4, size=len(X)) + 0.5 if seed % 2 else None
        results = [
            plusplus_indices(make_rows(X, {"screen": screen}, weights=weights), k, uniforms)[0]
            for screen in SCREENS
        ]
        assert len({indices.tobytes() for indices in results}) == 1, seed


def test_seeding_matches_the_plain_path_when_trials_are_given_up_part_way(kind, make_rows):
    rng = np.random.default_rng(0)
    X, uniforms = HARD[kind](rng, 40_000, 5), rng.random(1 + 7 * 4)
    plain, screened = (
        plusplus_indices(make_rows(X, {"screen": screen}, n_threads=1), 8, uniforms)[0]
        for screen in ("plain", "bytes")
    )
    assert plain.tolist() == screened.tolist()
