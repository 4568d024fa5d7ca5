"""Dates, times and durations, from any unit or spelling to microseconds."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import (
    DATETIME,
    DAY,
    DURATION,
    EPOCH,
    MICROSECOND,
    TIME,
)

_ATTOSECONDS = {
    "W": 7 * DAY * 10**12,
    "D": DAY * 10**12,
    "h": 3600 * 10**18,
    "m": 60 * 10**18,
    **{u: 1000**i for i, u in enumerate(["as", "fs", "ps", "ns", "us", "ms", "s"])},
}

# What Python's own types can hold, and so what an export can print.
_LIMITS = {
    "M": ((datetime.min - EPOCH) // MICROSECOND, (datetime.max - EPOCH) // MICROSECOND),
    "m": (timedelta.min // MICROSECOND, timedelta.max // MICROSECOND),
}

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"(?:(-?\d{1,9}) days?,? \+?)?(\d\d?)(:\d\d(?::[\d.]+)?)")
_NANOSECONDS = re.compile(r"\.\d{6}(\d{1,3})")


class UnreadableTimeError(ValueError):
    """Its text says what a column holds, and the caller adds which column."""


class Moment(NamedTuple):
    """One temporal cell. A date is the ``DATETIME`` of its midnight."""

    kind: int
    nanoseconds: int
    zone: str | None = None

    @property
    def code(self) -> int:
        return -(-self.nanoseconds // 1000)

    @property
    def form(self) -> str:
        return describe_times(self.kind, self.zone)

    def __str__(self) -> str:
        """Text that ``parse_moment`` reads back."""
        elapsed = self.code * MICROSECOND
        if self.kind == DATETIME:
            text = str(EPOCH + elapsed)
            return f"{text}+00:00" if self.zone else text.removesuffix(" 00:00:00")
        clock = (EPOCH + elapsed % timedelta(days=1)).time()
        return str(clock) if self.kind == TIME else f"{elapsed.days} days {clock}"


def describe_times(kind: int, zone: str | None) -> str:
    """Times can be compared only if this gives the same words for them."""
    if kind in (TIME, DURATION):
        return "times of day" if kind == TIME else "durations"
    return "dates with a time zone" if zone else "dates with no time zone"


def zone_name(zone: tzinfo | str | None) -> str | None:
    """A zone as ``Columns.time_zones`` names it. UTC stands in if it has no name."""
    if zone is None or isinstance(zone, str):
        return zone
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    return EPOCH.replace(tzinfo=zone).strftime("%z") if zone.utcoffset(None) else "UTC"


def to_moment(value: Any) -> Moment | None:
    """A temporal scalar of Python, NumPy or pandas; None for anything else."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        microseconds(np.array([value]))  # Refuses what is out of range.
        counts, attoseconds = _counts(np.array([value]))
        kind = DATETIME if isinstance(value, np.datetime64) else DURATION
        return Moment(kind, int(counts[0]) * attoseconds // 10**9)
    if isinstance(value, timedelta):
        whole = timedelta(value.days, value.seconds, value.microseconds) // MICROSECOND
        return Moment(DURATION, 1000 * whole + getattr(value, "nanoseconds", 0))
    if isinstance(value, time) and value.tzinfo is None:
        return Moment(TIME, 1000 * _since_epoch(datetime.combine(EPOCH, value)))
    if isinstance(value, datetime):
        whole = _since_epoch(datetime.combine(value.date(), value.time()))
        whole -= (value.utcoffset() or timedelta()) // MICROSECOND
        nanoseconds = 1000 * whole + getattr(value, "nanosecond", 0)
        return Moment(DATETIME, nanoseconds, zone_name(value.tzinfo))
    if isinstance(value, date):
        return Moment(DATETIME, 1000 * _since_epoch(datetime.combine(value, time())))
    return None


def parse_moment(text: str) -> Moment | None:
    """Text in ISO 8601, or a duration as pandas writes it. Others are ambiguous."""
    value: Any = None
    try:
        if _ISO_DATE.match(text):
            value = datetime.fromisoformat(text)
        elif match := _CLOCK.fullmatch(text):
            value = time.fromisoformat(match[2].zfill(2) + match[3])
            if match[1]:
                since_midnight = datetime.combine(EPOCH, value) - EPOCH
                value = timedelta(days=int(match[1])) + since_midnight
    except ValueError:
        return None
    moment = to_moment(value)
    if moment and (finer := _NANOSECONDS.search(text)):
        nanoseconds = moment.nanoseconds + int(finer[1].ljust(3, "0"))
        return moment._replace(nanoseconds=nanoseconds)
    return moment


def microseconds(array: NDArray[Any]) -> NDArray[np.float64]:
    """The codes of an array of datetime64 or timedelta64."""
    counts, attoseconds = _counts(array)
    if attoseconds % 10**12 == 0:
        codes = counts.astype(np.float64)
        codes *= float(attoseconds // 10**12)
    else:
        codes = (-(-counts // (10**12 // attoseconds))).astype(np.float64)
    codes[np.isnat(array)] = np.nan
    low, high = map(float, _LIMITS[array.dtype.kind])
    if (codes < low).any() or (codes > high).any():
        raise UnreadableTimeError("a time beyond the range of Python's datetime module")
    return codes


def _counts(array: NDArray[Any]) -> tuple[NDArray[np.int64], int]:
    """How many units each value holds, and the attoseconds of one unit."""
    unit, _ = np.datetime_data(array.dtype)
    if unit in ("Y", "M", "generic"):
        if array.dtype.kind == "m" and not np.isnat(array).all():
            raise UnreadableTimeError(f"durations of no fixed length ({array.dtype})")
        unit = "D"
    array = array.astype(f"{array.dtype.kind}8[{unit}]", copy=False)
    return array.view(np.int64), _ATTOSECONDS[unit]


def _since_epoch(naive: datetime) -> int:
    return (naive - EPOCH) // MICROSECOND
