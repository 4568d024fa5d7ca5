"""What a level stands for, however a file or a dtype has spelled it."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal
from typing import Any

import numpy as np
from skgrove.tree_search.table.times import Moment, parse_moment
from skgrove.tree_search.table.values import Number, Value, plain_number

NUMBERS, TEXT = "numbers", "text"

MISSING_MARKS = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}
)
"""What readers of CSV files take for a missing value, or writers put for one."""

NUMERAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_INTERVAL = re.compile(r"([(\[])([^,]+), ([^,]+)([)\]])")
# A text that starts with a letter, and is neither a boolean nor a duration.
_WORD = re.compile(r"(?!(?i:true|false)\s*$|PT?-?\d)[^\W\d]")
_BOOLEANS = {"false": 0, "true": 1}

_APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''")
_QUOTES_AND_DASHES = str.maketrans("\u201c\u201d\u2010\u2013\u2014\u2212", '""----')


def spelling_key(text: str) -> str:
    """What the spellings of one level share: SQL's ``LOWER(TRIM(text))``.

    Unicode forms of a letter or of an apostrophe share it too.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_APOSTROPHES)
    return text.strip().lower()


def parse_number(text: str) -> Number | None:
    """The number or boolean that the text spells, if any."""
    text = text.strip()
    if NUMERAL.fullmatch(text):
        return plain_number(Decimal(text))
    return _BOOLEANS.get(text.lower())


def meaning(value: Value, float_type: type | None = None) -> tuple[str, Any]:
    """The sort of a value in words, and a key that its other spellings share.

    With ``float_type``, numbers are compared as that type would hold them.
    """
    if isinstance(value, str):
        # Two short cuts, since a column of identifiers has a level for each row.
        if _WORD.match(value):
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


def likeness(value: Value) -> tuple[str, Any]:
    """A key shared by values that a person might take for the same."""
    return meaning(fold(value) if isinstance(value, str) else value)


def fold(text: str) -> str:
    """The ``spelling_key`` without regard to inner spacing, hidden marks or dashes."""
    if text.isalnum() and text.isascii():  # A short cut for columns of identifiers.
        return text.lower()
    text = " ".join(spelling_key(text).split())
    if not text.isascii():
        text = text.casefold().translate(_QUOTES_AND_DASHES)
    return (
        text if text.isprintable() else "".join(filter(str.isprintable, text)).strip()
    )


def respellings(texts: list[str]) -> list[str]:
    """The texts that fold to the same as another one, with those side by side."""
    keys = list(map(fold, texts))
    if len(set(keys)) == len(keys):
        return []
    counts = Counter(keys)
    return [
        text for key, text in sorted(zip(keys, texts, strict=True)) if counts[key] > 1
    ]


def marks_missing(value: Value) -> bool:
    """Whether the value is text such as "NA"."""
    return isinstance(value, str) and spelling_key(value) in MISSING_MARKS
