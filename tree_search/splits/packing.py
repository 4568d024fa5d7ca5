"""From chains of tests to the bits and codes that the solver takes."""

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.splits import Splits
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
    numeric, of_levels = [], []
    n_long = 0
    for number, chain in chains.items():
        n_cuts[number] = chain.n_cuts
        place = n_long if chain.n_cuts > 1 else number - n_long
        n_long += chain.n_cuts > 1
        if isinstance(chain, LevelChain):
            of_levels.append((place, chain))
        elif chain.n_cuts > 1:
            missing_code = 0 if chain.missing_left else chain.n_cuts
            numeric.append((place, chain.column, chain.values, missing_code))
        else:
            limits[number], missing_left[number] = chain.values[0], chain.missing_left

    is_short = n_cuts == 1 if n_long else slice(None)
    bits = reader.pack(
        chain_columns[is_short], limits[is_short], missing_left[is_short]
    )
    codes = np.empty((n_long, reader.n_rows), dtype=np.int32)
    if numeric:
        reader.encode(numeric, codes)
    _pack_levels(reader, of_levels, bits, codes)
    return Splits(n_cuts, bits, codes)


def _pack_levels(
    reader: ColumnReader,
    chains: list[tuple[int, LevelChain]],
    bits: NDArray[np.uint8],
    codes: NDArray[np.int32],
) -> None:
    """Write each chain at its place among the bits, which are clear, or the codes."""
    by_column: dict[int, list[tuple[int, LevelChain]]] = {}
    for place, chain in chains:
        by_column.setdefault(chain.column, []).append((place, chain))
    for column, own in by_column.items():
        n_levels = own[0][1].n_levels
        levels = level_groups(reader.values(column), n_levels)
        byte_of_level: dict[int, NDArray[np.uint8]] = {}
        for place, chain in own:
            if chain.n_cuts > 1:
                chain.code_of_level().take(levels, out=codes[place])
                reader.spend(3 * reader.n_rows)
                continue
            if place // 8 not in byte_of_level:
                byte_of_level[place // 8] = np.zeros(n_levels + 1, dtype=np.uint8)
            byte_of_level[place // 8][chain.order] |= 1 << place % 8
        for byte, values in byte_of_level.items():
            bits[:, byte] |= values.take(levels)
            reader.spend(8 * reader.n_rows)
