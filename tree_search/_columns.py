"""What a fitted tree keeps of the columns of its table."""

import math
import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._format import PlainPickle

NUMERIC, BOOLEAN, CATEGORICAL, DATE, DATETIME, TIME, DURATION = range(7)
"""The kinds of column. The numbers are part of the pickle format."""

TEMPORAL = (DATE, DATETIME, TIME, DURATION)

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)
DAY = timedelta(days=1) // MICROSECOND

_OFFSET = re.compile(r"([-+])(\d\d):?(\d\d)?:?(\d\d)?")

# A day, an hour, a minute, a second and a millisecond.
_ROUND_STEPS = (DAY, 3_600_000_000, 60_000_000, 1_000_000, 1_000)


@dataclass(frozen=True, eq=False)
class Columns(PlainPickle):
    """What a tree needs to know about the table that it was fitted on.

    A tree reads each cell as one float64, its *code*: a number is itself, a boolean is
    0 or 1, a category is its position in ``levels[column]``, a category that training
    never saw is ``len(levels[column])``, and a missing value of any kind is NaN.

    A temporal code is a whole number of microseconds: since 1970 for a ``DATE`` or a
    ``DATETIME`` (in UTC if it has a zone), since midnight for a ``TIME``. Finer values
    are rounded up, which keeps the outcome of every test ``x <= threshold``.

    Attributes
    ----------
    names : tuple of str or None
        The columns' names, if the table had any.
    kinds : ndarray of uint8, shape (n_columns,)
        ``NUMERIC``, ``BOOLEAN``, ``CATEGORICAL`` or one of ``TEMPORAL``. A ``DATE``
        is a ``DATETIME`` with no zone whose training values were all at midnight.
    has_missing : ndarray of bool, shape (n_columns,)
        Whether the column had missing values in training.
    levels : dict of int to tuple
        For the categorical columns only, their levels as plain Python values.
    ordered : frozenset of int
        The categorical columns that have an order. Their ``levels`` are all that the
        dtype declares, lowest first, including any that no training row had.
    time_zones : dict of int to str
        For each ``DATETIME`` column with a zone, its IANA name or an offset such as
        ``"+0200"``.
    rounded : frozenset of int
        The columns in which different training values got the same code, such as
        times within one microsecond. No threshold could be tried between those.
    other_names : tuple of str or None
        The names of a DataFrame's columns as text, if none was a string.
    text_forms : dict of int to str
        For each column of numbers or times that was text in ``fit``, how it was
        written: ``"number"``, ``"month"`` (2024-02), ``"date"`` (2024-02-01),
        ``"datetime"`` (any mix of ISO 8601 dates with and without a time), ``"time"``
        (9:30) or ``"duration"`` (PT9H, or 0 days 09:00:00).
    """

    names: tuple[str, ...] | None
    kinds: NDArray[np.uint8]
    has_missing: NDArray[np.bool_]
    levels: dict[int, tuple[Any, ...]]
    ordered: frozenset[int] = frozenset()
    time_zones: dict[int, str] = field(default_factory=dict)
    rounded: frozenset[int] = frozenset()
    other_names: tuple[str, ...] | None = None
    text_forms: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.kinds)

    def temporal_value(
        self, column: int, threshold: float
    ) -> date | datetime | time | timedelta:
        """The value ``v`` for which ``cell <= v`` means ``code <= threshold``."""
        kind, elapsed = self.kinds[column], math.floor(threshold) * MICROSECOND
        if kind == DURATION:
            return elapsed
        # The code of the last microsecond of 9999 rounds into the year after.
        moment = EPOCH + min(elapsed, datetime.max - EPOCH)
        if kind == TIME:
            return moment.time()
        if column in self.time_zones:
            zone = time_zone(self.time_zones[column])
            return moment.replace(tzinfo=UTC).astimezone(zone)
        return moment.date() if kind == DATE and moment.time() == time() else moment

    def temporal_threshold(self, column: int, below: float, above: float) -> float:
        """The roundest time near the middle of two finite codes; never ``above``."""
        middle, offset = (int(below) + int(above)) // 2, 0
        if column in self.time_zones:
            local: Any = self.temporal_value(column, middle)
            offset = local.utcoffset() // MICROSECOND
        for step in _ROUND_STEPS:
            earlier = middle - (middle + offset) % step
            nearest = sorted((earlier, earlier + step), key=lambda t: abs(t - middle))
            for threshold in map(float, nearest):
                is_central = abs(threshold - middle) <= (above - below) / 4
                if is_central and below <= threshold < above:
                    return threshold
            if below % step == above % step == -offset % step:
                return float(earlier)  # No finer than the values themselves.
        return float(middle) if float(middle) < above else below


def time_zone(name: str) -> tzinfo:
    """The zone of an IANA name or an offset.

    A zone decides only how instants are printed, so UTC serves for an unknown one.
    """
    if offset := _OFFSET.fullmatch(name):
        hours, minutes, seconds = map(int, offset.groups("0")[1:])
        shift = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        return timezone(-shift if offset[1] == "-" else shift)
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError):
        return UTC
