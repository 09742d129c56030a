"""Time, peak memory and WCSS of each operation, for the kernels and for the NumPy reference."""

import warnings
from abc import ABC, abstractmethod
from typing import Any

import kmeans_fast as kf
from kmeans_fast import reference

from . import scores
from .synthetic import N_ITER, Array, Shape, starting_rows

# Small enough for the reference: narrow rows, few clusters, and wide rows with many clusters.
SHAPES = ("blobs:100000x2:k=32:f64", "blobs:50000x16:k=8:f64:g=20", "blobs:10000x128:k=64:f32")


class Operation(ABC):
    """A subclass says how each implementation runs, and how to score the outcome."""

    params: tuple[tuple[str, ...], ...] = (("kernels", "reference"), SHAPES)
    param_names = ("implementation", "shape")

    def setup(self, implementation: str, shape: str) -> None:
        warnings.simplefilter("ignore")  # some fits stop at max_iter on purpose
        recipe = Shape.parse(shape)
        self.X, self.k = recipe.generate(), recipe.n_clusters
        self.centers = starting_rows(self.X, self.k)
        self.use_kernels = implementation == "kernels"
        self.library: Any = kf if self.use_kernels else reference

    @abstractmethod
    def run(self) -> Any: ...

    def wcss(self, outcome: Any) -> float:
        """Score the outcome, which is the centres unless a subclass says otherwise."""
        return scores.wcss(self.X, outcome)

    def time_run(self, *_: str) -> None:
        self.run()

    def peakmem_run(self, *_: str) -> None:
        self.run()

    def track_wcss(self, *_: str) -> float:
        return self.wcss(self.run())

    track_wcss.unit = "WCSS"  # type: ignore[attr-defined]


class Assign(Operation):
    def run(self) -> Any:
        return self.library.assign(self.X, self.centers)[0]

    def wcss(self, outcome: Array) -> float:
        return scores.wcss(self.X, self.centers, outcome)


class Predict(Assign):
    """The reference has no estimator, so its prediction is its assignment step."""

    def setup(self, implementation: str, shape: str) -> None:
        super().setup(implementation, shape)
        self.model = kf.KMeans(self.k, init=self.centers, n_init=1, max_iter=5).fit(self.X)
        self.centers = self.model.cluster_centers_

    def run(self) -> Any:
        return self.model.predict(self.X) if self.use_kernels else super().run()


class Update(Operation):
    def setup(self, implementation: str, shape: str) -> None:
        super().setup(implementation, shape)
        self.labels = kf.assign(self.X, self.centers)[0]

    def run(self) -> Any:
        return self.library.update(self.X, self.labels, self.k)[0]

    def wcss(self, outcome: Array) -> float:
        return scores.wcss(self.X, outcome, self.labels)


class Seeding(Operation):
    def run(self) -> Any:
        return self.library.kmeans_plusplus(self.X, self.k, random_state=0)[0]


class Fit(Operation):
    """Lloyd's iterations from the same rows, so that both do the same work."""

    def run(self) -> Any:
        if not self.use_kernels:
            return reference.lloyd(self.X, self.centers, max_iter=N_ITER).centers
        model = kf.KMeans(self.k, init=self.centers, n_init=1, max_iter=N_ITER, tol=0)
        return model.fit(self.X).cluster_centers_


class Sweep(Operation):
    """An elbow sweep up to the shape's k. Its WCSS is the sum over the curve."""

    params = (Operation.params[0], ("blobs:20000x2:k=10:f64:s=0.1", "blobs:5000x32:k=10:f32"))

    def run(self) -> Any:
        sweep = self.library.elbow(self.X, range(1, self.k + 1), random_state=0)
        return sweep.wcss if self.use_kernels else sweep

    def wcss(self, outcome: Array) -> float:
        return float(sum(outcome))
