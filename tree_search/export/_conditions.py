"""What a path through a tree asks of a column, as a set of values and in words."""

import math
from ctypes import c_float
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
from skgrove.tree_search._columns import BOOLEAN, TEMPORAL, Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.export._numbers import exact


@dataclass(frozen=True)
class Condition:
    """The codes of a column (see ``Columns``) that are let through."""

    column: int
    missing: bool
    low: float = -math.inf
    high: float = math.inf
    """A number passes if ``low < number <= high``."""
    codes: frozenset[int] | None = None
    """For a category, the levels that pass. The last code is that of unseen ones."""

    @property
    def is_only_missing(self) -> bool:
        return self.low >= self.high or self.codes == frozenset()

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(
            self.column,
            self.missing and other.missing,
            max(self.low, other.low),
            min(self.high, other.high),
            None if self.codes is None else self.codes & (other.codes or frozenset()),
        )


@dataclass(frozen=True)
class Question:
    """A node's test, turned so that it is short to state, and where each answer leads.

    ``if_yes`` is an upper bound, the value true, a list of known levels, or missing
    values alone. It may let missing values through as well.
    """

    yes: int
    no: int
    if_yes: Condition
    if_no: Condition

    @property
    def answers(self) -> tuple[tuple[int, Condition], tuple[int, Condition]]:
        """Each child with its condition, yes first."""
        return (self.yes, self.if_yes), (self.no, self.if_no)


def ask(
    tree: Tree, columns: Columns, node: int, precision: int | None, is_exact: bool
) -> Question:
    """The question of a node that is not a leaf, for a machine if ``is_exact``."""
    column, missing_left = int(tree.feature[node]), bool(tree.missing_go_to_left[node])
    left, right = Condition(column, missing_left), Condition(column, not missing_left)
    if column in columns.levels:
        start, stop = tree.level_offsets[node : node + 2]
        goes_left = tree.level_goes_left[start:stop].astype(bool)
        left = replace(left, codes=frozenset(np.flatnonzero(goes_left).tolist()))
        right = replace(right, codes=frozenset(np.flatnonzero(~goes_left).tolist()))
        yes_is_left = not goes_left[-1]
    else:
        threshold, decimals = float(tree.threshold[node]), tree.threshold_decimals[node]
        may_round = decimals < math.inf and columns.kinds[column] not in TEMPORAL
        if may_round and not is_exact:
            rounded = round(threshold, max(precision or 0, int(decimals))) + 0.0
            # On a column of float32, the threshold 0.2 is stored as 0.20000000298.
            if precision is not None or c_float(rounded).value == threshold:
                threshold = rounded
        left, right = replace(left, high=threshold), replace(right, low=threshold)
        yes_is_left = threshold < math.inf and columns.kinds[column] != BOOLEAN
    children = int(tree.children_left[node]), int(tree.children_right[node])
    if yes_is_left:
        return Question(*children, left, right)
    return Question(*children[::-1], right, left)


def in_words(
    condition: Condition, columns: Columns, name: str, max_levels: int | None = None
) -> str:
    """The condition on the column called ``name``, listing ``max_levels`` at most."""
    if condition.is_only_missing:
        return f"{name} is missing"
    if condition.codes is None:
        words = _range_words(condition, columns, name)
    else:
        words = _level_words(condition, columns, name, max_levels)
    if words is None:
        return f"{name} is not missing"
    return f"{words} or missing" if names_missing(condition, columns) else words


def names_missing(condition: Condition, columns: Columns) -> bool:
    """Whether the words end in "or missing": only if training had such values."""
    had_missing = bool(columns.has_missing[condition.column])
    return condition.missing and had_missing and not condition.is_only_missing


def _range_words(condition: Condition, columns: Columns, name: str) -> str | None:
    kind = columns.kinds[condition.column]

    def bound(threshold: float) -> str | None:
        if math.isinf(threshold):
            return None
        if kind not in TEMPORAL:
            return exact(threshold)
        moment = columns.temporal_value(condition.column, threshold)
        return _duration(moment) if isinstance(moment, timedelta) else str(moment)

    low, high = bound(condition.low), bound(condition.high)
    if kind == BOOLEAN and (low or high):
        return f"{name} is {'true' if low else 'false'}"
    return _between(low, name, high)


def _level_words(
    condition: Condition, columns: Columns, name: str, max_levels: int | None
) -> str | None:
    levels, codes = columns.levels[condition.column], condition.codes or frozenset()
    known = sorted(codes - {len(levels)})
    takes_unseen = len(levels) in codes
    if takes_unseen and len(known) == len(levels):
        return None

    is_run = known and known[-1] - known[0] + 1 == len(known) < len(levels)
    if condition.column in columns.ordered and is_run:
        low = _level(levels[known[0] - 1]) if known[0] > 0 else None
        high = _level(levels[known[-1]]) if known[-1] < len(levels) - 1 else None
        if len(known) > 1 or not (low and high):
            return _between(low, name, high)

    listed = sorted(set(range(len(levels))) - codes) if takes_unseen else known
    words = [_level(levels[code]) for code in listed]
    if len(words) == 1:
        return f"{name} {'!=' if takes_unseen else '='} {words[0]}"
    if max_levels is not None and len(words) > max_levels + 1:
        words[max_levels:] = [f"and {len(words) - max_levels} more"]
    return f"{name} {'not in' if takes_unseen else 'in'} {{{', '.join(words)}}}"


def _between(low: str | None, name: str, high: str | None) -> str | None:
    if low and high:
        return f"{low} < {name} <= {high}"
    if high:
        return f"{name} <= {high}"
    return f"{name} > {low}" if low else None


def _level(level: Any) -> str:
    return repr(level) if isinstance(level, str) else str(level)


def _duration(span: timedelta) -> str:
    """Python would write minus one hour as "-1 day, 23:00:00"."""
    words = str(abs(span)).removesuffix(", 0:00:00").replace(",", "")
    return f"-{words}" if span < timedelta(0) else words
