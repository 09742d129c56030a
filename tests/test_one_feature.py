import numpy as np
import pytest

import kmeans_fast as kf
from kmeans_fast._refinement.one_feature import splice

VALUES = {
    "uniform": lambda rng, n: rng.random(n),
    "evenly spaced": lambda rng, n: np.arange(n, dtype=float),
    "repeated": lambda rng, n: np.r_[np.arange(25.0), rng.integers(25, size=n - 25)],
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "timestamps": lambda rng, n: 1.8e9 + rng.random(n),
    "far groups": lambda rng, n: rng.random(n) + rng.choice([-1e11, 0, 1e12], n),
    "geometric": lambda rng, n: 1.5 ** np.arange(n),
}


def optimal_wcss(values, weights, most_k):
    """Bellman's table, with each segment's WCSS from its own mean."""
    order = np.argsort(values)
    values, weights = values[order].astype(np.longdouble), weights[order]
    n = len(values)
    cost = np.full((n + 1, n + 1), np.inf)
    for start in range(n):
        for end in range(start + 1, n + 1):
            offsets, part = values[start:end] - values[start], weights[start:end]
            cost[start, end] = part @ (offsets - part @ offsets / part.sum()) ** 2
    least = [cost[0]]
    for _ in range(most_k - 1):
        least.append((least[-1][:, None] + cost).min(axis=0))
    return [row[n] for row in least]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", VALUES)
def test_deep_is_optimal(kind, weighted):
    rng = np.random.default_rng(0)
    values = VALUES[kind](rng, 90)
    weights = 10.0 ** rng.uniform(-2, 2, 90) if weighted else np.ones(90)
    for k, optimum in enumerate(optimal_wcss(values, weights, 24), 1):
        model = kf.KMeans(k, init="forgy", n_init=1, refine="deep", random_state=k)
        model.fit(values[:, None], sample_weight=weights if weighted else None)
        assert model.inertia_ == pytest.approx(optimum, rel=1e-5 if kind == "far groups" else 1e-9)


def test_rows_of_weight_zero_are_ignored():
    X = np.array([[0.0], [1], [10], [11], [500], [30], [31]])
    model = kf.KMeans(3, init=X[:3], refine="deep").fit(X, sample_weight=[1, 1, 1, 1, 0, 1, 1])
    assert sorted(model.cluster_centers_[:, 0]) == [0.5, 10.5, 30.5]


@pytest.mark.parametrize("k", [5, 6, 7])
def test_tied_solutions_splice_to_any_count_between(k):
    edges = splice(np.arange(0, 9, 2), np.arange(9), k)
    assert len(edges) == k + 1
    assert (edges[0], edges[-1]) == (0, 8)
    assert set(np.diff(edges)) == {1, 2}


def test_fewer_distinct_values_than_clusters():
    X = np.repeat(np.arange(6.0), 3)[:, None]
    model = kf.KMeans(7, init=np.zeros((7, 1)), max_iter=1, refine="deep")
    with pytest.warns(kf.ConvergenceWarning):
        model.fit(X)
    assert model.inertia_ == 0
