"""What a split asks of a row: one at a time, and many as the arrays of a tree."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import NO_TEST


class Question(NamedTuple):
    """Sends left the codes up to ``threshold`` or, if there are any, the ``levels``.

    A threshold of infinity sets the missing values against all others.
    """

    column: int
    threshold: float
    missing_left: bool = False
    levels: tuple[int, ...] = ()

    @classmethod
    def among(cls, column: int, codes: list[int], n_levels: int) -> "Question":
        """Sends these codes left; ``n_levels`` stands for the missing values."""
        levels = tuple(sorted(code for code in codes if code < n_levels))
        if not levels:
            return cls(column, math.inf)
        return cls(column, 0.0, len(levels) < len(codes), levels)

    def level_sides(self, columns: Columns) -> NDArray[np.uint8] | None:
        """Whether each level goes left, and last the unseen ones; None for a number."""
        if self.column not in columns.levels:
            return None
        size = len(columns.levels[self.column]) + 1
        if not self.levels:
            return (np.arange(size) <= self.threshold).view(np.uint8)
        goes_left = np.zeros(size, dtype=np.uint8)
        goes_left[list(self.levels)] = True
        return goes_left


_NO_QUESTION = Question(NO_TEST, NO_TEST)


class Tests(NamedTuple):
    """Questions as the arrays of ``Tree`` that have these names."""

    feature: NDArray[np.intp]
    threshold: NDArray[np.float64]
    missing_go_to_left: NDArray[np.uint8]
    level_offsets: NDArray[np.intp]
    level_goes_left: NDArray[np.uint8]

    @classmethod
    def of(cls, questions: Sequence[Question | None], columns: Columns) -> "Tests":
        """None stands for a leaf."""
        asked = [question or _NO_QUESTION for question in questions]
        feature = np.array([q.column for q in asked], dtype=np.intp)
        threshold = np.array([q.threshold for q in asked], dtype=np.float64)
        missing_left = np.array([q.missing_left for q in asked], dtype=np.uint8)
        sizes, entries = np.zeros(len(asked) + 1, dtype=np.intp), [missing_left[:0]]
        for number, question in enumerate(asked if columns.levels else ()):
            if (sides := question.level_sides(columns)) is not None:
                threshold[number], sizes[number + 1] = math.nan, len(sides)
                entries.append(sides)
        return cls(
            feature, threshold, missing_left, sizes.cumsum(), np.concatenate(entries)
        )


def by_column(questions: Iterable[Question | None]) -> dict[int, list[Question]]:
    found = defaultdict(list)
    for question in filter(None, questions):
        found[question.column].append(question)
    return found
