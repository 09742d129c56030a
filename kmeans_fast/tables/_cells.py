"""What one cell means: a blank, a number as people write it, a date, or a word."""

from __future__ import annotations

import math
import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple, TypeAlias

Cell: TypeAlias = str | float

BLANKS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "\\n"})
TRUTHS = {"true": 1.0, "false": 0.0}
_UNIT = r"(?:[a-z]{0,2}[$£¥¢₠-₿]|usd|eur|gbp|chf|sek|nok|dkk|pln|czk|kr\.?|zł|kč|lei|rs\.?)"
_ZERO = re.compile(rf"{_UNIT} *-|- *{_UNIT}")  # in a spreadsheet's accounting format
_DRESSED = re.compile(
    rf"([+-]?) ?({_UNIT}?) ?([+-]?)([\d.,](?:[\d.,' ]*[\d.,])?)(e[+-]?\d+|) ?({_UNIT}|%|)"
)
_POINT = re.compile(r"(\d+|[1-9]\d{0,2}([, ']\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+")
_COMMA = re.compile(r"(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?|,\d+")
_FRACTION = re.compile(r"-?\d+\.(\d\d?|\d{4,})")  # a short cut for the commonest form
_AS_POINT, _AS_COMMA = str.maketrans("", "", ", '"), str.maketrans(",", ".", ". '")
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'", "\u200b\ufeff")
DATE = re.compile(r"\s*(\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\2\d{1,4}\b|\d\d?:\d\d|\d{4}-\d\d$)")


class Number(NamedTuple):
    """A cell's value with each decimal mark; NaN where that mark cannot read it."""

    point: float
    comma: float
    unit: str = ""  # a currency or %


WORD = Number(math.nan, math.nan)


def as_cell(value: object) -> Cell:
    if isinstance(value, str | int) or (isinstance(value, float) and value == value):
        return value
    if isinstance(value, Decimal):
        return as_cell(float(value))
    return "" if value is None else str(value)


def fold(cell: Cell) -> str:
    """Without the differences that a reader would not notice."""
    return unicodedata.normalize("NFKC", str(cell)).strip().casefold()


def read_number(cell: Cell, blanks: frozenset[str] = BLANKS) -> Number | None:
    """None for a blank, and `WORD` for anything else that is no number."""
    if not isinstance(cell, str):
        return Number(float(cell), float(cell))
    text = cell.strip().lower() if cell.isascii() else fold(cell).translate(_TYPOGRAPHY)
    if text in blanks:
        return None
    if text.isdecimal():
        return Number(value := float(text), value)
    if _FRACTION.fullmatch(text):
        return Number(float(text), math.nan)
    if text in TRUTHS:
        return Number(TRUTHS[text], TRUTHS[text])
    if _ZERO.fullmatch(text):
        return Number(0.0, 0.0)
    if text[0] == "(" and text[-1] == ")":  # an accountant's minus
        text = "-" + text[1:-1]
    if not (match := _DRESSED.fullmatch(text)):
        return WORD
    sign, before, inner_sign, digits, exponent, after = match.groups()
    if (sign and inner_sign) or (before and after):
        return WORD
    factor = (-1 if "-" in (sign, inner_sign) else 1) * (100 if after == "%" else 1)
    point, comma = (
        float(digits.translate(plain) + exponent) / factor if form.fullmatch(digits) else math.nan
        for form, plain in ((_POINT, _AS_POINT), (_COMMA, _AS_COMMA))
    )
    if point != point and comma != comma:
        return WORD
    return Number(point, comma, before or after)


def category_of(cell: Cell, blanks: frozenset[str]) -> str | None:
    """One name for a category whether it came as 2, 2.0 or "2". None for a blank."""
    if fold(cell) in blanks and fold(cell) != "none":  # "None" is a common answer
        return None
    number = (
        read_number(cell) if re.fullmatch(r"(?i)\s*(-?[\d.]+|true|false)\s*", str(cell)) else None
    )
    if number is not None and abs(number.point) < 2**53:
        name = repr(number.point + 0.0).removesuffix(".0")
        return None if name in blanks else name
    return unicodedata.normalize("NFC", str(cell)).strip()
