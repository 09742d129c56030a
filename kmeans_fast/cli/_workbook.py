"""xlsx. Calamine reads the values, and openpyxl adds the labels to a copy of the workbook."""

from __future__ import annotations

import datetime
import math
import warnings
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, BinaryIO

from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook

from kmeans_fast.cli._arguments import flag
from kmeans_fast.cli._layout import HEAD_ROWS, Row, find_header, is_blank
from kmeans_fast.cli._source import LEFT_OUT, Source, columns_of
from kmeans_fast.tables._table import Column

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_576, 16_384, 32_767


class Workbook(Source):
    format, is_sheet = "xlsx", True

    def read(self) -> list[Column]:
        try:
            self.book = CalamineWorkbook.from_filelike(self.file)
            self.sheet = self._choose_sheet()
            self.cells = self._values(self.sheet)
        except CalamineError as error:
            raise ValueError(
                f"The file is not a whole workbook ({error}). Save it again."
            ) from None
        skipped = set(self.arguments.skip_rows)
        lines = [line for line in range(1, len(self.cells) + 1) if line not in skipped]
        head = lines[:HEAD_ROWS]
        self.has_header, self.first = find_header(
            [self.cells[line - 1] for line in head], head, self.arguments.header_row
        )
        self.note_header(self.first)
        header = self.cells[self.first - 1]
        self.names = [str(_whole(cell)) if self.has_header else "" for cell in header]
        below = (line for line in lines if line >= self.first + self.has_header)
        self.lines = [line for line in below if not is_blank(self.cells[line - 1])]
        return columns_of(self.names, [self.cells[line - 1] for line in self.lines])

    def rows(self) -> Iterator[Row]:
        for line in self.lines:
            yield [None if cell == "" else _whole(cell) for cell in self.cells[line - 1]]

    def write(self, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
        from openpyxl import load_workbook

        self.file.seek(0)
        with warnings.catch_warnings(action="ignore"):  # of the drawings that it does not keep
            book = load_workbook(self.file, rich_text=True)
        self.reach(0.5)
        n_formulas = 0
        for sheet in book.worksheets:
            values = self.cells if sheet.title == self.sheet else self._values(sheet.title)
            for row, saved in zip(sheet.iter_rows(), values, strict=False):
                for cell, value in zip(row, saved, strict=False):
                    # openpyxl would drop a formula's saved result, and other programs read that.
                    if cell.data_type == "f" and value != "":
                        n_formulas += 1
                        _put(cell, value)
                    elif type(cell.value) is float and float(f"{cell.value:.16g}") != cell.value:
                        _put(cell, cell.value)
        if n_formulas:
            self.notes.append(f"{n_formulas:,} formulas are written as their values")
        sheet = book[self.sheet]
        # Formulas with no saved result, and merged cells, can lie beyond the values.
        beyond = sheet.iter_cols(min_col=len(self.names) + 1)
        used = [cells[0].column for cells in beyond if any(c.value is not None for c in cells)]
        merged = [area.max_col for area in sheet.merged_cells.ranges if area.max_row >= self.first]
        column = max([len(self.names), *used, *merged]) + 1
        if self.has_header:
            _put(sheet.cell(self.first, column), name)
        for line, label in zip(self.lines, labels.tolist(), strict=True):
            sheet.cell(line, column, None if label == LEFT_OUT else label)
        book.save(out)

    def _values(self, sheet: str) -> list[list[Any]]:
        return self.book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)

    def _choose_sheet(self) -> str:
        names, wanted = self.book.sheet_names, self.arguments.sheet
        if wanted is None:
            names = [name for name in names if self.book.get_sheet_by_name(name).height] or names[
                :1
            ]
        if wanted in names or (wanted is None and len(names) == 1):
            return str(wanted or names[0])
        raise ValueError(
            f"The workbook has the sheets {', '.join(map(repr, names))}. "
            f"Name one, as in {flag('sheet', names[0])}."
        )


def write_workbook(source: Source, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    if len(labels) + source.has_header > MOST_ROWS or len(source.names) >= MOST_COLUMNS:
        raise ValueError(
            f"A sheet holds {MOST_ROWS:,} rows of {MOST_COLUMNS:,} cells. Write .csv or .parquet."
        )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        for row in source.labelled(name, labels, source.typed_rows()):
            sheet.append([_put(WriteOnlyCell(sheet), value) for value in row])
    finally:
        sheet.close()
    book.save(out)


def _put(cell: Any, value: Any) -> Any:
    """Store a value exactly, and text as text even if it looks like a formula."""
    if isinstance(value, float) and not math.isinf(value):
        # openpyxl would round to 16 digits.
        cell.value, cell.data_type = repr(value) if value == value else None, "n"
    elif value is None or _is_native(value):
        cell.value = value
    else:
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        text = str(value).encode(errors="backslashreplace").decode()
        text = ILLEGAL_CHARACTERS_RE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        if len(text) > MOST_CHARACTERS:
            raise ValueError(
                f"The cell that starts {text[:30]!r} is too long for xlsx. Write .csv or .parquet."
            )
        cell.value, cell.data_type = text, "s"
    return cell


def _is_native(value: Any) -> bool:
    """A workbook has no time zones, and shows 15 digits."""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return getattr(value, "tzinfo", None) is None
    return isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= 15


def _whole(cell: Any) -> Any:
    """A workbook stores 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
