"""Measure how good the clusterings are, beside other libraries', and print Markdown tables.

Sections: `planted`, the share of seeds in which every planted cluster is found; `gap`, the
distance from the best-known WCSS; `one-feature`, the deep search against an exact solver.
"""

import argparse
import csv
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from . import markdown, race, trials
from .benchmarks.synthetic import Array, Shape, planted
from .entrants import OURS
from .race import Job, Race
from .trials import Result

LABELLED_SETS = ("s1", "s3", "a1", "a3", "unbalance", "birch1", "d31", "dim32")
_MIXTURES = ((1, 12), (2, 60), (3, 40), (5, 25), (10, 50), (20, 15), (50, 30), (100, 20))  # d, k
_ONE_FEATURE = ("blobs:500000x1:k=30:f64:s=0.05", "uniform:500000x1:k=30:f64")
_N_SEEDS = 20
_CLOSE = 1e-3


class Case(NamedTuple):
    name: str
    X: Array
    n_clusters: int
    y: Array | None = None
    best_known: float = np.nan

    def jobs(self, entrant: str, n_seeds: int) -> Iterator[Job]:
        for seed in range(n_seeds):
            run = partial(trials.fit_once, entrant, self.X, self.n_clusters, seed, self.y)
            yield Job(entrant, f"quality {self.name} k={self.n_clusters} seed={seed}", run)


Fits = dict[str, list[Result]]  # by entrant, one result per seed


def _fit_all(
    results: Race, cases: Sequence[Case], entrants: Sequence[str], n_seeds: int
) -> list[tuple[Case, Fits]]:
    """Fit every case. An entrant that lacks any result is left out, so that totals compare."""
    results.run(job for name in entrants for case in cases for job in case.jobs(name, n_seeds))
    fits: list[Fits] = [{} for _ in cases]
    for name in entrants:
        found = [[results.result(name, job.name) for job in c.jobs(name, n_seeds)] for c in cases]
        if all(map(all, found)):
            for by_entrant, runs in zip(fits, found, strict=True):
                by_entrant[name] = [run for run in runs if run]
    return list(zip(cases, fits, strict=True))


def _pool(outcomes: Sequence[tuple[Case, Fits]]) -> dict[str, list[tuple[Case, Result]]]:
    pooled: dict[str, list[tuple[Case, Result]]] = {}
    for case, fits in outcomes:
        for name, runs in fits.items():
            pooled.setdefault(name, []).extend((case, run) for run in runs)
    return pooled


def _section(title: str, rows: Sequence[dict[str, str]], n_text_columns: int = 1) -> str:
    return f"{title}\n\n{markdown.table([*rows[0]] if rows else [], rows, n_text_columns)}"


def _planted_cases(data: Path) -> Iterator[Case]:
    for name in LABELLED_SETS:
        with np.load(data / f"{name}.npz") as file:
            yield Case(name, file["X"], len(np.unique(file["y"])), file["y"])
    for n_features, n_clusters in _MIXTURES:
        X, y = planted(n_features, n_clusters)
        yield Case(f"mixture-{n_features}d", X, n_clusters, y)


def _planted(results: Race, options: argparse.Namespace) -> str:
    def shares(outcomes: Sequence[tuple[Case, Fits]]) -> dict[str, str]:
        return {
            name: f"{fmean(run.share_found == 1 for _, run in runs):.0%}"
            for name, runs in _pool(outcomes).items()
        }

    entrants = (OURS, "refine=None", "scikit-learn")
    outcomes = _fit_all(results, [*_planted_cases(options.data)], entrants, _N_SEEDS)
    rows = [
        {"Set": case.name, "Shape": "{} x {}".format(*case.X.shape), "k": str(case.n_clusters)}
        | shares([(case, fits)])
        for case, fits in outcomes
    ]
    rows.append({"Set": "**all**"} | shares(outcomes))
    return _section(f"Share of {_N_SEEDS} seeds in which every planted cluster is found:", rows)


def _best_known_cases(data: Path) -> Iterator[Case]:
    for row in csv.DictReader((data / "best_known.csv").read_text().splitlines()):
        with np.load(data / f"{row['dataset']}.npz") as file:
            yield Case(row["dataset"], file["X"], int(row["k"]), best_known=float(row["wcss"]))


def _gap(results: Race, options: argparse.Namespace) -> str:
    def gaps(runs: Sequence[tuple[Case, Result]]) -> Array:
        return np.array([run.wcss / case.best_known - 1 for case, run in runs])

    entrants = (OURS, "refine=deep", "bkmeans", "scikit-learn")
    outcomes = _fit_all(results, [*_best_known_cases(options.data)], entrants, options.gap_seeds)
    totals = [
        {
            "Entrant": name,
            "Mean gap": f"{gaps(runs).mean():.3%}",
            f"Within {_CLOSE:.1%}": f"{(gaps(runs) <= _CLOSE).mean():.0%}",
            "Worst gap": f"{gaps(runs).max():.2%}",
            "Total time (s)": markdown.figure(sum(run.seconds for _, run in runs)),
        }
        for name, runs in _pool(outcomes).items()
    ]
    by_set = []
    for set_name in dict.fromkeys(case.name for case, _ in outcomes):
        pooled = _pool([outcome for outcome in outcomes if outcome[0].name == set_name])
        by_set.append({"Set": set_name} | {n: f"{gaps(r).mean():.3%}" for n, r in pooled.items()})
    title = f"Gap to {len(outcomes)} best-known values, with {options.gap_seeds} seed(s) each:"
    return f"{_section(title, totals)}\n\n{_section('Mean gap by set:', by_set)}"


def _one_feature(results: Race, options: argparse.Namespace) -> str:
    shapes = {text: Shape.parse(text) for text in _ONE_FEATURE}
    cases = [Case(text, shape.generate(), shape.n_clusters) for text, shape in shapes.items()]
    rows = []
    for case, fits in _fit_all(results, cases, ("refine=deep", "ckwrap"), n_seeds=1):
        for name, (run,) in fits.items():
            row = {"Data": case.name, "Entrant": name, "WCSS": f"{run.wcss:.12g}"}
            row["Time (ms)"] = markdown.figure(1e3 * run.seconds)
            if "ckwrap" in fits:
                row["Ratio"] = markdown.figure(fits["ckwrap"][0].seconds / run.seconds)
            rows.append(row)
    return _section("The optimum for one feature:", rows, n_text_columns=2)


_SECTIONS = {"planted": _planted, "gap": _gap, "one-feature": _one_feature}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m asv_bench.quality", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="folder with best_known.csv (dataset,k,wcss) and a NAME.npz, holding X, for each of "
        f"its sets; and with X and labels y for {', '.join(LABELLED_SETS)}",
    )
    parser.add_argument("--sections", nargs="+", choices=_SECTIONS, default=list(_SECTIONS))
    parser.add_argument(
        "--gap-seeds", type=int, default=1, metavar="N", help="seeds for each best-known value"
    )
    race.add_arguments(parser)
    options = parser.parse_args()
    if options.data is None and set(options.sections) != {"one-feature"}:
        parser.error("planted and gap read public data sets. Name their folder with --data.")

    results = Race(options)
    try:
        tables = [_SECTIONS[name](results, options) for name in options.sections]
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing. See --help for what --data must hold.")
    return results.report(*tables)


if __name__ == "__main__":
    sys.exit(main())
