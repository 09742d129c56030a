"""From a table's columns to the matrix that is clustered, and from centres back to their units."""

from __future__ import annotations

import mmap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kmeans_fast import _core
from kmeans_fast._types import Matrix, Vector
from kmeans_fast.tables._report import Report
from kmeans_fast.tables._scaling import learn_scale
from kmeans_fast.tables._selection import may_be_codes, reason_to_skip
from kmeans_fast.tables._table import Column, Table

MOST_CATEGORIES = 200
BLOCK_VALUES = 1 << 18  # the most that are held as float64 copies, on their way into the matrix
# Above this many values, memory matters more than the digits of a scaled feature past its seventh.
MOST_DOUBLES = 1 << 23
BLANK, UNSEEN = -1, -2


@dataclass
class Feature:
    """How one column is prepared. A category stands as its place in `categories`."""

    name: str
    categories: list[str] | None = None
    fill: float | None = None
    log: bool = False
    offset: float = 0.0
    spread: float = 1.0
    decimal: str | None = None  # settles a later table's 1,234 if nothing in that table does

    @property
    def names(self) -> list[str]:
        if self.categories is None:
            return [self.name]
        return [f"{self.name}={category}" for category in self.categories]

    def gaps(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        gaps: NDArray[np.bool_] = np.isnan(values) if self.categories is None else values == BLANK
        return gaps

    def unscaled(self, values: NDArray[Any]) -> list[Vector]:
        """A contiguous column for each of `names`."""
        if self.categories is None:
            return [np.ascontiguousarray(self.bend(values), np.float64)]
        return [*(values == np.arange(len(self.categories))[:, None]).astype(np.float64)]

    def bend(self, values: NDArray[Any]) -> NDArray[Any]:
        if not self.log:
            return values
        values = values.astype(np.float64)
        return np.asarray(np.copysign(np.log1p(np.abs(values)), values))

    def decode(self, scaled: Vector) -> Vector:
        values = scaled.astype(np.float64) * self.spread + self.offset
        return np.copysign(np.expm1(np.abs(values)), values) if self.log else values


class Prepared(NamedTuple):
    X: Matrix
    kept: NDArray[np.bool_]  # the table's rows that X holds
    weights: Vector | None
    features: list[Feature]
    report: Report
    units: dict[str, str]  # of the columns of numbers

    @property
    def titles(self) -> list[str]:
        """The features' names, marked if they are not in their columns' units."""
        mark = " (scaled)" if self.report.scale else ""
        return [name + mark for feature in self.features for name in feature.names]

    def for_every_row(self, results: NDArray[Any], lacking: float) -> NDArray[Any]:
        """From a result for each row of X to one for each row of the table."""
        if len(results) == len(self.kept):
            return results
        spread = np.full((len(self.kept), *results.shape[1:]), lacking, results.dtype)
        spread[self.kept] = results
        return spread


def prepare_to_fit(
    table: Table,
    columns: Sequence[object] | None,
    exclude: Sequence[object],
    categorical: Sequence[object],
    scale: str | None,
    missing: str,
    weight: object,
    weights: Vector | None,
    n_threads: int,
) -> Prepared:
    report = Report(table.n_rows, scale=scale)
    features, data = [], []
    for column, is_category in _choose(table, columns, exclude, categorical, weight, report):
        feature, values = _read_to_fit(table, column, is_category)
        if missing == "median":
            known = values[~feature.gaps(values)].astype(np.int64 if is_category else np.float64)
            feature.fill = float(np.bincount(known).argmax() if is_category else np.median(known))
        features.append(feature)
        data.append(values)
    kept = _settle_gaps(features, data, report)
    weights = _settle_weights(table, weight, weights, kept, report)
    if not kept.any():
        raise ValueError(
            f"Every row has a missing value in one of {', '.join(map(repr, report.missing))}. "
            f"Fill them with {table.spell('missing', 'median')}, or use fewer columns."
        )
    if weights is not None and not weights.any():
        raise ValueError("Every row that is used has a weight of 0. Give some a positive weight.")
    rows: Any = kept if report.missing else slice(None)
    shares = weights
    if weights is not None and not weights.all():  # such rows have no say in any scale
        rows, shares = np.flatnonzero(kept)[weights > 0], weights[weights > 0]
    for feature, values in zip(features, data, strict=True):
        if feature.categories is None:
            used, feature.log = values[rows], scale == "log"
            if scale:
                bent = feature.bend(used)
                feature.offset, feature.spread = learn_scale(feature.name, bent, scale, shares)
            if may_be_codes(used):
                report.possible_codes.append(feature.name)
    is_large = table.n_rows * sum(len(feature.names) for feature in features) > MOST_DOUBLES
    dtype = np.float32 if scale and is_large else np.float64
    # A fit keeps no copies of a mapped matrix, and reading a file takes longer than they save.
    mapped = is_large and table.library is None
    X = _matrix(features, data, kept, report, dtype, n_threads, mapped)
    units = {name: table.read(table.named[name]).unit for name in report.numeric}
    return Prepared(X, kept, weights, features, report, units)


def prepare_again(
    table: Table,
    features: list[Feature],
    scale: str | None,
    dtype: DTypeLike,
    weight: object,
    weights: Vector | None,
    n_threads: int,
) -> Prepared:
    report, data, units = Report(table.n_rows, scale=scale), [], {}
    taken: dict[Column, str] = {}
    for feature in features:
        column = table.find(feature.name, "the model was fitted on")
        if (other := taken.setdefault(column, feature.name)) != feature.name:
            raise ValueError(
                f"The model was fitted on both {other!r} and {feature.name!r}, and only "
                f"{column.name!r} is here. Add the other column."
            )
        if feature.categories is None:
            data.append(table.numbers(column, "", feature.decimal))
            units[feature.name] = table.read(column, feature.decimal).unit
        else:
            names, codes = table.categories(column)
            places = {name: place for place, name in enumerate(feature.categories)}
            data.append(np.array([*(places.get(name, UNSEEN) for name in names), BLANK])[codes])
    kept = _settle_gaps(features, data, report)
    weights = _settle_weights(table, weight, weights, kept, report)
    X = _matrix(features, data, kept, report, dtype, n_threads)
    return Prepared(X, kept, weights, features, report, units)


def _choose(
    table: Table,
    columns: Sequence[object] | None,
    exclude: Sequence[object],
    categorical: Sequence[object],
    weight: object,
    report: Report,
) -> list[tuple[Column, bool]]:
    """In the table's order, each column to use and whether it holds categories."""
    chosen = {table.find(name, "is among the chosen") for name in columns or ()}
    excluded = {table.find(name, "is to be excluded") for name in exclude}
    encoded = {table.find(name, "is named as categorical") for name in categorical}
    weighing = None if weight is None else table.find(weight, "is named as the weight")
    used = []
    for column in table.columns:
        if column in excluded:
            report.skipped[column.name] = "excluded"
        elif column in chosen or column in encoded:
            used.append((column, column in encoded))
        elif column is not weighing:
            if reason := reason_to_skip(table, column) if columns is None else "unchosen":
                report.skipped[column.name] = reason
            else:
                used.append((column, False))
    if not used:
        skipped = ". ".join(report.skipped_lines(table.spell)) or "Add a column of numbers"
        if len(table.columns) == 1 and table.library is None:
            skipped += ". If the file has more columns, give its --separator"
        raise ValueError(f"No column is left to cluster. {skipped}.")
    return used


def _read_to_fit(table: Table, column: Column, is_category: bool) -> tuple[Feature, NDArray[Any]]:
    name = column.name
    exclude = table.spell("exclude", [name])
    if is_category:
        categories, values = table.categories(column)
        if len(categories) > MOST_CATEGORIES:
            raise ValueError(
                f"Column {name!r} has {len(categories):,} categories, and the limit is "
                f"{MOST_CATEGORIES}. Group them, or leave the column out."
            )
        feature, is_blank = Feature(name, categories), not categories
    elif column.kind == "date" or table.share_of_numbers(column) < 0.5:
        raise ValueError(
            f"Column {name!r} holds text or dates, such as {str(column.cells(slice(1))[0])[:60]!r}"
            f" at {table.place(0)}. Encode it with {table.spell('categorical', [name])}, "
            "or leave it out."
        )
    else:
        values = table.numbers(column, f", or skip the column with {exclude}")
        reading = table.read(column)
        feature, is_blank = Feature(name, decimal=reading.decimal), not reading.n_known
    if is_blank:
        raise ValueError(f"Column {name!r} is blank in every row. Leave it out with {exclude}.")
    return feature, values


def _settle_weights(
    table: Table, name: object, given: Vector | None, kept: NDArray[np.bool_], report: Report
) -> Vector | None:
    """The weights of the kept rows. One with a blank weight counts for nothing, but is labelled."""
    if name is None:
        return None if given is None else given[kept]
    column = table.find(name, "is named as the weight")
    weights, report.weight = table.numbers(column, "").astype(np.float64), column.name
    if len(negative := np.flatnonzero(weights < 0)):
        raise ValueError(
            f"Column {column.name!r} has the weight {weights[negative[0]]:g} at "
            f"{table.place(int(negative[0]))}. Give weights of at least 0."
        )
    report.n_unweighted = int(np.isnan(weights[kept]).sum())
    return np.nan_to_num(weights[kept])


def _settle_gaps(
    features: list[Feature], data: list[NDArray[Any]], report: Report
) -> NDArray[np.bool_]:
    """Fill the gaps in `data` that have a filling, and return the rows that are then whole."""
    kept = np.ones(report.n_rows, bool)
    for place, (feature, values) in enumerate(zip(features, data, strict=True)):
        (report.numeric if feature.categories is None else report.categorical).append(feature.name)
        if count := int(np.count_nonzero(gaps := feature.gaps(values))):
            if feature.fill is None:
                report.missing[feature.name] = count
                kept &= ~gaps
            else:
                report.filled[feature.name] = count
                data[place] = np.where(gaps, feature.fill, values.astype(np.float64))
        if feature.categories is not None and (unseen := values == UNSEEN).any():
            report.unseen[feature.name] = int(unseen.sum())
            kept &= ~unseen
    return kept


def _matrix(
    features: list[Feature],
    data: list[NDArray[Any]],
    kept: NDArray[np.bool_],
    report: Report,
    dtype: DTypeLike,
    n_threads: int,
    mapped: bool = False,
) -> Matrix:
    scales = [(feature.offset, feature.spread) for feature in features for _ in feature.names]
    offsets, spreads = np.array(scales, np.float64).T.copy()
    X = np.empty((np.count_nonzero(kept), len(scales)), dtype)
    if mapped:
        X = np.ndarray(X.shape, dtype, mmap.mmap(-1, X.nbytes, access=mmap.ACCESS_COPY))
    report.n_left_out = len(kept) - len(X)
    step, done = max(BLOCK_VALUES // len(scales), 1024), 0
    for start in range(0, len(kept), step):
        rows = slice(start, start + step)
        wanted = np.flatnonzero(kept[rows]) if report.n_left_out else slice(None)
        columns = [
            column
            for feature, values in zip(features, data, strict=True)
            for column in feature.unscaled(values[rows][wanted])
        ]
        block = X[done : (done := done + len(columns[0]))]
        _core.scale_columns(columns, offsets, spreads, block, n_threads)
    return X
