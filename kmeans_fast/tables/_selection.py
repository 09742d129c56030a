"""Which columns hold quantities worth clustering."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast.tables._cells import DATE, fold
from kmeans_fast.tables._table import Column, Table, extent

MOST_BLANK = 0.2
FEW_VALUES = 10
# These are matched against a name's words. An `ID_NAME` holds even if its values repeat.
_THING = "(cust|customer|user|client|member|order|account|invoice|product|row)"
ID_NAME = re.compile(
    rf"^id\b|\b({_THING}?id|{_THING} ?(no|nr|number|key|code)|uuid|guid|ssn|sku"
    r"|zip|zipcode|postcode|(zip|post|postal|area) code|plz|(tele)?phone( number| no)?)$"
)
SERIAL_NAME = re.compile(rf"\b(no|nr|key)$|^({_THING}|number|index|rownames)$")
DATE_NAME = re.compile(
    r"^(date|dt)\b|\b(date|datetime|timestamp|dob|at)$"
    r"|^(birthday|created|joined|modified|registered|signed up|updated)( on)?$"
)
# These are quantities even if they end like an id: has_phone, orders_per_zip.
MEASURE_NAME = re.compile(r"^(has|is) | per ")
# These are quantities even if the table is sorted by them.
AMOUNT_NAME = re.compile(
    r"\b(age|amount|balance|cost|count|income|paid|population|price|profit|revenue|salary|sales"
    r"|score|spend|spent|total|value)( to date)?$"
)
LABEL_NAME = re.compile(r"cluster( \d+)?")


def reason_to_skip(table: Table, column: Column) -> str | None:
    """None for a column of quantities, even one with stray words, which must then be settled."""
    if column.kind:
        return column.kind
    if column.values is None:
        texts = [cell for cell in column.cells(table.sample) if isinstance(cell, str)]
        filled = [text for text in texts if fold(text) not in table.blanks]
        if table.share_of_numbers(column) < 0.5:
            return "date" if 2 * sum(map(bool, map(DATE.match, filled))) > len(filled) else "text"
        if _are_padded(column, filled):
            return "id"
    reading = table.read(column)
    known, strays = reading.known, reading.strays
    if table.n_rows - len(known) - len(strays) > MOST_BLANK * table.n_rows:
        return "blank"
    if len(known) and _are_whole(known) and not MEASURE_NAME.search(words := words_of(column.name)):
        if LABEL_NAME.fullmatch(words):
            return "label"
        if _are_dates(known, words):
            return "date"
        is_code = words.split()[-1:] == ["code"] and not may_be_codes(known)
        if (
            is_code
            or column in table.row_names
            or ID_NAME.search(words)
            or _are_serial(known, words, column is table.columns[0])
        ):
            return "id"
    # Scaling would make much of 0.1 + 0.2 beside 0.3.
    is_constant = not len(strays) and math.isclose(reading.least, reading.most, rel_tol=1e-15)
    return "constant" if is_constant else None


def may_be_codes(values: NDArray[Any]) -> bool:
    """Whole numbers with only a few values, which repeat. None is missing."""
    if len({*values[:32].tolist()}) > FEW_VALUES:
        return False
    for some in (values[:1000], values):
        distinct = np.unique(some)
        if len(distinct) > FEW_VALUES or not _are_whole(distinct):
            return False
    return 2 * len(distinct) <= len(values)


def words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _are_padded(column: Column, sample: list[str]) -> bool:
    """Of one width, with leading zeros. A sample can show the width, but may miss the zeros."""
    for width, count in Counter(len(text.strip()) for text in sample).most_common(1):
        if width > 2 and count >= 0.9 * len(sample):
            padded = re.compile(rf"\s*0\d{{{width - 1}}}\s*").fullmatch
            return any(map(padded, sample)) or any(map(padded, map(str, column.cells())))
    return False


def _are_whole(values: NDArray[Any]) -> bool:
    """The first values settle it for most columns."""
    return values.dtype.kind != "f" or (
        all(value % 1 == 0 for value in values[:16].tolist())
        and bool((values == np.rint(values)).all())
    )


def _are_dates(values: NDArray[Any], words: str) -> bool:
    """Written as 20240131, or named as dates and counted in a spreadsheet's days or in seconds."""
    least, most = extent(values)
    if least >= 1900_01_01 and most <= 2100_12_31:
        month, day = np.divmod(values % 10_000, 100)
        if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all():
            return True
    return least >= 10_000 and bool(DATE_NAME.search(words)) and not AMOUNT_NAME.search(words)


def _are_serial(values: NDArray[Any], words: str, is_first: bool) -> bool:
    """No value repeats, where a quantity's would, or the name, order or length is an id's."""
    if AMOUNT_NAME.search(words):
        return False
    n, (least, most) = len(values), extent(values)
    span = most - least + 1
    counts = span == n and (np.diff(values) == 1).all()
    # Of 50 values drawn from 150, two are equal 9,999 times in 10,000.
    crowded = (n >= 50 and span <= 3 * n) or (counts and (n >= 10 or words == "column 1"))
    leading = is_first and n >= 20 and (values[1:] > values[:-1]).all()
    long = n >= 20 and least >= 1e8 and len(f"{least:.0f}") == len(f"{most:.0f}")
    if n < 3 or span < n - n // 50 or not (crowded or leading or long or SERIAL_NAME.search(words)):
        return False
    # A few rows that were exported twice do not make an id a quantity.
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1])) <= n // 50
