"""Seeded data, much of it chosen to break bounds, screens and running sums."""

import numpy as np

from kmeans_fast import _core


def blobs(n, d, groups, spread=0.3, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(np.arange(n) % groups)
    return rng.normal(size=(groups, d))[truth] + spread * rng.normal(size=(n, d)), truth


def near_ties(rng, n, d):
    return rng.integers(3, size=(n, d)) + rng.integers(-2, 3, size=(n, d)) * 1.2e-7


def far_groups(rng, n, d):
    return rng.normal(size=(n, d)) + 1e6 * rng.choice([-1, 1], size=(n, 1))


def huge_rows(rng, n, d):
    X = rng.normal(size=(n, d))
    X[rng.integers(n, size=3)] *= np.array([[1e4], [1e9], [1e22]])
    return X


def extreme_codes(rng, n, d):
    """Every byte at its limit with matching signs: the largest sums that the screen can meet."""
    signs = rng.choice([-1.0, 1.0], size=(5, d)) * (rng.random((5, d)) < rng.random((5, 1)))
    return signs[rng.integers(5, size=n)] * rng.normal(size=(n, 1))


def dominant_features(rng, n, d):
    X = rng.normal(size=(n, d))
    X[:, rng.integers(d, size=3)] *= 10.0 ** rng.integers(1, 7, size=3)
    return np.round(X, -1 if rng.random() < 0.3 else 9)


HARD = {
    "blobs": lambda rng, n, d: blobs(n, d, 12, seed=rng.integers(1000))[0],
    "uniform": lambda rng, n, d: rng.random((n, d)),
    "exact ties": lambda rng, n, d: rng.integers(4, size=(n, d)).astype(float),
    "near ties": near_ties,
    "duplicates": lambda rng, n, d: rng.normal(size=(23, d))[rng.integers(23, size=n)],
    "offset": lambda rng, n, d: 1e5 + rng.normal(size=(n, d)),
    "far groups": far_groups,
    "mixed scales": lambda rng, n, d: rng.normal(size=(n, d)) * 10.0 ** rng.integers(-4, 5, size=d),
    "cauchy": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "huge rows": huge_rows,
    "tiny": lambda rng, n, d: 1e-30 * rng.normal(size=(n, d)),
    "two scales": lambda rng, n, d: rng.normal(size=(n, d)) * rng.choice([1, 1e-25], size=(n, 1)),
    "sorted": lambda rng, n, d: np.sort(rng.normal(size=(n, d)), axis=0),
    "extreme codes": extreme_codes,
    "dominant features": dominant_features,
}
WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 13, 16, 17, 21, 31, 33, 49, 64, 65, 100, 131, 260]
COUNTS = [1, 2, 3, 5, 8, 9, 16, 17, 33, 70, 130, 257, 300]


def hard_case(kind, seed):
    """Rows and starting centres of a shape and type that the seed picks."""
    rng = np.random.default_rng([seed, list(HARD).index(kind)])
    d, k = rng.choice(WIDTHS), rng.choice(COUNTS)
    n = k + rng.integers(1, min(3000, 6_000_000 // (d * k)))
    X = HARD[kind](rng, n, d).astype(rng.choice([np.float32, np.float64]))
    return X, X[rng.choice(n, k, replace=False)]


def exact_sq_distances(X, centers):
    X, centers = np.asarray(X, np.longdouble), np.asarray(centers, np.longdouble)
    return np.stack([((X - center) ** 2).sum(axis=1) for center in centers], axis=1)


def assert_nearest(X, centers, labels):
    """Each label is the nearest centre, or within the promised (d + 2) ulps of it."""
    squares = exact_sq_distances(X, centers)
    slack = (X.shape[1] + 2) * np.finfo(np.result_type(X, centers)).eps
    assert (squares[np.arange(len(X)), labels] <= squares.min(axis=1) * (1 + slack)).all()


def same_partition(labels, other):
    return len(set(zip(labels, other, strict=True))) == len(set(labels)) == len(set(other))


def run_lloyd(rows, start):
    """Every bit of a short run."""
    engine = _core.Engine(rows, len(start))
    engine.start(start)
    history = []
    engine.lloyd(12, 0, lambda iteration, wcss: history.append(wcss))
    return engine.view_labels().tobytes(), engine.copy_centers().tobytes(), history, engine.wcss()
