"""xlsx. Calamine reads the values, and openpyxl writes a new workbook."""

from __future__ import annotations

import datetime
import math
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, BinaryIO

from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from kmeans_fast.cli._arguments import flag
from kmeans_fast.cli._layout import HEAD_ROWS, Row, find_header, is_blank
from kmeans_fast.cli._source import LEFT_OUT, Source, columns_of
from kmeans_fast.tables._table import Column

MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS = 1_048_576, 16_384, 32_767
# What XML cannot hold, and text that would be read as an escape.
ESCAPED = re.compile(r"[\0-\10\13\14\16-\37\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Workbook(Source):
    format, is_sheet = "xlsx", True

    def read(self) -> list[Column]:
        try:
            self.book = CalamineWorkbook.from_filelike(self.file)
            self.sheet = self._choose_sheet()
            self.cells = self.book.get_sheet_by_name(self.sheet).to_python(skip_empty_area=False)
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
        from kmeans_fast.cli._sheet_copy import copy_with_column

        cells: dict[int, int | str] = {self.first: name} if self.has_header else {}
        labelled = zip(self.lines, labels.tolist(), strict=True)
        cells |= {line: label for line, label in labelled if label != LEFT_OUT}
        copy_with_column(self.file, out, self.sheet, len(self.names), cells)

    def _choose_sheet(self) -> str:
        names, wanted = self.book.sheet_names, self.arguments.sheet
        if wanted is None and len(names) > 1:
            sheets = self.book.sheets_metadata
            shown = (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
            filled = [name for name in shown if self.book.get_sheet_by_name(name).height]
            names = filled or names[:1]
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
        text = str(value).encode(errors="backslashreplace").decode()
        text = ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
        if len(text) > MOST_CHARACTERS:
            raise ValueError(
                f"The cell that starts {text[:30]!r} is too long for xlsx. Write .csv or .parquet."
            )
        cell.value, cell.data_type = text, "s"
    return cell


def _is_native(value: Any) -> bool:
    """A workbook has no time zones and no dates before 1900, and shows 15 digits."""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= 15


def _whole(cell: Any) -> Any:
    """A workbook stores 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
