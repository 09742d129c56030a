"""Checked by strict mypy, never run. Each `type: ignore` marks a mistake that must be caught."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import kmeans_fast as kf
from kmeans_fast import KMeans, capi
from kmeans_fast.sklearn import KMeans as ScikitKMeans

X = np.zeros((9, 2))
model = KMeans(3, refine="deep", random_state=np.random.default_rng(0)).fit(X)
assert_type(model, kf.KMeans)
assert_type(model.inertia_, float)
assert_type(model.predict([[0.0, 1.0]]), NDArray[np.int32])
assert_type(model.cluster_centers_, NDArray[np.floating[Any]])
assert_type(kf.MiniBatchKMeans(3).partial_fit(X), kf.MiniBatchKMeans)
assert_type(kf.BisectingKMeans(3).fit(X).labels_, NDArray[np.int32])
assert_type(ScikitKMeans(3).fit(X).inertia_, float)
assert_type(kf.k_means(X, 3, return_n_iter=True)[3], int)
assert_type(kf.assign(X, X[:3])[1], NDArray[np.float64])
assert_type(kf.elbow(X, range(1, 4)).best_k, int | None)
assert_type(kf.get_include(), str)
assert_type(capi.addresses["assign"], int)

kf.KMeans(3, refine="shallow")  # type: ignore[arg-type]
kf.Kmeans(3)  # type: ignore[attr-defined]
model.predict(X, 1, 2)  # type: ignore[call-arg]
