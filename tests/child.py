"""Runs test code in a new interpreter, for behaviour that belongs to a whole process."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import kmeans_fast

PACKAGE = Path(kmeans_fast.__file__).parent
SETTINGS = ("KMEANS_FAST_ISA", "KMEANS_FAST_NUM_THREADS", "OMP_NUM_THREADS")


def run_python(code, *arguments, folder=PACKAGE.parent, flags=(), **variables):
    """Starting in the package's parent makes the child import the copy under test."""
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    return subprocess.run(
        [sys.executable, *flags, "-c", dedent(code), *map(str, arguments)],
        cwd=folder,
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )


def output_of(code, *arguments, **variables):
    result = run_python(code, *arguments, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
