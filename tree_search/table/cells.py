"""One column of a table, and its cells as numbers, times or levels."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import DATETIME, DURATION, TIME
from skgrove.tree_search.table.containers import row_slices
from skgrove.tree_search.table.spelling import NUMERAL, meaning, parse_number
from skgrove.tree_search.table.times import (
    Moment,
    UnreadableTimeError,
    describe_times,
    microseconds,
    parse_datetimes,
    parse_moment,
)
from skgrove.tree_search.table.values import (
    Level,
    UnsupportedColumnError,
    Value,
    as_level,
    infinity_error,
    plain_value,
)

Block = tuple[NDArray[Any], Iterable[Any]]
"""Consecutive rows, as positions among some values, and those values."""


@dataclass(frozen=True)
class Cells:
    """A column as ``distinct[array]``, or as an ``array`` of numbers or times.

    Missing values are None in ``distinct``; NaN or NaT in ``array``; or, for integers
    and booleans, marked in ``missing``.
    """

    title: str
    array: NDArray[Any]
    distinct: list[Value | None] | None = None
    missing: NDArray[np.bool_] | None = None
    zone: str | None = None
    """The time zone of an ``array`` of datetimes, which is in UTC."""
    float_type: type | None = None
    """The type of the floats that ``distinct`` was taken from."""
    has_category_dtype: bool = False
    order: Iterable[Any] | None = None
    """The categories that an ordered dtype declares."""

    @classmethod
    def of_blocks(
        cls, title: str, n_rows: int, blocks: Iterable[Block], is_category: bool = False
    ) -> "Cells":
        """Join blocks, each of whose values must occur in its rows."""
        position_of: dict[Value | None, int] = {}
        array, start = np.empty(n_rows, dtype=np.int32), 0
        for positions, values in blocks:
            plain = [
                x if type(x) is str else plain_value(title, x, is_category)
                for x in values
            ]
            joined = [position_of.setdefault(x, len(position_of)) for x in plain]
            array[start : start + len(positions)] = np.array(joined, np.int32)[
                positions
            ]
            start += len(positions)
        return cls(title, array, list(position_of), has_category_dtype=is_category)

    @cached_property
    def present(self) -> list[Value]:
        return [value for value in self.distinct or () if value is not None]

    @cached_property
    def texts(self) -> list[str]:
        return [value for value in self.present if isinstance(value, str)]

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.present))

    @property
    def is_boolean(self) -> bool:
        return self.array.dtype == bool or self._types == {bool}

    @property
    def is_temporal(self) -> bool:
        return self.array.dtype.kind in "mM" or Moment in self._types

    @property
    def is_text(self) -> bool:
        """Objects that are all missing count, since other rows may hold text."""
        return self.distinct is not None and self._types <= {str}

    def numbers(self) -> NDArray[Any]:
        """The codes of a numeric or boolean column."""
        if self.is_temporal:
            if self.distinct is None and np.isnat(self.array).all():
                return np.full(len(self.array), np.nan)
            raise self._error("dates, times or durations, but held numbers in fit.")
        if self.distinct is None:
            if self.missing is None:
                return self.array
            missing = np.float32(np.nan) if self.array.itemsize < 4 else np.nan
            return np.where(self.missing, missing, self.array)
        values: list[Any] = self.distinct
        if self.texts:
            values = [self._number(x) if isinstance(x, str) else x for x in values]
        return np.array(values, dtype=np.float64)[self.array]

    def _number(self, text: str) -> Any:
        if NUMERAL.fullmatch(text):
            if math.isinf(number := float(text)):
                raise infinity_error(self.title)
            return number
        if (value := parse_number(text)) is None and text.strip():
            raise UnsupportedColumnError(
                f"{self.title} is read as numbers but holds the text {text!r}. Convert "
                "it, mark it as missing, or list the column in categorical_features "
                "when fitting."
            )
        return value

    def with_parsed_times(self, are_durations: bool = False) -> "Cells":
        """The same column with times for its text. Blank text is missing."""
        if self.distinct is None or not self.texts:
            return self
        if self.is_text and (parsed := parse_datetimes(self.texts)):
            values, zone = parsed
            if len(values) < len(self.distinct):
                values = np.insert(values, self.distinct.index(None), "NaT")
            return Cells(self.title, values[self.array], zone=zone)

        def parse(text: str) -> Moment | None:
            moment = parse_moment(text)
            if moment is None and text.strip():
                raise self._error(
                    f"{text!r}, which is not a date, a time or a duration in ISO 8601. "
                    "Convert it, or mark it as missing."
                )
            if moment and moment.kind == TIME and are_durations:  # Such as "1:30:00".
                return moment._replace(kind=DURATION)
            return moment

        distinct: Any = [parse(x) if isinstance(x, str) else x for x in self.distinct]
        return replace(self, distinct=distinct)

    def time_kind(self) -> tuple[int, str | None]:
        """The kind and the zone of a temporal column. Several zones count as UTC."""
        if self.distinct is None:
            return (DATETIME if self.array.dtype.kind == "M" else DURATION), self.zone
        moments = [value for value in self.present if isinstance(value, Moment)]
        zones = {moment.zone for moment in moments}
        return moments[0].kind, zones.pop() if len(zones) == 1 else "UTC"

    def times(self, kind: int, zone: str | None) -> NDArray[np.float64]:
        """The codes of a temporal column, whose cells must be of the given sort."""
        if self.texts:
            return self.with_parsed_times(kind == DURATION).times(kind, zone)
        form = describe_times(kind, zone)
        if self.array.dtype.kind in "mM":
            found = describe_times(*self.time_kind())
            if found != form and not np.isnat(self.array).all():
                raise self._error(f"{found}, but is read as {form}.")
            codes = np.empty(len(self.array))
            try:
                for rows in row_slices(len(codes)):
                    codes[rows] = microseconds(self.array[rows])
            except UnreadableTimeError as error:
                raise self._error(f"{error}.") from None
            return codes

        def code(value: Value | None) -> float:
            if value is None:
                return np.nan
            if not isinstance(value, Moment):
                raise self._error(f"{value!r}, but is read as {form}. Convert it.")
            if value.form != form:
                raise self._error(f"{value.form}, but is read as {form}.")
            return value.code

        cells = self.factorized()
        codes = np.array([code(x) for x in cells.distinct or ()], dtype=np.float64)
        return codes[cells.array]

    def is_rounded(self, codes: NDArray[Any]) -> bool:
        """Whether different cells got the same code."""
        if self.distinct is not None:
            if self._types <= {float, bool} or self.texts:
                return False
            exact = {
                x.nanoseconds if isinstance(x, Moment) else x for x in self.present
            }
            code_of = np.empty(len(self.distinct))
            code_of[self.array] = codes
            n_codes = len(np.unique(code_of[~np.isnan(code_of)]))
            return n_codes < len(exact)
        if self.array.itemsize < 8 or self.array.dtype == np.float64:
            return False
        if all(_is_exact(self.array[s], codes[s]) for s in row_slices(len(codes))):
            return False
        values = np.sort(self.array[codes == codes])
        rounded = microseconds(values) if self.is_temporal else values.astype(float)
        return bool(((rounded[1:] == rounded[:-1]) & (values[1:] != values[:-1])).any())

    def factorized(self) -> "Cells":
        """The same column, with ``distinct`` filled in."""
        if self.distinct is not None:
            return self

        def block(rows: slice) -> Block:
            values, positions = np.unique(self.array[rows], return_inverse=True)
            if self.missing is None or not self.missing[rows].any():
                return positions, values
            # What stands under a missing value need not occur otherwise.
            positions[self.missing[rows]] = -1
            used, positions = np.unique(positions, return_inverse=True)
            return positions, [None, *values[used[1:]]]

        n_rows, dtype = len(self.array), self.array.dtype
        cells = Cells.of_blocks(self.title, n_rows, map(block, row_slices(n_rows)))
        if self.zone:
            moments: Any = cells.distinct
            zoned = [x and x._replace(zone=self.zone) for x in moments]
            return replace(cells, distinct=zoned)
        return replace(cells, float_type=dtype.type if dtype.kind == "f" else None)

    def with_blanks_missing(self) -> "Cells":
        """Take blank text for missing, unless the column has another way to say that.

        Some readers of CSV files give an empty field as blank text.
        """
        distinct = self.distinct or []
        if (
            self.has_category_dtype
            or None in distinct
            or all(map(str.strip, self.texts))
        ):
            return self
        values = [None if isinstance(x, str) and not x.strip() else x for x in distinct]
        return Cells.of_blocks(self.title, len(self.array), [(self.array, values)])

    def levels(self) -> tuple[Level, ...]:
        """The declared levels if they have an order, else those that occur, sorted."""
        if self.order is not None:
            declared = (plain_value(self.title, x, True) for x in self.order)
            return tuple(dict.fromkeys(as_level(x) for x in declared if x is not None))
        if self.is_text:
            return tuple(_sorted(self.texts))
        values = dict.fromkeys(as_level(value) for value in self.present)
        text = [value for value in values if isinstance(value, str)]
        numbers = [value for value in values if not isinstance(value, str)]
        if text and numbers:  # A spreadsheet may give both 0 and "0" for one level.
            spelled = {meaning(value) for value in text}
            numbers = [value for value in numbers if meaning(value) not in spelled]
        return (*_sorted(numbers), *_sorted(text))

    def _error(self, holds: str) -> UnsupportedColumnError:
        return UnsupportedColumnError(f"{self.title} holds {holds}")


def _is_exact(values: NDArray[Any], codes: NDArray[Any]) -> bool:
    """Whether the codes can be turned back into the values."""
    present = codes == codes
    values, codes = values[present], codes[present].astype(np.float64)
    dtype = f"{values.dtype.kind}8[us]" if values.dtype.kind in "mM" else values.dtype
    with np.errstate(invalid="ignore"):
        return bool((codes.astype(dtype) == values).all())


def _sorted(values: list[Any]) -> Iterable[Any]:
    """Sort in blocks, between which Ctrl-C is heard."""
    return heapq.merge(*(sorted(values[rows]) for rows in row_slices(len(values))))
