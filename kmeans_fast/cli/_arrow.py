"""Parquet, through Arrow."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kmeans_fast.cli._layout import Row
from kmeans_fast.cli._source import LEFT_OUT, Source
from kmeans_fast.tables._table import Column, unused_name


def numbers_of(cells: Any) -> NDArray[np.float64]:
    """A chunked array of doubles, with NaN for nulls. Arrow's `to_numpy` would load pandas."""
    parts = []
    for chunk in filter(len, cells.chunks):
        (valid, data), rows = chunk.buffers(), slice(chunk.offset, chunk.offset + len(chunk))
        values = np.frombuffer(data, np.float64, rows.stop)[rows]
        if chunk.null_count:
            bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
            values = np.where(bits[rows], values, np.nan)
        parts.append(values)
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0), *parts])


class Parquet(Source):
    format = "parquet"

    def read(self) -> list[Column]:
        import pyarrow.parquet

        try:
            self.data = pyarrow.parquet.ParquetFile(self.file).read()
        except (pa.ArrowException, OSError) as error:
            raise ValueError(f"The file is not whole Parquet ({error}). Export it again.") from None
        self.names, self.lines = self.data.column_names, range(1, len(self.data) + 1)
        return [*map(_column, self.names, self.data.columns)]

    def rows(self) -> Iterator[Row]:
        for batch in self.data.to_batches(10_000):
            yield from zip(*(cells.to_pylist() for cells in batch.columns), strict=True)

    def write(self, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
        _write(self.data, out, name, labels)


def write_parquet(source: Source, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
    """A column of numbers is written as numbers if no cell changes by it, and otherwise as text."""
    columns: dict[str, Any] = {}
    for place, cells in enumerate(zip(*source.typed_rows(), strict=True)):
        own = unused_name(source.names[place] or f"column {place + 1}", columns)
        columns[own] = _array_of(cells)
    _write(pa.table(columns), out, name, labels)


def _array_of(cells: Sequence[Any]) -> Any:
    """Arrow would force mixed cells into one of their types, dropping a time or making True 1."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {date, datetime}:  # a sheet gives midnight as a date
        return pa.array([datetime.combine(c, time()) if type(c) is date else c for c in cells])
    try:
        if len(kinds) <= 1 or kinds == {int, float}:
            return pa.array(cells)
    except (pa.ArrowException, OverflowError):
        pass
    except UnicodeError:
        return pa.array([str(cell or "").encode(errors="surrogateescape") for cell in cells])
    return pa.array([None if cell is None else str(cell) for cell in cells])


def _write(data: Any, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
    import pyarrow.parquet

    valid = pa.py_buffer(np.packbits(labels != LEFT_OUT, bitorder="little"))
    cells = pa.Array.from_buffers(pa.int32(), len(labels), [valid, pa.py_buffer(labels)])
    pyarrow.parquet.write_table(data.append_column(name, cells), out)


def _column(name: str, cells: Any) -> Column:
    kind, types = cells.type, pa.types
    numeric = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
    if name.startswith("__index_level_"):  # pandas's row labels
        role = "id"
    elif any(test(kind) for test in numeric):
        return Column(name, numbers_of(cells.cast(pa.float64(), safe=False)))
    else:
        role = "date" if types.is_temporal(kind) else "text" if types.is_dictionary(kind) else ""
    return Column(name, fetch=lambda rows: fetch(cells, rows), kind=role or None)


def fetch(cells: Any, rows: slice) -> list[Any]:
    picked = range(len(cells))[rows]
    if picked.step == 1:
        return list(cells.slice(picked.start, len(picked)).to_pylist())
    return [cells[row].as_py() for row in picked]
