"""What was done to a table before it was clustered."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from kmeans_fast.tables._table import keyword

# Each reason's words, and the option that overrules it.
REASONS = {
    "text": ("text", "categorical"),
    "date": ("dates", None),
    "id": ("ids or codes", "columns"),
    "label": ("earlier labels", "columns"),
    "constant": ("constant", "columns"),
    "blank": ("over 20% blank", "columns"),
    "excluded": ("excluded", None),
    "unchosen": ("not chosen", "columns"),
}
SCALES = {
    "standard": "standardised",
    "robust": "scaled by median and interquartile range",
    "minmax": "scaled to 0..1",
    "log": "standardised after a logarithm",
    None: "not scaled",
}


@dataclass(repr=False)
class Report:
    """It prints as a few lines, each with the option that changes what it describes.

    Attributes
    ----------
    n_rows, n_left_out : int
        The rows of the table, and those with no label for a missing value or a new category.
    numeric, categorical : list of str
        The columns used.
    scale, weight : str or None
    n_unweighted : int
        Rows with a blank weight, which are labelled but move no centre.
    skipped : dict
        Each other column's reason: ``"text"``, ``"date"``, ``"id"``, ``"label"``,
        ``"constant"``, ``"blank"``, ``"excluded"`` or ``"unchosen"``.
    possible_codes : list of str
        Numeric columns with only a few whole values.
    missing, filled, unseen : dict
        By column, the cells that left their row out, that were filled, and that held a category
        which the fit did not see.
    """

    n_rows: int
    n_left_out: int = 0
    numeric: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    scale: str | None = None
    weight: str | None = None
    n_unweighted: int = 0
    skipped: dict[str, str] = field(default_factory=dict)
    possible_codes: list[str] = field(default_factory=list)
    missing: dict[str, int] = field(default_factory=dict)
    filled: dict[str, int] = field(default_factory=dict)
    unseen: dict[str, int] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self, spell: Callable[[str, Any], str] = keyword) -> list[str]:
        total, *gaps = self.row_lines(spell)
        return [total, *self.used_lines(spell), *self.skipped_lines(spell), *gaps]

    def used_lines(self, spell: Callable[[str, Any], str]) -> Iterator[str]:
        if self.numeric:
            change = f"{spell('exclude', self.numeric[:1])} drops one; "
            change += f"{spell('scale', None if self.scale else 'standard')} changes the scaling"
            yield f"Columns, {SCALES[self.scale]}: {_listed(self.numeric)} ({change})"
        if self.categorical:
            yield f"Columns, one-hot encoded: {_listed(self.categorical)}"
        if self.weight:
            blank = f", of which {self.n_unweighted:,} are blank and count as 0"
            yield f"Weights: {_listed([self.weight])}{blank * (self.n_unweighted > 0)}"
        if codes := self.possible_codes:
            change = f"{spell('categorical', codes[:1])} encodes one"
            yield f"Possible category codes, used as numbers: {_listed(codes)} ({change})"

    def row_lines(self, spell: Callable[[str, Any], str]) -> Iterator[str]:
        yield f"Rows: {self.n_rows - self.n_left_out:,} of {self.n_rows:,} used"
        if self.missing:
            change = f"fitting with {spell('missing', 'median')} fills them"
            yield f"Left out, for missing values: {_counted(self.missing)} ({change})"
        if self.unseen:
            yield f"Left out, for categories that the fit did not see: {_counted(self.unseen)}"
        if self.filled:
            change = f"{spell('missing', 'drop')} leaves the rows out"
            yield f"Filled with the median or commonest value: {_counted(self.filled)} ({change})"

    def skipped_lines(self, spell: Callable[[str, Any], str]) -> Iterator[str]:
        for reason, (words, option) in REASONS.items():
            if names := [name for name, why in self.skipped.items() if why == reason]:
                change = "turn them into numbers, such as days since, to use them"
                if option == "columns":
                    change = f"{spell(option, [names[0], ...])} chooses the columns"
                elif option:
                    change = f"{spell(option, names[:1])} encodes one"
                elif reason == "excluded":
                    change = f"by {spell('exclude', names[:1])}"
                yield f"Skipped, {words}: {_listed(names)} ({change})"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(name if name.isprintable() else repr(name) for name in names)


def _counted(counts: dict[str, int]) -> str:
    return _listed(f"{count:,} in {name}" for name, count in counts.items())
