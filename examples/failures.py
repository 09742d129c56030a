"""Six ways in which k-means goes wrong, and a remedy for each."""

from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

import kmeans_fast as kf
from kmeans_fast import plot

Array = NDArray[Any]
rng = np.random.default_rng(0)


class Case(NamedTuple):
    problem: str
    remedy: str
    X: Array
    truth: Array
    before: Array
    after: Array


def groups(means: Any, spreads: Any, sizes: list[int]) -> tuple[Array, Array]:
    truth = np.repeat(range(len(sizes)), sizes)
    return rng.normal(
        np.array(means)[truth], np.array(spreads)[truth].reshape(len(truth), -1)
    ), truth


def cluster(X: Array, k: int, weights: Array | None = None) -> Array:
    return kf.KMeans(k, random_state=0).fit_predict(X, sample_weight=weights)


def wrong_k() -> Case:
    X, truth = groups([(0, 0), (6, 0), (0, 7), (7, 6)], [1] * 4, [150] * 4)
    sweep = kf.elbow(X, range(1, 11), random_state=0)
    fixed = sweep.model(sweep.best_k).labels_
    return Case("wrong k", "use best_k", X, truth, cluster(X, 3), fixed)


def unequal_diameters() -> Case:
    X, truth = groups([(0, 0), (7, 0)], [2.2, 0.4], [400, 400])
    before = labels = cluster(X, 2)
    for _ in range(10):  # each row goes to the round Gaussian under which it is likeliest
        centers, sizes = kf.update(X, labels, 2)
        squares = ((X[:, None] - centers) ** 2).sum(axis=2)
        variances = np.array([squares[labels == j, j].mean() / 2 for j in range(2)])
        labels = (squares / (2 * variances) + np.log(variances / sizes)).argmin(axis=1)
    return Case("unequal diameters", "give each its own variance", X, truth, before, labels)


def unscaled_features() -> Case:
    X, truth = groups([(500, 0), (500, 1)], [(100, 0.1)] * 2, [300, 300])
    fixed = cluster(X / X.std(axis=0), 2)
    return Case("unscaled features", "standardise", X, truth, cluster(X, 2), fixed)


def unequal_densities() -> Case:
    X, truth = groups([(0, 0), (8, 3), (8, -3)], [1] * 3, [3000, 40, 40])
    # The area within reach of a row's tenth neighbour is inverse to the density there.
    areas = np.array([np.partition(((X - row) ** 2).sum(axis=1), 10)[10] for row in X])
    return Case(
        "unequal densities", "weight by sparsity", X, truth, cluster(X, 3), cluster(X, 3, areas)
    )


def rings() -> Case:
    truth, angles = np.arange(600) % 2, rng.uniform(0, 2 * np.pi, 600)
    X = rng.normal(1 + 2 * truth, 0.2)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    fixed = cluster(np.linalg.norm(X, axis=1, keepdims=True), 2)
    return Case("shapes that are not round", "cluster the radius", X, truth, cluster(X, 2), fixed)


def outliers() -> Case:
    X, truth = groups([(0, 0), (6, 0), (3, 5), (10, 45)], [1, 1, 1, 4], [100, 100, 100, 4])
    truth[truth == 3] = -1
    fixed = kf.KMeans(3, trim=0.02, random_state=0).fit_predict(X)
    return Case("outliers", "trim the farthest rows", X, truth, cluster(X, 3), fixed)


def recovered(truth: Array, labels: Array) -> float:
    """The mean overlap (Jaccard) of each true group with the cluster that matches it best."""
    overlaps = [
        max((own & (labels == j)).sum() / (own | (labels == j)).sum() for j in np.unique(labels))
        for own in truth == np.unique(truth[truth >= 0])[:, None]
    ]
    return float(np.mean(overlaps))


cases = [
    wrong_k(),
    unequal_diameters(),
    unscaled_features(),
    unequal_densities(),
    rings(),
    outliers(),
]
figure = plt.figure("failures", figsize=(10, 7), layout="constrained")
for case, pair in zip(cases, figure.subplots(3, 4).reshape(-1, 2), strict=True):
    titles, results = (case.problem, f"→ {case.remedy}"), (case.before, case.after)
    for panel, title, labels in zip(pair, titles, results, strict=True):
        plot.clusters(case.X, labels, ax=panel)
        panel.set(title=title, xlabel="", ylabel="", xticks=[], yticks=[])
    before, after = (recovered(case.truth, labels) for labels in results)
    print(f"{case.problem}: overlap with the true groups {before:.0%}, then {after:.0%}")
plt.show()
