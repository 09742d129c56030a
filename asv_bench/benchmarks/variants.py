"""The quick estimators, sparse rows and the other metrics: time, peak memory and objective."""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import kmeans_fast as kf
from kmeans_fast import reference

from . import scores
from .operations import SHAPES
from .synthetic import N_ITER, Array, Shape, starting_rows

DOCUMENTS = tuple(f"tfidf:20000x10000:k={k}:f64:g=40" for k in (10, 200))


class Variant(ABC):
    """The first parameter picks a method, and the last is the shape."""

    metric = "euclidean"

    def setup(self, *params: str) -> None:
        warnings.simplefilter("ignore")  # some fits stop at max_iter on purpose
        recipe = Shape.parse(params[-1])
        self.X, self.k = recipe.generate(), recipe.n_clusters
        self.start = starting_rows(self.X, self.k)

    @abstractmethod
    def run(self, *params: str) -> tuple[Array, Array]:
        """Return the centres and the labels."""

    def fit(self, model: Any) -> tuple[Array, Array]:
        model.fit(self.X)
        return model.cluster_centers_, model.labels_

    def iterate(self) -> tuple[Array, Array]:
        options: dict[str, Any] = {"max_iter": N_ITER, "tol": 0, "metric": self.metric}
        return self.fit(kf.KMeans(self.k, init=self.start, **options))

    def time_run(self, *params: str) -> None:
        self.run(*params)

    def peakmem_run(self, *params: str) -> None:
        self.run(*params)

    def track_objective(self, *params: str) -> float:
        return scores.objective(self.X, *self.run(*params), self.metric)

    track_objective.unit = "objective"  # type: ignore[attr-defined]


class QuickFit(Variant):
    params = (
        ("growing batches", "fixed batches", "bisecting"),
        ("blobs:200000x2:k=100:f64:s=0.05", "blobs:100000x64:k=256:f32:g=150", DOCUMENTS[0]),
    )
    param_names = ("method", "shape")

    def run(self, *params: str) -> tuple[Array, Array]:
        if params[0] == "bisecting":
            return self.fit(kf.BisectingKMeans(self.k, random_state=0))
        size: Any = 1024 if params[0] == "fixed batches" else "auto"
        return self.fit(kf.MiniBatchKMeans(self.k, batch_size=size, random_state=0))


class Sparse(Variant):
    params = (("lloyd", "default fit"), DOCUMENTS)
    param_names = ("method", "shape")

    def run(self, *params: str) -> tuple[Array, Array]:
        if params[0] == "lloyd":
            return self.iterate()
        return self.fit(kf.KMeans(self.k, random_state=0))


class Metric(Variant):
    params = (("kernels", "reference"), ("cosine", "manhattan"), SHAPES)
    param_names = ("implementation", "metric", "shape")

    def run(self, *params: str) -> tuple[Array, Array]:
        implementation, self.metric, _ = params
        if implementation == "kernels":
            return self.iterate()
        return reference.lloyd(self.X, self.start, max_iter=N_ITER, metric=self.metric)[:2]
