"""Lloyd's algorithm, step by step."""

import matplotlib.pyplot as plt
import numpy as np

import kmeans_fast as kf

rng = np.random.default_rng(0)
X = np.vstack([rng.normal(mean, 0.7, (100, 2)) for mean in [(0, 0), (4, 1), (1.5, 4)]])

steps = kf.trace(X, 3, init="forgy", random_state=0)
for step in steps:
    if step.wcss is not None:
        print(f"{step.kind} {step.iteration}: WCSS {step.wcss:.1f}")
steps.plot().set_label("iterations")
plt.show()
