"""Tests of one column, and chains of them whose left sides are nested."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Condition(NamedTuple):
    """When a row goes left, in the terms of ``Tree``."""

    column: int
    threshold: float
    missing_left: bool = False
    level_goes_left: NDArray[np.bool_] | None = None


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

    def condition(self, n_levels: int | None) -> Condition:
        """``n_levels`` is None for a column that is no category."""
        if n_levels is None:
            return Condition(self.column, self.threshold, self.missing_left)
        if self.levels:
            goes_left = np.zeros(n_levels + 1, dtype=bool)
            goes_left[list(self.levels)] = True
        else:
            goes_left = np.arange(n_levels + 1) <= self.threshold
        return Condition(self.column, math.nan, self.missing_left, goes_left)


class ThresholdChain(NamedTuple):
    """Cut ``t`` sends left the codes up to ``values[t]``, and the missing values if
    ``missing_left``."""

    column: int
    values: NDArray[np.float64]
    missing_left: bool = False

    @property
    def n_cuts(self) -> int:
        return len(self.values)

    def question(self, cut: int) -> Question:
        return Question(self.column, float(self.values[cut]), self.missing_left)


class LevelChain(NamedTuple):
    """Cut ``t`` sends left ``order[:ends[t]]``, in which ``n_levels`` stands for the
    missing values."""

    column: int
    n_levels: int
    order: list[int]
    ends: list[int]

    @classmethod
    def asking(cls, question: Question, n_levels: int) -> "LevelChain":
        order = [*question.levels, *[n_levels] * question.missing_left]
        return cls(question.column, n_levels, order, [len(order)])

    @property
    def n_cuts(self) -> int:
        return len(self.ends)

    def question(self, cut: int) -> Question:
        return Question.among(self.column, self.order[: self.ends[cut]], self.n_levels)

    def code_of_level(self) -> NDArray[np.int32]:
        """The first cut to send each level left, and last the missing values."""
        codes = np.full(self.n_levels + 1, self.n_cuts, dtype=np.int32)
        codes[self.order] = np.searchsorted(self.ends, range(len(self.order)), "right")
        return codes


Chain = ThresholdChain | LevelChain


def by_column(questions: Iterable[Question]) -> dict[int, list[Question]]:
    found = defaultdict(list)
    for question in questions:
        found[question.column].append(question)
    return found


def of_thresholds(questions: list[Question], missing_left: bool) -> list[Question]:
    """Those that belong in the chain with the missing values on this side."""
    return [q for q in questions if not q.levels and q.missing_left == missing_left]
