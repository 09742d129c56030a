"""How each library is called.

A method named after a task does the untimed preparation and returns the call to time.
Libraries are imported only then, so that a process holds one entrant's thread pools.
"""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from .benchmarks.synthetic import N_ITER, Array

OURS = "kmeans_fast"


class Problem(NamedTuple):
    X: Array
    centers: Array  # where to start, or what to predict with; other tasks use only their count
    seed: int = 0
    labels: Array | None = None  # to score by the silhouette


class Answer(NamedTuple):
    centers: Array
    labels: Array | None = None
    n_iter: int | None = None
    distances: Array | None = None
    curve: Iterable[Array] | None = None  # a sweep's centres for each k, read off the clock
    score: float | None = None


Call = Callable[[], Answer]


class Entrant:
    """A library, by its distribution and module, with the options that it runs under."""

    def __init__(self, distribution: str, module: str, **options: Any) -> None:
        self.distribution, self.module, self.options = distribution, module, options

    @property
    def library(self) -> Any:
        return import_module(self.module)

    def prepare(self, task: str, problem: Problem) -> Call:
        call: Call = getattr(self, task.removeprefix("sparse-"))(problem)
        return call


class Estimator(Entrant):
    """A library with scikit-learn's interface."""

    class_name = "KMeans"

    def _fit(self, X: Array, n_clusters: int, class_name: str = "", **options: Any) -> Call:
        estimator = getattr(self.library, class_name or self.class_name)

        def call() -> Answer:
            model = estimator(n_clusters=n_clusters, **options, **self.options).fit(X)
            n_iter = int(getattr(model, "n_iter_", 0))
            return Answer(model.cluster_centers_, model.labels_, n_iter)

        return call

    def _model(self, centers: Array) -> Any:
        # Fitted, because intelex ignores assigned centres; doubled, because it needs n > k.
        model = self.library.KMeans(len(centers), init=centers, n_init=1, max_iter=1)
        return model.fit(np.repeat(centers, 2, axis=0))

    def lloyd(self, problem: Problem, **options: Any) -> Call:
        X, start = problem.X, problem.centers
        return self._fit(X, len(start), init=start, n_init=1, max_iter=N_ITER, tol=0, **options)

    def fit(self, problem: Problem) -> Call:
        return self._fit(problem.X, len(problem.centers), random_state=problem.seed)

    def quick(self, problem: Problem) -> Call:
        k = len(problem.centers)
        return self._fit(problem.X, k, "MiniBatchKMeans", random_state=problem.seed)

    def bisect(self, problem: Problem) -> Call:
        k = len(problem.centers)
        return self._fit(problem.X, k, "BisectingKMeans", random_state=problem.seed)

    def predict(self, problem: Problem) -> Call:
        X, centers = problem.X, problem.centers
        model = self._model(centers)
        return lambda: Answer(centers, model.predict(X))

    def transform(self, problem: Problem) -> Call:
        X, centers = problem.X, problem.centers
        model = self._model(centers)
        return lambda: Answer(centers, distances=model.transform(X))

    def seeding(self, problem: Problem) -> Call:
        X, centers, seed = problem.X, problem.centers, problem.seed
        kmeans_plusplus = self.library.kmeans_plusplus
        return lambda: Answer(kmeans_plusplus(X, len(centers), random_state=seed)[0])

    def sweep(self, problem: Problem) -> Call:
        """A loop of default fits, without any criterion."""
        ks = range(1, len(problem.centers) + 1)
        fits = [self._fit(problem.X, k, random_state=problem.seed) for k in ks]
        return lambda: Answer(problem.centers, curve=[fit().centers for fit in fits])

    def silhouette(self, problem: Problem) -> Call:
        score = import_module(self.module.replace(".cluster", ".metrics")).silhouette_score
        return lambda: Answer(problem.centers, score=score(problem.X, problem.labels))


class Ours(Estimator):
    def sweep(self, problem: Problem) -> Call:
        """With every default criterion and the choice of k. As in the loop, no labels are kept."""
        ks, elbow = range(1, len(problem.centers) + 1), self.library.elbow

        def call() -> Answer:
            sweep = elbow(problem.X, ks, random_state=problem.seed)
            return Answer(problem.centers, curve=(sweep.model(k).cluster_centers_ for k in ks))

        return call

    def assign(self, problem: Problem) -> Call:
        X, centers = problem.X, problem.centers
        assign = self.library.assign
        return lambda: Answer(centers, assign(X, centers)[0])

    def cosine(self, problem: Problem) -> Call:
        return self.lloyd(problem, metric="cosine")

    def manhattan(self, problem: Problem) -> Call:
        return self.lloyd(problem, metric="manhattan")


class Euclidean(Estimator):
    """Our Euclidean iterations, beside which the cosine ones are timed."""

    cosine = Estimator.lloyd


class Reference(Entrant):
    def manhattan(self, problem: Problem) -> Call:
        lloyd = self.library.lloyd

        def call() -> Answer:
            result = lloyd(problem.X, problem.centers, max_iter=N_ITER, metric="manhattan")
            return Answer(result.centers, result.labels, result.n_iter)

        return call


class Breathing(Estimator):
    class_name = "BKMeans"


def _as_float32(problem: Problem) -> tuple[Array, Array]:
    """Convert off the clock, for the libraries that have no float64."""
    return np.asarray(problem.X, np.float32), np.asarray(problem.centers, np.float32)


class Faiss(Entrant):
    def lloyd(self, problem: Problem, **options: Any) -> Call:
        """It stops when its float32 objective repeats, which can be before the labels settle.

        That can only favour it, whereas forcing it on would penalise it where all converge.
        """
        X, start = _as_float32(problem)
        kmeans = self.library.Kmeans
        all_rows = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}

        def call() -> Answer:
            model = kmeans(X.shape[1], len(start), niter=N_ITER, **all_rows, **options)
            model.train(X, init_centroids=start)
            return Answer(model.centroids, model.assign(X)[1], len(model.obj))

        return call

    def cosine(self, problem: Problem) -> Call:
        return self.lloyd(problem, spherical=True)

    def quick(self, problem: Problem) -> Call:
        X, start = _as_float32(problem)
        kmeans = self.library.Kmeans

        def call() -> Answer:
            model = kmeans(X.shape[1], len(start))
            model.train(X)
            return Answer(model.centroids, model.assign(X)[1], len(model.obj))

        return call

    def predict(self, problem: Problem) -> Call:
        X, centers = _as_float32(problem)
        index = self.library.IndexFlatL2(X.shape[1])
        index.add(centers)
        return lambda: Answer(problem.centers, index.search(X, 1)[1].ravel())


class SuperKMeans(Entrant):
    def lloyd(self, problem: Problem) -> Call:
        """It accepts no start and draws its own rows, so its WCSS differs from the others'."""
        X, start = _as_float32(problem)
        kmeans = self.library.SuperKMeans
        all_rows = {"sampling_fraction": 1.0, "max_points_per_cluster": len(X)}

        def call() -> Answer:
            model = kmeans(*start.shape, iters=N_ITER, **all_rows, **self.options)
            centers = model.train(X)
            return Answer(centers, model.assign(X, centers), len(model.iteration_stats))

        return call

    def quick(self, problem: Problem) -> Call:
        X, start = _as_float32(problem)
        kmeans = self.library.SuperKMeans

        def call() -> Answer:
            model = kmeans(*start.shape)
            centers = model.train(X)
            return Answer(centers, model.assign(X, centers))

        return call


class Ckwrap(Entrant):
    def fit(self, problem: Problem) -> Call:
        ckmeans = self.library.ckmeans

        def call() -> Answer:
            result = ckmeans(problem.X.ravel(), len(problem.centers))
            return Answer(result.centers[:, None], result.labels)

        return call


ENTRANTS = {
    OURS: Ours(OURS, OURS),
    "refine=None": Ours(OURS, OURS, refine=None),
    "refine=deep": Ours(OURS, OURS, refine="deep"),
    "euclidean": Euclidean(OURS, OURS),
    "reference": Reference(OURS, f"{OURS}.reference"),
    "scikit-learn": Estimator("scikit-learn", "sklearn.cluster"),
    "scikit-learn-elkan": Estimator("scikit-learn", "sklearn.cluster", algorithm="elkan"),
    "intelex": Estimator("scikit-learn-intelex", "sklearnex.cluster"),
    "faiss": Faiss("faiss-cpu", "faiss"),
    "superkmeans": SuperKMeans(
        "superkmeans", "superkmeans", hierarchical=False, early_termination=False
    ),
    "bkmeans": Breathing("bkmeans", "bkmeans"),
    "ckwrap": Ckwrap("ckwrap", "ckwrap"),
}
