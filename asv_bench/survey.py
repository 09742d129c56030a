"""Time every public call beside its fastest peer, and list the worst ratio first.

A call is a task of asv_bench.compare, or is shown as it is made, with random_state=0. A second
table shows how our time and peak memory grow. The command line is timed by asv_bench.table_file,
and Dask by asv_bench.cluster.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from . import cases, machine, markdown, race, trials
from .benchmarks import scores
from .benchmarks.synthetic import starting_rows
from .cases import Case
from .compare import PEERS
from .entrants import ENTRANTS, OURS, Answer, Problem
from .race import Job, Race
from .trials import Result

_REPEAT_FOR = 0.08  # seconds
_TASKS_WITH_WCSS = ("fit", "quick", "bisect")
_TASKS_WITH_CENTERS = ("predict", "assign", "transform")
_COLUMNS = ("Call", "Data", "Fastest peer", "Peer (ms)", "Ours (ms)", "Ratio", "WCSS vs peer")


def _names(entrant: str, call: str, problem: Problem, folder: str) -> dict[str, Any]:
    """What an expression may use: the data, and the entrant's own functions."""
    X, k, library = problem.X, len(problem.centers), ENTRANTS[entrant].library
    names = {"X": X, "k": k, "C": problem.centers, "labels": problem.labels}
    names |= {"w": np.random.default_rng(0).random(X.shape[0]), "path": Path(folder, "model")}
    names["noise"] = lambda like, count: np.random.default_rng(0).random((count, *like.shape))
    helpers = ["sklearn.metrics", "sklearn.preprocessing", "joblib"]
    modules = [library, *map(import_module, helpers if library.__name__.startswith("sk") else [])]
    for name in set(re.findall(r"(?<![.\w])(\w+)\(", call)):
        for found in [getattr(module, name) for module in modules if hasattr(module, name)][:1]:
            names[name] = partial(found, random_state=0) if name.endswith("KMeans") else found
    if "model" in call:
        names["model"] = library.KMeans(k, init=problem.centers, max_iter=1).fit(X[: 10 * k])
    if "fitted" in call:  # with a label for every row
        names["fitted"] = library.KMeans(k, random_state=0).fit(X)
    if "frame" in call:
        names["frame"] = cases.FORMS["frame"](X)
    return names


def _prepare(entrant: str, call: str, problem: Problem, folder: str) -> Callable[[], Any]:
    if call in PEERS:
        return ENTRANTS[entrant].prepare(call, problem)
    return partial(eval, compile(call, call, "eval"), _names(entrant, call, problem, folder))


def _measure(entrant: str, call: str, case: Case) -> Result:
    X, k = case.load()
    plain = X if hasattr(X, "tocsr") else np.asarray(X)
    centers = (
        case.trained_centers() if case.call in _TASKS_WITH_CENTERS else starting_rows(plain, k)
    )
    problem = Problem(X, centers, labels=np.arange(X.shape[0]) % k)
    with TemporaryDirectory() as folder:
        run = _prepare(entrant, call, problem, folder)
        megabytes = machine.peak_megabytes(run) if entrant == OURS else None
        seconds, answer = trials.best_time(run, _REPEAT_FOR)
    wcss = getattr(answer, "inertia_", 0)
    if isinstance(answer, Answer) and call in _TASKS_WITH_WCSS:
        wcss = scores.wcss(plain, answer.centers, answer.labels)
    return Result(seconds, float(wcss), megabytes=megabytes)


def _jobs(case: Case) -> Iterator[Job]:
    for entrant, call in {OURS: case.call, **case.peers}.items():
        yield Job(entrant, f"survey {call} on {case.data}", partial(_measure, entrant, call, case))


def _results(results: Race, case: Case) -> dict[str, Result]:
    found = {job.entrant: results.result(job.entrant, job.name) for job in _jobs(case)}
    return {entrant: result for entrant, result in found.items() if result}


def _ratio_table(results: Race, chosen: list[Case]) -> str:
    ranked = []
    for case in chosen:
        peers = _results(results, case)
        if (ours := peers.pop(OURS, None)) is None:
            continue
        call = case.call if case.call in PEERS else f"`{case.call}`".replace("|", r"\|")
        row = {"Call": call, "Data": f"`{case.data}`"}
        row["Ours (ms)"], ratio = markdown.figure(1e3 * ours.seconds), np.inf
        if peers:
            name, peer = min(peers.items(), key=lambda item: item[1].seconds)
            ratio = peer.seconds / ours.seconds
            row |= {"Fastest peer": name, "Peer (ms)": markdown.figure(1e3 * peer.seconds)}
            row["Ratio"] = markdown.figure(ratio)
            row["WCSS vs peer"] = f"{ours.wcss / peer.wcss - 1:+.2%}" if peer.wcss else ""
        ranked.append((ratio, row))
    rows = [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
    if ratios := [ratio for ratio, _ in ranked if ratio < np.inf]:
        mean = markdown.figure(geometric_mean(ratios))
        rows.append({"Call": f"**geometric mean of {len(ratios)}**", "Ratio": f"**{mean}**"})
    return markdown.table(_COLUMNS, rows, n_text_columns=3)


def _growth_table(results: Race) -> str:
    """Our time as a multiple of the usual size's, and the peak beyond X, results included."""
    rows, heads = [], {"": "Usual size", **{axis: f"10 {axis}" for axis in cases.AXES}}
    for task in cases.SCALED:
        found = {axis: _results(results, cases.scaled(task, axis)).get(OURS) for axis in heads}
        if (usual := found[""]) is None:
            continue
        rows.append({"Task": task})
        for axis, result in found.items():
            if result:
                time = result.seconds / usual.seconds if axis else 1e3 * result.seconds
                memory = "" if result.megabytes is None else f", {result.megabytes:.1f} MB"
                rows[-1][heads[axis]] = f"{markdown.figure(time)}{'x' if axis else ' ms'}{memory}"
    return markdown.table(["Task", *heads.values()], rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m asv_bench.survey", description=__doc__)
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="run the cases whose 'CALL on DATA' matches"
    )
    race.add_arguments(parser)
    options = parser.parse_args()
    chosen = [c for c in cases.all_cases() if re.search(options.only, f"{c.call} on {c.data}")]
    results = Race(options)
    for case in chosen:  # fill the cache now, so that no entrant's process loads scikit-learn
        if case.call in _TASKS_WITH_CENTERS:
            case.trained_centers()
    results.run(job for case in chosen for job in _jobs(case))
    return results.report(_ratio_table(results, chosen), _growth_table(results))


if __name__ == "__main__":
    sys.exit(main())
