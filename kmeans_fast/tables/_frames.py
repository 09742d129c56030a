"""To and from pandas and polars frames, without importing a library that the user did not."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from kmeans_fast.tables._table import Column, Table


def table_of(frame: Any, na_values: Sequence[object]) -> Table:
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in libraries and frame.ndim == 2:
        library, columns = "pandas", [_from_pandas(*item) for item in frame.items()]
    elif "polars" in libraries and hasattr(frame, "get_columns"):
        library, columns = "polars", [*map(_from_polars, frame.get_columns())]
    else:
        raise TypeError(
            f"X is a {type(frame).__name__}. TableKMeans takes a pandas or polars DataFrame; "
            "use KMeans for an array, and collect a lazy frame first."
        )
    if not len(frame):
        raise ValueError("X has no rows. Give a frame with at least one.")
    return Table(columns, len(frame), na_values, library=library)


def frame_of(columns: dict[str, Any], library: str | None) -> Any:
    for name in (library, "pandas", "polars"):
        if name in ("pandas", "polars") and find_spec(name):
            return import_module(name).DataFrame(columns)
    raise ImportError("profile needs pandas or polars. Install one with: pip install pandas")


def _from_pandas(name: object, series: Any) -> Column:
    dtype = series.dtype
    if dtype.kind in "biuf":
        plain = isinstance(dtype, np.dtype)
        values = series.to_numpy() if plain else series.to_numpy(np.float64, na_value=np.nan)
        return Column(str(name), values)
    is_date = dtype.kind in "mM" or dtype.name.startswith("period")
    return Column(
        str(name),
        fetch=lambda rows: series.iloc[rows].astype(object).to_numpy(na_value=None).tolist(),
        kind="date" if is_date else "text" if dtype.name == "category" else None,
    )


def _from_polars(series: Any) -> Column:
    dtype = series.dtype
    if str(dtype) in ("Int64", "UInt64") and not series.has_nulls():  # long codes keep their digits
        return Column(series.name, series.to_numpy())
    if dtype.is_numeric() or str(dtype) == "Boolean":
        return Column(series.name, series.cast(float).to_numpy())
    is_category = str(dtype).startswith(("Categorical", "Enum"))
    return Column(
        series.name,
        fetch=lambda rows: series[rows].to_list(),
        kind="date" if dtype.is_temporal() else "text" if is_category else None,
    )
