"""The `kmeans-fast` command."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence

from kmeans_fast.cli._arguments import parse
from kmeans_fast.cli._commands import Run
from kmeans_fast.cli._console import tell

# The library's names for options, in its errors.
FLAGS = {"n_clusters": "-k", "random_state": "--seed", "trim": "--trim", "tol": "--tol"}
FLAGS |= {"sample_weight": "--weight", "X": "The prepared table"}
EXTRA = ("charset_normalizer", "clevercsv", "matplotlib", "openpyxl", "pyarrow", "python_calamine")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    run = Run(parse(argv))
    try:
        run.start()
    except KeyboardInterrupt:
        tell("kmeans-fast: interrupted")
        return 130
    except BrokenPipeError:  # as under `| head`; Python would flush the pipe again on leaving
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:  # the readers raise kinds of their own for a damaged file
        tell(f"kmeans-fast: {_explain(error, run.subject)}")
        return 1
    return 0


def _explain(error: Exception, subject: str) -> str:
    if isinstance(error, ImportError) and any(name in str(error) for name in (*EXTRA, "tqdm")):
        return f"{error}. Install the command's libraries with: pip install 'kmeans_fast[tables]'"
    if isinstance(error, OSError) and error.strerror:
        where = error.filename or subject
        return f"{where}: {error.strerror}. Check the path, its permissions and the free space."
    if isinstance(error, UnicodeError):
        return f"{subject}: {error}. Give another --encoding, or save the file as UTF-8."
    if isinstance(error, MemoryError):
        return f"{subject}: There is not enough memory. Use fewer rows, columns or categories."
    text = " ".join(str(error).splitlines()) or type(error).__name__
    text = re.sub(rf"^({'|'.join(FLAGS)})\b", lambda match: FLAGS[match[0]], text)
    return text if text.startswith(subject) else f"{subject}: {text}"
