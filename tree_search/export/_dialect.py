"""What a dialect of SQL must say: how to spell names and values, and to read cells.

A column may have any type that a loader gives it: numbers and times may be text, and
levels may be numbers or booleans. A template takes its argument at ``{0}``.
"""

import math
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Reading:
    """How cells become values of one type."""

    value: str
    """The cell as such a value; NULL if it is missing."""
    literal: str = "{0}"
    """A constant to compare it with."""
    unreadable: str | None = None
    """The test for a cell that ``value`` would misread, where it raises no error. It
    may use ``{value}``."""


@dataclass(frozen=True)
class Dialect:
    """The defaults are standard SQL. A reading of None means there is no such type."""

    title: str = "Standard SQL"
    name_quotes: str = '"{0}"'
    name_escapes: dict[str, str] = field(default_factory=lambda: {'"': '""'})
    names_ignore_case: bool = True
    max_name_bytes: int | None = None
    """The database drops the rest of a longer name."""
    string_quotes: str = "'{0}'"
    string_escapes: dict[str, str] = field(default_factory=lambda: {"'": "''"})
    backslash_string: str | None = None
    """A string from its hexadecimal bytes, where a backslash depends on a setting."""
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    has_boolean_type: bool = True
    has_nanoseconds: bool = False
    double_literal: str = "{0}"
    needs_exponent: bool = False
    """Whether a number without an exponent is a DECIMAL, and may round otherwise."""
    greatest: str | None = None
    """The function that gives the greatest of its arguments."""
    refusal: str | None = None
    """A clause of a CASE that fails with ``{message}`` in rows that pass ``{test}``."""

    text: str = "{0}"
    """A cell of any type as text."""
    key: str = "LOWER(TRIM({0}))"
    """Text in lower case, without the spaces at its ends."""
    exact: str = "{0}"
    """Text that equals only itself, whatever the collation of its column."""
    ignores_trailing_spaces: bool = False
    """Whether even ``exact`` does."""
    typed_number: str | None = None
    """The cell if its column holds numbers or booleans, and NULL if it holds text."""
    is_not_text: str = "{typed_number} IS NOT NULL"
    """The test for a cell that a loader has turned into another type."""
    month: str = "CASE WHEN {0} LIKE '____-__' THEN {0} || '-01' ELSE {0} END"
    """Text, with a month such as 2020-01 changed to its first day."""

    number: Reading = Reading("{0}")
    boolean: Reading = Reading("{0}")
    timestamp: Reading = Reading("CAST({0} AS TIMESTAMP)", "TIMESTAMP '{0}'")
    zoned: Reading = Reading(
        "CAST({0} AS TIMESTAMP WITH TIME ZONE)", "TIMESTAMP WITH TIME ZONE '{0}+00:00'"
    )
    time: Reading = Reading("CAST({0} AS TIME)", "TIME '{0}'")
    duration: Reading | None = Reading("{0}", "INTERVAL '{0}' SECOND")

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
            escaped = _escape(value, self.string_escapes, role)
            if self.backslash_string and "\\" in value:
                return self.backslash_string.format(value.encode().hex())
            return self.string_quotes.format(escaped)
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


def _escape(text: str, escapes: dict[str, str], role: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}, a {role}.")
    for special, escaped in escapes.items():
        text = text.replace(special, escaped)
    return text
