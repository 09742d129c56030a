"""Which rows of a sheet are the table: people put titles above it and totals below."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise, zip_longest

import numpy as np

from kmeans_fast.tables._cells import WORD, as_cell, read_number
from kmeans_fast.tables._table import Table

Row = Sequence[object]
HEAD_ROWS = 1000


def is_blank(row: Row) -> bool:
    return not any(cell is not None and str(cell).strip() for cell in row)


def find_header(rows: Sequence[Row], lines: Sequence[int], given: int | None) -> tuple[bool, int]:
    """From the first rows: whether there is a header, and the line of the table's first row."""
    if all(map(is_blank, rows)):
        raise ValueError("The file is empty. Export the table again.")
    if given is not None:
        if given and all(is_blank(row) for row, at in zip(rows, lines, strict=True) if at == given):
            raise ValueError(f"Line {given} holds no column names. Give another --header-row.")
        return given > 0, given or lines[0]
    numbers = [[read_number(as_cell(cell)) for cell in row] for row in rows[:100]]
    signs = [[0 if n is None else -1 if n is WORD else 1 for n in row] for row in numbers]
    kinds = np.array([*zip_longest(*signs, fillvalue=0)]).T  # number 1, blank 0, word -1
    filled = np.flatnonzero([not is_blank(row) for row in rows[:100]])
    body = kinds[filled[len(filled) // 3 :]]
    numeric = (body > 0).sum(axis=0) > (body < 0).sum(axis=0)
    n_words, n_numbers = ((kinds[:, numeric] == kind).sum(axis=1) for kind in (-1, 1))
    n_cells = np.count_nonzero(kinds, axis=1)
    full = 2 * n_cells > np.median(np.count_nonzero(body, axis=1))
    data = np.flatnonzero(full & (n_words == 0) & (n_numbers > 0))
    if not len(data):
        return True, lines[int(full.argmax())]
    # The header has the most words over columns of numbers; of equals, the first of the last block.
    blocks = np.cumsum(n_cells == 0)
    best = max(range(data[0] + 1), key=lambda row: (full[row], n_words[row], blocks[row], -row))
    if n_words[best] > n_numbers[best]:
        return True, lines[best]
    values = [number.point for number in numbers[best] if number and number is not WORD]
    is_series = _is_series(values)
    if n_words[best] and is_series:
        return True, lines[best]
    if n_words[best] or is_series:
        raise ValueError(
            f"Line {lines[best]} may be column names or data, as it holds numbers. "
            f"Give --header-row {lines[best]} for names, or --header-row 0 for data."
        )
    return False, lines[best]


def _is_series(values: list[float]) -> bool:
    """Years, or 0, 1, 2 and so on."""
    steps = {after - before for before, after in pairwise(values)}
    years = all(value % 1 == 0 and 1900 <= value <= 2100 for value in values)
    if years and steps:
        return min(steps) > 0 or max(steps) < 0
    return steps == {1} and (values[0] == 0 or len(values) > 3)


def ends_in_totals(table: Table) -> bool:
    """Whether the last row holds the sums of the others, in most of its columns of numbers."""
    n_sums = n_numbers = 0
    for column in table.columns:
        if table.n_rows > 5 and table.share_of_numbers(column) >= 0.5:
            (last,) = column.cells(slice(table.n_rows - 1, None))
            if read_number(last) in (None, WORD):
                continue
            try:
                values = table.read(column).values
            except ValueError:  # it is raised again if the column is used
                continue
            n_numbers += 1
            some = values[table.sample][:-1]
            if np.count_nonzero(np.nan_to_num(some)) >= 5:
                n_sums += bool(np.isclose(np.nansum(values[:-1], dtype=float), values[-1], 1e-4, 0))
    return 2 * n_sums > n_numbers
