"""The command's flags."""

from __future__ import annotations

import argparse
import codecs
import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from kmeans_fast._config import __version__
from kmeans_fast._seeding import METHODS
from kmeans_fast._types import METRICS
from kmeans_fast.cli._console import tell
from kmeans_fast.tables._report import SCALES

EXAMPLES = """examples:
  kmeans-fast elbow customers.csv --plot elbow.png
  kmeans-fast fit customers.csv -k 4 -o labelled.csv --save model.json --plot clusters.png
  kmeans-fast predict model.json new.csv -o scored.csv"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        tell(f"{self.prog}: {message}. See {self.prog} --help.")
        raise SystemExit(2)


def flag(name: str, value: Any) -> str:
    """An option as it is typed."""
    values = value if isinstance(value, list) else ["none" if value is None else value]
    text = ",".join("..." if each is ... else str(each) for each in values)
    return f"--{name.replace('_', '-')}{'=' if text[:1] == '-' else ' '}{shlex.quote(text)}"


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="kmeans-fast",
        description="Cluster the rows of a CSV, TSV, Parquet, xlsx or .npy table.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"kmeans-fast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose in (
        ("elbow", "compare numbers of clusters, and recommend one"),
        ("fit", "cluster a table, and add each row's cluster to it"),
        ("predict", "add a saved model's clusters to another table"),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        command.set_defaults(model=None, output=None, save=None, plot=None, k=None)
        command.set_defaults(expects_commas=False)  # as decimal marks, which a model may
        _add_files(command.add_argument, name)
        if name != "predict":
            _add_columns(command.add_argument_group("columns").add_argument)
            _add_clustering(command.add_argument_group("clustering").add_argument)
        _add_reading(command.add_argument_group("reading").add_argument)
    return parser.parse_args(argv)


def _add_files(add: Callable[..., object], command: str) -> None:
    if command == "predict":
        add("model", help="a file from fit --save")
    add("input", help="the table, or - for CSV on standard input")
    if command == "fit":
        add("-k", "--n-clusters", dest="k", type=_count, help="default: the sweep's choice")
        add("--save", metavar="FILE", help="keep the model, as JSON")
    if command != "elbow":
        add("-o", "--output", metavar="FILE", help="default: CSV on standard output")
        add("--label-name", metavar="NAME", help="of the new column (default: cluster)")
    if command != "predict":
        add("--plot", metavar="FILE", help="draw a picture: .png, .svg, .pdf or .jpg")
    add("--json", action="store_true", help="put the report on standard output, in place of data")
    add("-q", "--quiet", action="store_true", help="show no report or progress")
    add("--threads", dest="n_threads", metavar="N", type=_count, help="default: every core")


def _add_columns(add: Callable[..., object]) -> None:
    names: dict[str, Any] = {"action": "append", "metavar": "A,B"}
    add("--columns", **names, help="use these (default: numeric ones, but for ids and the like)")
    add("--exclude", **names, help="leave these out")
    add("--categorical", **names, help="add these, one-hot encoded")
    add("--weight", metavar="NAME", help="the column of row weights")
    scales = [scale or "none" for scale in SCALES]
    add("--scale", choices=scales, default="standard", help="default: standard")
    add("--missing", choices=("drop", "median"), default="drop", help="default: drop the row")


def _add_clustering(add: Callable[..., object]) -> None:
    add("--max-k", metavar="N", type=_count, default=10, help="sweep from 1 to this (default: 10)")
    add("--gap", action="store_true", help="add the gap statistic to the sweep")
    add("--metric", choices=METRICS, default="euclidean", help="default: euclidean")
    add("--trim", metavar="SHARE", type=float, default=0.0, help="of rows, to label -1 as outliers")
    add("--seed", dest="random_state", metavar="N", type=int, default=0, help="default: 0")
    add("--init", choices=list(METHODS), default="k-means++", help="default: k-means++")
    add("--n-init", metavar="N", type=_count, help="restarts (default: up to 50 if they are quick)")
    add("--max-iter", metavar="N", type=_count, default=300, help="default: 300")
    add("--tol", type=float, default=1e-4, help="default: 1e-4")
    add("--refine", choices=("auto", "deep", "none"), default="auto", help="default: auto")


def _add_reading(add: Callable[..., object]) -> None:
    add("--separator", metavar="CHAR", type=_separator, help="one character, or tab")
    add("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    add("--na-values", action="append", metavar="TEXT", help="a word or number that means missing")
    add("--encoding", type=_encoding, help="such as cp1250 or shift_jis")
    add("--header-row", metavar="N", type=_line, help="the line with the names, or 0 for none")
    add("--skip-rows", metavar="N,M", type=_lines, default=(), help="lines that are not data")
    add("--sheet", metavar="NAME", help="of a workbook")


def _count(text: str, least: int = 1) -> int:
    if not (text.isdecimal() and int(text) >= least):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least {least}")
    return int(text)


def _line(text: str) -> int:
    return _count(text, least=0)


def _lines(text: str) -> list[int]:
    return [*map(_count, text.split(","))]


def _separator(text: str) -> str:
    text = "\t" if text in ("tab", "\\t") else text
    if not (text.isascii() and re.fullmatch(r'[^\w"\r\n]', text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not one punctuation mark, a space or tab")
    return text


def _encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not an encoding that Python has") from None
    return codecs.lookup(text).name
