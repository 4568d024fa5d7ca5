"""Where a long numeric column is cut into bins, by its values alone."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.splits._binning import even_cuts

SHORT_TABLE_ROWS = 1 << 15
LARGE_TABLE_CELLS = 1 << 24
"""In a table of at most so many rows, and cells in numeric columns of more than two
values, each value has its own bin."""

EDGE_SAMPLE_ROWS = 1 << 13
"""The edges of any other table come from this many rows, over 32 for each bin."""

BYTE_EDGES = 255
"""With the bin of the missing values, so many edges fill a byte."""

SPARE_EDGES = 32
"""A column that is binned from a sample leaves room in its byte for so many thresholds
of the greedy trees. Only a column of bytes suits the solver's histograms."""

THIN_SHARE = 1 / 8
"""With a smaller share of non-zero cells, a large table's column is held as bits."""

_TAIL_PLACES = np.array([0, 1, 3, 7, 15, -17, -9, -5, -3, -2])
"""These values of a sample are edges too, as rare outcomes often go with extremes."""


@lru_cache(maxsize=4)
def sample_rows(n_rows: int, count: int) -> NDArray[np.int32]:
    """All the rows, or one from each of ``count`` equal stretches; always the same."""
    if n_rows <= count:
        return np.arange(n_rows, dtype=np.int32)
    starts = np.arange(count + 1, dtype=np.int64) * n_rows // count
    # Regular steps could keep time with a pattern in the rows.
    offsets = np.random.RandomState(0).random_sample(count) * np.diff(starts)
    return (starts[:-1] + offsets).astype(np.int32)


def count_values(
    values: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The distinct values that are not missing, and how often each occurs."""
    values = np.sort(values)
    values = values[: values.searchsorted(np.inf)]
    ends = np.flatnonzero(values != np.append(values[1:], np.nan))
    return values[ends], np.diff(ends, prepend=-1.0)


def quantile_cuts(
    clock: Clock, values: NDArray[np.float64], counts: NDArray[np.float64], most: int
) -> NDArray[np.float64]:
    """Up to ``most`` of these many distinct values, which part the rows evenly."""
    places = even_cuts(clock, counts, most - len(_TAIL_PLACES))
    return values[np.union1d(places, _TAIL_PLACES % len(values))]


def thin_limit(limit: int, nonzero_share: ArrayLike) -> NDArray[np.intp]:
    """So many thresholds take memory in proportion to a column's non-zero cells."""
    wanted = np.ceil(np.multiply(nonzero_share, 2.0 * limit))
    return np.minimum(np.maximum(wanted, 1), limit).astype(np.intp)


def thin_cuts(
    clock: Clock, nonzero: NDArray[np.float64], n_rows: int, limit: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The few thresholds of a column that is mostly zeros, and its distinct values."""
    count = int(thin_limit(limit, len(nonzero) / n_rows))
    values, counts = count_values(np.append(nonzero, 0.0))
    if len(values) <= count + 1:
        return values[:-1], values
    # The zeros weigh as much as all other rows, so that they are parted from them.
    counts[values.searchsorted(0.0)] = counts.sum() - 1
    return values[even_cuts(clock, counts, count)], values
