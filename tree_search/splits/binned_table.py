"""A table as small integers, which serves any targets, weights and subsets of rows."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import BOOLEAN, Columns
from skgrove.tree_search.solver.splits import Bins, bin_type
from skgrove.tree_search.splits import edges as sampling
from skgrove.tree_search.splits._binning import (
    ColumnReader,
    Encoder,
    encode,
    gap_in_bins,
    spread_cuts,
)
from skgrove.tree_search.splits.binned_column import LARGEST, BinnedColumn
from skgrove.tree_search.splits.placing import (
    NO_THRESHOLD,
    Threshold,
    keep_threshold,
    place_in_column,
)
from skgrove.tree_search.splits.questions import Question
from skgrove.tree_search.splits.rounding import round_cuts


class BitTests(NamedTuple):
    """Bit ``k`` of a row says whether it goes left at ``question(k)``. Columns rise."""

    columns: NDArray[np.intp]
    limits: NDArray[np.float64]
    missing_left: NDArray[np.uint8]

    def question(self, bit: int) -> Question:
        side = bool(self.missing_left.item(bit))
        return Question(self.columns.item(bit), self.limits.item(bit), side)

    def of_column(self, column: int) -> range:
        return range(*self.columns.searchsorted([column, column + 1]).tolist())

    def take(self, bits: NDArray[np.intp] | NDArray[np.bool_]) -> "BitTests":
        return BitTests(self.columns[bits], self.limits[bits], self.missing_left[bits])


@dataclass(frozen=True, eq=False)
class BinnedTable:
    """The result of ``bin_table``. It knows no target and no weights.

    A column of two values is held as one bit a row, and costs no Python work. A column
    that is mostly zeros in a large table is held as a few bits. A constant one is not
    held. The table of codes is read only where a threshold falls within a bin or a gap.
    """

    columns: Columns
    reader: ColumnReader
    max_thresholds: int | None

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    """By column, its two values. Both are NaN if it has more, or missing values, or is
    a category, or has given thresholds."""

    bit_tests: BitTests
    bits: NDArray[np.uint8]
    """Shape (rows, bytes), as in ``Splits``."""

    binned_columns: dict[int, BinnedColumn] = field(default_factory=dict)
    """The other columns, in order."""

    given: frozenset[int] = frozenset()
    """The columns whose thresholds the user has listed."""

    is_round: bool = False
    """Whether all thresholds are numbers that a person would write."""

    pinned: frozenset[tuple[int, float]] = frozenset()
    """Further columns and thresholds that a tree shows unchanged."""

    are_bits_exhaustive: bool = True

    stopped: str | None = None
    """The status, if time ran out or Ctrl-C came before all the columns were binned."""

    @property
    def n_rows(self) -> int:
        return len(self.bits)

    @cached_property
    def has_missing(self) -> NDArray[np.bool_]:
        """By column, whether any of these rows is missing."""
        found = self.columns.has_missing.copy()
        for column in np.flatnonzero(found).tolist():
            if own := self.binned_columns.get(column):
                found[column] = own.count_missing() > 0
            else:
                found[column] = np.isnan(self.reader.nonzero_values(column)).any()
        return found

    @property
    def serves_subsets(self) -> bool:
        """Whether ``of_rows`` gives what binning those rows would, or near enough.

        Round thresholds follow from the values that are present. That matters only in a
        short table: a long one takes them from a sample in any case.
        """
        return not self.is_round or self.n_rows > sampling.SHORT_TABLE_ROWS

    def of_rows(self, rows: NDArray[np.intp]) -> "BinnedTable":
        """The table of these rows, in the same bins."""
        taken = {
            column: own._replace(bins=own.bins.take(rows))
            for column, own in self.binned_columns.items()
        }
        reader, bits = self.reader.of_rows(rows), self.bits.take(rows, axis=0)
        return replace(self, reader=reader, bits=bits, binned_columns=taken)

    def of_columns(self, kept: list[int], as_bins: list[int]) -> "BinnedTable":
        """Only the ``kept`` columns are held, and those ``as_bins`` not as bits."""
        tests, bits = self.bit_tests, self.bits
        is_kept = np.isin(tests.columns, kept) & ~np.isin(tests.columns, as_bins)
        if not is_kept.all():
            tests = tests.take(is_kept)
            bits = self.reader.pack(*tests)
        numbers = sorted({*as_bins, *self.binned_columns.keys() & kept})
        binned = {column: self.column(column) for column in numbers}
        return replace(self, bit_tests=tests, bits=bits, binned_columns=binned)

    def coarsened(self, weights: NDArray[np.float64]) -> "BinnedTable":
        """Numeric columns keep only ``max_thresholds`` edges, spread by weight, and the
        greedy trees add no others."""
        spreader, binned = Spreader(self, weights, None), dict(self.binned_columns)
        for column, own in self.binned_columns.items():
            if column not in self.columns.levels:
                cuts, _ = spreader.spread(column, self.limit_of(column))
                if len(cuts) < len(own.edges) - 1 or own.is_sampled:
                    binned[column] = own.cut_only_at(cuts, self.reader, column)
        return replace(self, binned_columns=binned)

    def limit_of(self, column: int) -> int | None:
        """The most thresholds that a column offers, besides the greedy trees'."""
        return None if column in self.given else self.max_thresholds

    def values(self, column: int) -> NDArray[np.float64]:
        """The codes of one column."""
        return self.reader.values(column)

    def column(self, column: int) -> BinnedColumn:
        """Any column in bins, which are worked out now if it is held otherwise."""
        if own := self.binned_columns.get(column):
            return own
        edges = self.edges(column)
        bins = np.empty(self.n_rows, dtype=bin_type(len(edges) + 1))
        is_exact = column in self.columns.levels or not math.isnan(self.low[column])
        own = BinnedColumn(bins, edges, is_exact)
        encode(self.reader, [Encoder(column, own, True, False)], 0, self.n_rows)
        return own

    def bins(self, column: int) -> Bins:
        return self.column(column).bins

    def edges(self, column: int) -> NDArray[np.float64]:
        """The last code of each bin. One more bin follows, for the missing values."""
        if own := self.binned_columns.get(column):
            return own.edges
        if column in self.columns.levels:
            return np.arange(float(len(self.columns.levels[column])))
        if not math.isnan(self.low[column]):
            return np.unique([self.low[column], self.high[column]])
        limits = self.bit_tests.limits[self.bit_tests.of_column(column)]
        return np.append(np.unique(limits[limits < math.inf]), LARGEST)

    def question(self, column: int, goes_left: NDArray[np.bool_]) -> Question:
        """The test that sends these bins left. A number's must be its lowest."""
        left, missing_left = np.flatnonzero(goes_left[:-1]), bool(goes_left[-1])
        if not len(left):
            raise ValueError("A test must send some values left, not only the missing.")
        if goes_left[:-1].all():
            return Question(column, math.inf, missing_left)
        is_cut = left[-1] == len(left) - 1 and column in self.columns.ordered
        if is_cut or column not in self.columns.levels:
            return Question(column, self.edges(column).item(left[-1]), missing_left)
        return Question(column, 0.0, missing_left, tuple(left.tolist()))

    def place(
        self, column: int, threshold: float, rows: NDArray[np.int32] | None = None
    ) -> tuple[Threshold, bool]:
        """A candidate's threshold as a tree shows it, in its gap among these rows or
        among all, and whether any of them is missing."""
        below, above, has_missing = self.low.item(column), self.high.item(column), False
        if math.isnan(below):
            if own := self.binned_columns.get(column):
                may_be_missing = self.columns.has_missing.item(column)
                gap = gap_in_bins(
                    self.reader, column, own, rows, threshold, may_be_missing
                )
            else:
                gap = self.reader.gap(column, rows, threshold)
            below, above, has_missing = gap
            below = below if below > -math.inf else threshold
        return self.place_between(column, threshold, below, above), has_missing

    def place_between(
        self, column: int, threshold: float, below: float, above: float
    ) -> Threshold:
        """The same, given the nearest values on each side of the threshold."""
        columns = self.columns
        if column in columns.levels:
            return NO_THRESHOLD
        is_kept = column in self.given or (column, threshold) in self.pinned
        if self.is_round and not is_kept and columns.kinds.item(column) != BOOLEAN:
            is_kept = True
            if not math.isnan(self.low.item(column)):
                pair = np.array([self.low[column], self.high[column]])
                threshold = round_cuts(pair, columns, column).item(0)
        if is_kept and above < math.inf:
            return keep_threshold(threshold, below, above)
        return place_in_column(columns, column, below, above)


class Spreader:
    """Spreads the thresholds of a table's columns evenly by weight.

    With ``targets``, those within a run of rows of one target are chosen last.
    """

    def __init__(
        self,
        binned: BinnedTable,
        weights: NDArray[np.float64],
        targets: NDArray[np.generic] | None,
    ) -> None:
        self._binned, self._weights = binned, weights
        self._sample, self._sample_weights = None, weights
        if binned.n_rows > sampling.SHORT_TABLE_ROWS:
            self._sample = sampling.sample_rows(
                binned.n_rows, sampling.SHORT_TABLE_ROWS
            )
            self._sample_weights = weights[self._sample]
            targets = None if targets is None else targets[self._sample]
        self._targets = None
        if targets is not None:
            as_rows = targets.reshape(len(targets), -1)
            self._targets = np.ascontiguousarray(as_rows, dtype=np.float64)

    def spread(
        self, column: int, limit: int | None
    ) -> tuple[NDArray[np.float64], float]:
        """Some ``limit`` edges, or all, and how many the column has between its rows.

        That number is infinite if a sample has shown only that it is more.
        """
        own, clock = self._binned.binned_columns[column], self._binned.reader.clock
        count = len(own.edges) if limit is None else limit
        if self._sample is not None and len(own.edges) > count + 1:
            rows, weights = self._sample, self._sample_weights
            cuts, n_cuts = spread_cuts(clock, own, rows, weights, self._targets, count)
            if n_cuts > count:
                return cuts, math.inf
        # A sample could miss a rare value, of a column that has room for them all.
        targets = self._targets if self._sample is None else None
        return spread_cuts(clock, own, None, self._weights, targets, count)
