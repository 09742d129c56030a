"""From a file's name to its reader or writer. Each library is loaded only when it is needed."""

from __future__ import annotations

import io
import sys
from argparse import Namespace
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

from kmeans_fast.cli._source import Reach, Source, with_every_line, write_csv

SOURCES = {
    "csv": ("_delimited", "Delimited"),
    "parquet": ("_arrow", "Parquet"),
    "xlsx": ("_workbook", "Workbook"),
    "npy": ("_npy", "Npy"),
}
SUFFIXES = {".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx", ".npy": "npy"}
FOREIGN = ".xls .xlsm .xlsb .ods .json .jsonl .npz .feather .pkl .gz .zip .bz2 .xz .zst .png .pdf"


def format_of(path: str | None) -> str:
    suffix = Path(path or "").suffix.lower()
    if suffix in FOREIGN.split():
        raise ValueError(f"{suffix} is not supported. Use .csv, .tsv, .parquet, .xlsx or .npy.")
    return SUFFIXES.get(suffix, "csv")


def open_source(arguments: Namespace, stack: ExitStack, reach: Reach) -> Source:
    module, name = SOURCES[format_of(arguments.input)]
    kind = getattr(import_module(f"kmeans_fast.cli.{module}"), name)
    if arguments.input == "-":
        file: BinaryIO = io.BytesIO(sys.stdin.buffer.read())
    else:
        file = stack.enter_context(open(arguments.input, "rb"))  # noqa: SIM115
    source: Source = kind(file if file.seekable() else io.BytesIO(file.read()), arguments, reach)
    return source


def write_table(
    source: Source, path: str | None, out: BinaryIO, name: str, labels: NDArray[Any]
) -> None:
    wanted, labels = format_of(path), with_every_line(labels, source)
    suffixes = [Path(each or "").suffix.lower() for each in (source.arguments.input, path)]
    separator = "\t" if suffixes[1] == ".tsv" else ","
    has_tabs = getattr(source, "separator", None) == "\t"
    changes = not has_tabs if suffixes[1] == ".tsv" else suffixes == [".tsv", ".csv"]
    if wanted == source.format and not changes:
        source.write(out, name, labels)
    elif wanted == "csv":
        write_csv(source, out, name, labels, separator)
    elif wanted == "xlsx":
        from kmeans_fast.cli._workbook import write_workbook

        write_workbook(source, out, name, labels)
    else:
        from kmeans_fast.cli._arrow import write_parquet

        write_parquet(source, out, name, labels)
