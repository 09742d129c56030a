"""elbow, fit and predict."""

from __future__ import annotations

import json
import os
import sys
import warnings
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from kmeans_fast._elbow import Sweep
from kmeans_fast._files import replacing
from kmeans_fast._model import defaults_of
from kmeans_fast._storage import dumps, load
from kmeans_fast._types import Labels
from kmeans_fast.cli._arguments import flag
from kmeans_fast.cli._console import Bar, plain, profile_lines, tell
from kmeans_fast.cli._formats import format_of, open_source, write_table
from kmeans_fast.cli._source import LEFT_OUT
from kmeans_fast.tables import TableKMeans
from kmeans_fast.tables._estimator import as_list
from kmeans_fast.tables._preparation import Prepared
from kmeans_fast.tables._table import Table, unused_name

PICTURES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


class Run:
    """One command. Its files take their places together, and only if all of it succeeds."""

    def __init__(self, arguments: Namespace) -> None:
        self.arguments = arguments
        self.subject = arguments.input  # the file that an error is about
        self.facts: dict[str, Any] = {"command": arguments.command, "input": arguments.input}
        self.lines: list[str] = []

    def start(self) -> None:
        arguments = self.arguments
        arguments.output = None if arguments.output in ("-", "/dev/stdout") else arguments.output
        paths = self._check_paths()
        with warnings.catch_warnings(record=True) as caught, ExitStack() as self.stack:
            warnings.simplefilter("ignore", DeprecationWarning)
            warnings.simplefilter("always", UserWarning)
            self.bar = Bar(not arguments.quiet)
            self.stack.callback(self.bar.close)
            self.files = {role: self.stack.enter_context(replacing(paths[role])) for role in paths}
            getattr(self, arguments.command)()
            for file in self.files.values():
                file.flush()
        alerts = [*dict.fromkeys(str(warning.message) for warning in caught)]
        if arguments.json:
            print(
                json.dumps(self.facts | {"notes": self.source.notes, "warnings": alerts}, indent=2)
            )
        elif not arguments.quiet:
            written = [f"Wrote {', '.join(paths.values())}"] if paths else []
            tell(*self.source.notes, *self.lines, *written)
        for alert in alerts:
            tell(f"kmeans-fast: warning: {alert}")
        sys.stdout.flush()

    def elbow(self) -> None:
        model, prepared = self._prepare()
        sweep = self._sweep(model, prepared, end=1.0)
        self.lines += ["", *repr(sweep).splitlines()]
        if "plot" in self.files:
            self._draw("elbow", sweep)
        if not (self.arguments.json or sys.stdout.isatty()):
            scores = self.facts["sweep"]["scores"]
            print("k", "wcss", *scores, sep=",")
            for row in zip(sweep.ks, sweep.wcss, *scores.values(), strict=True):
                print(*("" if value is None else value for value in row), sep=",")

    def fit(self) -> None:
        model, prepared = self._prepare()
        if self.arguments.k is None:
            sweep = self._sweep(model, prepared, end=0.6)
            if sweep.best_k is None:
                best = sweep.picks.get("silhouette")
                hint = f" (-k {best} has the best silhouette)" if best else ""
                raise ValueError(
                    f"A sweep chose no k: {sweep.reason.rstrip('.')}. Give -k to divide the rows "
                    f"anyway{hint}; kmeans-fast elbow shows the scores."
                )
            model.n_clusters = sweep.best_k
            self.lines.append(
                f"The sweep chose k = {sweep.best_k}: {sweep.reason} (see -k and --max-k)"
            )
        with self.bar.following("Clustering", 0.8):
            model._fit_prepared(prepared)
        model.verbose = model._kmeans.verbose = 0
        self._describe(model)
        if "plot" in self.files:
            labels, names = model.labels_[prepared.kept], map(plain, prepared.titles)
            self._draw("clusters", prepared.X, labels, model._middles, feature_names=names)
        if "save" in self.files:
            self.subject = self.arguments.save
            self.files["save"].write(dumps(model))
        self._write(model.labels_, prepared)

    def predict(self) -> None:
        self.subject = self.arguments.model
        model = load(self.arguments.model)
        if not isinstance(model, TableKMeans):
            raise ValueError(
                f"The model is a {type(model).__name__}, which does not know how to prepare a "
                "table. Give one from kmeans-fast fit --save, or a saved TableKMeans."
            )
        model._kmeans.n_threads = self.arguments.n_threads
        self.arguments.na_values = as_list(model.na_values) + as_list(self.arguments.na_values)
        self.arguments.expects_commas = any(each.decimal == "," for each in model._features)
        self.arguments.categorical = model.report_.categorical
        prepared = model._prepare_again(self._read())
        self._report(prepared)
        labels = model._label(prepared)
        sizes = np.bincount(labels[labels >= 0], minlength=len(model.cluster_centers_))
        self.facts |= {"k": len(sizes), "sizes": sizes.tolist()}
        self.lines += ["", *profile_lines({"cluster": np.arange(len(sizes)), "size": sizes})]
        self._write(labels, prepared)

    def _check_paths(self) -> dict[str, str]:
        """The files to write, by their flags."""
        given = vars(self.arguments)
        paths = {
            role: given[role] for role in ("output", "save", "plot") if given[role] is not None
        }
        inputs = [0 if path == "-" else path for path in (given["input"], given["model"]) if path]
        if any(_same_file(1, path) for path in inputs):
            raise ValueError("Standard output leads to an input. Send it to another file.")
        for place, (role, path) in enumerate(paths.items()):
            self.subject = path
            if any(_same_file(path, other) for other in inputs):
                raise ValueError(f"An input is never overwritten. Give --{role} another name.")
            if any(_same_file(path, other) for other in [*paths.values()][:place]):
                raise ValueError(f"Two outputs would share this file. Give --{role} another name.")
            if role == "plot" and Path(path).suffix.lower() not in PICTURES:
                raise ValueError(f"A picture's name must end in one of {', '.join(PICTURES)}.")
            if role == "output" and format_of(path) == "npy" != format_of(given["input"]):
                raise ValueError("Only an array is written as .npy. Use .csv, .parquet or .xlsx.")
        self.subject = given["input"]
        return paths

    def _read(self) -> Table:
        self.subject = "standard input" if self.arguments.input == "-" else self.arguments.input
        with self.bar.stage("Reading", 0.4):
            self.source = open_source(self.arguments, self.stack, self.bar.reach)
            table = self.source.table()
        names = [column.name for column in table.columns]
        wanted = getattr(self.arguments, "label_name", None)
        self.label_name = unused_name(wanted or "cluster", names)
        if wanted and not wanted.isprintable():
            raise ValueError(f"{wanted!r} cannot be printed. Give another --label-name.")
        if wanted and wanted in names:
            raise ValueError(f"There is a column {wanted!r} already. Give another --label-name.")
        return table

    def _prepare(self) -> tuple[TableKMeans, Prepared]:
        table, given = self._read(), vars(self.arguments)
        options = {
            name: given[name] for name in defaults_of(TableKMeans) if given.get(name) is not None
        }
        options |= {name: None for name in ("scale", "refine") if given[name] == "none"}
        whole = {column.name for column in table.columns}  # a name may hold a comma
        for name in options.keys() & {"columns", "exclude", "categorical"}:
            lists = ([text] if text in whole else text.split(",") for text in options[name])
            options[name] = [each for names in lists for each in names]
        verbose = int(self.bar.meter is not None)
        model = TableKMeans(given["k"] or 1, verbose=verbose, **options)
        prepared = model._prepare(table)
        self._report(prepared)
        return model, prepared

    def _report(self, prepared: Prepared) -> None:
        self.facts |= asdict(prepared.report)
        report = prepared.report
        self.lines += report.row_lines(flag) if self.arguments.model else report.lines(flag)
        places = [int(self.source.lines[row]) for row in np.flatnonzero(~prepared.kept).tolist()]
        self.facts["left_out"] = places
        if places:
            listed = ", ".join(map(str, places[:10])) + ", ..." * (len(places) > 10)
            self.lines.append(
                f"No cluster for {self.source.unit}{'s' * (len(places) > 1)} {listed}"
            )

    def _sweep(self, model: TableKMeans, prepared: Prepared, end: float) -> Sweep:
        n_rows = len(prepared.X) if prepared.weights is None else np.count_nonzero(prepared.weights)
        ks = range(1, min(self.arguments.max_k, int(n_rows)) + 1)
        with self.bar.following("Sweeping", end):
            sweep = model._sweep(prepared, ks, self.arguments.gap)
        self.facts["sweep"] = {
            "ks": sweep.ks.tolist(),
            "wcss": sweep.wcss.tolist(),
            "scores": {
                name: [score if np.isfinite(score) else None for score in scores.tolist()]
                for name, scores in sweep.scores.items()
            },
            "picks": sweep.picks,
            "best_k": sweep.best_k,
            "reason": sweep.reason,
        }
        return sweep

    def _describe(self, model: TableKMeans) -> None:
        profile, k = model._profile(), len(model.cluster_sizes_)
        rows = zip(*(values.tolist() for values in profile.values()), strict=True)
        self.facts |= {
            "k": k,
            "sizes": model.cluster_sizes_.tolist(),
            "inertia": model.inertia_,
            "total_ss": model.total_ss_,
            "n_iter": model.n_iter_,
            "converged": model.converged_,
            "profile": [dict(zip(profile, row, strict=True)) for row in rows],
        }
        explained = 1 - model.inertia_ / model.total_ss_ if model.total_ss_ else 0
        words = ("WCSS", "variance") if model.metric == "euclidean" else ("inertia", "spread")
        summary = f"k = {k}: {words[0]} {model.inertia_:.8g}, "
        summary += f"{explained:z.1%} of the {words[1]} explained"
        self.lines += ["", summary, *profile_lines(profile)]

    def _draw(self, picture: str, *data: Any, **options: Any) -> None:
        from matplotlib.figure import Figure

        from kmeans_fast import plot

        self.subject = self.arguments.plot
        figure = Figure(layout="constrained", dpi=150)
        getattr(plot, picture)(*data, **options, ax=figure.subplots())
        figure.savefig(self.files["plot"], format=Path(self.subject).suffix[1:].lower())

    def _write(self, labels: Labels, prepared: Prepared) -> None:
        path = self.arguments.output
        self.facts["n_trimmed"] = n_trimmed = int(np.count_nonzero(labels[prepared.kept] < 0))
        if n_trimmed:
            self.lines.append(f"Outliers, labelled -1: {n_trimmed:,} (--trim sets their share)")
        if path is None and self.arguments.json:
            return
        self.subject, self.facts["label_name"] = path or "standard output", self.label_name
        if self.label_name != (self.arguments.label_name or "cluster"):
            self.source.notes.append(f"The new column is {self.label_name} (--label-name names it)")
        out: BinaryIO = self.files.get("output") or sys.stdout.buffer
        if out.isatty():
            self.bar.close()
        with self.bar.stage("Writing", 1.0):
            cells = np.where(prepared.kept, labels, LEFT_OUT).astype(np.int32)
            write_table(self.source, path, out, self.label_name, cells)
        out.flush()


def _same_file(one: str | int, other: str | int) -> bool:
    """Through links of either kind. A number is an open stream."""
    if os.path.exists(one) and os.path.exists(other):
        return os.path.isfile(one) and os.path.samestat(os.stat(one), os.stat(other))
    return (
        isinstance(one, str)
        and isinstance(other, str)
        and Path(one).resolve() == Path(other).resolve()
    )
