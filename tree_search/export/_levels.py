"""The forms in which another system must look for levels, to agree with ``predict``."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np
from skgrove.tree_search._columns import DATETIME, EPOCH, MICROSECOND, Columns
from skgrove.tree_search.table.spelling import MISSING_MARKS, meaning, spelling_key
from skgrove.tree_search.table.times import Moment, parse_moment


@dataclass(frozen=True)
class Levels:
    """The levels of a categorical column, which are given by their codes."""

    values: tuple[Any, ...]
    has_missing: bool

    @classmethod
    def of(cls, columns: Columns, column: int) -> "Levels":
        return cls(columns.levels[column], bool(columns.has_missing[column]))

    @cached_property
    def are_text(self) -> bool:
        """Whether any level is text, so that the column is stored as text."""
        return any(isinstance(value, str) for value in self.values)

    @cached_property
    def moments(self) -> list[Moment]:
        """The levels as times, if they are all different times of one sort."""
        moments = []
        for value in self.values:
            if not isinstance(value, str) or (moment := parse_moment(value)) is None:
                return []
            moments.append(moment)
        is_one_sort = len({moment.form for moment in moments}) == 1
        are_distinct = len({moment.code for moment in moments}) == len(moments)
        return moments if is_one_sort and are_distinct else []

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        texts = defaultdict(list)
        for value in self.values:
            texts[spelling_key(str(value))].append(str(value))
        return texts

    @property
    def missing_marks(self) -> list[str]:
        """The keys of the texts that stand for a missing value, such as "na"."""
        marks = MISSING_MARKS if self.has_missing else [""]
        return sorted(mark for mark in marks if mark not in self._by_key)

    def lookalikes(self, code: int) -> list[str]:
        """The levels with this one's key. If several, each must match exactly."""
        return self._by_key[spelling_key(str(self.values[code]))]

    def spellings(self, code: int) -> list[str]:
        """Texts for a level, of which a cell may be any in another case or padding."""
        value = self.values[code]
        texts = [str(value), *_other_writings(value)]
        forms = [
            unicodedata.normalize(form, text.strip())
            for text in texts
            for form in ("NFC", "NFD", "NFKC")
        ]
        forms += map(spelling_key, texts)
        forms += [
            text.replace("\N{NO-BREAK SPACE}", " ").strip(" \t\n\r") for text in texts
        ]
        curly = "\N{RIGHT SINGLE QUOTATION MARK}"
        straight = [form.replace(curly, "'") for form in forms]
        curled = [form.replace("'", curly) for form in forms]
        return list(dict.fromkeys(forms + straight + curled))


def stored_numbers(numbers: Iterable[Any], known: Iterable[Any] = ()) -> list[Any]:
    """The numbers, and what storage may make of them unless that is a ``known`` one.

    ``predict`` takes the float32 0.1 for the level 0.1, and compares 15 digits, which
    is all that a column of text may keep.
    """
    listed = list(numbers)
    with np.errstate(over="ignore"):
        narrow = [(x, np.float32(x)) for x in listed if isinstance(x, float)]
    others = [float(single) for x, single in narrow if float(str(single)) == x]
    others += [float(str(single)) for x, single in narrow if float(single) == x]
    others += [float(f"{x:.15g}") for x in [*(x for x, _ in narrow), *others]]
    taken = {*listed, *known}
    return listed + [x for x in dict.fromkeys(others) if x not in taken]


def _other_writings(value: Any) -> list[str]:
    """Other texts that ``predict`` takes for a number, an interval or a date."""
    if not isinstance(value, str):
        return [str(float(value))] if float(value) == value else []
    writings = []
    if (moment := parse_moment(value)) and moment.kind == DATETIME:
        when: datetime = EPOCH + moment.code * MICROSECOND
        when = when.replace(tzinfo=UTC) if moment.zone else when
        writings = [str(when), when.isoformat(), str(moment)]
    elif value.startswith(("(", "[")) and len(ends := value[1:-1].split(", ")) == 2:
        # The ends of pandas' intervals become floats in a column with missing values.
        whole = [end.removesuffix(".0") for end in ends]
        fractional = [end + ".0" * end.lstrip("-").isdecimal() for end in ends]
        writings = [value[0] + ", ".join(x) + value[-1] for x in (whole, fractional)]
    return [text for text in writings if meaning(text) == meaning(value)]
