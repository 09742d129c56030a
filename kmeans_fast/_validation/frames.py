"""Frames and Dask collections, recognised by their attributes so that no library is imported."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kmeans_fast._validation.copying import CountThreads, copy_rows

SLICE_VALUES = 1 << 20


def is_dask(values: Any) -> bool:
    """Dask is loaded already if the answer is yes. xarray's types have the method in any case."""
    dask = sys.modules.get("dask") if hasattr(type(values), "__dask_graph__") else None
    return dask is not None and bool(dask.is_dask_collection(values))


def frame_to_array(frame: Any, name: str, count_threads: CountThreads) -> NDArray[Any]:
    """Column types are checked first, because converting a frame turns dates into numbers."""
    is_pandas, dtypes = hasattr(frame, "iloc"), list(frame.dtypes)
    kinds = {dtype: str(dtype) for dtype in set(dtypes)}
    for column, dtype in zip(frame.columns, dtypes, strict=True):
        numeric = dtype.kind in "biuf" if is_pandas else dtype.is_numeric()
        if not (numeric or kinds[dtype] in ("Boolean", "object")):
            raise ValueError(
                f"{name} has type {dtype} in column {column!r}. "
                "Drop that column, or encode it as numbers."
            )
    if "object" in kinds.values():
        return np.asarray(frame)  # to be checked value by value
    narrow = all(kind.lower().startswith(("float16", "float32")) for kind in kinds.values())
    # Frames convert to column order, so converting one whole would take a second copy.
    array = np.empty(frame.shape, np.float32 if narrow else np.float64)
    step = 1 + SLICE_VALUES // max(len(dtypes), 1)
    for start in range(0, len(array), step):
        part = slice(start, start + step)
        if is_pandas:
            values = (frame.iloc[part] if len(array) > step else frame).to_numpy(
                array.dtype, na_value=np.nan
            )
        else:
            values = (frame[part] if narrow else frame[part].cast(float)).to_numpy()
        copy_rows(values, array[part], count_threads)
    return array


def column_names(values: Any) -> NDArray[Any] | None:
    is_arrow = hasattr(type(values), "column_names")  # whose `columns` are the data
    names = getattr(values, "column_names" if is_arrow else "columns", None)
    if names is None or not all(isinstance(name, str) for name in names):
        return None
    return np.array(list(names), dtype=object)


def check_columns(values: Any, fitted: NDArray[Any] | None) -> None:
    if fitted is None or (names := column_names(values)) is None:
        return
    for position, (name, expected) in enumerate(zip(names, fitted, strict=False)):
        if name != expected:
            advice = "Pass X[list(model.feature_names_in_)]"
            if not {*fitted} <= {*names}:
                advice = "Give the columns of model.feature_names_in_, prepared as for the fit"
            raise ValueError(
                f"X has {name!r} as column {position}, where the model was fitted on {expected!r}. "
                f"{advice}."
            )


def check_names(values: Any, n_features: int) -> list[str]:
    names = [f"feature {j}" for j in range(n_features)] if values is None else [*map(str, values)]
    if len(names) != n_features:
        raise ValueError(
            f"feature_names has {len(names)} names for {n_features} features. Give one for each."
        )
    return names
