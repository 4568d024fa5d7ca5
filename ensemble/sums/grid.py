"""The binned table as the search for terms reads it, and sets of its rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import NUMERIC
from skgrove.tree_search.solver.splits import Bins
from skgrove.tree_search.splits import BinnedTable, Question
from skgrove.tree_search.splits.edges import SHORT_TABLE_ROWS, sample_rows

from ._histograms import fill_histogram
from .losses import Floats, Loss

_TAIL = 0.01
_FENCE = 0.5
"""A slope stops short of outliers: values that lie beyond a tail of this weight by over
this share of the distance between the two tails."""

_LEAST_LEAF = 5
_ROWS_PER_LEAST_LEAF = 60
"""A leaf has the weight of at least 5 rows or, in a small table, of one row in 60."""


class Span(NamedTuple):
    """The range over which a column may have slopes, and its median."""

    low: float
    high: float
    median: float


class Grid:
    """The bins of all columns in one line, and what they show without a target."""

    def __init__(
        self,
        binned: BinnedTable,
        weights: Floats,
        signs: NDArray[np.intp],
        has_slopes: bool,
    ) -> None:
        self.binned, self.signs = binned, signs
        columns = binned.columns
        self.n_columns = len(columns)
        self.edges = [binned.edges(column) for column in range(len(columns))]
        self.starts = np.cumsum([0, *(len(e) + 1 for e in self.edges)], dtype=np.intp)
        self.is_unordered = np.zeros(len(columns), dtype=bool)
        self.is_unordered[list(columns.levels.keys() - columns.ordered)] = True
        self.spans: dict[int, Span] = {}
        # The mean value and the last of each bin, with a column's span as 0 to 1. They
        # are zero in a column that can have no slope.
        self.bin_values, self.edge_values = np.zeros((2, self.starts[-1]))
        self._typical_bins: dict[int, int] = {}
        self._sample = binned
        if binned.n_rows > SHORT_TABLE_ROWS:
            rows = sample_rows(binned.n_rows, SHORT_TABLE_ROWS).astype(np.intp)
            self._sample, weights = binned.of_rows(rows), weights[rows]
        self._weights = weights
        if has_slopes:
            is_number = (columns.kinds == NUMERIC) & np.isnan(binned.low)
            for column in np.flatnonzero(is_number).tolist():
                self._measure(column)

    def bins_of(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def _measure(self, column: int) -> None:
        values, weights = self._sample.values(column), self._weights
        span = _find_span(values, weights)
        if span is None:
            return
        self.spans[column], width = span, span.high - span.low
        values = np.where(np.isnan(values), span.median, values)
        values = (values.clip(span.low, span.high) - span.low) / width
        edges = np.append(self.edges[column], span.median).clip(span.low, span.high)
        edges = (edges - span.low) / width
        bins = self._sample.bins(column)
        totals = np.bincount(bins, weights, len(edges))
        sums = np.bincount(bins, weights * values, len(edges))
        own = self.bins_of(column)
        self.edge_values[own] = edges
        self.bin_values[own] = np.divide(sums, totals, out=edges, where=totals > 0)

    def sides(self, question: Question) -> NDArray[np.bool_]:
        """Whether each bin of a question's column goes left."""
        levels = question.level_sides(self.binned.columns)
        if levels is None:
            goes_left = self.edges[question.column] <= question.threshold
        else:
            goes_left = levels[:-1].view(bool)
        return np.append(goes_left, question.missing_left)

    def question(self, column: int, goes_left: NDArray[np.bool_]) -> Question:
        """The test that parts these bins from the others."""
        sides = goes_left if goes_left[:-1].any() else ~goes_left
        return self.settled(self.binned.question(column, sides))

    def settled(self, question: Question) -> Question:
        """Where training had no missing value, send one as a typical value goes."""
        column = question.column
        if self.binned.has_missing[column]:
            return question
        if column not in self._typical_bins:
            totals = np.bincount(self._sample.bins(column), self._weights)
            median = totals.cumsum().searchsorted(totals.sum() / 2)
            is_unordered = self.is_unordered[column]
            self._typical_bins[column] = int(
                totals.argmax() if is_unordered else median
            )
        goes_left = self.sides(question)[self._typical_bins[column]]
        return question._replace(missing_left=bool(goes_left))


def with_cuts(binned: BinnedTable, questions: Sequence[Question]) -> BinnedTable:
    """With an edge at each of these thresholds, which a tree shows unchanged."""
    cuts = {(q.column, q.threshold) for q in questions if not q.levels}
    if not cuts:
        return binned
    binned = binned.of_columns(list(range(len(binned.columns))), [c for c, _ in cuts])
    columns = dict(binned.binned_columns)
    for column, cut in sorted(cuts):
        if not (own := columns[column]).is_exact:
            edges = np.union1d(own.edges[:-1], cut)
            columns[column] = own.cut_only_at(edges, binned.reader, column)
    return replace(binned, binned_columns=columns, pinned=frozenset(cuts))


def _find_span(values: Floats, weights: Floats) -> Span | None:
    """None if no value lies between the ends, so that a split does as well."""
    present = np.flatnonzero(~np.isnan(values))
    if len(present) < 3:
        return None
    values, weights = values[present], weights[present]
    if weights.min() == weights.max():
        values = np.sort(values)
    else:
        order = values.argsort(kind="stable")
        values, weights = values[order], weights[order]
    reached = weights.cumsum()
    wanted = reached[-1] * np.array([_TAIL, 0.5, 1 - _TAIL])
    first, median, last = values[reached.searchsorted(wanted)].tolist()
    margin = _FENCE * (last - first)
    values = values[(values >= first - margin) & (values <= last + margin)]
    low, high = values[[0, -1]].tolist()
    has_inner = ((values > low) & (values < high)).any()
    # A slope's points for one unit must be a normal float.
    is_usable = has_inner and 1e-150 < high - low < 1e150
    return Span(low, high, median) if is_usable else None


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows with their targets. A weight is in rows' worth of evidence."""

    grid: Grid
    loss: Loss
    binned: BinnedTable
    targets: Floats
    weights: Floats
    _bins: dict[int, Bins] = field(default_factory=dict)
    _numbers: dict[int, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def _matrix(self) -> Bins:
        """All bins, by column and row. Only rows that terms are found on need it."""
        is_narrow = np.diff(self.grid.starts).max() <= 2**8
        shape = self.grid.n_columns, len(self)
        matrix = np.empty(shape, dtype=np.uint8 if is_narrow else np.int32)
        for column, own in enumerate(matrix):
            own[:] = self.binned.bins(column)
        return matrix

    def take(self, rows: NDArray[np.intp]) -> "Rows":
        targets, weights = self.targets.take(rows, axis=1), self.weights[rows]
        taken = Rows(self.grid, self.loss, self.binned.of_rows(rows), targets, weights)
        if "_matrix" in vars(self):
            vars(taken)["_matrix"] = self._matrix.take(rows, axis=1)
        return taken

    def bins(self, column: int) -> Bins:
        if column not in self._bins:
            self._bins[column] = self.binned.bins(column)
        return self._bins[column]

    def goes_left(self, question: Question) -> NDArray[np.bool_]:
        return self.grid.sides(question).take(self.bins(question.column))

    def numbers(self, column: int) -> Floats:
        """A column as its slopes read it, with the median for a missing value."""
        if column not in self._numbers:
            values = self.binned.values(column)
            if self.grid.binned.has_missing[column]:
                median = self.grid.spans[column].median
                values = np.where(np.isnan(values), median, values)
            self._numbers[column] = values
        return self._numbers[column]

    def histogram(
        self, statistics: Floats, rows: NDArray[np.intp] | None = None
    ) -> Floats:
        """The sums by bin of ``statistics``, which has a line for every row."""
        sums = np.zeros((self.grid.starts[-1], statistics.shape[1]))
        fill_histogram(self._matrix, self.grid.starts, statistics, rows, sums)
        return sums

    def least_leaf(self, working_weights: Floats) -> float:
        """The least working weight of a leaf."""
        total = float(self.weights.sum())
        n_rows = min(_LEAST_LEAF, math.ceil(total / _ROWS_PER_LEAST_LEAF))
        return float(working_weights.sum()) * n_rows / total * (1 - 1e-9)
