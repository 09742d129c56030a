"""Counts, tolerances, choices and seeds."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from kmeans_fast import _core
from kmeans_fast._types import METRICS, Stored
from kmeans_fast._validation.sparse import is_sparse

MOST_CLUSTERS = 1 << 27
MOST_MEDIAN_ROWS = 2**31 - 1
CHOICE_TYPES, INTEGERS = (str, bool, type(None), np.bool_), (int, np.integer)


def check_count(value: Any, name: str, alternative: str = "", least: int = 1) -> int:
    is_integer = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_integer or value < least:
        raise ValueError(f"{name} is {value!r}. Give an integer of at least {least}{alternative}.")
    return int(value)


def check_n_clusters(value: Any, name: str = "n_clusters") -> int:
    if (n_clusters := check_count(value, name)) > MOST_CLUSTERS:
        raise ValueError(f"{name} is {n_clusters}. The limit is {MOST_CLUSTERS} clusters.")
    return n_clusters


def check_enough_rows(n_clusters: int, rows: _core.Rows, name: str = "n_clusters") -> None:
    weights, n_usable = rows.weights, rows.n
    if weights is not None:  # a weight whose share of the total underflows can never be drawn
        n_usable = int(np.count_nonzero(weights / (weights.sum() or 1)))
    reasons = []
    if n_usable < rows.n and rows.given_weights is not None:
        reasons.append(" whose sample_weight is not zero or negligible")
    if weights is not rows.given_weights:
        reasons.append(" that are not all zeros (which have no direction)")
    if rows.trim:
        n_usable -= int(rows.trim * n_usable)
        reasons.append(f" that trim={rows.trim:g} keeps")
    if n_clusters > n_usable:
        raise ValueError(
            f"{name} is {n_clusters}, but X has only {n_usable} rows{' and'.join(reasons)}. "
            f"Ask for at most {n_usable} clusters."
        )


def check_metric(value: Any, X: Stored) -> None:
    if type(value) is str and value == "euclidean":
        return
    check_choice(value, "metric", METRICS)
    if value == "manhattan" and is_sparse(X):
        raise ValueError(
            "metric='manhattan' is not built for sparse X. Pass X.toarray(), or use 'cosine'."
        )
    if value == "manhattan" and len(X) > MOST_MEDIAN_ROWS:
        raise ValueError(f"X has {len(X)} rows, and metric='manhattan' takes {MOST_MEDIAN_ROWS}.")


def check_trim(value: Any) -> float:
    if not (is_number(value) and 0 <= value < 1):
        raise ValueError(
            f"trim is {value!r}. Give the share of the weight to set aside, from 0 to below 1, "
            "such as 0.01."
        )
    return float(value)


def is_number(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def check_ks(values: Any) -> Sequence[int]:
    if isinstance(values, range) and values and values.step > 0:  # too long a one is not walked
        check_n_clusters(values[0], "ks[0]")
        check_n_clusters(values[-1], "The last of ks")
        return values
    if not isinstance(values, Iterable):
        raise ValueError(
            f"ks is {values!r}. Give the numbers of clusters to try, such as range(1, 11)."
        )
    ks: list[int] = []
    for position, value in enumerate(values):
        ks.append(check_n_clusters(value, f"ks[{position}]"))
        if position and ks[-1] <= ks[-2]:
            raise ValueError(
                f"ks has {ks[-1]} after {ks[-2]}. Give increasing numbers of clusters."
            )
    if not ks:
        raise ValueError("ks is empty. Give the numbers of clusters to try, such as range(1, 11).")
    return ks


def check_tolerance(value: Any) -> float:
    if not (is_number(value) and 0 <= value < math.inf):
        raise ValueError(f"tol is {value!r}. Give a finite number of at least 0.")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[object], alternative: str = "") -> None:
    if not (isinstance(value, CHOICE_TYPES) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} is {value!r}. Choose one of {listed}{alternative}.")


def check_seed(value: Any) -> None:
    if value is None or (isinstance(value, INTEGERS) and 0 <= value < 1 << 32):
        return
    if not isinstance(value, np.random.RandomState | np.random.Generator):
        raise ValueError(
            f"random_state is {value!r}. Give an integer from 0 to 2**32 - 1, "
            "a NumPy RandomState or Generator, or None."
        )
