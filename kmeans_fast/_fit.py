"""A whole fit: starts, Lloyd's iteration, refinement, and the best of the restarts."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from functools import partial, reduce
from heapq import nsmallest
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from kmeans_fast import _core
from kmeans_fast._data import vary
from kmeans_fast._engines import AnyRows, check_enough, guard, open_engine
from kmeans_fast._options import Options
from kmeans_fast._progress import Progress
from kmeans_fast._random import draw_seed, open_stream
from kmeans_fast._refinement.search import refine
from kmeans_fast._seeding import Start, draw_starts, given_start, warn_few_distinct_rows
from kmeans_fast._steps import nearest_centers
from kmeans_fast._types import Indices, Labels, Matrix, Vector
from kmeans_fast._validation import is_dask

# Values in X. Below the range a restart is over before a thread could take the GIL; above it,
# splitting each pass keeps a thread busy.
SIDE_BY_SIDE_LEAST, SIDE_BY_SIDE_MOST_PER_THREAD = 2_000, 50_000
# Multiply-adds in a pass. Only the caller sees Ctrl-C, so the others' restarts must end soon.
SIDE_BY_SIDE_MOST_WORK = 5_000_000
LEAST_FINALISTS, MOST_ROWS_IN_A_FINAL = 2, 5000
LEAST_TOTAL_SS, ROUNDING = 1e-280, 1e-12


class Run(NamedTuple):
    start: Start
    search_seed: int


class Solution(NamedTuple):
    centers: Matrix
    labels: Labels
    wcss: float
    n_iter: int
    converged: bool
    sizes: Indices
    cluster_wcss: Vector
    total_ss: float
    n_empty: int
    weights: Vector


Job = Callable[[AnyRows], Solution]
Search = Callable[[AnyRows, int, list[Run], Options], Solution]
WCSS = attrgetter("wcss")


def fit(rows: AnyRows, k: int, options: Options, search: Search | None = None) -> Solution:
    """`search` takes the place of `best_of`."""
    search = search or best_of
    check_enough(k, rows)
    runs, given = draw_runs(rows, k, options)
    with guard(rows, given):
        if options.verbose:
            with Progress(True) as progress:
                best = search(rows, k, runs, options._replace(show=progress.show))
        else:
            best = search(rows, k, runs, options)
        refuse_underflow(rows, best)
    return best


def best_of(rows: AnyRows, k: int, runs: list[Run], options: Options) -> Solution:
    if len(runs) == 1 and not options.verbose:
        return solve(rows, k, runs[0], options)
    # With few clusters the restarts find what swaps would, and with many the swaps find more.
    n_finalists = max(k // 2, LEAST_FINALISTS)
    has_final = k > 1 and len(runs) > n_finalists + 1 and suits_a_final(rows, options)
    first_round = options._replace(refine=None) if has_final else options
    jobs: list[Job] = [partial(solve, k=k, run=run, options=first_round) for run in runs]
    solutions = run_jobs(rows, k, jobs, options, "Start")
    if has_final:  # the first start takes part, so that restarts never end above a single fit
        finalists = [next(solutions), *nsmallest(n_finalists, distinct(solutions), key=WCSS)]
        jobs = [partial(resume, solution=each, options=options) for each in finalists]
        solutions = run_jobs(rows, k, jobs, options, "Finalist")
    return reduce(keep_better, solutions)


def suits_a_final(rows: AnyRows, options: Options) -> bool:
    """Whether moving single rows in the best few restarts gains more than swaps in the others."""
    is_plain = isinstance(rows, _core.Rows) and rows.metric == "euclidean" and not rows.trim
    return is_plain and options.refine == "auto" and rows.n <= MOST_ROWS_IN_A_FINAL


def distinct(solutions: Iterator[Solution]) -> Iterator[Solution]:
    seen = set()
    for solution in solutions:
        if (digits := f"{solution.wcss:.9e}") not in seen:
            seen.add(digits)
            yield solution


def run_jobs(
    rows: AnyRows, k: int, jobs: list[Job], options: Options, name: str
) -> Iterator[Solution]:
    if isinstance(rows, _core.Rows) and suits_side_by_side(rows, k, options):
        yield from side_by_side(rows, jobs)
        return
    for number, job in enumerate(jobs, 1):
        if options.verbose:
            options.show(f"{name} {number} of {len(jobs)}, with {k} clusters")
        yield job(rows)


def suits_side_by_side(rows: _core.Rows, k: int, options: Options) -> bool:
    size, n_threads = rows.n * rows.work, rows.n_threads
    is_short = size * k < SIDE_BY_SIDE_MOST_WORK and options.refine != "deep"
    is_small = SIDE_BY_SIDE_LEAST < size < SIDE_BY_SIDE_MOST_PER_THREAD * n_threads
    return is_small and is_short and n_threads > 1 and not (options.verbose or rows.trim)


def draw_runs(rows: AnyRows, k: int, options: Options) -> tuple[list[Run], Matrix | None]:
    """Each restart with its random numbers, and the user's own centres if they gave any."""
    init = options.init
    if isinstance(init, str) or callable(init):
        stream = open_stream(options.random_state, shared_with_user=callable(init))
        starts, given = draw_starts(init, rows, k, stream, options.n_init), None
    else:
        starts = [given_start(init, rows, k, "init")]
        given = starts[0](rows)
    if options.refine != "deep":
        return [Run(start, 0) for start in starts], given
    # Not drawn between the starts, which must be the same with and without the search.
    stream = open_stream(options.random_state)
    return [Run(start, draw_seed(stream)) for start in starts], given


def side_by_side(rows: _core.Rows, jobs: list[Job]) -> Iterator[Solution]:
    """One restart to a thread, in waves, so that few solutions are held at once."""
    wave: dict[int, Solution] = {}

    def solve_alone(index: int) -> None:
        wave[index] = jobs[first + index](vary(rows, n_threads=1))

    for first in range(0, len(jobs), size := 8 * rows.n_threads):
        count = min(size, len(jobs) - first)
        _core.run_side_by_side(solve_alone, count, rows.n_threads)
        yield from (wave.pop(index) for index in range(count))


def solve(rows: AnyRows, k: int, run: Run, options: Options, polish: bool = False) -> Solution:
    centers = run.start(rows)  # before the engine, so that their buffers are not held together
    engine = open_engine(rows, k)
    engine.start(centers)
    report = partial(show_iteration, options) if options.verbose else None
    engine.lloyd(options.max_iter, options.tol, report)
    n_iter = engine.n_iter
    refine(engine, options, run.search_seed, polish=polish)
    return read_solution(engine, n_iter if engine.converged else options.max_iter)


def resume(rows: AnyRows, solution: Solution, options: Options) -> Solution:
    """Refine a result of Lloyd's iteration."""
    if solution.wcss == 0 or solution.n_empty or not solution.converged:
        return solution
    run = Run(lambda rows: solution.centers, 0)
    refined = solve(rows, len(solution.centers), run, options, polish=True)
    return refined._replace(n_iter=solution.n_iter) if refined.converged else refined


def read_solution(engine: _core.Engine, n_iter: int) -> Solution:
    """The labels are the engine's own, and change if it runs again."""
    return Solution(
        engine.copy_centers(),
        engine.view_labels(),
        engine.wcss(),
        n_iter,
        engine.converged,
        *engine.describe_clusters(),
        engine.total_ss(),
        engine.n_empty,
        np.array(engine.cluster_weights()),
    )


def show_iteration(options: Options, iteration: int, wcss: float) -> None:
    options.show(f"Iteration {iteration}: WCSS {wcss:.10g}")


def keep_better(best: Solution, other: Solution) -> Solution:
    """The same partition found again is lower only by rounding, and does not count."""
    if other.wcss >= best.wcss:
        return best
    if is_dask(best.labels):  # comparing them would take a pass
        return best if other.wcss >= best.wcss * (1 - ROUNDING) else other
    renamed = np.empty(len(best.centers) + 1, np.int32)  # the last is for trimmed rows
    renamed[other.labels] = best.labels
    return best if np.array_equal(renamed[other.labels], best.labels) else other


def refuse_underflow(rows: AnyRows, solution: Solution) -> None:
    """Rows that differ, yet have no scatter, have lost it to underflow."""
    if solution.total_ss < LEAST_TOTAL_SS and has_distinct_rows(rows, solution.labels):
        raise _core.OutOfRange


def has_distinct_rows(rows: AnyRows, labels: Labels) -> bool:
    """Rows of one direction are alike for cosine, whatever rounding makes of their lengths."""
    if not isinstance(rows, _core.Rows):
        return rows.has_distinct_rows()
    if rows.metric == "cosine":
        return False
    counts = (labels >= 0) & (rows.weights is None or rows.weights > 0)
    _, costs = nearest_centers(rows, rows.take([counts.argmax()]))
    return bool(costs[counts].any())


def warn_if_unfinished(solution: Solution, options: Options, stacklevel: int) -> None:
    k = len(solution.centers)
    if not solution.converged:
        warnings.warn(
            f"k-means with {k} clusters had not converged after max_iter={options.max_iter} "
            "iterations. Raise max_iter or tol.",
            options.warning,
            stacklevel=stacklevel + 1,
        )
    elif solution.n_empty:
        warn_few_distinct_rows(k - solution.n_empty, k, stacklevel + 2, options.warning)
