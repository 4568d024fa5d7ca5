"""Levels and ISO 8601 times in an ONNX input of strings.

ONNX cannot change or slice a string, but it can match one with a regular expression.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np
from onnx import TensorProto
from skgrove.tree_search._columns import DAY, DURATION, TIME
from skgrove.tree_search.export._onnx_graph import GraphBuilder
from skgrove.tree_search.table.spelling import spelling_key

_SECOND = 10**6
_MINUTE, _HOUR = 60 * _SECOND, 3600 * _SECOND

# A runtime limits the size of one regular expression.
_SPELLINGS_PER_PATTERN = 50

# For each bit of a decimal digit, the digits that have it.
_BITS = {1: "[13579]", 2: "[2367]", 4: "[4-7]", 8: "[89]"}

_CLOCK = r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?"
_DATE = r"\d{4}-(0[1-9]|1[0-2])"
_DAY = r"-(0[1-9]|[12]\d|3[01])"
_OFFSET = r"(Z|[-+]\d\d(:?\d\d)?)"
_PERIOD = r"-?P(\d{1,6}W)?(\d{1,6}D)?(T(\d{1,6}H)?(\d{1,6}M)?(\d{1,6}(\.\d+)?S)?)?"
_DAYS = r"-?\d{1,6} days?"


class TextInput:
    """A vector of strings. Each different one is examined only once."""

    def __init__(self, graph: GraphBuilder, name: str, missing_text: str) -> None:
        self._graph, self._name, self._missing_text = graph, name, missing_text
        self._texts, self._places = graph.distinct(
            graph.input(name, TensorProto.STRING)
        )

    def is_among(self, exact: Iterable[str], spellings: Iterable[str]) -> str:
        """Whether a cell is an ``exact`` text, or a spelling in any case or padding."""
        graph = self._graph
        tests = [graph.apply("Equal", self._texts, graph.constant(x)) for x in exact]
        patterns = list(dict.fromkeys(map(_any_spelling, spellings)))
        space = _any_of(_characters_by_key()[""])
        for start in range(0, len(patterns), _SPELLINGS_PER_PATTERN):
            choices = "|".join(patterns[start : start + _SPELLINGS_PER_PATTERN])
            tests.append(self._matches(f"{space}*(?:{choices}){space}*"))
        return graph.apply("Gather", graph.combine("Or", tests), self._places)

    def time_codes(self, kind: int, is_zoned: bool) -> str:
        """The cells as the microseconds of ``Columns``, and NaN where missing."""
        graph = self._graph
        if kind == TIME:
            form, parts = _CLOCK, self._clock(r" *")
        elif kind == DURATION:
            form = rf"{_PERIOD}|{_DAYS}|({_DAYS},? \+?)?{_CLOCK}"
            parts = self._duration()
        else:
            form = rf"{_DATE}({_DAY}([T ]{_CLOCK})?)?"
            parts = [self._date(), *self._clock(r" *\S{10}[T ]")]
            if is_zoned:
                form = rf"{_DATE}{_DAY}[T ]{_CLOCK}{_OFFSET}"
                parts.append(self._offset())
        is_missing = self._matches(f"{re.escape(self._missing_text)}| *")
        is_known = graph.apply("Or", is_missing, self._matches(f" *({form}) *"))
        # ONNX has no way to raise an error, but an index out of range is one.
        zero = graph.apply(
            "Gather",
            graph.constant(np.zeros(1, np.int64)),
            self._count(graph.apply("Not", is_known)),
            name=f"Column {self._name} holds text that is not a time as in fit",
        )
        codes = graph.combine("Add", [zero, *parts])
        codes = graph.apply("Cast", codes, to=TensorProto.DOUBLE)
        codes = graph.apply("Where", is_missing, graph.constant(np.nan), codes)
        return graph.apply("Gather", codes, self._places)

    def _date(self) -> str:
        graph = self._graph
        year = self._field(" *", 4, "-.*")
        month = self._field(r" *\d{4}-", 2, r"(\D.*)?")
        day = self._field(r" *\d{4}-\d\d-", 2, r"(\D.*)?")
        day = graph.apply("Max", day, graph.constant(np.int64(1)))
        # A year that starts in March has its leap day last.
        is_early = graph.apply("Less", month, graph.constant(np.int64(3)))
        year = graph.apply("Sub", year, self._count(is_early))
        days = [day, self._times(year, 365)]
        for period, sign in (4, 1), (100, -1), (400, 1):
            leaps = graph.apply("Div", year, graph.constant(np.int64(period)))
            days.append(self._times(leaps, sign))
        since_march = (153 * ((np.arange(20, dtype=np.int64) + 9) % 12) + 2) // 5
        days.append(graph.lookup(since_march - 719_469, month))  # Zero is 1970-01-01.
        return self._times(graph.combine("Add", days), DAY)

    def _clock(self, before: str) -> list[str]:
        return [
            self._times(self._field(before, 2, ":.*"), _HOUR),
            self._times(self._field(rf"{before}\d+:", 2, r"(\D.*)?"), _MINUTE),
            self._times(self._field(rf"{before}\d+:\d\d:", 2, r"(\D.*)?"), _SECOND),
            self._fraction(),
        ]

    def _fraction(self) -> str:
        """The microseconds after the decimal point, rounded up."""
        digits = [self._digit(rf".*\.\d{{{k}}}", ".*", 10 ** (5 - k)) for k in range(6)]
        is_finer = self._count(self._matches(r".*\.\d{6}0*[1-9].*"))
        return self._graph.combine("Add", [*digits, is_finer])

    def _offset(self) -> str:
        """What to add to a local time to get UTC."""
        hours = self._field(r".*:.*[-+]", 2, r"(:?\d\d)? *", is_padded=True)
        minutes = self._field(r".*:.*[-+]\d\d:?", 2, " *", is_padded=True)
        parts = [self._times(hours, _HOUR), self._times(minutes, _MINUTE)]
        return self._negated_if(r".*\+.*", parts)

    def _duration(self) -> list[str]:
        # In "-1 days +23:00:00" the sign is that of the days; in "-PT1H" it is of all.
        units = {"W": 7 * DAY, "D": DAY, "H": _HOUR, "M": _MINUTE}
        units |= {r"(\.\d+)?S": _SECOND, " days?": DAY}
        parts = [
            self._times(self._field("(.*[A-Z])? *-?", 6, f"{mark}.*"), unit)
            for mark, unit in units.items()
        ]
        *clock, fraction = self._clock(r"(.* )?\+?")
        return [
            self._negated_if(" *-.*", parts),
            self._negated_if(" *-P.*", [fraction]),
            *clock,
        ]

    def _field(
        self, before: str, length: int, after: str, is_padded: bool = False
    ) -> str:
        """The number of up to ``length`` digits between two patterns, or else zero."""
        digits = []
        for k in range(length):
            leading = rf"\d{{{length - 1 - k}}}" if is_padded else r"\d*"
            digits.append(self._digit(before + leading, rf"\d{{{k}}}{after}", 10**k))
        return self._graph.combine("Add", digits)

    def _digit(self, before: str, after: str, scale: int) -> str:
        bits = (
            self._times(
                self._count(self._matches(before + digits + after)), bit * scale
            )
            for bit, digits in _BITS.items()
        )
        return self._graph.combine("Add", bits)

    def _negated_if(self, pattern: str, parts: list[str]) -> str:
        graph, total = self._graph, self._graph.combine("Add", parts)
        return graph.apply(
            "Where", self._matches(pattern), self._times(total, -1), total
        )

    def _matches(self, pattern: str) -> str:
        return self._graph.apply("RegexFullMatch", self._texts, pattern=pattern)

    def _count(self, truth: str) -> str:
        return self._graph.apply("Cast", truth, to=TensorProto.INT64)

    def _times(self, number: str, factor: int) -> str:
        return self._graph.apply("Mul", number, self._graph.constant(np.int64(factor)))


def _any_spelling(text: str) -> str:
    """A pattern for the text, with each character in any case or width."""
    by_key = _characters_by_key()
    return "".join(_any_of({c, *by_key.get(spelling_key(c) or c, ())}) for c in text)


def _any_of(characters: Iterable[str]) -> str:
    return f"[{''.join(map(re.escape, sorted(characters)))}]"


@cache
def _characters_by_key() -> dict[str, list[str]]:
    """The characters of Unicode's basic plane; those with an empty key are spaces."""
    characters = defaultdict(list)
    for point in (*range(0xD800), *range(0xE000, 0x10000)):
        characters[spelling_key(chr(point))].append(chr(point))
    characters[" "] = [c for c in characters[""] if spelling_key(f"a{c}a") == "a a"]
    # A capital sigma has two lower cases, of which one ends a word.
    characters["\N{GREEK SMALL LETTER FINAL SIGMA}"] += "\N{GREEK CAPITAL LETTER SIGMA}"
    return dict(characters)
