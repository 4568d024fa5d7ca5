"""One cell as a plain value, which is the same whichever dtype held it."""

import math
import sys
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from skgrove.tree_search.table.times import Moment, UnreadableTimeError, to_moment

Number = int | float | Decimal
Level = str | bool | Number
Value = Level | Moment


class UnsupportedColumnError(ValueError, TypeError):
    """A column holds something that a tree cannot test."""


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    return isinstance(value, float | np.floating | Decimal) and value != value


def plain_value(title: str, value: Any, is_category: bool = False) -> Value | None:
    """None if the value is missing. Any member of a category dtype passes as text."""
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, np.timedelta64):
        if (number := plain_number(value)) is None:
            raise infinity_error(title)
        return number
    try:
        if moment := to_moment(value):
            return moment
    except UnreadableTimeError as error:
        raise UnsupportedColumnError(f"{title} holds {error}.") from None
    pandas = sys.modules.get("pandas")
    if is_category or (pandas and isinstance(value, pandas.Interval)):
        return str(value)
    raise unsupported_error(title, type(value).__name__)


def plain_number(value: Any) -> Number | None:
    """An int if whole, else a float unless that loses digits; None if infinite."""
    if isinstance(value, Integral):
        return int(value) if abs(int(value)) <= sys.float_info.max else None
    number = float(value)
    if math.isinf(number):
        return None
    if not isinstance(value, Decimal):
        return int(number) if number.is_integer() else number
    if value == value.to_integral_value():
        return int(value)
    return number if value in (Decimal(repr(number)), Decimal(number)) else value


def as_level(value: Value) -> Level:
    """How a fitted model stores the value as a category."""
    return str(value) if isinstance(value, Moment) else value


def some(values: list[Any], most: int = 3) -> str:
    """The first few values, for a message."""
    return ", ".join(map(repr, values[:most])) + ", ..." * (len(values) > most)


def infinity_error(title: str) -> ValueError:
    return ValueError(
        f"{title} holds infinity or a value too large for float64. Replace it with a "
        "finite number, or with NaN to mark it as missing."
    )


def unsupported_error(title: str, kind: object) -> UnsupportedColumnError:
    return UnsupportedColumnError(
        f"{title} holds values of type {kind}, but each cell of the X argument must be "
        "a string, a real number, a boolean, a date, a time, a duration or missing. "
        "Convert or drop the column."
    )
