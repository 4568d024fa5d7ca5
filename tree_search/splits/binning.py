"""Binning a table, at close to the speed at which memory gives up its cells."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import BOOLEAN, Columns
from skgrove.tree_search.solver.jobs import FREE_WORK
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.splits import bin_type
from skgrove.tree_search.splits import edges
from skgrove.tree_search.splits._binning import (
    COLUMNS_AT_ONCE,
    ColumnReader,
    Encoder,
    encode,
    rank_values,
)
from skgrove.tree_search.splits.binned_column import LARGEST, BinnedColumn
from skgrove.tree_search.splits.binned_table import BinnedTable, BitTests
from skgrove.tree_search.splits.chains import threshold_chains
from skgrove.tree_search.splits.given import read_thresholds
from skgrove.tree_search.splits.questions import Question
from skgrove.tree_search.splits.rounding import round_cuts, with_float32_ties
from skgrove.tree_search.table.table import Table

DEFAULT_MAX_THRESHOLDS = 32

_CELLS_PER_JOB = 1 << 20
"""A thread bins this many cells, in about 2 ms, between looks at the clock."""

_COLUMNS_JUDGED = 256
"""So many columns of a sample tell whether a table is mostly zeros."""

_NO_BINS = np.empty(0, dtype=np.uint8)


def bin_table(
    table: Table,
    columns: Columns,
    max_thresholds: int | None = DEFAULT_MAX_THRESHOLDS,
    thresholds: Any = None,
    *,
    rows: NDArray[np.intp] | None = None,
    n_threads: int = 1,
    deadline: float | None = None,
) -> BinnedTable:
    """Bin a table, by the estimators' parameters of these names.

    ``rows`` are those of positive weight, if some have none. They are not copied.

    With a ``deadline``, by ``time.perf_counter`` and possibly infinite, it and Ctrl-C
    end the work early, and the result is ``stopped``.
    """
    limit = None if max_thresholds is None else min(int(max_thresholds), 2**30)
    given, is_round = read_thresholds(thresholds, columns)
    reader = ColumnReader(table, rows)
    low, high = np.zeros((2, table.n_columns))
    reader.find_two_values(low, high)
    for column in (*columns.levels, *given):
        low[column] = high[column] = math.nan
    two_valued = (low < high).nonzero()[0]
    tests = BitTests(two_valued, low[two_valued], np.zeros(len(two_valued), np.uint8))
    bits = reader.pack(*tests)
    binned = BinnedTable(
        columns, reader, limit, low, high, tests, bits, {}, frozenset(given), is_round
    )
    if not (others := np.isnan(low).nonzero()[0].tolist()):
        return binned
    # So far this was reading the table, which is not cut short.
    with stopping(reader, deadline) as statuses:
        return _Binner(binned, given, n_threads).bin_columns(others)
    return replace(binned, stopped=statuses[0])


@contextmanager
def stopping(reader: ColumnReader, deadline: float | None) -> Iterator[list[str]]:
    """With a deadline, it and Ctrl-C leave the block and put a status in the list."""
    statuses: list[str] = []
    if deadline is None:
        yield statuses
        return
    reader.clock.set_deadline(deadline, FREE_WORK)
    try:
        yield statuses
    except OutOfTime:
        statuses.append("time_limit")
    except KeyboardInterrupt:
        statuses.append("interrupted")
    finally:
        reader.clock.set_deadline(math.inf)


class _Binner:
    """Bins the columns that have more than two values."""

    def __init__(
        self, table: BinnedTable, given: dict[int, NDArray[np.float64]], n_threads: int
    ) -> None:
        self._table, self._reader, self._given = table, table.reader, given
        self._n_threads = 1 if table.reader.is_sparse else n_threads
        self._limit = table.max_thresholds
        self._most_edges = max(edges.BYTE_EDGES, (self._limit or 0) + 1)
        self._most_sampled = max(
            edges.BYTE_EDGES - edges.SPARE_EDGES, (self._limit or 0) + 1
        )
        self._thin_tests: list[Question] = []
        self._are_bits_exhaustive = True

    def bin_columns(self, numbers: list[int]) -> BinnedTable:
        table, levels = self._table, self._table.columns.levels
        numeric = [c for c in numbers if c not in levels and c not in self._given]
        is_large = table.n_rows * len(numeric) > edges.LARGE_TABLE_CELLS
        self._is_short = table.n_rows <= edges.SHORT_TABLE_ROWS and not is_large
        if self._limit and is_large and self._is_mostly_zeros(numeric):
            thin = set(filter(self._add_thin_tests, numeric))
            numbers = [column for column in numbers if column not in thin]
        binned = {column: self._find_edges(column) for column in numbers}
        waiting = [column for column, own in binned.items() if own.bins is _NO_BINS]
        while waiting:
            waiting = self._fill_bins(binned, waiting)
        if not self._thin_tests:
            return replace(table, binned_columns=binned)
        tests = self._with_thin_tests()
        return replace(
            table,
            bit_tests=tests,
            bits=self._reader.pack(*tests),
            binned_columns=binned,
            are_bits_exhaustive=self._are_bits_exhaustive,
        )

    def _sample(self, column: int) -> NDArray[np.float64]:
        count = edges.SHORT_TABLE_ROWS if self._is_short else edges.EDGE_SAMPLE_ROWS
        rows = edges.sample_rows(self._reader.n_rows, count)
        self._reader.spend(50_000 + 20 * len(rows))
        return self._reader.values(column, rows)

    def _is_mostly_zeros(self, numeric: list[int]) -> bool:
        judged = edges.sample_rows(len(numeric), _COLUMNS_JUDGED).tolist()
        most, total = edges.THIN_SHARE * len(judged), 0.0
        for place in judged:
            total += np.mean(self._sample(numeric[place]) != 0)
            if total >= most:
                return False
        return True

    def _add_thin_tests(self, column: int) -> bool:
        """Give a column a few bits in place of bins, if it is mostly zeros."""
        reader = self._reader
        nonzero = reader.nonzero_values(column)
        reader.spend(100_000 + 60 * len(nonzero))
        if len(nonzero) >= edges.THIN_SHARE * reader.n_rows:
            return False
        cuts, values = edges.thin_cuts(
            reader.clock, nonzero, reader.n_rows, self._limit or 1
        )
        if self._is_round(column):
            rounded = round_cuts(values, self._table.columns, column)
            places = np.unique(rounded.searchsorted(cuts))
            cuts = rounded[places[places < len(rounded)]]
        self._are_bits_exhaustive &= len(cuts) == len(values) - 1
        for chain in threshold_chains(column, cuts, bool(np.isnan(nonzero).any()), []):
            self._thin_tests += map(chain.question, range(chain.n_cuts))
        return True

    def _with_thin_tests(self) -> BitTests:
        old, thin = self._table.bit_tests, self._thin_tests
        tests = BitTests(
            np.append(old.columns, [q.column for q in thin]).astype(np.intp),
            np.append(old.limits, [q.threshold for q in thin]),
            np.append(old.missing_left, [q.missing_left for q in thin]),
        )
        return tests.take(tests.columns.argsort(kind="stable"))

    def _is_round(self, column: int) -> bool:
        return self._table.is_round and self._table.columns.kinds[column] != BOOLEAN

    def _find_edges(self, column: int) -> BinnedColumn:
        """A column's edges. Its bins come with them only if it had to be sorted."""
        columns, reader = self._table.columns, self._reader
        if n_levels := len(columns.levels.get(column, ())):
            return BinnedColumn(_NO_BINS, np.arange(float(n_levels)), is_exact=True)
        if column in self._given or self._is_round(column):
            return self._with_fixed_edges(column)
        needs_most_values = not self._limit or self._limit > edges.EDGE_SAMPLE_ROWS // 4
        if not (self._is_short or needs_most_values):
            values, counts = edges.count_values(self._sample(column))
            if len(values):
                return self._unfilled(values, counts)
        return BinnedColumn(*rank_values(reader, column), is_exact=True)

    def _with_fixed_edges(self, column: int) -> BinnedColumn:
        """A column whose only thresholds are the listed ones, or round ones."""
        values, _ = edges.count_values(self._sample(column))
        are_few = len(values) < edges.BYTE_EDGES
        if are_few and not self._is_short:
            values, _ = edges.count_values(self._reader.values(column))
        if column in self._given:
            cuts = with_float32_ties(self._given[column], values)
        else:
            cuts = round_cuts(values, self._table.columns, column)
        parts_all = are_few and bool(np.diff(cuts.searchsorted(values)).all())
        own_edges = np.append(cuts, LARGEST)
        return BinnedColumn(_NO_BINS, own_edges, parts_all_values=parts_all)

    def _unfilled(
        self, values: NDArray[np.float64], counts: NDArray[np.float64]
    ) -> BinnedColumn:
        """A bin for each of these distinct values, or bins of even counts."""
        if len(values) <= self._most_edges:
            return BinnedColumn(_NO_BINS, values, is_exact=True)
        clock, most = self._reader.clock, self._most_sampled - 1
        cuts = edges.quantile_cuts(clock, values, counts, most)
        return BinnedColumn(_NO_BINS, np.append(cuts, LARGEST), is_sampled=True)

    def _fill_bins(
        self, binned: dict[int, BinnedColumn], numbers: list[int]
    ) -> list[int]:
        """Bin these columns. Those returned have more values than their sample showed,
        and now have edges for them, so they must be binned again."""
        by_type: dict[Any, list[int]] = {}
        for column in numbers:
            by_type.setdefault(bin_type(len(binned[column].edges) + 1), []).append(
                column
            )
        for dtype, own in by_type.items():
            # One large block gets large pages, which are far quicker to touch first.
            block = np.empty((len(own), self._reader.n_rows), dtype=dtype)
            for column, bins in zip(own, block, strict=True):
                binned[column] = binned[column]._replace(bins=bins)
        unfinished = []
        for column, new_values in self._encode(binned, numbers).items():
            bins, old, *_ = binned[column]
            values = np.union1d(old, np.concatenate(new_values))
            has_good_edges = self._most_sampled / 2 < len(old) <= self._most_sampled
            if len(values) > self._most_edges and has_good_edges:
                last_open = np.append(old[:-1], LARGEST)
                binned[column] = BinnedColumn(bins, last_open, is_sampled=True)
                continue
            counts = np.ones(len(values))
            if len(values) > self._most_edges:
                values, counts = edges.count_values(self._reader.values(column))
            binned[column] = self._unfilled(values, counts)
            unfinished.append(column)
        return sorted(unfinished)

    def _encode(
        self, binned: dict[int, BinnedColumn], numbers: list[int]
    ) -> dict[int, list[NDArray[np.float64]]]:
        """By column, some values that it was found to have and that have no bin."""
        reader, columns = self._reader, self._table.columns
        encoders = [
            Encoder(
                column,
                binned[column],
                columns.has_missing.item(column),
                binned[column].is_exact and column not in columns.levels,
            )
            for column in numbers
        ]
        width = 1 if reader.is_sparse else min(COLUMNS_AT_ONCE, len(numbers))
        height = reader.n_rows if reader.is_sparse else _CELLS_PER_JOB // width
        jobs = [
            (slice(left, left + width), first, min(first + height, reader.n_rows))
            for first in range(0, reader.n_rows, height)
            for left in range(0, len(numbers), width)
        ]

        def run(job: tuple[slice, int, int]) -> list[NDArray[np.float64]]:
            return encode(reader, encoders[job[0]], job[1], job[2])

        found: dict[int, list[NDArray[np.float64]]] = {}
        with _mapping(min(self._n_threads, len(jobs))) as map_jobs:
            for (part, first, stop), new in zip(jobs, map_jobs(run, jobs), strict=True):
                reader.spend(2 * (stop - first) * len(new))
                for column, values in zip(numbers[part], new, strict=True):
                    if len(values):
                        found.setdefault(column, []).append(values)
        return found


@contextmanager
def _mapping(n_threads: int) -> Iterator[Any]:
    """A ``map`` on so many threads. Leaving the block cancels the waiting jobs."""
    if n_threads == 1:
        yield map
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)
