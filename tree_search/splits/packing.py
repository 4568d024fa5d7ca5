"""From chains of tests to the bits, bins and ranks that the solver takes."""

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.splits import IN_BITS, Bins, Splits
from skgrove.tree_search.splits._binning import renumber_bins
from skgrove.tree_search.splits.binned_column import BinnedColumn
from skgrove.tree_search.splits.binned_table import BinnedTable
from skgrove.tree_search.splits.chains import Chain, LevelChain, ThresholdChain

_BYTE_BINS = 256


def pack_splits(
    binned: BinnedTable, chains: dict[int, list[Chain]]
) -> tuple[Splits, NDArray[np.intp]]:
    """The table's bits and these chains of its other columns, all in column order, and
    the table's column for each chain. The solver shares the table's bins if it can."""
    columns: list[Bins] = []
    ranks: list[NDArray[np.int32]] = []
    described: list[tuple[int, int, int]] = []
    for column, own in chains.items():
        if own:
            bins, edges, *_ = _suiting(binned, column, own)
            ranks += (chain.ranks(edges) for chain in own)
            described += ((column, len(columns), chain.n_cuts) for chain in own)
            columns.append(bins)
    in_table = binned.bit_tests.columns
    n_cuts = np.ones(len(in_table), dtype=np.int32)
    places = np.full(len(in_table), IN_BITS, dtype=np.int32)
    if described:
        of_chains = np.array(described, dtype=np.int32).T
        in_table = np.concatenate([in_table, of_chains[0]])
        order = in_table.argsort(kind="stable")
        in_table = in_table[order]
        places = np.concatenate([places, of_chains[1]])[order]
        n_cuts = np.concatenate([n_cuts, of_chains[2]])[order]
    return Splits(n_cuts, binned.bits, tuple(columns), places, tuple(ranks)), in_table


def _suiting(binned: BinnedTable, column: int, chains: list[Chain]) -> BinnedColumn:
    """The column in bins that no chain cuts, and not far more bins than they need."""
    own = binned.binned_columns[column]
    if own.is_exact and len(own.edges) < _BYTE_BINS:
        return own
    values = [chain.values for chain in chains if isinstance(chain, ThresholdChain)]
    cuts = np.unique(np.concatenate([np.empty(0), *values]))
    cuts = cuts[cuts < np.inf]
    if column in binned.columns.levels:
        return _join_levels(own, cuts, chains)
    if len(own.cuts_bins(cuts)) or len(own.edges) >= max(_BYTE_BINS, 2 * len(cuts)):
        return own.cut_only_at(cuts, binned.reader, column)
    return own


def _join_levels(
    own: BinnedColumn, cuts: NDArray[np.float64], chains: list[Chain]
) -> BinnedColumn:
    """Between two cuts of their order, the levels that no set names share the bin of
    the first of them. That level is the bin's edge, and stands for the others."""
    n_levels = len(own.edges)
    is_named = np.zeros(n_levels + 1, dtype=bool)
    is_named[-1] = True
    for chain in chains:
        if isinstance(chain, LevelChain):
            is_named[chain.order] = True
    stands_for = np.arange(n_levels + 1)
    others = np.flatnonzero(~is_named)
    stretches = cuts.searchsorted(others)
    stands_for[others] = others[stretches.searchsorted(stretches)]
    is_kept = stands_for == np.arange(n_levels + 1)
    numbers = (is_kept.cumsum(dtype=np.int32) - 1)[stands_for]
    edges = own.edges[is_kept[:-1]]
    return BinnedColumn(renumber_bins(own, numbers, len(edges) + 1), edges)
