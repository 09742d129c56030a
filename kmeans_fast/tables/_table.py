"""Named columns from any source, and their reading as numbers or categories."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kmeans_fast._types import Indices
from kmeans_fast.tables._cells import BLANKS, WORD, Cell, as_cell, category_of, fold, read_number

SAMPLE_SIZE = 2000
ALL = slice(None)
BARE = "bare numbers"
UNNAMED = re.compile(r"\s*|Unnamed: [\d.]+|\.\.\.\d+")


class Reading(NamedTuple):
    values: NDArray[Any]  # NaN at blanks and at strays
    strays: Indices  # the rows that hold neither a blank nor a finite number
    decimal: str | None  # the mark, if one was needed
    unit: str  # a currency, "%" or `BARE`; empty for fractions, which may be percentages
    n_known: int
    least: float  # NaN if none is known
    most: float

    @property
    def known(self) -> NDArray[Any]:
        return self.values if self.n_known == len(self.values) else known_values(self.values)


def known_values(values: NDArray[Any]) -> NDArray[Any]:
    known: NDArray[Any] = values[~np.isnan(values)]
    return known


def extent(values: NDArray[Any]) -> tuple[float, float]:
    """The least and the most; NaN if any is."""
    if len(values) > 4000:  # these are slow to start, but `argmin` copies a read-only column
        return float(values.min()), float(values.max())
    return float(values[values.argmin()]), float(values[values.argmax()])


@dataclass(eq=False)
class Column:
    """Holds `values` if its source stores numbers, and otherwise `fetch`es cells on demand."""

    name: str
    values: NDArray[Any] | None = None
    fetch: Callable[[slice], Iterable[object]] | None = None
    kind: str | None = None  # "date" or "text", if its type says that it holds no quantities

    def cells(self, rows: slice = ALL) -> list[Cell]:
        if self.values is not None:
            return [*map(as_cell, self.values[rows].tolist())]
        assert self.fetch is not None
        return [cell if type(cell) is str else as_cell(cell) for cell in self.fetch(rows)]

    def first(self, n_rows: int) -> Column:
        if self.values is not None:
            return Column(self.name, self.values[:n_rows])
        return Column(
            self.name, None, lambda rows: self.cells(slice(*rows.indices(n_rows))), self.kind
        )


def keyword(name: str, value: object) -> str:
    return f"{name}={value!r}".replace(", Ellipsis]", ", ...]")


@dataclass(eq=False)
class Table:
    columns: list[Column]
    n_rows: int
    na_values: Sequence[object] = ()
    decimal: str | None = None  # as the user gave it
    place: Callable[[int], str] = "row {}".format
    spell: Callable[[str, Any], str] = keyword  # how this user writes an option
    can_skip_rows: bool = False
    library: str | None = None
    doubts_points: bool = False  # as among semicolons, where 1.234 is often a whole number
    converted_marks: frozenset[str] = frozenset()  # shown by cells that are now only numbers
    _readings: dict[tuple[Column, str | None], Reading] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # pandas and R write row names first, under no name of their own.
        unnamed = [*takewhile(lambda column: UNNAMED.fullmatch(column.name), self.columns)]
        self.row_names = unnamed if len(unnamed) < len(self.columns) else []
        self.named: dict[str, Column] = {}
        self.repeats: dict[str, str] = {}  # the name that each renamed column shared
        for position, column in enumerate(self.columns, 1):
            given = column.name.strip() or f"column {position}"
            column.name = unused_name(given, self.named)
            if column.name != given:
                self.repeats[column.name] = given
            self.named[column.name] = column
        self.blanks = BLANKS | {fold(as_cell(value)) for value in self.na_values}
        numbers = (read_number(as_cell(value)) or WORD for value in self.na_values)
        self.sentinels = [
            value for number in numbers if number is not WORD for value in _as_stored(number.point)
        ]
        # A small table's cells are looked at several times.
        self.number = lru_cache(1 << 16)(partial(read_number, blanks=self.blanks))
        self.sample = slice(None, None, 1 + self.n_rows // SAMPLE_SIZE)

    def find(self, name: object, wanted_by: str) -> Column:
        """By its exact name, or by one that differs only in case, spaces and underscores."""
        if str(name) in self.named:
            return self.named[str(name)]
        found = [column for column in self.columns if _loosely(column.name) == _loosely(str(name))]
        if len(found) == 1:
            return found[0]
        names = ", ".join(repr(column.name) for column in self.columns[:30])
        raise ValueError(
            f"There is no column {name!r}, which {wanted_by}. "
            f"Check its spelling against {names}{', ...' * (len(self.columns) > 30)}."
        )

    def read(self, column: Column, usual_decimal: str | None = None) -> Reading:
        if (key := (column, usual_decimal)) not in self._readings:
            values, decimal, unit = column.values, None, ""
            if values is None:
                values, decimal, unit = self._parse(column, usual_decimal)
            if self.sentinels:
                values = np.where(np.isin(values, self.sentinels), np.nan, values)
            strays, known, limits = np.empty(0, np.int64), values, extent(values)
            if not all(map(math.isfinite, limits)):
                if len(strays := np.flatnonzero(np.isinf(values))):
                    values = np.where(np.isinf(values), np.nan, values)
                known = known_values(values)
                limits = extent(known if len(known) else values)
            unit = unit or BARE * (max(map(abs, limits)) > 1)
            self._readings[key] = Reading(values, strays, decimal, unit, len(known), *limits)
        return self._readings[key]

    def numbers(self, column: Column, remedy: str, decimal: str | None = None) -> NDArray[Any]:
        """The column's values, with NaN at blanks. Any other cell is an error."""
        values, strays, *_ = self.read(column, decimal)
        if len(strays):
            row, more = int(strays[0]), len(strays) - 1
            cell = str(column.cells(slice(row, row + 1))[0])
            if self.can_skip_rows and not more:  # it may be a row of units, or a footnote
                line = self.place(row).split()[-1]
                remedy += f", or skip the row with {self.spell('skip_rows', line)}"
            raise ValueError(
                f"Column {column.name!r} has {cell[:60]!r} at {self.place(row)}"
                f"{f' (and {more:,} more)' * (more > 0)}, where a finite number in the form of "
                f"the others is needed. Correct it, or call it missing with "
                f"{self.spell('na_values', [cell[:60]])}{remedy}."
            )
        return values

    def categories(self, column: Column) -> tuple[list[str], Indices]:
        """The sorted categories, and each row's place among them, or -1 for a blank."""
        cells = column.cells()
        named = {cell: category_of(cell, self.blanks) for cell in set(cells)}
        if any(isinstance(cell, float) and 2**53 <= abs(cell) < math.inf for cell in named):
            raise ValueError(
                f"Column {column.name!r} has codes of 16 digits or more, whose last digits are "
                "lost when they are read as numbers. Store them as text, or shorten them."
            )
        names = sorted({name for name in named.values() if name is not None})
        places: dict[str | None, int] = {name: place for place, name in enumerate(names)}
        codes = {cell: places.get(name, -1) for cell, name in named.items()}
        return names, np.fromiter(map(codes.__getitem__, cells), np.int64, len(cells))

    def share_of_numbers(self, column: Column) -> float:
        """Among a sample of the cells that are not blank; 1 if there are none."""
        if column.values is not None:
            return 1.0
        counts = Counter(column.cells(self.sample))
        numbers = [(self.number(cell), count) for cell, count in counts.items()]
        filled = sum(count for number, count in numbers if number is not None)
        return 1 - sum(count for number, count in numbers if number is WORD) / max(filled, 1)

    def marks_in(self, cells: Iterable[Cell]) -> set[str]:
        """The decimal marks of the cells that can be read with only one."""
        marked = {cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell)}
        numbers = (self.number(cell) or WORD for cell in marked)
        return {"." if p == p else "," for p, c, _ in numbers if (p == p) != (c == c)}

    @cached_property
    def shown_marks(self) -> frozenset[str]:
        texts = (column for column in self.columns if column.values is None)
        cells = (column.cells() for column in texts if self.share_of_numbers(column) >= 0.5)
        return self.converted_marks.union(*map(self.marks_in, cells))

    @property
    def shown_decimal(self) -> str | None:
        """The decimal mark, if the cells that show one all agree."""
        return min(self.shown_marks) if len(self.shown_marks) == 1 else None

    def _parse(self, column: Column, usual: str | None) -> tuple[NDArray[Any], str | None, str]:
        """Strays become infinite. One decimal mark and one unit serve the whole column."""
        cells = column.cells()
        places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(places.__getitem__, cells), np.int64, len(cells))
        numbers = [self.number(cell) for cell in places]
        points, commas, units = zip(*(number or WORD for number in numbers), strict=True)
        point, comma = np.array(points), np.array(commas)
        lead = int(np.isnan(comma).sum() - np.isnan(point).sum())
        decimal = self.decimal or ("." if lead > 0 else "," if lead < 0 else None)
        if decimal is None and (doubtful := (point < comma) | (point > comma)).any():
            decimal = self.shown_decimal or usual or "."
            texts = [str(cell) for cell, doubt in zip(places, doubtful, strict=True) if doubt]
            # Alone, 1.234 is a fraction. Beside 635, and with no 1.23 anywhere, it may not be.
            in_doubt = (point == comma).any() or "," in "".join(texts)
            in_doubt = in_doubt or self.doubts_points or not {*units} <= {"", "%"}
            if in_doubt and not (self.shown_decimal or usual):
                raise ValueError(
                    f"Column {column.name!r} has {texts[0]!r} at "
                    f"{self.place(int(doubtful[codes].argmax()))}, which may be a fraction or "
                    f"thousands. Name the decimal mark with {self._decimal_option()}."
                )
        values = comma if decimal == "," else point
        values[np.isnan(values) & [number is not None for number in numbers]] = np.inf
        if "%" in units:  # beside 7%, a bare 8 may be either 8% or 800%
            units = tuple(
                u or BARE * (abs(v) > 1) for u, v in zip(units, values.tolist(), strict=True)
            )
        counts = Counter(filter(None, units))
        unit = max(counts, key=counts.__getitem__, default="")
        if len(counts) > 1:
            values[~np.isin(units, ["", unit])] = np.inf
        return values[codes], decimal, unit

    def _decimal_option(self) -> str:
        options = f"{self.spell('decimal', '.')} or {self.spell('decimal', ',')}"
        return options + " when you read the file" * (self.library is not None)


def units_clash(one: str, other: str) -> bool:
    """Bare numbers may be in any currency."""
    units = {one, other}
    return len(units - {""}) == 2 and ("%" in units or BARE not in units)


def _as_stored(value: float) -> list[float]:
    """Itself and, if that prints the same, what it becomes in a float32 column."""
    narrow = np.float32(value if abs(value) < 3e38 else 0)
    return [value, float(narrow)] if float(str(narrow)) == value else [value]


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]", "", fold(name))


def unused_name(name: str, taken: Iterable[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
