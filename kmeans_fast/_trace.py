"""Lloyd's algorithm one step at a time, for teaching."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from kmeans_fast import _core
from kmeans_fast._data import rows_to_fit
from kmeans_fast._estimator import KMeans
from kmeans_fast._options import check_options
from kmeans_fast._random import open_stream
from kmeans_fast._seeding import draw_start
from kmeans_fast._types import Init, Labels, Matrix, Seed
from kmeans_fast._validation import Guard, check_enough_rows, check_matrix, check_n_clusters

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Step(NamedTuple):
    """The state after one step. At the start no row has a cluster: labels and WCSS are None."""

    kind: Literal["start", "assign", "update"]
    iteration: int
    centers: Matrix
    labels: Labels | None
    wcss: float | None


class Trace:
    """The steps of one run. They are computed as they are read, and are the same every time."""

    def __init__(self, rows: _core.Rows, start: Matrix, max_iter: int) -> None:
        self.X: Matrix = rows.array
        self._weights, self._n_threads = rows.weights, rows.n_threads
        self._start, self._max_iter = start, max_iter

    def __iter__(self) -> Iterator[Step]:
        engine = _core.Engine(_core.Rows(self.X, self._n_threads, self._weights), len(self._start))

        def state(kind: Literal["assign", "update"], iteration: int) -> Step:
            labels = engine.view_labels().copy()
            return Step(kind, iteration, engine.copy_centers(), labels, engine.wcss())

        yield Step("start", 0, self._start.copy(), None, None)
        engine.start(self._start)
        with Guard(self.X, self._start, "init"):
            for iteration in range(1, self._max_iter + 2):
                engine.lloyd(0, 0)  # the assignment alone
                yield state("assign", iteration)
                if iteration > self._max_iter or not engine.update_once():
                    return
                yield state("update", iteration)

    def plot(self, **options: Any) -> Figure:
        """Draw a grid of the steps, with `kmeans_fast.plot.steps`."""
        from kmeans_fast import plot

        return plot.steps(self, **options)


def trace(
    X: ArrayLike,
    n_clusters: int,
    *,
    init: Init = "k-means++",
    max_iter: int = 300,
    random_state: Seed = None,
    sample_weight: ArrayLike | None = None,
    n_threads: int | None = None,
) -> Trace:
    """Follow Lloyd's algorithm: iterate over the result for a `Step` at a time, or `plot` it.

    The start comes first, then assignments and updates in turn. The last step is an assignment,
    and is the result of ``KMeans(n_init=1, tol=0, refine=None)`` with the same arguments.
    As in a fit, an update gives each empty cluster the row that is farthest from its centre.
    """
    k = check_n_clusters(n_clusters)
    options = check_options(KMeans(init=init, max_iter=max_iter, random_state=random_state))
    rows = rows_to_fit(check_matrix(X), sample_weight, n_threads)
    check_enough_rows(k, rows)
    with Guard(rows.array):
        stream = open_stream(random_state, shared_with_user=True)
        return Trace(rows, draw_start(init, rows, k, stream)(rows).copy(), options.max_iter)
