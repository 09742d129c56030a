"""Dask arrays, on a cluster of two worker processes, and k-means|| in memory."""

# mypy: allow-untyped-calls

from typing import Any

import numpy as np

import kmeans_fast as kf

# Every socket stays on this machine.
LOCAL_CLUSTER: dict[str, Any] = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


class DaskCluster:
    timeout = 180

    def setup(self) -> None:
        import dask.array as da
        from distributed import Client

        self.client = Client(n_workers=2, **LOCAL_CLUSTER)
        self.X = da.random.default_rng(0).random((1_000_000, 16), chunks=(125_000, 16)).persist()
        self.model = kf.KMeans(16, tol=1e-3, random_state=0).fit(self.X)

    def teardown(self) -> None:
        self.client.close()

    def time_fit(self) -> None:
        self.model.fit(self.X)

    def time_predict(self) -> None:
        self.model.predict(self.X).sum().compute()  # type: ignore[attr-defined]

    def track_wcss(self) -> float:
        return self.model.inertia_


class ScalableStart:
    def setup(self) -> None:
        self.X = np.random.default_rng(0).random((200_000, 32), np.float32)

    def time_start(self) -> None:
        kf.trace(self.X, 64, init="k-means||", random_state=0)
