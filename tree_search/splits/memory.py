"""Refusing, before any large allocation, a search that cannot fit in ``max_memory``."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.solver.costs import MIB, search_bytes
from skgrove.tree_search.solver.jobs import Settings
from skgrove.tree_search.splits import edges
from skgrove.tree_search.splits.binned_table import BinnedTable
from skgrove.tree_search.splits.categories import MAX_SINGLE_LEVELS
from skgrove.tree_search.splits.chains import Chain
from skgrove.tree_search.splits.target import SplitTarget
from skgrove.tree_search.table.table import Table

_PREVIEW_ROWS = 256
_PREVIEW_CELLS = 1 << 22
"""A table is first judged by so many of its rows, or by fewer if it is very wide."""

_CELLS_WORTH_A_PREVIEW = 1 << 20
"""A smaller table's candidates are soon known, and are judged then."""

_TINY_SEARCH = 256
"""Rows times splits, for each MiB of ``max_memory``. A smaller search is judged by the
solver alone, as the model would take a notable share of its time."""

_MARGIN = 1.5
"""The advice leaves room for the greedy trees' tests, and for a cache."""


class _Shape(NamedTuple):
    """The cuts of each chain, and the numbers of binned columns and of bits."""

    n_cuts: NDArray[np.intp]
    n_columns: int
    n_bits: int


def check_fits(n_bytes: float, max_memory: float, what: str) -> None:
    """Refuse to allocate more than the whole search may use."""
    if n_bytes > max_memory * MIB:
        raise ValueError(
            f"{what} need at least {n_bytes / MIB:.3g} MiB, but max_memory is "
            f"{max_memory:g}. Raise max_memory, or use fewer rows or columns."
        )


def check_table_fits(
    table: Table,
    columns: Columns,
    target: SplitTarget,
    settings: Settings,
    max_thresholds: int | None,
) -> None:
    """Judge by the table's shape, and by how many values a few of its rows have."""
    if table.n_rows * table.n_columns <= _CELLS_WORTH_A_PREVIEW:
        return
    count = max(2, min(_PREVIEW_ROWS, _PREVIEW_CELLS // table.n_columns))
    rows = edges.sample_rows(table.n_rows, count).astype(np.intp)
    cells = table.take_rows(rows).matrix
    cells = (cells.toarray() if table.is_sparse else cells).T.astype(np.float64, "C")
    cells.sort(axis=1)
    n_cuts = np.count_nonzero(cells[:, 1:] > cells[:, :-1], axis=1)
    if table.is_sparse:  # The few rows may have missed all of a column's entries.
        n_entries = np.diff(table.matrix.tocsc().indptr)
        n_cuts = np.maximum(n_cuts, (n_entries > 0) & (n_entries < table.n_rows))
    # Where no value repeats, there may be as many as there are rows.
    most_cuts = np.where(n_cuts == len(rows) - 1, table.n_rows - 1, n_cuts)
    limit = min(max_thresholds or table.n_rows, table.n_rows)
    limits, is_thin = np.full(table.n_columns, limit), np.zeros(len(n_cuts), dtype=bool)
    shares = np.count_nonzero(cells, axis=1) / len(rows)
    is_large = table.n_rows * table.n_columns > edges.LARGE_TABLE_CELLS
    if max_thresholds and is_large and shares.mean() < edges.THIN_SHARE:
        is_thin = shares < edges.THIN_SHARE
        limits[is_thin] = edges.thin_limit(limit, shares[is_thin])
    is_category = np.isin(np.arange(table.n_columns), list(columns.levels))
    limits[is_category] = MAX_SINGLE_LEVELS
    n_cuts[is_category] = np.minimum(n_cuts[is_category], 1)  # They may be identifiers.

    def shape(cuts: NDArray[np.intp]) -> _Shape:
        cuts = np.minimum(cuts, limits)
        is_in_bits = is_thin | (cuts <= 1)
        is_single = is_in_bits | is_category
        # Missing values are tried on either side.
        n_sides = 1 + columns.has_missing * (cuts > 1)
        n_chains = n_sides * np.where(is_single, cuts, 1)
        return _Shape(
            np.repeat(np.where(is_single, 1, cuts), n_chains),
            int(np.count_nonzero(~is_in_bits)),
            int(n_chains[is_in_bits].sum()),
        )

    _check_shape_fits(shape(n_cuts), shape(most_cuts), target, settings)


def check_chains_fit(
    binned: BinnedTable,
    chains: dict[int, list[Chain]],
    target: SplitTarget,
    settings: Settings,
) -> None:
    """Judge by the table's bits, and these chains of its other columns."""
    n_bits = len(binned.bit_tests.columns)
    lengths = [chain.n_cuts for own in chains.values() for chain in own]
    if binned.n_rows * (n_bits + sum(lengths)) <= _TINY_SEARCH * settings.max_memory:
        return
    n_cuts = np.ones(n_bits + len(lengths), dtype=np.intp)
    n_cuts[n_bits:] = lengths
    shape = _Shape(n_cuts, len(chains), n_bits)
    _check_shape_fits(shape, shape, target, settings)


def _check_shape_fits(
    least: _Shape, most: _Shape, target: SplitTarget, settings: Settings
) -> None:
    """Refuse by the ``least`` that the splits may be, and advise by the ``most``."""
    n_rows = len(target.weights)

    def mebibytes(shape: _Shape) -> float:
        slots, is_from_sums = target.n_slots, target.is_from_sums
        return search_bytes(n_rows, *shape, slots, settings, is_from_sums) / MIB

    if mebibytes(least) <= settings.max_memory:
        return
    # The greedy trees' cuts may tip the table over into another view.
    more = most.n_cuts.copy()
    more[:1] += 2 ** min(settings.max_depth + 1, 20) * (more[:1] > 1)
    needed = _MARGIN * max(mebibytes(most), mebibytes(most._replace(n_cuts=more)))
    step = 10.0 ** (math.floor(math.log10(needed)) - 1)
    advice = f"{math.ceil(needed / step) * step:.12g}"
    smaller = "max_thresholds, " if most.n_cuts.max(initial=0) > 1 else ""
    raise ValueError(
        f"A search of depth {settings.max_depth} over {n_rows:,} rows and about "
        f"{most.n_cuts.sum():,} candidate splits needs about {advice} MiB, but "
        f"max_memory is {settings.max_memory:g}. Raise max_memory to {advice}, or "
        f"lower {smaller}max_depth or the number of rows or columns."
    )
