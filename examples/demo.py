"""Sweep the number of clusters on generated data, then fit the recommended one."""

import time

import numpy as np

import kmeans_fast as kf

N_ROWS, N_FEATURES, N_GROUPS = 200_000, 16, 6


def main() -> None:
    rng = np.random.default_rng(0)
    means = rng.normal(scale=3, size=(N_GROUPS, N_FEATURES))
    X = means[rng.integers(N_GROUPS, size=N_ROWS)] + rng.normal(size=(N_ROWS, N_FEATURES))
    kf.show_config()
    print(f"\n{N_ROWS:,} rows of {N_FEATURES} features, drawn from {N_GROUPS} groups")

    start = time.perf_counter()
    sweep = kf.elbow(X, range(1, 11), random_state=0)
    print(f"\nElbow sweep, in {time.perf_counter() - start:.2f} s")
    print(sweep)
    if sweep.best_k is None:
        return

    start = time.perf_counter()
    model = kf.KMeans(sweep.best_k, random_state=0).fit(X)
    print(f"\nFit with {sweep.best_k} clusters, in {time.perf_counter() - start:.3f} s")
    print(f"Iterations:          {model.n_iter_}")
    print(f"Cluster sizes:       {model.cluster_sizes_.tolist()}")
    print(f"Variance explained:  {1 - model.inertia_ / model.total_ss_:.1%}")


if __name__ == "__main__":
    main()
