"""From chains of tests to the bits and bins that the solver takes."""

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.splits import IN_BITS, Bins, Splits, bin_type
from skgrove.tree_search.splits._reader import ColumnReader
from skgrove.tree_search.splits.chains import Chain, LevelChain
from skgrove.tree_search.table.table import level_groups


def pack_splits(
    reader: ColumnReader,
    low: NDArray[np.float64],
    chain_columns: NDArray[np.intp],
    chains: dict[int, Chain],
) -> Splits:
    """A chain that is not in ``chains`` asks for its column's ``low`` value."""
    n_cuts = np.ones(len(chain_columns), dtype=np.int32)
    limits, missing_left = low[chain_columns], np.zeros(len(n_cuts), dtype=np.uint8)
    by_column: dict[int, dict[int, Chain]] = {}
    for number, chain in chains.items():
        n_cuts[number] = chain.n_cuts
        by_column.setdefault(chain.column, {})[number] = chain

    places = np.full(len(n_cuts), IN_BITS, dtype=np.int32)
    columns: list[Bins] = []
    ranks: dict[int, NDArray[np.int32]] = {}
    for column, own in by_column.items():
        if any(isinstance(c, LevelChain) or c.n_cuts > 1 for c in own.values()):
            bins, own_ranks = _bin_column(reader, column, list(own.values()))
            places[list(own)] = len(columns)
            columns.append(bins)
            ranks.update(zip(own, own_ranks, strict=True))
            continue
        for number, chain in own.items():
            assert not isinstance(chain, LevelChain)
            limits[number], missing_left[number] = chain.values[0], chain.missing_left

    is_bit = places == IN_BITS
    bits = reader.pack(chain_columns[is_bit], limits[is_bit], missing_left[is_bit])
    in_order = tuple(ranks[number] for number in sorted(ranks))
    return Splits(n_cuts, bits, tuple(columns), places, in_order)


def _bin_column(
    reader: ColumnReader, column: int, chains: list[Chain]
) -> tuple[Bins, list[NDArray[np.int32]]]:
    """Each row's bin, of which the last is for missing values, and each chain's ranks."""
    bins: Bins
    if n_levels := [c.n_levels for c in chains if isinstance(c, LevelChain)]:
        tops = np.arange(n_levels[0], dtype=np.float64)
        bins = level_groups(reader.values(column), n_levels[0])
        reader.spend(3 * reader.n_rows)
    else:
        thresholds = [c.values for c in chains if not isinstance(c, LevelChain)]
        edges = np.unique(np.concatenate(thresholds))
        tops = np.append(edges, np.inf)
        codes = np.empty((1, reader.n_rows), dtype=np.int32)
        reader.encode([(0, column, edges, len(tops))], codes)
        bins = codes[0]
    ranks = [
        chain.code_of_level()
        if isinstance(chain, LevelChain)
        else np.append(
            chain.values.searchsorted(tops), 0 if chain.missing_left else chain.n_cuts
        ).astype(np.int32)
        for chain in chains
    ]
    return bins.astype(bin_type(len(tops) + 1)), ranks
