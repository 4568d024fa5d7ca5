"""Which thresholds to keep of a numeric column that has too many."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search.splits._reader import ColumnReader
from skgrove.tree_search.splits.guide import Guide

SAMPLE_ROWS = 1 << 15
"""Thresholds are spread over this many rows of a table that has more."""

LARGE_TABLE_CELLS = 1 << 24
"""In a larger table, a column that is mostly zeros has fewer thresholds."""


class Spread(NamedTuple):
    """Thresholds of a column. Each is the last value to go left."""

    values: NDArray[np.float64]
    n_thresholds: float
    """How many the column has; infinite if a sample has shown only that it is more."""
    is_thin: bool
    """Whether the column has fewer than others, for being mostly zeros."""


def sample_rows(n_rows: int, count: int) -> NDArray[np.int32]:
    """All the rows, or one from each of ``count`` equal stretches; always the same."""
    if n_rows <= count:
        return np.arange(n_rows, dtype=np.int32)
    edges = np.arange(count + 1, dtype=np.int64) * n_rows // count
    # Not at regular steps, which could keep time with a pattern in the rows.
    offsets = np.random.RandomState(0).random_sample(count) * np.diff(edges)
    return (edges[:-1] + offsets).astype(np.int32)


def thin_limit(limit: int, nonzero_share: ArrayLike) -> NDArray[np.intp]:
    """So that a column's tests take memory in proportion to its non-zero cells."""
    wanted = np.ceil(np.multiply(nonzero_share, 2.0 * limit))
    return np.minimum(np.maximum(wanted, 1), limit).astype(np.intp)


class Thresholds:
    """Finds the thresholds of a table's columns, one column at a time."""

    def __init__(self, reader: ColumnReader, guide: Guide, n_columns: int) -> None:
        self._reader, self._guide = reader, guide
        self._is_large = reader.n_rows * n_columns > LARGE_TABLE_CELLS

    @cached_property
    def _sample(self) -> NDArray[np.int32]:
        return sample_rows(self._reader.n_rows, SAMPLE_ROWS)

    def every(self, column: int) -> NDArray[np.float64]:
        self._reader.spend(40 * self._reader.n_rows)
        return _distinct(self._reader.values(column))[:-1]

    def spread(self, column: int, limit: int) -> Spread:
        """All the thresholds, or about ``limit`` of them."""
        rows, values = self._sample, self._reader.values(column, self._sample)
        n_nonzero = int(np.count_nonzero(values != 0))
        is_thin = self._is_large and 2 * n_nonzero < len(rows)
        count = int(thin_limit(limit, n_nonzero / len(rows))) if is_thin else limit
        self._reader.spend(100_000 + 60 * n_nonzero)
        distinct = _distinct(np.append(values[values != 0], 0) if is_thin else values)
        if len(rows) < self._reader.n_rows and len(distinct) <= count + 1:
            rows, values = self._with_rare_values(column, rows, count)
            distinct = _distinct(values)
        if len(distinct) <= count + 1:
            return Spread(distinct[:-1], len(distinct[:-1]), is_thin)
        if is_thin:
            cuts = even_cuts(self._weigh_mostly_zeros(rows, values, distinct), count)
        else:
            cuts = self._telling_cuts(rows, values, count)
        is_sampled = self._reader.n_rows > SAMPLE_ROWS
        n_thresholds = math.inf if is_sampled else len(distinct) - 1
        return Spread(distinct[cuts], n_thresholds, is_thin)

    def _with_rare_values(
        self, column: int, rows: NDArray[np.int32], count: int
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Add to a sample until it has all the column's values, or too many."""
        values = self._reader.values(column)
        others = np.arange(len(values), dtype=np.int32)
        while len(distinct := _distinct(values[rows])) <= count + 1:
            remaining = values[others]
            is_new = ~np.isnan(remaining)
            for value in distinct:
                is_new &= remaining != value
                self._reader.spend(len(others))
            others = others[is_new]
            if not len(others):
                break
            rows = np.append(rows, others[sample_rows(len(others), SAMPLE_ROWS)])
        return rows, values[rows]

    def _weigh_mostly_zeros(
        self,
        rows: NDArray[np.int32],
        values: NDArray[np.float64],
        distinct: NDArray[np.float64],
    ) -> NDArray[np.float64]:
        """The weight of each distinct value; the zeros count as all the others."""
        stored = np.flatnonzero(np.abs(values) > 0)
        places = distinct.searchsorted(values[stored])
        weights = np.bincount(places, self._guide.weights[rows[stored]], len(distinct))
        weights[distinct.searchsorted(0.0)] = weights.sum()
        return np.asarray(weights, dtype=np.float64)

    def _telling_cuts(
        self, rows: NDArray[np.int32], values: NDArray[np.float64], count: int
    ) -> NDArray[np.intp]:
        """About ``count`` places among the distinct values, spread evenly by weight.

        Those within a run of rows of one target are the last to be chosen.
        """
        present = np.flatnonzero(~np.isnan(values))
        order = present[np.argsort(values[present])]
        rows, values = rows[order], values[order]
        ends = np.flatnonzero(values[1:] != values[:-1]) + 1
        edges = np.concatenate([[0], ends, [len(rows)]])
        weights = np.add.reduceat(self._guide.weights[rows], edges[:-1])
        n_changes = np.concatenate([[0], np.cumsum(self._guide.changes(rows))])
        borders = np.flatnonzero(n_changes[edges[2:] - 1] > n_changes[edges[:-2]])
        if len(borders) <= count:
            return np.union1d(borders, even_cuts(weights, count - len(borders)))
        run_weights = np.add.reduceat(weights, np.concatenate([[0], borders + 1]))
        return borders[even_cuts(run_weights, count)]


def _distinct(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.unique(values[~np.isnan(values)])


def even_cuts(weights: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Cut a sequence of more than ``count`` weights into ``count + 1`` even parts."""
    # An item heavier than a part counts as one part, so that a very common value
    # does not use up the cuts.
    without_heaviest = np.cumsum(np.sort(weights))[-count - 1 :]
    part = (without_heaviest / np.arange(1, count + 2)).min()
    reached = np.cumsum(np.minimum(weights, part))
    cuts = np.searchsorted(reached, np.arange(1, count + 1) * part * (1 - 1e-9))
    return np.unique(np.minimum(cuts, len(weights) - 2))
