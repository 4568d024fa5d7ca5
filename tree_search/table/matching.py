"""Find each cell of a categorical column among the levels of a model.

Every cell is judged alone, so that a row's code never depends on the other rows.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import DURATION, MICROSECOND
from skgrove.tree_search.table.cells import Cells
from skgrove.tree_search.table.spelling import (
    MISSING_MARKS,
    NUMBERS,
    likeness,
    meaning,
    narrowed,
    spelling_key,
)
from skgrove.tree_search.table.times import Moment
from skgrove.tree_search.table.values import (
    Level,
    UnsupportedColumnError,
    Value,
    as_level,
    plain_value,
    some,
)

_READERS_ERROR = 1e-15
"""By this share, a float that a CSV reader gives may differ from the written one."""


def level_codes(
    cells: Cells, levels: tuple[Level, ...], had_missing: bool = False
) -> NDArray[Any]:
    """The codes of a factorized categorical column.

    Blank text that is no level is missing. So is text such as "NA", if the column
    ``had_missing`` values in ``fit``.
    """
    index = _LevelIndex(cells.title, levels, cells.float_type, had_missing)
    dtype = np.float32 if len(levels) < 2**24 else np.float64
    return np.array(index.find_all(cells.distinct or []), dtype=dtype)[cells.array]


def find_level(value: Any, levels: Iterable[Any], argument: str) -> int:
    """The position of the level or class that ``predict`` would take a value for."""
    known = as_levels(levels, argument)
    float_type = type(value) if isinstance(value, np.floating) else None
    plain = plain_value(argument, value, is_category=True)
    (code,) = _LevelIndex(argument, known, float_type, False).find_all([plain])
    if not code < len(known):
        raise ValueError(
            f"{argument} holds {value!r}, which is not one of {some(list(known), 10)}."
        )
    return int(code)


def as_levels(values: Iterable[Any], title: str) -> tuple[Any, ...]:
    """Classes or levels of any dtype, as a fitted model stores levels."""
    plain: Any = (plain_value(title, value, is_category=True) for value in values)
    return tuple(map(as_level, plain))


class _LevelIndex:
    """Looks a value up as it is, then in any case and padding, then by its meaning."""

    def __init__(
        self,
        title: str,
        levels: tuple[Level, ...],
        float_type: type | None,
        had_missing: bool,
    ) -> None:
        self._title, self._levels = title, levels
        self._float_type, self._had_missing = float_type, had_missing
        self._by_value: dict[Value | None, float] = {}
        if float_type is None:
            self._by_value.update(zip(levels, range(len(levels)), strict=True))
        else:
            # Levels that are equal as the cells' floats are looked up by meaning.
            alike = self._codes_by(
                lambda x: x if isinstance(x, str) else narrowed(x, float_type)
            )
            self._by_value.update((x, c[0]) for x, c in alike.items() if len(c) == 1)
        self._by_value[None] = math.nan

    def find_all(self, values: list[Any]) -> list[float]:
        """The codes: NaN for a missing value, the number of levels for a new one."""
        found = zip(values, map(self._by_value.get, values), strict=True)
        return [self._find(value) if code is None else code for value, code in found]

    def _codes_by(self, key: Callable[[Level], Any]) -> dict[Any, list[int]]:
        codes = defaultdict(list)
        for code, level in enumerate(self._levels):
            codes[key(level)].append(code)
        return codes

    @cached_property
    def _by_spelling(self) -> dict[Any, list[int]]:
        return self._codes_by(lambda x: spelling_key(x) if isinstance(x, str) else None)

    @cached_property
    def _by_meaning(self) -> dict[Any, list[int]]:
        return self._codes_by(lambda level: meaning(level, self._float_type))

    @cached_property
    def _by_likeness(self) -> dict[Any, list[int]]:
        return self._codes_by(likeness)

    @cached_property
    def _forms(self) -> set[str]:
        return {form for form, _ in self._by_meaning}

    @cached_property
    def _has_text(self) -> bool:
        return any(isinstance(level, str) for level in self._levels)

    def _find(self, value: Value) -> float:
        if (code := self._by_value.get(as_level(value))) is not None:
            return code
        is_text = isinstance(value, str)
        key = spelling_key(value) if isinstance(value, str) else None
        codes = self._by_spelling.get(key) if is_text else None
        if not codes and (key == "" or (self._had_missing and key in MISSING_MARKS)):
            return math.nan
        codes = codes or self._same_meaning(value)
        if len(codes) == 1:
            return codes[0]
        if codes:
            first, second = (self._levels[code] for code in codes[:2])
            remedy = "Spell it as" if is_text else "Give it the type that it had"
            raise UnsupportedColumnError(
                f"{self._title} holds {as_level(value)!r}, which could be the category "
                f"{first!r} or {second!r}. {remedy} in fit."
            )
        if is_text and (alike := self._by_likeness.get(likeness(value))):
            raise UnsupportedColumnError(
                f"{self._title} holds {value!r}, which could be a new category or "
                f"{self._levels[alike[0]]!r}. Spell it as in fit, or give a new "
                "category a name that differs more."
            )
        return len(self._levels)

    def _same_meaning(self, value: Value) -> list[int]:
        if isinstance(value, Moment) and value.kind == DURATION:
            # Python writes a duration of less than a day like a time of day.
            written = str(value.code * MICROSECOND)
            if written in self._by_value:
                return [self._levels.index(written)]
        form, key = meaning(value, self._float_type)
        is_text = isinstance(value, str)
        # Values of another sort would all pass for unseen levels.
        if (
            self._levels
            and form not in self._forms
            and not (is_text and self._has_text)
        ):
            fitted = " and ".join(sorted(self._forms))
            raise UnsupportedColumnError(
                f"{self._title} holds {form}, such as {as_level(value)!r}, but its "
                f"categories were {fitted} in fit."
            )
        codes = self._by_meaning.get((form, key), [])
        if isinstance(value, float):
            # A reader's error in the last digit can change how the key is rounded.
            for factor in 1 - _READERS_ERROR, 1 + _READERS_ERROR:
                codes = codes or self._by_meaning.get(meaning(value * factor), [])
        if is_text and form == NUMBERS:  # As text, "007" and "7" may be two codes.
            return [code for code in codes if not isinstance(self._levels[code], str)]
        return codes
