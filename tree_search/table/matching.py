"""Find each cell of a categorical column among the levels of a model.

Every cell is judged alone, so that a row's code never depends on the other rows.
"""

import math
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import DURATION, MICROSECOND
from skgrove.tree_search.table.cells import Cells
from skgrove.tree_search.table.doubts import warn_of_unseen
from skgrove.tree_search.table.spelling import NUMBERS, meaning, narrowed
from skgrove.tree_search.table.times import Moment
from skgrove.tree_search.table.values import (
    Level,
    UnsupportedColumnError,
    Value,
    as_level,
)


def level_codes(cells: Cells, levels: tuple[Level, ...]) -> NDArray[Any]:
    """The codes of a factorized categorical column."""
    index = _LevelIndex(cells, levels)
    values = cells.distinct or []
    codes = [math.nan if value is None else index.find(value) for value in values]
    unseen = [x for x, code in zip(values, codes, strict=True) if code == len(levels)]
    if unseen:
        warn_of_unseen(cells.title, unseen, levels)
    dtype = np.float32 if len(levels) < 2**24 else np.float64
    return np.array(codes, dtype=dtype)[cells.array]


class _LevelIndex:
    """Looks a value up as it is, and failing that by what it stands for."""

    def __init__(self, cells: Cells, levels: tuple[Level, ...]) -> None:
        self._title, self._float_type = cells.title, cells.float_type
        self._levels = levels
        keys = [
            x if isinstance(x, str) else narrowed(x, self._float_type) for x in levels
        ]
        self._by_value = dict(zip(keys, range(len(keys)), strict=True))
        # Levels that the cells' floats cannot tell apart are left to the slower way.
        for code, key in enumerate(keys):
            if self._by_value.get(key) != code:
                self._by_value.pop(key, None)

    @cached_property
    def _by_meaning(self) -> dict[Any, list[int]]:
        codes = defaultdict(list)
        for code, level in enumerate(self._levels):
            codes[meaning(level, self._float_type)].append(code)
        return codes

    @cached_property
    def _forms(self) -> set[str]:
        return {form for form, _ in self._by_meaning}

    @cached_property
    def _has_text(self) -> bool:
        return any(isinstance(level, str) for level in self._levels)

    def find(self, value: Value) -> int:
        if (code := self._by_value.get(as_level(value))) is not None:
            return code
        codes = self._respelled(value)
        if len(codes) > 1:
            first, second = (self._levels[code] for code in codes[:2])
            raise UnsupportedColumnError(
                f"{self._title} holds {as_level(value)!r}, which could be the category "
                f"{first!r} or {second!r}. Give the column the type that it had in fit."
            )
        return codes[0] if codes else len(self._levels)

    def _respelled(self, value: Value) -> list[int]:
        if isinstance(value, Moment) and value.kind == DURATION:
            # Python writes a duration of less than a day like a time of day.
            written = str(value.code * MICROSECOND)
            if written in self._by_value:
                return [self._by_value[written]]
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
        if (
            codes and is_text and form == NUMBERS
        ):  # As text, "007" and "7" are two codes.
            return [code for code in codes if not isinstance(self._levels[code], str)]
        return codes
