"""Which columns of a large CSV file Arrow may turn into numbers, where `Table` would read text.

The first rows only propose them. Every block is then searched for what a number would hide, and a
column that holds any is read again as text, so that a file's size and order never change a result.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast.cli._arrow import numbers_of
from kmeans_fast.cli._records import Records
from kmeans_fast.tables._table import Column, Table

ZERO, QUOTE = b'0"'
STEP = 1 << 17  # bytes whose masks stay in the cache


class Conversion:
    def __init__(self, source: Records, head: Table) -> None:
        self.source, self.decimal = source, head.decimal or head.shown_decimal or "."
        spellings = (str.lower, str.upper, str.title, lambda text: text.replace("nan", "NaN"))
        self.blanks = sorted({spell(text) for text in head.blanks for spell in spellings})
        self.blanks = [text for text in self.blanks if text.lower() != "none"]  # or a category
        categories = _categories(head, source.arguments.categorical or [])
        self.numeric = frozenset(
            place
            for place, column in enumerate(head.columns)
            if column not in categories and self._is_bare(head, column)
        )
        # A cell such as 1.25 settles its column's mark.
        self.settled = {at for at in self.numeric if head.marks_in(head.columns[at].cells())}
        # Of the others, those with a cell that has the mark, and with one that lacks it.
        self.marked: set[int] = set()
        self.unmarked: set[int] = set()
        self.refused: set[int] = set()

    def _is_bare(self, head: Table, column: Column) -> bool:
        """Whether Arrow would read the first cells as `Table` does."""
        cells = [str(cell) for cell in column.cells() if str(cell).strip() not in self.blanks]
        try:
            values = [float(cell.replace(self.decimal, ".")) for cell in cells]
            known = head.read(column).values
        except ValueError:
            return False
        return np.array_equal(values, known[~np.isnan(known)])

    def inspect(self, raw: bytes, table: Any, as_text: Callable[[list[int]], Any]) -> None:
        """Take note of a block. `as_text` parses columns again, which is seldom needed."""
        n_marked = {}  # in the columns whose mark is open, or which may be ids
        for place in self.numeric:
            values = numbers_of(cells := table[str(place)])
            if np.count_nonzero(np.isnan(values)) > cells.null_count:  # such as +nan or nan(1)
                self.refused.add(place)
            n_fractions = np.count_nonzero(values > np.floor(values))
            if place not in self.settled or 2 * n_fractions < len(values):
                n_marked[place] = n_fractions
        mark, separator = ord(self.decimal), self.source.separator.encode(self.source.encoding)[-1]
        if n_marked and _may_hide_zeros(raw, mark, separator):
            for place, cells in zip(n_marked, as_text([*n_marked]).columns, strict=True):
                edges, octets = bytes_of(cells)
                n_marked[place] = np.count_nonzero(octets == mark)
                if _has_padding(np.insert(octets, edges[:-1], QUOTE), QUOTE):
                    self.refused.add(place)
        for place in n_marked.keys() - self.settled:
            if n_marked[place]:
                self.marked.add(place)
            if n_marked[place] < len(table) - table[str(place)].null_count:
                self.unmarked.add(place)

    def conclude(self, columns: list[Column], n_rows: int) -> None:
        """Refuse the columns whose 1.234 may be thousands, now that every cell has been seen."""
        source = self.source
        source.converted_marks = frozenset({self.decimal} if self.settled & self.numeric else ())
        if source.arguments.decimal or not (doubtful := self.marked & self.numeric):
            return
        marks = source.table_of([column.first(n_rows) for column in columns], n_rows).shown_marks
        doubts_points = source.doubts_points or source.arguments.expects_commas
        is_usual = self.decimal == "." and not (marks or doubts_points or doubtful & self.unmarked)
        # A column that was refused may need these as text too, to show its mark.
        if marks != {self.decimal} and (self.refused or not is_usual):
            self.refused |= doubtful


def bytes_of(cells: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where a block's cells of text start and end, and their bytes."""
    (chunk,) = cells.chunks
    _, offsets, data = chunk.buffers()
    edges = np.frombuffer(offsets, np.int32, len(chunk) + 1)
    return edges, np.frombuffer(data, np.uint8, edges[-1])


def _categories(head: Table, names: list[str]) -> set[Column]:
    """They keep their spelling, as +44 is not 44. A wrong name is reported later."""
    found = set()
    for name in {*names, *",".join(names).split(",")}:
        with suppress(ValueError):
            found.add(head.find(name, ""))
    return found


def _may_hide_zeros(raw: bytes, mark: int, separator: int) -> bool:
    """Whether a cell may be like 007 or 7.000, which would both become 7."""
    octets = np.frombuffer(b"\n" + raw, np.uint8)
    for start in range(0, len(octets), STEP):
        part = octets[start : start + STEP + 3]
        zero = part == ZERO
        has_thousands = ((part[:-3] == mark) & zero[1:-2] & zero[2:-1] & zero[3:]).any()
        if has_thousands or _has_padding(part, separator):
            return True
    return False


def _has_padding(octets: NDArray[np.uint8], separator: int) -> bool:
    """Whether a 0 and another digit follow a separator, a quote or white space."""
    before, first, second = octets[:-2], octets[1:-1], octets[2:]
    opens = (before == separator) | (before <= QUOTE)
    return bool((opens & (first == ZERO) & (second - ZERO < 10)).any())
