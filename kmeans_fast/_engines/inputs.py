"""Dask collections as two-dimensional arrays, with weights that are cut to match."""

# mypy: allow-untyped-calls

from __future__ import annotations

import math
from typing import Any

import numpy as np

from kmeans_fast._validation import check_weights, is_dask
from kmeans_fast._validation.arrays import check_shape, is_real


def as_dask_array(values: Any) -> Any:
    X = unwrap(values, "X")
    check_shape(X, X, "X")
    if math.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")
    return X


def unwrap(values: Any, name: str) -> Any:
    """The array in a Dask frame or series, or behind xarray's labels."""
    from dask.array import Array

    if hasattr(type(values), "to_dask_array"):
        return values.to_dask_array()
    if not isinstance(array := getattr(values, "data", values), Array):
        array = values
    if not isinstance(array, Array):
        raise ValueError(f"{name} is a {type(values).__name__}. Give a Dask array or data frame.")
    return array


def with_weights(X: Any, sample_weight: Any) -> tuple[Any, Any]:
    """X, and None, one weight for every row, or a Dask array with the same rows to a chunk."""
    from dask.array import from_array

    if sample_weight is None:
        return X, None
    if is_real(sample_weight):
        return X, np.asarray(check_weights(sample_weight, 1))[0]
    X = with_known_chunks(X)
    if not is_dask(sample_weight):
        return X, from_array(check_weights(sample_weight, len(X)), X.chunks[:1], name=False)
    weights = with_known_chunks(unwrap(sample_weight, "sample_weight"))
    if weights.shape != X.shape[:1]:
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {len(X)} rows. "
            "Give one value per row."
        )
    return X, weights.rechunk(X.chunks[:1])


def with_known_chunks(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if math.isnan(array.size) else array
