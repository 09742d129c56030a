"""Forgy, random partition and k-means++, compared over many seeds."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import kmeans_fast as kf

K, N_SEEDS = 12, 200
METHODS: dict[str, dict[str, Any]] = {
    "Forgy": {"init": "forgy", "refine": None},
    "random partition": {"init": "random-partition", "refine": None},
    "k-means++": {"init": "k-means++", "refine": None},
    "k-means++, refined": {"init": "k-means++", "refine": "auto"},
}

rng = np.random.default_rng(0)
means = [(5 * x, 5 * y) for x in range(4) for y in range(3)] + rng.uniform(-0.5, 0.5, (K, 2))
X = np.vstack([rng.normal(mean, 0.8, (80, 2)) for mean in means])

wcss = {
    name: [kf.KMeans(K, n_init=1, random_state=s, **how).fit(X).inertia_ for s in range(N_SEEDS)]
    for name, how in METHODS.items()
}
best = np.min([*wcss.values()])

figure = plt.figure("starts", figsize=(11, 5), layout="constrained")
panels = figure.subplots(2, len(METHODS), sharex="row", sharey="row")
for (name, how), (top, bottom) in zip(METHODS.items(), panels.T, strict=True):
    start = next(iter(kf.trace(X, K, init=how["init"], random_state=0)))
    top.scatter(*X.T, s=4, color="silver")
    top.scatter(*start.centers.T, marker="X", color="black")
    top.set(title=name, xticks=[], yticks=[])
    ratios = np.array(wcss[name]) / best
    bottom.hist(ratios, bins=np.arange(0.95, 3.5, 0.1))
    bottom.set(xlabel="final WCSS / best", title=f"best in {(ratios < 1.01).mean():.0%} of runs")
    print(f"{name}: {bottom.get_title()}, mean WCSS {ratios.mean():.2f} times the best")
panels[0, 0].set_ylabel("one start")
panels[1, 0].set_ylabel("runs")
plt.show()
