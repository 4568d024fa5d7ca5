"""Dates, times and durations, from any unit or spelling to microseconds."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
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
    time_zone,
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

ISO_MONTH = re.compile(r"[12]\d{3}-(?:0[1-9]|1[0-2])")
ISO_DATETIME = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"
)
# Years and months are left out, as they have no fixed length. pandas signs the days.
ISO_DURATION = re.compile(
    r"(-?)P(?=T?-?\d)(?:(\d{1,8})W)?(?:(-?\d{1,8})D)?"
    r"(?:T(?:{0}H)?(?:{0}M)?(?:{0}S)?)?".replace("{0}", r"(\d{1,12}(?:\.\d+)?)")
)
_SECONDS_OF_DURATION_PARTS = (604_800, 86_400, 3_600, 60, 1)

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DAYS = re.compile(r"(-?\d{1,9}) days?")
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
    if isinstance(zone, str):
        zone = time_zone(zone)
    if zone is None:
        return None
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
    text = text.strip()
    if match := ISO_DURATION.fullmatch(text):
        parts = zip(match.groups("0")[1:], _SECONDS_OF_DURATION_PARTS, strict=True)
        nanoseconds = int(sum(Decimal(n) * seconds for n, seconds in parts) * 10**9)
        return Moment(DURATION, -nanoseconds if match[1] else nanoseconds)
    value: Any = None
    try:
        if _ISO_DATE.match(text):
            value = datetime.fromisoformat(text)
        elif ISO_MONTH.fullmatch(text):
            value = date.fromisoformat(f"{text}-01")
        elif match := _DAYS.fullmatch(text):
            value = timedelta(days=int(match[1]))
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


def parse_datetimes(texts: list[str]) -> tuple[NDArray[Any], str | None] | None:
    """The datetimes and the zone of ISO 8601 texts, far quicker than one by one.

    Gives None if any text needs ``parse_moment``, or an error that names it.
    """
    if not all(map(_ISO_DATE.match, texts)) or _NANOSECONDS.search(" ".join(texts)):
        return None
    try:
        values = list(map(datetime.fromisoformat, texts))
        epoch = EPOCH.replace(tzinfo=UTC) if values[0].tzinfo else EPOCH
        counts = [(value - epoch) // MICROSECOND for value in values]
    except (TypeError, ValueError):  # Some have a zone and some none; no such date.
        return None
    zones = {value.tzinfo for value in values}
    zone = zone_name(zones.pop()) if len(zones) == 1 else "UTC"
    return np.array(counts, dtype=np.int64).view("M8[us]"), zone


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
