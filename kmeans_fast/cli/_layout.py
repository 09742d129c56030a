"""Which rows of a sheet are the table: people put titles above it and totals below."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

import numpy as np

from kmeans_fast.tables._cells import WORD, Cell, Number, as_cell, fold, read_number
from kmeans_fast.tables._table import Table

Row = Sequence[object]
HEAD_ROWS = 1000
TOTALS = re.compile(
    r"((grand )?totals?|sum|average|mean|median|summe|gesamt(ergebnis)?|mittelwert|moyenne"
    r"|total g[eé]n[eé]ral|totale|totaal):?"
)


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
    stands_out = data[-1] == best or not _is_series(numbers[data[-1]])
    is_series = stands_out and _is_series(numbers[best])
    if n_words[best] and is_series:
        return True, lines[best]
    if n_words[best] or is_series:
        raise ValueError(
            f"Line {lines[best]} may be column names or data, as it holds numbers. "
            f"Give --header-row {lines[best]} for names, or --header-row 0 for data."
        )
    if best and n_cells[best - 1]:  # as when decimal commas are taken for separators
        raise ValueError(
            f"Line {lines[best - 1]} has fewer cells than the rows below it. If it is the header, "
            f"check --separator or give --header-row {lines[best - 1]}; if it is a title, give "
            f"--skip-rows {lines[best - 1]}."
        )
    return False, lines[best]


def _is_series(row: list[Number | None]) -> bool:
    """As numbers that name columns are: years, 0 and 1, even steps, or a long rising run."""
    values = [number.point for number in row if number and number is not WORD]
    steps = {after - before for before, after in pairwise(values)}
    if not steps or min(steps) <= 0 <= max(steps):
        return False
    are_years = all(value % 1 == 0 and 1900 <= value <= 2100 for value in values)
    return are_years or values == [0, 1] or len(values) >= (3 if len(steps) == 1 else 8)


def not_data_at_end(table: Table) -> str | None:
    """What the last row holds, if it is not one of the table's own."""
    if table.n_rows <= 5:
        return None
    last = [column.cells(slice(table.n_rows - 1, None))[0] for column in table.columns]
    filled = [place for place, cell in enumerate(last) if table.number(cell)]
    if not filled:
        return None
    label = last[filled[0]]
    is_total = TOTALS.fullmatch(fold(label))
    is_note = filled == [0] and len(last) > 1 and " " in fold(label) and read_number(label) is WORD
    if (is_total or is_note) and label not in table.columns[filled[0]].cells()[:-1]:
        return "totals" if is_total else "a footnote"
    if all(last[place] == 0 for place in filled) and any(
        table.share_of_numbers(column) < 0.5 for column in table.columns[: filled[0]]
    ):  # under no name; programs that write formulas save 0 as their value
        return "totals"
    return "totals" if _ends_in_sums(table, last) else None


def _ends_in_sums(table: Table, row: list[Cell]) -> bool:
    """Whether the last row holds the sums of the others, in most of its columns of numbers."""
    n_sums = n_numbers = 0
    for column, last in zip(table.columns, row, strict=True):
        if read_number(last) not in (None, WORD) and table.share_of_numbers(column) >= 0.5:
            try:
                values = table.read(column).values
            except ValueError:  # it is raised again if the column is used
                continue
            n_numbers += 1
            if np.isclose(np.nansum(values[:-1], dtype=float), values[-1], 1e-4, 0):
                n_sums += int(np.count_nonzero(np.nan_to_num(values[:-1])) >= 5)
    return 2 * n_sums > n_numbers
