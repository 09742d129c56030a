"""A large CSV file, parsed by Arrow on several threads and kept as compact columns."""

from __future__ import annotations

import csv
import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from kmeans_fast._threads import thread_count
from kmeans_fast.cli._arrow import fetch, numbers_of
from kmeans_fast.cli._delimited import Block, Delimited
from kmeans_fast.tables._cells import PADDED
from kmeans_fast.tables._table import Column, Table

BLOCK_BYTES = 1 << 20
MOST_THREADS = 8  # each holds a few blocks
NARROW_FIRST = (np.int16, np.float32, np.float64)
Piece = tuple[Block, NDArray[Any], Any]  # with its rows' lines, and their Arrow table


def read_blocks(source: Delimited, head: Table) -> tuple[list[Column], NDArray[Any], list[Block]]:
    """The columns, each row's line, and the blocks. `head` is a table of the first rows."""
    parser = Parser(source, head)
    while True:
        try:
            return parser.read()
        except NotNumbers as found:
            parser.numeric -= found.places


class NotNumbers(Exception):
    def __init__(self, places: set[int]) -> None:
        self.places = places


class Parser:
    """Columns whose every cell is a bare number are converted by Arrow; the rest stay text."""

    def __init__(self, source: Delimited, head: Table) -> None:
        self.source, self.decimal = source, head.decimal or head.shown_decimal or "."
        self.places = range(len(head.columns))
        source.file.seek(source.start)
        chunks = (
            np.frombuffer(raw, np.uint8) for raw in iter(lambda: source.file.read(1 << 18), b"")
        )
        self.most_rows = 1 + sum(int(np.count_nonzero((raw == 10) | (raw == 13))) for raw in chunks)
        spellings = (str.lower, str.upper, str.title, lambda text: text.replace("nan", "NaN"))
        self.blanks = sorted({spell(text) for text in head.blanks for spell in spellings})
        self.blanks = [text for text in self.blanks if text.lower() != "none"]  # or a category
        self.numeric = {place for place in self.places if self._is_bare(head, head.columns[place])}

    def _is_bare(self, head: Table, column: Column) -> bool:
        """Whether Arrow would read the first cells as `Table` does."""
        cells = [str(cell) for cell in column.cells() if str(cell).strip() not in self.blanks]
        try:
            values = [float(cell.replace(self.decimal, ".")) for cell in cells]
            known = head.read(column).values
        except ValueError:
            return False
        same = np.array_equal(values, known[~np.isnan(known)])
        return same and not any(map(PADDED.fullmatch, cells))

    def read(self) -> tuple[list[Column], NDArray[Any], list[Block]]:
        source, blocks, done = self.source, [], 0
        lines = np.empty(self.most_rows, np.min_scalar_type(source.size))
        numbers: dict[int, Any] = {at: np.empty(self.most_rows, np.int16) for at in self.numeric}
        texts: dict[int, list[Any]] = {at: [] for at in self.places if at not in numbers}
        for block, own_lines, table in self._pieces():
            blocks.append(block)
            lines[done : done + block.n_rows] = own_lines
            for place, cells in enumerate(table.columns if block.n_rows else ()):
                if place in numbers:
                    numbers[place] = _store(numbers[place], done, numbers_of(cells))
                else:
                    texts[place] += cells.chunks
            done += block.n_rows
            source.reach(block.stop / source.size)
        pa.default_memory_pool().release_unused()
        columns = [
            Column(name, numbers[at][:done]) if at in numbers else self._text(name, texts[at])
            for at, name in enumerate(source.names)
        ]
        return columns, lines[:done], blocks

    def _text(self, name: str, own: list[Any]) -> Column:
        encoding = self.source.encoding
        cells = pa.chunked_array(own)

        def texts(rows: slice) -> list[str]:
            return [cell.decode(encoding, "surrogateescape") for cell in fetch(cells, rows)]

        return Column(name, fetch=texts)

    def _pieces(self) -> Iterator[Piece]:
        source = self.source
        start, line = source.start, source.first_line
        n_threads = min(thread_count(source.arguments.n_threads), MOST_THREADS)
        ahead: deque[tuple[int, int, Future[Any]]] = deque()
        with ThreadPoolExecutor(n_threads) as pool:
            while start < source.size:
                if ahead and ahead[0][0] != start:  # the last record ran past its block
                    ahead.clear()
                source.file.seek(position := ahead[-1][1] if ahead else start)
                while len(ahead) <= n_threads and position < source.size:
                    raw = source.file.read(BLOCK_BYTES) + source.file.readline()
                    if not raw:
                        raise ValueError(
                            "The file shrank while it was read. Run the command again."
                        )
                    ahead.append(
                        (position, position := position + len(raw), pool.submit(self._simple, raw))
                    )
                _, stop, future = ahead.popleft()
                table, ending = future.result()
                if table is None or any(0 <= at - line < len(table) for at in source.skipped):
                    block, lines, table, n_lines = self._tidy(start, stop, line)
                else:
                    block, n_lines = Block(start, stop, line, len(table), ending), len(table)
                    lines = np.arange(line, line + n_lines)
                yield block, lines, table
                start, line = block.stop, line + n_lines

    def _simple(self, raw: bytes) -> tuple[Any, bytes]:
        """The block's table and line end, if each of its lines is one full row."""
        separator, octets = self.source.separator, np.frombuffer(raw, np.uint8)
        ending = b"\r\n" if raw.endswith(b"\r\n") else b"\n"
        n_lines = np.count_nonzero(octets == ord("\n"))
        if not raw.endswith(ending) or np.count_nonzero(octets == ord("\r")) != n_lines * (
            len(ending) - 1
        ):
            return None, ending
        if b'"' in raw:
            last = raw[raw.rfind(b"\n", 0, -1) + 1 :].decode("latin_1")
            is_open = "".join(next(csv.reader([last], delimiter=separator))).endswith("\n")
            if is_open or f'{separator} "'.encode() in raw:  # Arrow keeps a quote after a space
                return None, ending
        try:
            table = self._parse(raw, self.numeric)
        except pa.ArrowInvalid:
            return None, ending
        return (table if len(table) == n_lines and not self._has_blank_row(table) else None), ending

    def _has_blank_row(self, table: Any) -> bool:
        if any(not table[place].null_count for place in self.numeric):
            return False
        blank = np.ones(len(table), bool)
        for place in self.numeric:
            blank &= np.isnan(numbers_of(table[place]))
        texts = [table[place] for place in self.places if place not in self.numeric]
        return any(
            not any(
                cells[row].as_py().decode(self.source.encoding, "replace").strip()
                for cells in texts
            )
            for row in np.flatnonzero(blank).tolist()
        )

    def _tidy(self, start: int, stop: int, line: int) -> tuple[Block, NDArray[Any], Any, int]:
        """As `_pieces` gives them, from the `csv` module's records, and the lines taken."""
        text, lines, stop_at, n_lines = io.StringIO(), [], start, 0
        writer = csv.writer(text, delimiter=self.source.separator)
        for record in self.source.records(start, stop, line):
            stop_at, n_lines = stop_at + len(record.raw), n_lines + len(record.raw.splitlines())
            if self.source.is_row(record):
                writer.writerow(self.source.full_row(record))
                lines.append(record.line)
        raw = text.getvalue().encode(self.source.encoding, "surrogateescape")
        try:
            table = self._parse(raw, self.numeric) if lines else None
        except pa.ArrowInvalid:
            if not (places := {place for place in self.numeric if self._fails(raw, place)}):
                raise
            raise NotNumbers(places) from None
        return Block(start, stop_at, line, len(lines), None), np.array(lines, int), table, n_lines

    def _fails(self, raw: bytes, place: int) -> bool:
        try:
            self._parse(raw, {place})
        except pa.ArrowInvalid:
            return True
        return False

    def _parse(self, raw: bytes, numeric: set[int]) -> Any:
        types = {str(at): pa.float64() if at in numeric else pa.binary() for at in self.places}
        return pyarrow.csv.read_csv(
            pa.BufferReader(raw),
            pyarrow.csv.ReadOptions(
                column_names=[*types], use_threads=False, block_size=len(raw) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=self.source.separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=self.blanks, decimal_point=self.decimal
            ),
        )


def _store(column: NDArray[Any], start: int, values: NDArray[np.float64]) -> NDArray[Any]:
    """Into the column, or a wider copy if it cannot hold them: short cells take little memory."""
    for kind in NARROW_FIRST[NARROW_FIRST.index(column.dtype.type) :]:
        if kind is not column.dtype.type:
            column, before = np.empty(len(column), kind), column
            column[:start] = before[:start]
        stored = column[start : start + len(values)]
        with np.errstate(invalid="ignore", over="ignore"):
            stored[:] = values
        if (
            kind is np.float64
            or ((stored == values) | (values != values) & (stored != stored)).all()
        ):
            break
    return column
