"""NumPy's .npy: a matrix, a vector, or an array with named fields."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from kmeans_fast.cli._layout import Row
from kmeans_fast.cli._source import LEFT_OUT, Source
from kmeans_fast.tables._table import Column


class Npy(Source):
    format = "npy"

    def read(self) -> list[Column]:
        try:
            self.array = array = np.lib.format.read_array(self.file, allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise ValueError(
                f"The file is not a whole array of numbers ({error}). Save one with numpy.save."
            ) from None
        fields = array.dtype.names
        if array.ndim not in ((1,) if fields else (1, 2)) or array.dtype.kind == "c":
            raise ValueError(
                f"The array has shape {array.shape} and type {array.dtype}. "
                "Save real numbers, with a row for each sample."
            )
        self.columns = [array[name] for name in fields] if fields else [*np.atleast_2d(array.T)]
        self.names = list(fields or (f"column {n + 1}" for n in range(len(self.columns))))
        self.lines = range(len(array))
        return [*map(_column, self.names, self.columns)]

    def rows(self) -> Iterator[Row]:
        for start in range(0, len(self.array), 10_000):
            parts = (column[start : start + 10_000].tolist() for column in self.columns)
            yield from zip(*parts, strict=True)

    def write(self, out: BinaryIO, name: str, labels: NDArray[Any]) -> None:
        """An array has no empty cell, so a row that was left out gets -1."""
        array, labels = self.array, np.where(labels == LEFT_OUT, -1, labels)
        if array.dtype.names:
            from numpy.lib.recfunctions import append_fields

            np.save(out, append_fields(array, name, labels, usemask=False))
        else:
            kind = np.min_scalar_type(-1 - labels.max(initial=0))
            if array.dtype == np.uint64 and array.max() > 2**53:  # with a signed type it is float64
                if labels.min() < 0:
                    raise ValueError("uint64 cannot hold the label -1. Write .csv or .parquet.")
                kind = array.dtype
            np.save(out, np.column_stack([array, labels.astype(kind)]))


def _column(name: str, values: NDArray[Any]) -> Column:
    if values.dtype.kind in "biuf" and values.ndim == 1:
        return Column(name, np.ascontiguousarray(values))
    kind = "date" if values.dtype.kind in "mM" else None
    return Column(name, fetch=lambda rows: values[rows].tolist(), kind=kind)
