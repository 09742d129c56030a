"""The measurements, which run inside an entrant's process."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple, TypeVar

import numpy as np

from .benchmarks import scores
from .benchmarks.synthetic import Array, starting_rows
from .entrants import ENTRANTS, Problem
from .workloads import Workload

TASKS_WITH_CENTERS = ("predict", "assign", "transform", "silhouette")
_REPEAT_FOR = 0.3  # seconds
_TOO_SLOW_TO_REPEAT = 2.0  # seconds

T = TypeVar("T")


class Result(NamedTuple):
    seconds: float
    wcss: float
    n_iter: int | None = None
    share_found: float | None = None
    curve: list[float] | None = None  # a sweep's WCSS for each k
    score: float | None = None
    megabytes: float | None = None


def best_time(call: Callable[[], T], repeat_for: float) -> tuple[float, T]:
    """Return the best time and the answer. A slow call runs only once."""
    best, deadline = math.inf, None
    while True:
        start = perf_counter()
        answer = call()
        end = perf_counter()
        best = min(best, end - start)
        deadline = deadline or end + repeat_for  # the first call is the warm-up
        if end >= deadline or best > _TOO_SLOW_TO_REPEAT:
            return best, answer
        del answer  # freed off the clock, and before the next one is allocated


def _measure(
    entrant: str, task: str, problem: Problem, repeat_for: float, y: Array | None = None
) -> Result:
    seconds, answer = best_time(ENTRANTS[entrant].prepare(task, problem), repeat_for)
    if answer.curve is not None:
        curve = [scores.wcss(problem.X, centers) for centers in answer.curve]
        return Result(seconds, curve[-1], curve=curve)
    labels = answer.labels if answer.distances is None else answer.distances.argmin(axis=1)
    found = None if y is None else scores.share_found(problem.X, y, answer.centers)
    wcss = scores.objective(problem.X, answer.centers, labels, metric=task)
    return Result(seconds, wcss, answer.n_iter, found, score=answer.score)


_warm: set[tuple[str, str]] = set()


def _warm_up(entrant: str, task: str, problem: Problem) -> None:
    """Pay for lazy imports and thread start-up on a slice, once in a process."""
    if (entrant, task) not in _warm:
        _warm.add((entrant, task))
        sample = problem.X[:: max(1, problem.X.shape[0] // 5000)].copy()
        labels = np.arange(sample.shape[0]) % 2
        ENTRANTS[entrant].prepare(task, Problem(sample, problem.centers[:16], labels=labels))()


def speed(entrant: str, task: str, workload: Workload) -> Result:
    """Time one task on one workload."""
    X = workload.load()
    if task == "cosine":
        X = scores.unit_rows(X)  # as faiss needs; the Euclidean run then does much the same work
    if task in TASKS_WITH_CENTERS:
        problem = Problem(X, workload.trained_centers())
    else:
        problem = Problem(X, starting_rows(X, workload.n_clusters))
    if task == "silhouette":
        problem = problem._replace(labels=scores.nearest(X, problem.centers))
    _warm_up(entrant, task, problem)
    return _measure(entrant, task, problem, _REPEAT_FOR)


def fit_once(entrant: str, X: Array, n_clusters: int, seed: int, y: Array | None) -> Result:
    """Fit with one seed, and score the centres against the true labels if there are any."""
    problem = Problem(X, starting_rows(X, n_clusters), seed)
    _warm_up(entrant, "fit", problem)
    return _measure(entrant, "fit", problem, repeat_for=0, y=y)
