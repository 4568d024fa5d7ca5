"""Conditions on a column as SQL that reads its cells as ``predict`` does."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

from skgrove.tree_search._columns import (
    BOOLEAN,
    DATETIME,
    DURATION,
    EPOCH,
    MICROSECOND,
    NUMERIC,
    TIME,
    Columns,
)
from skgrove.tree_search.export._conditions import Condition
from skgrove.tree_search.export._dialect import Dialect, Reading
from skgrove.tree_search.export._levels import Levels, stored_numbers
from skgrove.tree_search.table.spelling import parse_number, spelling_key
from skgrove.tree_search.table.times import ISO_MONTH, parse_moment

# The words that a CSV reader may store as booleans, besides true and false.
_BOOLEAN_WORDS = {"no": 0, "n": 0, "f": 0, "yes": 1, "y": 1, "t": 1}

# From here on, not every integer is a float64.
_FIRST_ROUNDED_INTEGER = 2**53


class SqlColumn:
    """A tested column. A subclass says how its cells are read and compared."""

    def __init__(self, name: str, dialect: Dialect) -> None:
        self.name, self.dialect = name, dialect
        self.cell = dialect.name(name)
        self.refusals: list[str] = []
        """The clauses that must open a CASE that tests this column."""

    def predicate(self, condition: Condition) -> str:
        """A test that is true where the condition holds, and else false or NULL."""
        tests = [] if condition.is_only_missing else self._comparisons(condition)
        if condition.missing:
            tests += self._missing_tests()
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"

    def _comparisons(self, condition: Condition) -> list[str]:
        raise NotImplementedError

    def _missing_tests(self) -> list[str]:
        return [f"{self.value} IS NULL"]

    def _read_as(self, reading: Reading, wanted: str) -> None:
        self.value = reading.value.format(self.cell)
        if reading.unreadable is not None:
            test = reading.unreadable.format(self.cell, value=self.value)
            self._refuse(test, f"holds a value that is not {wanted}")

    def _refuse(self, test: str, problem: str) -> None:
        if self.dialect.refusal is not None:
            message = self.dialect.literal(f"Column {self.name} {problem}", "name")
            clause = self.dialect.refusal.format(test=test, message=message)
            self.refusals.append(clause)

    def _literal(self, level: Any) -> str:
        return self.dialect.literal(level, f"level of column {self.name!r}")


class NumberColumn(SqlColumn):
    """Numbers, or levels that are all numbers."""

    def __init__(self, name: str, dialect: Dialect, levels: Sequence[Any] = ()) -> None:
        super().__init__(name, dialect)
        self._levels = [
            +level if isinstance(level, bool) else level for level in levels
        ]
        self._read_as(dialect.number, "a number")

    def _comparisons(self, condition: Condition) -> list[str]:
        if condition.codes is not None:
            listed = [self._levels[code] for code in sorted(condition.codes)]
            literals = map(self._literal, stored_numbers(listed, self._levels))
            is_double = all(map(_is_own_double, self._levels))
            return [_is_in(self.value if is_double else self.cell, literals)]
        value = self.value
        if value == self.cell and abs(condition.high) >= _FIRST_ROUNDED_INTEGER:
            # A database may compare an integer exactly, where predict rounds it first.
            value = f"CAST({value} AS DOUBLE PRECISION)"
        return [f"{value} <= {self.dialect.double(condition.high)}"]


class BooleanColumn(SqlColumn):
    """Booleans, or levels that are all booleans."""

    def __init__(self, name: str, dialect: Dialect, levels: Sequence[Any] = ()) -> None:
        super().__init__(name, dialect)
        self._levels = levels
        self._read_as(dialect.boolean, "true or false")

    def _comparisons(self, condition: Condition) -> list[str]:
        codes = condition.codes
        listed = [True] if codes is None else [self._levels[c] for c in sorted(codes)]
        return [_is_in(self.value, map(self._literal, listed))]


class TimeColumn(SqlColumn):
    """Dates, times or durations, or levels that are all such, given as their codes."""

    def __init__(
        self,
        name: str,
        dialect: Dialect,
        kind: int,
        is_zoned: bool,
        text_form: str | None,
        levels: Sequence[int] = (),
    ) -> None:
        super().__init__(name, dialect)
        self._kind, self._levels = kind, levels
        reading: Reading | None
        if kind == DURATION:
            reading, wanted = dialect.duration, "a duration"
        elif kind == TIME:
            reading, wanted = dialect.time, "a time of day"
        elif is_zoned:
            reading, wanted = dialect.zoned, "a time in UTC, or one with its offset"
        else:
            reading, wanted = dialect.timestamp, "a date in ISO 8601"
        if reading is None:
            raise ValueError(
                f"{dialect.title} has no type for durations such as column {name!r}. "
                "Convert it to a number before fitting."
            )
        if text_form == "month":
            self.cell = dialect.month.format(dialect.text.format(self.cell))
        self._read_as(reading, wanted)
        self._template = reading.literal
        if dialect.has_nanoseconds and kind == DATETIME and not (is_zoned or text_form):
            self.value = self.cell  # A cast would drop the nanoseconds.

    def _comparisons(self, condition: Condition) -> list[str]:
        if condition.codes is None:
            return [f"{self.value} <= {self._moment(math.floor(condition.high))}"]
        listed = (self._levels[code] for code in sorted(condition.codes))
        return [_is_in(self.value, map(self._moment, listed))]

    def _moment(self, code: int) -> str:
        if self._kind == DURATION:
            return self._template.format(f"{Decimal(code).scaleb(-6).normalize():f}")
        # The code of the last microsecond of 9999 rounds into the year after.
        moment = EPOCH + min(code * MICROSECOND, datetime.max - EPOCH)
        day, clock = moment.isoformat(timespec="microseconds").split("T")
        return self._template.format(clock if self._kind == TIME else f"{day} {clock}")


class TextColumn(SqlColumn):
    """Levels that are text, though a loader may store them as numbers or booleans."""

    def __init__(self, name: str, dialect: Dialect, levels: Levels) -> None:
        super().__init__(name, dialect)
        self._levels = levels
        self._text = dialect.text.format(self.cell)
        self._key = dialect.key.format(self._text)
        self._numbers = _numbers_by_code(levels.values, dialect)
        self._typed = dialect.typed_number and dialect.typed_number.format(self.cell)
        if self._typed:
            self._refuse_other_types(self._typed)

    def _refuse_other_types(self, typed: str) -> None:
        """Refuse a column whose type has merged levels, or could hold none of them."""
        levels = self._levels
        if not self._numbers and not any(map(parse_moment, map(str, levels.values))):
            test = self.dialect.is_not_text.format(self.cell, typed_number=typed)
            self._refuse(test, "must be text")
        codes = defaultdict(list)
        for code, number in self._numbers.items():
            codes[number].append(code)
        shared = [number for number in codes if len(codes[number]) > 1]
        if shared:
            first, second = (levels.values[c] for c in codes[shared[0]][:2])
            self._refuse(
                _is_in(typed, map(self._literal, shared)),
                f"must be text, or its levels {first} and {second} are the same",
            )

    def _comparisons(self, condition: Condition) -> list[str]:
        codes, levels = sorted(condition.codes or ()), self._levels
        alone = [code for code in codes if len(levels.lookalikes(code)) == 1]
        keys = [key for code in alone for key in self._keys(code)]
        tests = [_is_in(self._key, keys)] if keys else []
        tests += [self._exactly(code) for code in codes if code not in alone]
        return tests + self._as_numbers([c for c in codes if c in self._numbers])

    def _missing_tests(self) -> list[str]:
        marks = list(map(self._literal, self._levels.missing_marks))
        return [f"{self.cell} IS NULL"] + [_is_in(self._key, marks)] * bool(marks)

    def _keys(self, code: int) -> Iterable[str]:
        """Some databases lower only A to Z, so other letters come in several cases."""
        for spelling in self._levels.spellings(code):
            for text in spelling, spelling.lower(), spelling.upper(), spelling.title():
                if spelling_key(text) == spelling_key(spelling):
                    literal = self._literal(text.encode().lower().decode())
                    yield literal if text.isascii() else f"LOWER({literal})"

    def _exactly(self, code: int) -> str:
        level, text = str(self._levels.values[code]), self._text
        lookalikes = self._levels.lookalikes(code)
        if len({other.rstrip(" ") for other in lookalikes}) == len(lookalikes):
            # A column of fixed width pads its cells with spaces.
            level, text = level.rstrip(" "), f"RTRIM({text})"
        elif self.dialect.ignores_trailing_spaces:
            raise ValueError(
                f"{self.dialect.title} cannot tell apart the levels {lookalikes} of "
                f"column {self.name!r}. Spell them alike before fitting."
            )
        return f"{self.dialect.exact.format(text)} = {self._literal(level)}"

    def _as_numbers(self, codes: list[int]) -> list[str]:
        """The tests that find levels in a column that is not of text."""
        if not self._typed:  # The database converts the text to the column's type.
            texts = [self._literal(str(self._levels.values[code])) for code in codes]
            return [_is_in(self.cell, texts)] if texts else []
        numbers = [self._numbers[code] for code in codes]
        doubles = stored_numbers(
            filter(_is_own_double, numbers), self._numbers.values()
        )
        tests = [_is_in(self._typed, map(self._literal, doubles))] if doubles else []
        if digits := [self._literal(str(x)) for x in numbers if not _is_own_double(x)]:
            tests.append(f"{self._typed} IS NOT NULL AND {_is_in(self._key, digits)}")
        return tests


def sql_column(columns: Columns, column: int, name: str, dialect: Dialect) -> SqlColumn:
    """The reader that suits a column of the fitted table."""
    kind = int(columns.kinds[column])
    if kind == NUMERIC:
        return NumberColumn(name, dialect)
    if kind == BOOLEAN:
        return BooleanColumn(name, dialect)
    if column not in columns.levels:
        is_zoned, text_form = (
            column in columns.time_zones,
            columns.text_forms.get(column),
        )
        return TimeColumn(name, dialect, kind, is_zoned, text_form)
    levels = Levels.of(columns, column)
    if moments := levels.moments:
        has_months = any(ISO_MONTH.fullmatch(text) for text in levels.values)
        kind, is_zoned = moments[0].kind, moments[0].zone is not None
        form = "month" if has_months else "datetime"
        return TimeColumn(
            name, dialect, kind, is_zoned, form, [m.code for m in moments]
        )
    if levels.are_text:
        return TextColumn(name, dialect, levels)
    are_booleans = all(isinstance(value, bool) for value in levels.values)
    return (BooleanColumn if are_booleans else NumberColumn)(
        name, dialect, levels.values
    )


def check_names(used: Iterable[str], names: Sequence[str], dialect: Dialect) -> None:
    """Refuse a ``used`` name that the database could take for another of ``names``."""

    def as_read(name: str) -> bytes:
        folded = name.lower() if dialect.names_ignore_case else name
        return folded.encode()[: dialect.max_name_bytes]

    alike = defaultdict(list)
    for name in names:
        alike[as_read(name)].append(name)
    remedy = "Give the columns other names there, and pass those as feature_names."
    for name in used:
        if len(same := alike[as_read(name)]) > 1:
            raise ValueError(
                f"{dialect.title} cannot tell apart the columns {same[0]!r} and "
                f"{same[1]!r}. {remedy}"
            )
        if "${" in name and "${" in dialect.string_escapes:
            raise ValueError(
                f"{dialect.title} would read a variable in the name {name!r}. {remedy}"
            )


def _numbers_by_code(levels: Sequence[Any], dialect: Dialect) -> dict[int, Any]:
    """By code, the number that a level becomes in a column of numbers or booleans."""
    parsed = (parse_number(x) if isinstance(x, str) else +x for x in levels)
    numbers = {code: number for code, number in enumerate(parsed) if number is not None}
    if dialect.has_boolean_type and dialect.typed_number:
        taken = set(numbers.values())
        for code, level in enumerate(levels):
            truth = _BOOLEAN_WORDS.get(spelling_key(str(level)))
            if truth is not None and truth not in taken:
                numbers[code] = truth
    return numbers


def _is_own_double(number: Any) -> bool:
    """Whether no other level's number could be rounded to the same double."""
    return isinstance(number, float) or (
        isinstance(number, int) and abs(number) < _FIRST_ROUNDED_INTEGER
    )


def _is_in(value: str, literals: Iterable[str]) -> str:
    first, *others = dict.fromkeys(literals)
    return (
        f"{value} IN ({', '.join([first, *others])})"
        if others
        else f"{value} = {first}"
    )
