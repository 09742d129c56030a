"""Race kmeans_fast against other libraries and print Markdown tables.

A ratio is the fastest peer's time over ours, through the public call. WCSS is recomputed in
float64 over all rows; for the cosine and manhattan tasks it is their own objective. The quick task
is MiniBatchKMeans against each peer's approximate mode at its defaults. Limit the threads with
taskset.
"""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from statistics import fmean, geometric_mean

import numpy as np

from . import cluster, markdown, race, trials, workloads
from .benchmarks.synthetic import SYNTAX
from .entrants import OURS
from .race import Job, Race
from .trials import Result
from .workloads import MissingDataError, Workload

PEERS = {
    "lloyd": ["scikit-learn", "scikit-learn-elkan", "intelex", "faiss", "superkmeans"],
    "fit": ["scikit-learn", "intelex"],
    "predict": ["scikit-learn", "intelex", "faiss"],
    "assign": ["scikit-learn", "intelex", "faiss"],
    "seeding": ["scikit-learn"],
    "transform": ["scikit-learn"],
    "sweep": ["scikit-learn", "intelex"],
    "silhouette": ["scikit-learn"],
    "sparse-lloyd": ["scikit-learn", "scikit-learn-elkan", "intelex"],
    "sparse-fit": ["scikit-learn", "intelex"],
    "cosine": ["faiss", "euclidean"],
    "manhattan": ["reference"],
    "quick": ["scikit-learn", "faiss", "superkmeans"],
    "bisect": ["scikit-learn"],
}
TASKS = [*PEERS, "dask"]
# Below this many rows the time is call overhead, so only peers that validate input set the ratio.
_FEW_ROWS = 200
_BARE_PEERS = ("faiss", "superkmeans")  # which take no sparse rows either
_TASKS_WITH_OWN_STARTS = ("fit", "sparse-fit", "quick", "bisect")
_COLUMNS = (
    *("Task", "Workload", "Fastest peer", "Peer (ms)", "Ours (ms)", "Ratio"),
    *("Our WCSS", "Peer WCSS", "Ours vs lowest", "Iterations (ours/peer)"),
    *("Ours vs peer (mean/worst k)", "Silhouette (ours/peer)", "Time vs Euclidean"),
)


def _peers(task: str, workload: Workload) -> list[str]:
    is_dense = isinstance(workload.rows(), np.ndarray)
    return [name for name in PEERS[task] if is_dense or name not in _BARE_PEERS]


def _job(entrant: str, task: str, workload: Workload) -> Job:
    if task == "assign" and entrant != OURS:
        task = "predict"  # the peers have no separate call, so one measurement serves both
    return Job(entrant, f"{task} {workload.name}", partial(trials.speed, entrant, task, workload))


def _available(chosen: list[Workload], task: str, notes: list[str]) -> Iterator[Workload]:
    """Fill the data cache now, so that no entrant's process does such work."""
    for workload in chosen:
        try:
            workload.rows()
            if task in trials.TASKS_WITH_CENTERS:
                workload.trained_centers()
        except MissingDataError as error:
            if (note := f"Skipped {workload.name}. Fetch its data with `{error}`.") not in notes:
                notes.append(note)
        else:
            yield workload


def _milliseconds(result: Result) -> str:
    return markdown.figure(1e3 * result.seconds)


class _Heat:
    """One task on one workload."""

    def __init__(self, results: Race, task: str, workload: Workload) -> None:
        def result(entrant: str) -> Result | None:
            return results.result(entrant, _job(entrant, task, workload).name)

        self.task, self.workload = task, workload
        self.ours = result(OURS)
        self.peers = {name: found for name in PEERS[task] if (found := result(name))}
        self.euclidean = self.peers.pop("euclidean", None)
        self.few_rows = workload.rows().shape[0] < _FEW_ROWS
        rivals = [name for name in self.peers if not (self.few_rows and name in _BARE_PEERS)]
        self.fastest = min(rivals, key=lambda name: self.peers[name].seconds, default=None)
        self.ratio = None
        if self.ours and self.fastest:
            self.ratio = self.peers[self.fastest].seconds / self.ours.seconds

    def row(self, all_entrants: bool) -> dict[str, str]:
        row = {"Task": self.task, "Workload": self.workload.name}
        peer = self.peers[self.fastest] if self.fastest else None
        if self.ours:
            row |= {"Ours (ms)": _milliseconds(self.ours), "Our WCSS": f"{self.ours.wcss:.7g}"}
        if peer:
            row |= {"Peer (ms)": _milliseconds(peer), "Peer WCSS": f"{peer.wcss:.7g}"}
            row["Fastest peer"] = str(self.fastest)
            if self.few_rows and "faiss" in self.peers:
                row["Fastest peer"] += f" (faiss {_milliseconds(self.peers['faiss'])})"
        if self.ratio:
            row["Ratio"] = markdown.figure(self.ratio)
        if self.task in _TASKS_WITH_OWN_STARTS and self.ours and self.peers:
            lowest = min(result.wcss for result in self.peers.values())
            row["Ours vs lowest"] = f"{self.ours.wcss / lowest - 1:+.2%}" if lowest else ""
        if self.ours and self.ours.curve and peer and peer.curve:
            ratios = [a / b for a, b in zip(self.ours.curve, peer.curve, strict=True) if b] or [1]
            row["Ours vs peer (mean/worst k)"] = f"{fmean(ratios) - 1:+.2%}/{max(ratios) - 1:+.2%}"
        if self.ours and self.ours.score is not None and peer:
            row["Silhouette (ours/peer)"] = f"{self.ours.score:.7f}/{peer.score:.7f}"
        if self.ours and self.euclidean:
            row["Time vs Euclidean"] = markdown.figure(self.ours.seconds / self.euclidean.seconds)
        counts = [result.n_iter if result else None for result in (self.ours, peer)]
        if any(counts):
            row["Iterations (ours/peer)"] = "/".join(str(count or "-") for count in counts)
        if all_entrants:
            row |= {name: _details(result) for name, result in self.peers.items()}
        return row


def _details(result: Result) -> str:
    iterations = f", {result.n_iter} it." if result.n_iter else ""
    return f"{_milliseconds(result)} ms, {result.wcss:.6g}{iterations}"


def _task_rows(heats: list[_Heat], all_entrants: bool) -> Iterator[dict[str, str]]:
    yield from (heat.row(all_entrants) for heat in heats)
    if ratios := [heat.ratio for heat in heats if heat.ratio]:
        yield {
            "Task": heats[0].task,
            "Workload": f"**geometric mean of {len(ratios)}**",
            "Ratio": f"**{markdown.figure(geometric_mean(ratios))}**",
        }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m asv_bench.compare", description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument(
        "--workloads",
        nargs="+",
        default=["main"],
        metavar="NAME",
        help="main (the default), grid, tfidf, "
        f"{', '.join(w.name for w in workloads.MAIN + workloads.TFIDF)}, or {SYNTAX}",
    )
    parser.add_argument(
        "--all-entrants", action="store_true", help="add each peer's time, WCSS and iterations"
    )
    race.add_arguments(parser)
    options = parser.parse_args()
    races_dask = "dask" in options.tasks
    options.tasks = [task for task in options.tasks if task != "dask"]
    try:
        chosen = {task: workloads.select(options.workloads, task) for task in options.tasks}
    except ValueError as error:
        parser.error(str(error))

    results = Race(options)
    chosen = {task: list(_available(chosen[task], task, results.notes)) for task in chosen}
    results.run(
        _job(entrant, task, workload)
        for task in options.tasks
        for workload in chosen[task]
        for entrant in (OURS, *_peers(task, workload))
    )
    rows: list[dict[str, str]] = []
    for task in options.tasks:
        rows += _task_rows([_Heat(results, task, w) for w in chosen[task]], options.all_entrants)
    status = results.report(markdown.table([*_COLUMNS, *PEERS["lloyd"]], rows, n_text_columns=3))
    if races_dask:  # on a cluster and shapes of its own
        print(flush=True)
        cluster.main(["--no-overhead"])
    return status


if __name__ == "__main__":
    sys.exit(main())
