"""Counts, tolerances, choices and seeds."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from kmeans_fast._types import Vector

MOST_CLUSTERS = 1 << 27


def check_count(value: Any, name: str, alternative: str = "", least: int = 1) -> int:
    is_integer = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    if not is_integer or value < least:
        raise ValueError(f"{name} is {value!r}. Give an integer of at least {least}{alternative}.")
    return int(value)


def check_n_clusters(value: Any, name: str = "n_clusters") -> int:
    if (n_clusters := check_count(value, name)) > MOST_CLUSTERS:
        raise ValueError(f"{name} is {n_clusters}. The limit is {MOST_CLUSTERS} clusters.")
    return n_clusters


def check_enough_rows(
    n_clusters: int, n_rows: int, weights: Vector | None, name: str = "n_clusters"
) -> None:
    # A weight whose share of the total underflows can never be drawn.
    n_usable = n_rows if weights is None else np.count_nonzero(weights / weights.sum())
    if n_clusters > n_usable:
        which = "" if n_usable == n_rows else " whose sample_weight is not zero or negligible"
        raise ValueError(
            f"{name} is {n_clusters}, but X has only {n_usable} rows{which}. "
            f"Ask for at most {n_usable} clusters."
        )


def check_ks(values: Any) -> list[int]:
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
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if not (is_number and 0 <= value < math.inf):
        raise ValueError(f"tol is {value!r}. Give a finite number of at least 0.")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[object], alternative: str = "") -> None:
    if not (isinstance(value, str | bool | np.bool_ | None) and value in choices):
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} is {value!r}. Choose one of {listed}{alternative}.")


def check_seed(value: Any) -> None:
    if value is None or (isinstance(value, int | np.integer) and 0 <= value < 1 << 32):
        return
    if not isinstance(value, np.random.RandomState | np.random.Generator):
        raise ValueError(
            f"random_state is {value!r}. Give an integer from 0 to 2**32 - 1, "
            "a NumPy RandomState or Generator, or None."
        )
