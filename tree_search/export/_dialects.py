"""How each database spells names and values."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Dialect:
    """The defaults are standard SQL. A template takes its argument at ``{}``."""

    title: str = "Standard SQL"
    name_quotes: str = '"{}"'
    name_escapes: dict[str, str] = field(default_factory=lambda: {'"': '""'})
    string_quotes: str = "'{}'"
    string_escapes: dict[str, str] = field(default_factory=lambda: {"'": "''"})
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    is_true: str = "{}"
    is_nan: str | None = None
    """The test for NaN, if a column can hold one."""
    as_exact_text: str = "{}"
    """A column as text that can be compared, case and all, with any string."""
    as_double: str = "CAST({} AS DOUBLE PRECISION)"
    double_literal: str = "{}"
    needs_exponent: bool = False
    """Whether a number without an exponent is a DECIMAL, and may round otherwise."""
    as_moment: str = "{}"
    """A column of dates or times, as the following literals can be compared with."""
    date_literal: str = "DATE '{}'"
    time_literal: str = "TIME '{}'"
    timestamp_literal: str = "TIMESTAMP '{}'"
    utc_literal: str = "TIMESTAMP WITH TIME ZONE '{}+00:00'"
    time_resolution: timedelta = _MICROSECOND
    seconds_literal: str | None = "INTERVAL '{}' SECOND"

    def name(self, name: str) -> str:
        """A column's name."""
        return self.name_quotes.format(_escape(name, self.name_escapes, "column name"))

    def double(self, value: float) -> str:
        """A number that the database reads as exactly this float64."""
        digits = repr(float(value))
        if self.needs_exponent and "e" not in digits:
            digits += "e0"
        return self.double_literal.format(digits)

    def literal(self, value: Any, role: str) -> str:
        """A string, boolean or number. ``role`` says in an error what it is."""
        if isinstance(value, str):
            return self.string_quotes.format(_escape(value, self.string_escapes, role))
        if isinstance(value, bool | np.bool_):
            return self.booleans[bool(value)]
        if isinstance(value, int | np.integer):
            return str(int(value))
        if isinstance(value, Decimal) and value.is_finite():
            return f"{value:f}"
        if isinstance(value, float | np.floating) and math.isfinite(value):
            return self.double(float(value))
        raise ValueError(
            f"SQL has no portable literal for {value!r}, a {role}. "
            "Convert such values to strings or finite numbers before fitting."
        )

    def moment(self, value: date | time | timedelta, column_name: str) -> str:
        """A temporal threshold."""
        if isinstance(value, timedelta):
            if self.seconds_literal is None:
                raise ValueError(
                    f"{self.title} has no type for durations such as column "
                    f"{column_name!r}. Convert it to a number before fitting."
                )
            seconds = Decimal(value // _MICROSECOND).scaleb(-6).normalize()
            return self.seconds_literal.format(f"{seconds:f}")
        if getattr(value, "microsecond", 0) * _MICROSECOND % self.time_resolution:
            raise ValueError(
                f"{self.title} cannot compare times as finely as column "
                f"{column_name!r} is split, at {value}. Round it before fitting."
            )
        if not isinstance(value, datetime):
            is_date = isinstance(value, date)
            return (self.date_literal if is_date else self.time_literal).format(value)
        if value.tzinfo is None:
            return self.timestamp_literal.format(value)
        return self.utc_literal.format(value.astimezone(UTC).replace(tzinfo=None))


_WITH_BACKTICKS = Dialect(name_quotes="`{}`", name_escapes={"`": "``"})
_BACKSLASHED = {"\\": r"\\", "\n": r"\n", "\r": r"\r"}

_DIALECTS = {
    "standard": Dialect(),
    # SQLite takes an unknown name in double quotes for a string.
    "sqlite": replace(
        _WITH_BACKTICKS,
        title="SQLite",
        booleans=("0", "1"),
        as_double="CAST({} AS REAL)",
        as_moment="julianday({})",
        date_literal="julianday('{}')",
        time_literal="julianday('{}')",
        timestamp_literal="julianday('{}')",
        utc_literal="julianday('{}')",
        time_resolution=timedelta(milliseconds=1),
        seconds_literal=None,
    ),
    "duckdb": Dialect(
        title="DuckDB",
        is_nan="isnan({})",
        as_exact_text="CAST({} AS VARCHAR)",
        as_double="CAST({} AS DOUBLE)",
        needs_exponent=True,
        seconds_literal="INTERVAL '{} seconds'",
    ),
    "postgresql": Dialect(
        title="PostgreSQL",
        is_nan="{}::float8 = 'NaN'",
        as_exact_text="{}::text",  # An enum refuses a string that is not its own.
        as_double="{}::float8",
        double_literal="{}::float8",
        seconds_literal="INTERVAL '{} seconds'",
    ),
    "mysql": replace(
        _WITH_BACKTICKS,
        title="MySQL",
        string_escapes={"\\": r"\\", "'": "''"},
        as_exact_text="CAST(CONVERT({} USING utf8mb4) AS BINARY)",
        as_double="CAST({} AS DOUBLE)",
        needs_exponent=True,
        utc_literal="TIMESTAMP '{}'",
        seconds_literal=None,
    ),
    "bigquery": replace(
        _WITH_BACKTICKS,
        title="BigQuery",
        name_escapes=_BACKSLASHED | {"`": r"\`"},
        string_escapes=_BACKSLASHED | {"'": r"\'"},
        is_nan="IS_NAN({})",
        as_double="CAST({} AS FLOAT64)",
        timestamp_literal="DATETIME '{}'",
        utc_literal="TIMESTAMP '{}+00:00'",
    ),
    "sqlserver": Dialect(
        title="SQL Server",
        name_quotes="[{}]",
        name_escapes={"]": "]]"},
        string_quotes="N'{}'",
        # A backslash before a line break would join the lines.
        string_escapes={"'": "''", "\\\n": "\\' + N'\n", "\\\r": "\\' + N'\r"},
        booleans=("0", "1"),
        is_true="{} = 1",
        as_exact_text="CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2",
        as_double="CAST({} AS FLOAT)",
        needs_exponent=True,
        date_literal="CAST('{}' AS DATE)",
        time_literal="CAST('{}' AS TIME)",
        timestamp_literal="CAST('{}' AS DATETIME2)",
        utc_literal="CAST('{} +00:00' AS DATETIMEOFFSET)",
        seconds_literal=None,
    ),
}


def find_dialect(name: str | None) -> Dialect:
    """The dialect that ``to_sql`` was asked for."""
    name = "standard" if name is None else name
    if not isinstance(name, str) or name not in _DIALECTS:
        known = ", ".join(map(repr, _DIALECTS))
        raise ValueError(f"dialect must be one of {known}; got {name!r}.")
    return _DIALECTS[name]


def _escape(text: str, escapes: dict[str, str], role: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}, a {role}.")
    for special, escaped in escapes.items():
        text = text.replace(special, escaped)
    return text
