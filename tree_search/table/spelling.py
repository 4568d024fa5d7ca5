"""What a level stands for, however a file or a dtype has spelled it."""

import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal
from typing import Any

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


def meaning(value: Value, float_type: type | None = None) -> tuple[str, Any]:
    """The sort of a value in words, and a key that its other spellings share.

    With ``float_type``, numbers are compared as that type would hold them.
    """
    if isinstance(value, str):
        # Two short cuts, since a column of identifiers has a level for each row.
        if value[:1].isalpha() and value.rstrip().lower() not in _BOOLEANS:
            return TEXT, value
        if len(value) < 16 and value.isdecimal() and float_type is None:
            return NUMBERS, int(value)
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
    if form != NUMBERS:
        return form, key
    return float(key) if isinstance(key, int) else narrowed(key, np.float32)


def fold(text: str) -> str:
    """The text without regard to case, spacing, hidden marks or forms of a letter."""
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return text if text.isprintable() else "".join(filter(str.isprintable, text))


def marks_missing(value: Value) -> bool:
    """Whether the value is text such as "NA"."""
    return isinstance(value, str) and value.strip().lower() in _MISSING_MARKS
