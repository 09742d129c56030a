"""A large CSV file, parsed by Arrow on several threads and kept as compact columns."""

from __future__ import annotations

import csv
import io
from collections import deque
from collections.abc import Collection, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from kmeans_fast._threads import thread_count
from kmeans_fast.cli._arrow import fetch, numbers_of
from kmeans_fast.cli._conversion import Conversion, bytes_of
from kmeans_fast.cli._records import Block, Records
from kmeans_fast.tables._table import Column, Table

BLOCK_BYTES = 1 << 20
MOST_THREADS = 8  # each holds a few blocks
LF, CR = b"\n\r"
NARROW_FIRST = (np.int8, np.int16, np.float32, np.float64)
Piece = tuple[Block, NDArray[Any], Any]  # with its rows' lines, and their Arrow table


def read_blocks(source: Records, head: Table) -> tuple[list[Column], NDArray[Any], list[Block]]:
    """The columns, each row's line, and the blocks. `head` is a table of the first rows."""
    conversion = Conversion(source, head)
    parser = Parser(source, conversion)
    while (found := parser.read()) is None:
        conversion.numeric -= conversion.refused
    return found


class Parsed(NamedTuple):
    table: Any
    ends: NDArray[Any]
    lines: NDArray[Any]  # where each row starts, counted from the block's first line
    n_lines: int


class Parser:
    def __init__(self, source: Records, conversion: Conversion) -> None:
        self.source, self.conversion, self.places = source, conversion, range(len(source.names))
        chunks = (np.frombuffer(raw, np.uint8) for raw in source.chunks(source.start))
        self.most_rows = 1 + sum(int(np.count_nonzero((raw == LF) | (raw == CR))) for raw in chunks)

    @property
    def numeric(self) -> frozenset[int]:
        return self.conversion.numeric

    def read(self) -> tuple[list[Column], NDArray[Any], list[Block]] | None:
        """None as soon as one of the numeric columns is refused."""
        source, blocks, done = self.source, [], 0
        lines = np.empty(self.most_rows, np.min_scalar_type(source.size))
        numbers: dict[int, Any] = {at: np.empty(self.most_rows, np.int8) for at in self.numeric}
        texts: dict[int, list[Any]] = {at: [] for at in self.places if at not in numbers}
        with closing(self._pieces()) as pieces:
            for block, own_lines, table in pieces:
                if self.numeric & self.conversion.refused:
                    return None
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
        self.conversion.conclude(columns, done)
        return None if self.numeric & self.conversion.refused else (columns, lines[:done], blocks)

    def _text(self, name: str, own: list[Any]) -> Column:
        encoding = self.source.encoding
        cells = pa.chunked_array(own)

        def texts(rows: slice) -> list[str]:
            return [cell.decode(encoding, "surrogateescape") for cell in fetch(cells, rows)]

        return Column(name, fetch=texts)

    def _pieces(self) -> Generator[Piece, None, None]:
        source = self.source
        start, line = source.start, source.first_line
        n_threads = min(thread_count(source.arguments.n_threads), MOST_THREADS)
        ahead: deque[tuple[int, int, Future[Parsed | None]]] = deque()
        with ThreadPoolExecutor(n_threads) as pool:
            while start < source.size:
                if ahead and ahead[0][0] != start:  # the last record ran past its block
                    ahead.clear()
                position = ahead[-1][1] if ahead else start
                while len(ahead) <= n_threads and position < source.size:
                    raw = self._cut(position)
                    ahead.append((position, position + len(raw), pool.submit(self._simple, raw)))
                    position += len(raw)
                _, stop, future = ahead.popleft()
                parsed = future.result()
                if parsed and not any(0 <= at - line < parsed.n_lines for at in source.skipped):
                    table, ends, lines, n_lines = parsed
                    block, lines = Block(start, stop, line, len(table), ends), lines + line
                else:
                    block, lines, table, n_lines = self._tidy(start, stop, line)
                yield block, lines, table
                start, line = block.stop, line + n_lines

    def _cut(self, start: int) -> bytes:
        """Whole lines, and a few more if a quote seems open. `_simple` checks the guess."""
        file = self.source.file
        file.seek(start)
        if not (raw := file.read(BLOCK_BYTES) + file.readline()):
            raise ValueError("The file shrank while it was read. Run the command again.")
        if b'"' in raw and np.count_nonzero(np.frombuffer(raw, np.uint8) == ord('"')) % 2:
            for more in islice(file, 100):
                raw += more
                if more.count(b'"') % 2:
                    break
        return raw

    def _simple(self, raw: bytes) -> Parsed | None:
        """None unless Arrow reads the block as the `csv` module would, and finds only full rows."""
        octets = np.frombuffer(raw, np.uint8)
        feeds = np.flatnonzero(octets == LF)
        after_return = octets[feeds - 1] == CR
        if not raw.endswith(b"\n") or np.count_nonzero(octets == CR) != after_return.sum():
            return None
        if b'"' in raw and f'{self.source.separator} "'.encode() in raw:
            return None
        try:
            table = self._convert(raw)
        except pa.ArrowInvalid:
            return None
        heights = np.ones(len(table), np.int64)
        for place in self.places if b'"' in raw else ():
            if place not in self.numeric:
                heights += _count_line_feeds(table[place])
        last_lines = np.cumsum(heights) - 1
        # A quote that is left open takes the block's last line end into its cell.
        if last_lines[-1] != len(feeds) - 1 or self._has_blank_row(table):
            return None
        ends = (feeds - after_return)[last_lines].astype(np.min_scalar_type(len(raw)))
        return Parsed(table, ends, last_lines + 1 - heights, len(feeds))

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
            table = self._convert(raw) if lines else None
        except pa.ArrowInvalid:
            if not (places := {place for place in self.numeric if self._fails(raw, place)}):
                raise
            self.conversion.refused |= places
            table = None
        return Block(start, stop_at, line, len(lines), None), np.array(lines, int), table, n_lines

    def _fails(self, raw: bytes, place: int) -> bool:
        try:
            self._parse(raw, {place})
        except pa.ArrowInvalid:
            return True
        return False

    def _convert(self, raw: bytes) -> Any:
        table = self._parse(raw, self.numeric)
        self.conversion.inspect(raw, table, lambda places: self._parse(raw, (), only=places))
        return table

    def _parse(self, raw: bytes, numeric: Collection[int], only: Collection[int] = ()) -> Any:
        types = {str(at): pa.float64() if at in numeric else pa.binary() for at in self.places}
        return pyarrow.csv.read_csv(
            pa.BufferReader(raw),
            pyarrow.csv.ReadOptions(
                column_names=[*types], use_threads=False, block_size=len(raw) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.source.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                include_columns=[*map(str, only)],
                null_values=self.conversion.blanks,
                decimal_point=self.conversion.decimal,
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


def _count_line_feeds(cells: Any) -> NDArray[Any]:
    """In each cell. Arrow's own function for this takes longer to load than to run."""
    edges, octets = bytes_of(cells)
    return np.diff(np.searchsorted(np.flatnonzero(octets == LF), edges))
