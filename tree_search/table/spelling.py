"""What a level stands for, however a file or a dtype has spelled it."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal

import numpy as np
from skgrove.tree_search.table.times import Moment, parse_moment
from skgrove.tree_search.table.values import Number, Value, plain_number

NUMBERS, TEXT = "numbers", "text"

# What readers of CSV files take for a missing value, or writers put for one.
_MISSING_MARKS = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}

_NUMERAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_INTERVAL = re.compile(r"([(\[])([^,]+), ([^,]+)([)\]])")
_BOOLEANS = {"false": 0, "true": 1}


def parse_number(text: str) -> Number | None:
    """The number or boolean that the text spells, if any."""
    text = text.strip()
    if _NUMERAL.fullmatch(text):
        return plain_number(Decimal(text))
    return _BOOLEANS.get(text.lower())


def meaning(value: Value, float_type: type | None = None) -> tuple[str, Hashable]:
    """The sort of a value in words, and a key that its other spellings share.

    With ``float_type``, numbers are compared as that type would hold them.
    """
    if isinstance(value, str):
        if match := _INTERVAL.fullmatch(value):
            return TEXT, (match[1], meaning(match[2]), meaning(match[3]), match[4])
        number = parse_number(value)
        value = (parse_moment(value) or value) if number is None else number
    if isinstance(value, str):
        return TEXT, value
    if isinstance(value, Moment):
        return value.form, value.code
    value = narrowed(value, float_type)
    if isinstance(value, int):
        return NUMBERS, value
    if narrowed(float(value), np.float32) == value:
        value = float(str(np.float32(value)))  # 0.1 again, for 0.10000000149.
    # A round trip through text can change the digits after these.
    return NUMBERS, float(f"{float(value):.15g}")


def narrowed(number: Number, float_type: type | None) -> Number:
    """The number after a stay in a column of ``float_type``."""
    if float_type is None:
        return number
    with np.errstate(over="ignore"):
        result = plain_number(float_type(float(number)))
    return number if result is None else result


def likeness(value: Value) -> Hashable:
    """A key shared by values that a person would take for the same."""
    form, key = meaning(fold(value) if isinstance(value, str) else value)
    if form == NUMBERS:
        return narrowed(key, np.float64 if isinstance(key, int) else np.float32)  # type: ignore[arg-type]
    return form, key


def fold(text: str) -> str:
    """The text without regard to case, spacing or Unicode's variants of a letter."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def marks_missing(value: Value) -> bool:
    """Whether the value is text such as "NA"."""
    return isinstance(value, str) and value.strip().lower() in _MISSING_MARKS
