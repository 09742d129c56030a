"""What the command needs of an input file, and how any input is written in another format."""

from __future__ import annotations

import csv
import io
import re
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from kmeans_fast.cli._arguments import flag
from kmeans_fast.cli._layout import Row, not_data_at_end
from kmeans_fast.tables._cells import WORD, read_number
from kmeans_fast.tables._table import Column, Table

LEFT_OUT = -2  # a row with an empty cell for a label; -1 is a trimmed one
FOOT_ROWS = 10  # the most totals and footnotes that are looked for
Reach = Callable[[float], None]
# After a sign, digits and dashes alone are left as they are: they are a telephone number.
FORMULA = re.compile(r"\s*([=@]|[+-].*[A-Za-z*/^&+=<>])", re.DOTALL)


class Source:
    """A subclass reads one format, and writes it again with one more column."""

    format: str
    unit = "row"
    names: list[str]  # as the file has them
    has_header = True
    is_sheet = False  # laid out by a person, perhaps with titles and totals
    doubts_points = False
    converted_marks: frozenset[str] = frozenset()
    lines: Sequence[int] | NDArray[Any]  # where each row of the table is

    def __init__(self, file: BinaryIO, arguments: Namespace, reach: Reach) -> None:
        self.file, self.arguments, self.reach = file, arguments, reach
        self.notes: list[str] = []

    def read(self) -> list[Column]:
        raise NotImplementedError

    def rows(self) -> Iterator[Row]:
        """The cells of each of `lines`."""
        raise NotImplementedError

    def typed_rows(self) -> Iterator[Row]:
        """The same, for a format that tells numbers from text."""
        return self.rows()

    def write(self, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
        raise NotImplementedError

    def table(self) -> Table:
        if not self.is_sheet and self.arguments.skip_rows:
            raise ValueError(
                f"--skip-rows is for text and xlsx, and this is .{self.format}. "
                "Remove those rows from the file."
            )
        columns = self.read()
        if not len(self.lines):
            raise ValueError("The file has no rows of data. Export the table again.")
        table = self.table_of(columns, len(self.lines))
        for _ in range(FOOT_ROWS * self.is_sheet):
            if not (what := not_data_at_end(table)):
                break
            last = table.n_rows - 1
            self.notes.append(f"Not data: {table.place(last)}, which holds {what}")
            table = self.table_of([column.first(last) for column in columns], last)
        return table

    def table_of(self, columns: list[Column], n_rows: int) -> Table:
        def place(row: int) -> str:
            return f"{self.unit} {self.lines[row]}"

        given = self.arguments
        table = Table(
            columns, n_rows, given.na_values or (), given.decimal, place, flag, self.is_sheet
        )
        table.doubts_points, table.converted_marks = self.doubts_points, self.converted_marks
        return table

    def note_header(self, line: int) -> None:
        if not self.has_header and self.arguments.header_row is None:
            self.notes.append(
                f"No header: {self.unit} {line} is data (--header-row {line} takes it as names)"
            )
        elif line > 1:
            self.notes.append(f"The table starts at {self.unit} {line} (--header-row moves it)")

    def labelled(
        self, name: str, labels: NDArray[Any], rows: Iterable[Row]
    ) -> Iterator[list[object]]:
        """The header, if there is one, and the rows, each with its last cell."""
        if self.has_header:
            yield [*self.names, name]
        for done, (row, label) in enumerate(zip(rows, labels.tolist(), strict=True)):
            if done % 10_000 == 0:
                self.reach(done / len(labels))
            yield [*row, None if label == LEFT_OUT else label]


def columns_of(names: Iterable[str], rows: Sequence[Row]) -> list[Column]:
    return [
        Column(name, np.array(cells))
        if all(type(cell) is float for cell in cells)
        else Column(name, fetch=cells.__getitem__)
        for name, cells in zip(names, zip(*rows, strict=True), strict=False)
    ]


def write_csv(source: Source, out: BinaryIO, name: str, labels: NDArray[Any], sep: str) -> None:
    """Text that was safe in its own format must not turn into a formula in this one."""
    text = io.TextIOWrapper(out, "utf-8", "surrogateescape", newline="")
    writer, n_guarded = csv.writer(text, delimiter=sep, lineterminator="\r\n"), 0
    try:
        for row in source.labelled(name, labels, source.rows()):
            for place, cell in enumerate(row if source.format != "csv" else ()):
                if isinstance(cell, str) and FORMULA.match(cell) and read_number(cell) is WORD:
                    row[place], n_guarded = "'" + cell, n_guarded + 1
            writer.writerow(row)
    finally:
        text.detach()
    if n_guarded:
        source.notes.append(
            f"{n_guarded:,} cells that a spreadsheet would run as formulas now start with ' "
            f"(an output in .{source.format} keeps them as they are)"
        )


def with_every_line(labels: NDArray[Any], source: Source) -> NDArray[Any]:
    """Totals and footnotes are in the file, but not in the table."""
    return np.append(labels, np.full(len(source.lines) - len(labels), LEFT_OUT, labels.dtype))
