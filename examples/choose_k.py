"""Sweep k, then look at the recommended clusters."""

import matplotlib.pyplot as plt
import numpy as np

import kmeans_fast as kf
from kmeans_fast import plot

NAMES = ["recency", "frequency", "spend", "tenure"]
MEANS = [(0, 0, 0, 0), (6, 1, 0, 2), (1, 6, 3, 0), (5, 6, 6, 1), (0, 1, 5, 6)]

rng = np.random.default_rng(0)
X = rng.normal(np.repeat(MEANS, [300, 200, 150, 100, 50], axis=0))

sweep = kf.elbow(X, range(1, 11), random_state=0)
print(sweep)
left, right = plt.figure("elbow", figsize=(10, 3.8), layout="constrained").subplots(1, 2)
plot.elbow(sweep, ax=left)
plot.criteria(sweep, ax=right)

model = sweep.model(sweep.best_k)
panels = plt.figure("clusters", figsize=(11, 3.6), layout="constrained").subplots(1, 3)
plot.clusters(X, model.labels_, model.cluster_centers_, ax=panels[0])
plot.silhouettes(X, model.labels_, ax=panels[1])
plot.profile(model, feature_names=NAMES, ax=panels[2])
plt.show()
