"""CSV and TSV. The output is the input's own bytes, with a cell added to each record.

The `csv` module defines how a file is read. Large files go to Arrow's parser a block at a time,
and the `csv` module first tidies any block that holds more than full rows.
"""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from kmeans_fast.cli._formats import format_of
from kmeans_fast.cli._layout import HEAD_ROWS, Row, find_header, is_blank
from kmeans_fast.cli._records import SAMPLE_BYTES, Block, Record, Records
from kmeans_fast.cli._source import LEFT_OUT, columns_of
from kmeans_fast.tables._cells import BLANKS, WORD, read_number
from kmeans_fast.tables._selection import ID_NAME, words_of
from kmeans_fast.tables._table import Column, Table

SEPARATORS = ",;\t|"
TYPING_ROWS = 200  # these propose the columns that Arrow converts
SMALL_BYTES = 1 << 18  # loading Arrow would take longer than it saves


class Delimited(Records):
    format, unit, is_sheet = "csv", "line", True

    def read(self) -> list[Column]:
        csv.field_size_limit(2**31 - 1)
        self._choose_encoding()
        self.separator = self.arguments.separator or self._sniff()
        self.doubts_points = self.separator == ";"
        self.skipped = set(self.arguments.skip_rows)
        head = self._read_head()[:TYPING_ROWS]
        if self.size > SMALL_BYTES and head:
            from kmeans_fast.cli._blocks import read_blocks

            self.lines = [record.line for record in head]
            sample = self.table_of(columns_of(self.names, [r.cells for r in head]), len(head))
            columns, self.lines, self.blocks = read_blocks(self, sample)
            return columns
        records = [*self.data(self.start, self.size, self.first_line)]
        self.lines = [record.line for record in records]
        self.blocks = [Block(self.start, self.size, self.first_line, len(records), None)]
        return columns_of(self.names, [record.cells for record in records])

    def table(self) -> Table:
        table = super().table()
        if format_of(self.arguments.output) != "csv":  # for `typed_rows`, when the table is gone
            self.has_points = "," not in (self.arguments.decimal, *table.shown_marks)
        return table

    def rows(self) -> Iterator[Row]:
        return (record.cells for record in self.data(self.start, self.size, self.first_line))

    def typed_rows(self) -> Iterator[Row]:
        found: list[set[type | None]] = [set() for _ in self.names]
        for row in self.rows():
            for own, cell in zip(found, row, strict=True):
                own.add(str if str in own else _kind(str(cell)))
        kinds: list[Any] = [
            int
            if own - {None} == {int}
            else float
            if self.has_points and own - {None, int} == {float}
            else str
            for own in found
        ]
        for row in self.rows():
            yield [
                kind(cell) if cell and (kind is str or str(cell).lower() not in BLANKS) else None
                for kind, cell in zip(kinds, row, strict=True)
            ]

    def write(self, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
        sink = io.BytesIO() if self.wide_encoding else out
        self.file.seek(0)
        sink.write(self.file.read(self.start - len(self.header.raw if self.header else b"")))
        separator = self.separator.encode()
        if self.header:
            cell = io.StringIO()
            csv.writer(cell, delimiter=self.separator).writerow([name])
            added = separator + cell.getvalue()[:-2].encode(self.encoding)
            sink.write(self._extend(self.header, added, self.n_row_names))
        texts = [b"" if n == LEFT_OUT else b"%d" % n for n in range(LEFT_OUT, labels.max() + 1)]
        cells, done = np.array([separator + text for text in texts], object), 0
        for block in self.blocks:
            own = cells[labels[done : done + block.n_rows] - LEFT_OUT].tolist()
            sink.write(self._insert(block, own))
            done += block.n_rows
            self.reach(block.stop / self.size)
        if isinstance(sink, io.BytesIO) and self.wide_encoding:
            out.write(sink.getvalue().decode().encode(self.wide_encoding))

    def _insert(self, block: Block, cells: list[bytes]) -> bytes:
        """The block's bytes, with each row's new cell."""
        if block.ends is not None:
            self.file.seek(block.start)
            raw = np.frombuffer(self.file.read(block.stop - block.start), np.uint8)
            places = np.repeat(block.ends.astype(np.intp), [*map(len, cells)])
            return np.insert(raw, places, np.frombuffer(b"".join(cells), np.uint8)).tobytes()
        parts, remaining = [], iter(cells)
        for record in self.records(block.start, block.stop, block.line):
            if self.is_row(record):
                parts.append(self._extend(record, next(remaining)))
            elif len(record.cells) == len(self.names) > 1:
                parts.append(self._extend(record, self.separator.encode()))
            else:
                parts.append(record.raw)
        return b"".join(parts)

    def _extend(self, record: Record, added: bytes, n_unwritten: int = 0) -> bytes:
        """Fill a short record with empty cells, and put `added` before its line end."""
        text = record.raw.rstrip(b"\r\n")
        padding = self.separator.encode() * (len(self.names) - len(record.cells) - n_unwritten)
        return text + padding + added + record.raw[len(text) :]

    def _choose_encoding(self) -> None:
        """Afterwards `file` is in an encoding in which ASCII stands for itself."""
        self.encoding, self.wide_encoding = self.arguments.encoding, None
        if not self.encoding:
            # Of one line, so that stray bytes further down do not garble the names.
            lines = (chunk.splitlines() for chunk in self.chunks(0) if not chunk.isascii())
            line = next((line for line in next(lines, ()) if not line.isascii()), b"")
            line += b" " * (len(line) % 2)  # for UTF-16's pairs
            match = from_bytes(line, cp_isolation=["utf_8", "utf_16"], threshold=np.inf).best()
            self.encoding = match.encoding if match else "cp1252"
            if self.encoding == "utf_16" and line.startswith(codecs.BOM_UTF16_BE):
                self.encoding = "utf_16_be"  # so that it is written back in that order
        self.file.seek(0)
        if "a".encode(self.encoding) != b"a":
            self.wide_encoding, self.encoding = self.encoding, "utf_8"
            self.file = io.BytesIO(self.file.read().decode(self.wide_encoding).encode())
        self.start = 3 * (self.file.read(3) == "\ufeff".encode())
        self.size = self.file.seek(0, io.SEEK_END)

    def _sniff(self) -> str:
        self.file.seek(self.start)
        lines = self.file.read(SAMPLE_BYTES).splitlines()[:100]
        sample = b"\n".join(lines).decode(self.encoding, "replace")
        if len(re.findall(r"[\0-\10]", sample)) > 2 + len(sample) // 10 or sample.startswith(
            "PK\3\4"
        ):
            raise ValueError(
                "The file is not text. Give a CSV, TSV, .parquet, .xlsx or .npy file, "
                "or name the --encoding, such as utf-16-le."
            )
        found = [separator for separator in SEPARATORS if separator in sample] or [","]
        if len(found) == 1:
            return found[0]
        from clevercsv import Detector

        dialect = Detector().detect(sample.replace("\0", ""), delimiters=found)
        if dialect is None or not dialect.delimiter:
            raise ValueError(f"The separator may be any of {found}. Name it with --separator.")
        return str(dialect.delimiter)

    def _read_head(self) -> list[Record]:
        """Settle the names and where the rows start, and return the first rows."""
        everything = [*islice(self.records(self.start, self.size, 1), HEAD_ROWS)]
        self.skipped |= {record.line for record in everything[:10] if _is_rule(record.cells)}
        head = [record for record in everything if record.line not in self.skipped]
        self.has_header, line = find_header(
            [record.cells for record in head], [r.line for r in head], self.arguments.header_row
        )
        self.note_header(line)
        n_above = sum(record.line < line + self.has_header for record in everything)
        self.header = everything[n_above - 1] if self.has_header else None
        self.start += sum(len(record.raw) for record in everything[:n_above])
        below = everything[n_above:]
        self.first_line = below[0].line if below else line + 1
        self._name_columns([record for record in below if self.is_row(record)])
        stop = self.start + sum(len(record.raw) for record in below)
        return [*self.data(self.start, stop, self.first_line)]

    def _name_columns(self, rows: list[Record]) -> None:
        width = Counter(len(row.cells) for row in rows).most_common(1)[0][0] if rows else 0
        self.names = list(self.header.cells) if self.header else [""] * width
        self.n_row_names, spare = 0, width - len(self.names)
        if spare > 0 and all(is_blank(row.cells[-spare:]) for row in rows):
            self.names += [""] * spare
        elif spare == 1 and _have_row_names(self.names, rows):
            self.names, self.n_row_names = ["", *self.names], 1


def _have_row_names(names: list[str], rows: list[Record]) -> bool:
    """R writes no header over them. They are quoted, words, or the rows' numbers."""
    if all(row.cells[0] == str(number) for number, row in enumerate(rows, 1)):
        # The numbers may instead be the ids, with a cell too many at the other end.
        return not ID_NAME.search(words_of(names[0])) or rows[0].raw[:1] == b'"'
    return all(row.raw[:1] == b'"' or read_number(row.cells[0]) is WORD for row in rows)


def _is_rule(cells: list[str]) -> bool:
    """As database clients draw under the names."""
    return {*"".join(cells).strip()} == {"-"} and "---" in "|".join(cells)


def _kind(cell: str) -> type | None:
    """A number only if it is bare and loses no digit: 0001 and 1e5 stay as they are."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", cell):
        return int
    if re.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+", cell):
        return float if Decimal(cell) == Decimal(repr(float(cell))) else str
    return None if cell.lower() in BLANKS else str
