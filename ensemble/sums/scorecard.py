"""A sum as groups of lines, of which one line in each group applies to a row."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.ensemble._sum import NO_TREE, Slope, Sum
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.export._conditions import Condition, in_words, names_missing
from skgrove.tree_search.export._numbers import DIGITS, number
from skgrove.tree_search.export._text import conjunction, printable
from skgrove.tree_search.table import Table

from .losses import Floats

_MOST_REPEATED = 4
"""The last line of a category repeats the levels of the others, if they are so few."""

Leaves = Sequence[NDArray[np.intp]]
"""For each tree, the leaf that each row reaches."""


class Line(NamedTuple):
    """Points have an entry for each score."""

    words: str
    points: Floats
    """On a slope, those at its lower end."""
    ends: tuple[float, float] | None = None
    """The range of a slope."""
    rates: Floats | None = None

    @property
    def last_points(self) -> Floats:
        if self.ends is None or self.rates is None:
            return self.points
        return self.points + self.rates * (self.ends[1] - self.ends[0])


@dataclass
class Group:
    """Some trees and slopes of a sum, by their places in it, and their lines."""

    total: Sum
    columns: Columns
    trees: list[int] = field(default_factory=list)
    slopes: list[Slope] = field(default_factory=list)

    @property
    def title(self) -> str:
        raise NotImplementedError

    def lines(self) -> list[Line]:
        raise NotImplementedError

    def reasons(self, table: Table, leaves: Leaves) -> NDArray[np.object_]:
        """What each row gets this group's points for; None if it gets none."""
        raise NotImplementedError

    def _name(self, column: int) -> str:
        return printable(self.total.feature_names[column])

    def _values_in_words(self, column: int, table: Table) -> NDArray[np.object_]:
        values, places = np.unique(table.column(column), return_inverse=True)
        name = self._name(column)
        words = [
            f"{name} is missing" if math.isnan(x) else f"{name} = {x:.10g}"
            for x in values.tolist()
        ]
        return np.array(words, dtype=object)[places]

    def _range_in_words(self, slope: Slope, low: float, high: float, sign: str) -> str:
        """The points do not jump at the end of a slope, so it may be rounded."""
        size, width = max(map(abs, slope.span)), slope.span[1] - slope.span[0]
        digits = DIGITS + max(0, int(math.log10(size / width)))
        cuts = {t for k in self.trees for t in self.total.trees[k].model.tree.threshold}
        first, last = (
            number(x, None, 15 if x in cuts else digits) for x in (low, high)
        )
        return f"{first} {sign} {self._name(slope.column)} <= {last}"


@dataclass
class ColumnEffect(Group):
    """All the trees and slopes that read one column and no other, merged."""

    column: int = 0

    @property
    def title(self) -> str:
        return self._name(self.column)

    def points_at(self, code: float) -> Floats:
        points = np.zeros(self.total.n_scores)
        for model, by_node in (self.total.trees[k] for k in self.trees):
            points += next(by_node[n] for n, (c,) in model.paths() if _admits(c, code))
        for slope in self.slopes:
            points += slope.rates * slope.distances(np.array(code))
        return points

    def breaks(self) -> list[float]:
        """Where the points of a column that is no category jump or bend."""
        paths = (
            path for k in self.trees for _, path in self.total.trees[k].model.paths()
        )
        cuts = {condition.high for (condition,) in paths} - {math.inf}
        return sorted(cuts.union(*((s.low, s.high) for s in self.slopes)))

    def lines(self) -> list[Line]:
        return [line for _, line in self._cases(self.columns.has_missing[self.column])]

    def reasons(self, table: Table, leaves: Leaves) -> NDArray[np.object_]:
        if self.slopes:
            return self._values_in_words(self.column, table)
        codes, places = np.unique(table.column(self.column), return_inverse=True)
        words = np.full(len(codes), f"{self.title} is missing", dtype=object)
        for condition, line in self._cases(False):
            if condition.codes is None:
                words[(codes > condition.low) & (codes <= condition.high)] = line.words
            else:
                words[np.isin(codes, list(condition.codes))] = line.words
        return words[places]

    def _cases(self, with_missing: bool) -> list[tuple[Condition, Line]]:
        is_category = self.column in self.columns.levels
        cases = list(self._sets() if is_category else self._intervals())
        if not with_missing:
            return cases
        points = self.points_at(math.nan)
        for k, (condition, line) in enumerate(cases):
            if not self.slopes and np.array_equal(line.points, points):
                cases[k] = condition, line._replace(words=f"{line.words} or missing")
                return cases
        return [*cases, self._case(Condition(self.column, True, 0, 0), points)]

    def _case(self, condition: Condition, points: Floats) -> tuple[Condition, Line]:
        name = self.total.feature_names[self.column]
        return condition, Line(
            printable(in_words(condition, self.columns, name)), points
        )

    def _sets(self) -> Iterator[tuple[Condition, Line]]:
        n_codes = len(self.columns.levels[self.column]) + 1
        points = np.zeros((n_codes, self.total.n_scores))
        for model, by_node in (self.total.trees[k] for k in self.trees):
            for leaf, (condition,) in model.paths():
                points[list(condition.codes or ())] += by_node[leaf]
        sets: dict[bytes, list[int]] = {}
        for code, own in enumerate(points):
            sets.setdefault(own.tobytes(), []).append(code)
        listed = list(sets.values())
        if self.column not in self.columns.ordered:
            # The levels that no test names come last, with the unseen ones.
            listed.sort(
                key=lambda codes: (codes[-1] == n_codes - 1, points[codes[0], -1])
            )
        for codes in listed:
            condition = Condition(self.column, False, codes=frozenset(codes))
            is_rest = codes[-1] == n_codes - 1 and n_codes - len(codes) > _MOST_REPEATED
            if is_rest and self.column not in self.columns.ordered:
                words = f"{self.title} is any other level"
                yield condition, Line(words, points[codes[0]])
            else:
                yield self._case(condition, points[codes[0]])

    def _intervals(self) -> Iterator[tuple[Condition, Line]]:
        steps = replace(self, slopes=[])
        cuts, breaks = steps.breaks(), self.breaks()
        # Beyond the column's span, a flat line would only repeat the end of a slope.
        outer = set(self.slopes[0].span if self.slopes else ()).difference(cuts)
        edges = [-math.inf, *breaks, math.inf]
        edges = edges[edges[1] in outer : len(edges) - (edges[-2] in outer)]
        for low, high in pairwise(edges):
            condition = Condition(self.column, False, low, high)
            inside = min(high, np.finfo(float).max)
            within = [s for s in self.slopes if s.low <= low and high <= s.high]
            if not within:
                yield self._case(condition, self.points_at(inside))
                continue
            rates = np.sum([slope.rates for slope in within], axis=0)
            sign = "<=" if low == edges[0] else "<"
            words = self._range_in_words(within[0], low, high, sign)
            first = self.points_at(high) - rates * (high - low)
            yield condition, Line(words, first, (low, high), rates)


class Interaction(Group):
    """One tree that reads several columns. It has a line for each leaf."""

    @property
    def title(self) -> str:
        tree = self.total.trees[self.trees[0]].model.tree
        columns = dict.fromkeys(tree.feature[~tree.is_leaf].tolist())
        *others, last = map(self._name, columns)
        return f"{', '.join(others)} and {last}"

    def lines(self) -> list[Line]:
        return list(self._by_leaf().values())

    def reasons(self, table: Table, leaves: Leaves) -> NDArray[np.object_]:
        words = np.empty(len(self.total.trees[self.trees[0]].points), dtype=object)
        for leaf, line in self._by_leaf().items():
            words[leaf] = line.words
        return words[leaves[self.trees[0]]]

    def _by_leaf(self) -> dict[int, Line]:
        model, points = self.total.trees[self.trees[0]]
        return {
            n: Line(conjunction(model, path), points[n]) for n, path in model.paths()
        }


class NodeSlope(Group):
    """One slope that holds only within a node of a tree."""

    @property
    def title(self) -> str:
        return f"{self._name(self.slopes[0].column)}, where {self._where()}"

    def lines(self) -> list[Line]:
        slope, where = self.slopes[0], self._where()
        first, missing = slope.distances(np.array([slope.low, np.nan]))
        words = self._range_in_words(slope, slope.low, slope.high, "<=")
        ends = slope.low, slope.high
        lines = [Line(f"{where} and {words}", slope.rates * first, ends, slope.rates)]
        if self.columns.has_missing[slope.column]:
            words = f"{where} and {self._name(slope.column)} is missing"
            lines.append(Line(words, slope.rates * missing))
        return [*lines, Line("otherwise", 0 * slope.rates)]

    def reasons(self, table: Table, leaves: Leaves) -> NDArray[np.object_]:
        slope = self.slopes[0]
        words = f"{self._where()} and " + self._values_in_words(slope.column, table)
        is_below = slope.nodes_in(self.total.trees[slope.tree].model.tree)
        words[~is_below[leaves[slope.tree]]] = None
        return words

    def _where(self) -> str:
        slope = self.slopes[0]
        model, node, path = self.total.trees[slope.tree].model, 0, []
        while node != slope.node and (question := model.question(node)):
            right = int(model.tree.children_right[node])
            node = right if slope.node >= right else node + 1
            path.append(dict(question.answers)[node])
        words = conjunction(model, path)
        return (
            f"({words})"
            if len(path) == 1 and names_missing(path[0], self.columns)
            else words
        )


def _admits(condition: Condition, code: float) -> bool:
    if math.isnan(code):
        return condition.missing
    return condition.low < code <= condition.high


def groups_of(total: Sum, columns: Columns, importances: Floats) -> list[Group]:
    """The columns' own effects, the most important first, and then the interactions."""
    effects: dict[int, ColumnEffect] = {}
    others: list[Group] = []

    def effect_of(column: int) -> ColumnEffect:
        return effects.setdefault(column, ColumnEffect(total, columns, column=column))

    for k, tree in enumerate(total.trees):
        tested = tree.model.tested_columns
        if len(tested) == 1:
            effect_of(tested[0]).trees.append(k)
        elif tested:
            others.append(Interaction(total, columns, [k]))
    for slope in total.slopes:
        if slope.tree == NO_TREE:
            effect_of(slope.column).slopes.append(slope)
        else:
            others.append(NodeSlope(total, columns, slopes=[slope]))
    return [*sorted(effects.values(), key=lambda e: -importances[e.column]), *others]
