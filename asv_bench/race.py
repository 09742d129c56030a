"""Runs each entrant in a process of its own, one at a time, and remembers the peers' results."""

import argparse
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache
from importlib import metadata
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from . import machine
from .entrants import ENTRANTS, OURS
from .trials import Result

_SETTINGS = r"KMEANS_FAST_|.*_NUM_THREADS$"


class Job(NamedTuple):
    entrant: str
    name: str  # identifies the measurement, in the cache too
    run: Callable[[], Result]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `Race` reads."""
    parser.add_argument(
        "--entrants",
        nargs="+",
        choices=ENTRANTS,
        default=ENTRANTS,
        metavar="NAME",
        help="run only these (cached results are still shown): %(choices)s",
    )
    parser.add_argument("--isa", choices=["avx2"], help="hold the entrants to this instruction set")
    parser.add_argument(
        "--peer-cache", type=Path, metavar="FILE", help="keep the peers' results here for reuse"
    )


@cache
def _version(entrant: str) -> str | None:
    distribution = ENTRANTS[entrant].distribution
    try:
        return f"{distribution} {metadata.version(distribution)}"
    except metadata.PackageNotFoundError:
        return f"{OURS} from the checkout" if distribution == OURS else None


def _is_peer(entrant: str) -> bool:
    return ENTRANTS[entrant].module != OURS


def _quieten() -> None:
    warnings.simplefilter("ignore")  # stopping at max_iter is the point of some tasks
    os.dup2(2, 1)  # native code prints too, and standard output is for the tables


class Race:
    """Results by entrant and job name, with the conditions under which they were measured."""

    def __init__(self, options: argparse.Namespace) -> None:
        machine.configure(options.isa)
        self.notes: list[str] = []
        self.failed = False
        self._entrants = options.entrants
        self._isa = options.isa or machine.widest_isa()
        self._conditions = f"{machine.cpu()}, {machine.n_threads()} threads, {self._isa}"
        self._results: dict[tuple[str, str], Result] = {}
        self._reused = False
        self._cache_path: Path | None = options.peer_cache
        self._cache = {}
        if self._cache_path and self._cache_path.exists():
            self._cache = json.loads(self._cache_path.read_text())

    def result(self, entrant: str, name: str) -> Result | None:
        return self._results.get((entrant, name))

    def run(self, jobs: Iterable[Job]) -> None:
        queues: dict[str, dict[str, Job]] = {}
        for job in jobs:
            if saved := self._cache.get(self._key(job)):
                self._results[job.entrant, job.name] = Result(*saved)
                self._reused = True
            elif job.entrant in self._entrants:
                queues.setdefault(job.entrant, {})[job.name] = job
        for entrant, queue in queues.items():
            if _version(entrant) is None:
                command = f"pip install {ENTRANTS[entrant].distribution}"
                self.notes.append(f"Skipped {entrant}. Install it with `{command}`.")
                continue
            pending = list(queue.values())
            while pending:
                pending = self._run_in_one_process(pending)

    def _run_in_one_process(self, jobs: Sequence[Job]) -> list[Job]:
        """Return the jobs that are left for a new process, if this one dies."""
        with ProcessPoolExecutor(1, get_context("spawn"), initializer=_quieten) as process:
            for position, job in enumerate(jobs):
                _show_progress(f"{job.entrant}: {job.name}")
                try:
                    self._record(job, process.submit(job.run).result())
                except Exception as error:  # one failure must not cost the rest of the table
                    self.failed = True
                    self.notes.append(f"{job.entrant} failed on {job.name}: {error!r}")
                    if isinstance(error, BrokenExecutor):
                        return list(jobs[position + 1 :])
                    if isinstance(error, ImportError):
                        break
        _show_progress("")
        return []

    def _key(self, job: Job) -> str:
        return " | ".join((self._conditions, str(_version(job.entrant)), job.entrant, job.name))

    def _record(self, job: Job, result: Result) -> None:
        self._results[job.entrant, job.name] = result
        if self._cache_path and _is_peer(job.entrant):
            self._cache[self._key(job)] = result
            draft = self._cache_path.with_suffix(".draft")
            draft.write_text(json.dumps(self._cache))
            draft.replace(self._cache_path)

    def header(self) -> str:
        versions = sorted({str(_version(entrant)) for entrant, _ in self._results})
        numpy = f"numpy {metadata.version('numpy')}"
        lines = [f"{self._conditions}.", f"{', '.join([*versions, numpy])}."]
        if limits := [f"{k}={v}" for k, v in os.environ.items() if re.match(_SETTINGS, k)]:
            lines.append(f"Set in the environment: {', '.join(limits)}.")
        if self._isa != machine.widest_isa():
            lines.append("Only the BLAS of intelex and SuperKMeans can be held to AVX2.")
        if self._reused:
            lines.append("**The peers' times are reused from an earlier run.**")
        return "\n".join(lines)

    def report(self, *tables: str) -> int:
        """Print the tables between the header and the notes, and return the exit status."""
        print(self.header(), *tables, *self.notes, sep="\n\n")
        return int(self.failed)


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
