"""A copy of a workbook with one more column in one sheet.

Expat says where the sheet's rows end, and the new cells go in at those offsets. Every other byte
is kept, so formulas, their saved values, charts and pivot tables survive.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO
from xml.etree import ElementTree
from xml.parsers import expat
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries

MOST_COLUMNS = 16_384


def copy_with_column(
    file: BinaryIO, out: BinaryIO, sheet: str, width: int, cells: Mapping[int, int | str]
) -> None:
    """Add `cells`, by row number, beyond the first `width` columns and any others in use."""
    with ZipFile(file) as old, ZipFile(out, "w", ZIP_DEFLATED, compresslevel=3) as new:
        path = _path_of(old, sheet)
        for name in old.namelist():
            data = old.read(name)
            new.writestr(
                name, b"".join(Sheet(data, width, cells).parts()) if name == path else data
            )


def _path_of(book: ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet")
    keys = next(each.attrib for each in sheets if each.get("name") == sheet)
    key = next(value for name, value in keys.items() if name.endswith("}id"))
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return book.getinfo("xl/" + target.removeprefix("/").removeprefix("xl/")).filename


class Sheet:
    def __init__(self, data: bytes, width: int, cells: Mapping[int, int | str]) -> None:
        self.data, self.width, self.cells = data, width, cells
        self.row = self.column = 0
        self.prefix = ""
        # By row, the column and offset of each cell beyond the values, and then of the row's end.
        self.tails: dict[int, list[tuple[int, int]]] = {}
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.Parse(data, True)
        if self.width >= MOST_COLUMNS:
            raise ValueError("The sheet has no free column. Write .csv or .parquet.")

    def parts(self) -> Iterator[bytes]:
        column, x = self.width + 1, self.prefix
        letters, done = get_column_letter(column), self.data.index(b"sheetData")
        # Some readers stop at the last column that the sheet declares.
        extent = rb'(dimension ref=")[^"]*', rb"\g<1>A1:%s%d" % (letters.encode(), self.row)
        yield re.sub(*extent, self.data[:done], count=1)
        for row, tail in self.tails.items():
            if (value := self.cells.get(row)) is not None:
                content = f"><{x}v>{value}</{x}v>"
                if isinstance(value, str):
                    content = f' t="inlineStr"><{x}is><{x}t>{escape(value)}</{x}t></{x}is>'
                yield self.data[done : next(at for place, at in tail if place >= column)]
                yield f'<{x}c r="{letters}{row}"{content}</{x}c>'.encode()
                done = next(at for place, at in tail if place > column)  # past an empty cell
        yield self.data[done:]

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.removeprefix(self.prefix)
        if name == "c":
            letters = attributes.get("r", "").rstrip("0123456789")
            self.column = column_index_from_string(letters) if letters else self.column + 1
            if self.column > self.width:
                self._mark(self.column)
        elif name == "f":  # with no saved value, it may lie beyond the values
            self.width = max(self.width, self.column)
        elif name == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif name == "mergeCell":
            _, top, right, bottom = range_boundaries(attributes["ref"])
            if any(row in self.cells for row in range(top, bottom + 1)):
                self.width = max(self.width, right)
        elif name.endswith(":worksheet"):
            self.prefix = name.removesuffix("worksheet")

    def _end(self, tag: str) -> None:
        if tag.removeprefix(self.prefix) == "row":
            self._mark(MOST_COLUMNS + 1)

    def _mark(self, column: int) -> None:
        self.tails.setdefault(self.row, []).append((column, self.parser.CurrentByteIndex))
