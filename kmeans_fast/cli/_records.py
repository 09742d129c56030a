"""The records of a delimited file, as the `csv` module reads them, with their own bytes."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from kmeans_fast.cli._source import Source

SAMPLE_BYTES = 1 << 16


class Record(NamedTuple):
    line: int
    raw: bytes
    cells: list[str]


class Block(NamedTuple):
    start: int
    stop: int
    line: int
    n_rows: int
    ends: NDArray[Any] | None  # where each row's last cell ends, if all records are full rows


class Records(Source):
    """A subclass settles these attributes from the head of the file."""

    encoding: str
    separator: str
    names: list[str]
    skipped: set[int]  # lines
    first_line: int  # of the rows
    start: int  # that line's offset
    size: int

    def chunks(self, start: int) -> Iterator[bytes]:
        """Whole lines, from an offset to the end."""
        self.file.seek(start)
        return iter(lambda: self.file.read(SAMPLE_BYTES) + self.file.readline(), b"")

    def records(self, start: int, stop: int, line: int) -> Iterator[Record]:
        """Those that begin between two offsets, of which the first is at the start of `line`."""
        taken: list[bytes] = []

        def texts() -> Iterator[str]:
            for chunk in self.chunks(start):
                for raw in chunk.splitlines(keepends=True):
                    taken.append(raw)
                    yield raw.decode(self.encoding, "surrogateescape")

        spaced = self.separator != " "
        reader = csv.reader(texts(), delimiter=self.separator, skipinitialspace=spaced, strict=True)
        try:
            position = start
            while position < stop and (cells := next(reader, None)) is not None:
                yield Record(line, raw := b"".join(taken), cells)
                position, line = position + len(raw), line + len(taken)
                taken.clear()
        except csv.Error as error:
            raise ValueError(
                f"Line {line} has a quote that does not close at the end of its cell ({error}). "
                'Close it, write a quote inside a quoted cell as "", or give --separator.'
            ) from None

    def data(self, start: int, stop: int, line: int) -> Iterator[Record]:
        """The records that are rows, each with a cell for every column."""
        for record in filter(self.is_row, self.records(start, stop, line)):
            yield Record(record.line, record.raw, self.full_row(record))

    def full_row(self, record: Record) -> list[str]:
        if (n_lacking := len(self.names) - len(record.cells)) < 0:
            raise ValueError(
                f"Line {record.line} has {len(record.cells)} cells, but the table has "
                f"{len(self.names)} columns. Put quotes around cells that hold "
                f"{self.separator!r}, or give --separator, --header-row or --skip-rows."
            )
        return record.cells + [""] * n_lacking

    def is_row(self, record: Record) -> bool:
        return bool("".join(record.cells).strip()) and record.line not in self.skipped
