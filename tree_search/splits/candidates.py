"""The candidate splits of a whole table, and what each split number means."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.solver.problem import Settings, Splits
from skgrove.tree_search.splits._two_valued import find_two_values, pack_at_most
from skgrove.tree_search.splits.chains import (
    Chain,
    Condition,
    ThresholdChain,
    level_chains,
    threshold_chains,
)
from skgrove.tree_search.splits.guide import Guide
from skgrove.tree_search.splits.thresholds import greedy_cuts, spread_cuts
from skgrove.tree_search.table.table import Table

DEFAULT_MAX_THRESHOLDS = 32


@dataclass
class Candidates:
    """The chains of a table, in column order.

    A column of two values and no missing ones is described by ``low`` and ``high``
    alone, so that a table of bits costs no Python work per column.
    """

    low: NDArray[np.float64]
    high: NDArray[np.float64]
    """By column: equal if it is constant, NaN if it is described in ``chains``."""

    chain_columns: NDArray[np.intp]
    chains: dict[int, Chain]
    """By chain number."""

    exhaustive: bool
    splits: Splits
    coarse: NDArray[np.intp] | None = None
    """When every threshold is kept, the splits that the default limit would keep."""

    def conditions(self, split_numbers: NDArray[np.int32]) -> list[Condition]:
        """What the solver's splits test. A threshold is the last value to go left."""
        firsts = _first_splits(self.splits)
        numbers = np.searchsorted(firsts, split_numbers, side="right") - 1
        cuts = (split_numbers - firsts[numbers]).tolist()
        columns = self.chain_columns[numbers].tolist()
        return [
            self.chains[number].condition(cut)
            if number in self.chains
            else Condition(column, float(self.low[column]))
            for number, cut, column in zip(numbers.tolist(), cuts, columns, strict=True)
        ]


def find_candidates(
    table: Table,
    columns: Columns,
    guide: Guide,
    settings: Settings,
    max_thresholds: int | None,
) -> Candidates:
    """Choose the splits that the search may use."""
    low, high = np.empty(table.n_columns), np.empty(table.n_columns)
    for start, block, positions in table.column_blocks(np.arange(table.n_columns)):
        find_two_values(block, positions, low[start:], high[start:])
    low[list(columns.levels)] = np.nan

    n_chains = (low < high).astype(np.intp)
    described: list[Chain] = []
    exhaustive = True
    n_bits = int(n_chains.sum())
    for column in np.flatnonzero(np.isnan(low)).tolist():
        codes = table.column(column)
        n_before = len(described)
        if column in columns.levels:
            n_levels = len(columns.levels[column])
            tests, has_all_tests = level_chains(column, codes, n_levels, guide)
            described += tests
            exhaustive &= has_all_tests
        else:
            described += threshold_chains(column, codes)
        n_chains[column] = len(described) - n_before
        n_bits += sum(1 if chain.n_cuts == 1 else 32 for chain in described[n_before:])
        check_fits(
            n_bits * table.n_rows / 8, settings.max_memory, "The candidate splits"
        )
    check_fits(n_bits * table.n_rows / 8, settings.max_memory, "The candidate splits")

    chain_columns = np.repeat(np.arange(table.n_columns), n_chains)
    numbers = np.flatnonzero(np.isnan(low[chain_columns])).tolist()
    chains = dict(zip(numbers, described, strict=True))
    splits = _pack(table, low, chain_columns, chains)
    candidates = Candidates(low, high, chain_columns, chains, exhaustive, splits)
    _limit_thresholds(candidates, table, guide, settings, max_thresholds)
    return candidates


def check_fits(n_bytes: float, max_memory: float, what: str) -> None:
    """Refuse to allocate more than the whole search may use."""
    if n_bytes > max_memory * 2**20:
        raise ValueError(
            f"{what} need at least {n_bytes / 2**20:.3g} MiB, but max_memory is "
            f"{max_memory:g}. Raise max_memory, or use fewer rows or columns."
        )


def _limit_thresholds(
    candidates: Candidates,
    table: Table,
    guide: Guide,
    settings: Settings,
    max_thresholds: int | None,
) -> None:
    """Drop the thresholds over the limit or, with no limit, mark the others coarse."""
    chains, splits = candidates.chains, candidates.splits
    limit = DEFAULT_MAX_THRESHOLDS if max_thresholds is None else max_thresholds
    long = {
        number: chain
        for number, chain in chains.items()
        if isinstance(chain, ThresholdChain) and chain.n_cuts > 1
    }
    kept = _kept_cuts(long, candidates, guide, settings, limit)
    if not kept:
        return
    if max_thresholds is None:
        firsts = _first_splits(splits)
        is_coarse = np.ones(splits.n_cuts.sum(), dtype=bool)
        for number, cuts in kept.items():
            own = is_coarse[firsts[number] :][: splits.n_cuts[number]]
            own[:] = False
            own[cuts] = True
        candidates.coarse = np.flatnonzero(is_coarse)
        return
    for number, cuts in kept.items():
        candidates.exhaustive &= len(cuts) == long[number].n_cuts
        chains[number] = long[number].keeping(cuts)
    candidates.splits = _pack(table, candidates.low, candidates.chain_columns, chains)


def _kept_cuts(
    long: dict[int, ThresholdChain],
    candidates: Candidates,
    guide: Guide,
    settings: Settings,
    limit: int,
) -> dict[int, NDArray[np.intp]]:
    """The cuts to keep of each chain that has more thresholds than ``limit``."""
    spread = {
        chain.column: spread_cuts(chain, limit, guide)
        for chain in long.values()
        if not chain.missing_left and np.isfinite(chain.values).sum() > limit
    }
    if not spread:
        return {}
    orders = np.stack([chain.order for chain in long.values()])
    greedy = defaultdict(list)
    for number, cut in greedy_cuts(candidates.splits, orders, guide, settings):
        greedy[number].append(cut)

    kept = {}
    for number, chain in long.items():
        if chain.column in spread:
            is_kept = np.isinf(chain.values)
            is_kept[spread[chain.column]] = is_kept[greedy[number]] = True
            kept[number] = np.flatnonzero(is_kept)
    return kept


def _first_splits(splits: Splits) -> NDArray[np.intp]:
    return np.cumsum(splits.n_cuts, dtype=np.intp) - splits.n_cuts


def _pack(
    table: Table,
    low: NDArray[np.float64],
    chain_columns: NDArray[np.intp],
    chains: dict[int, Chain],
) -> Splits:
    n_cuts = np.ones(len(chain_columns), dtype=np.int32)
    n_cuts[list(chains)] = [chain.n_cuts for chain in chains.values()]
    bit_columns = chain_columns[n_cuts == 1]
    bits = np.zeros((table.n_rows, (len(bit_columns) + 7) // 8), dtype=np.uint8)
    # Nothing is at most NaN, so this leaves the bits of the described chains clear.
    limits = low[bit_columns]
    for start, block, positions in table.column_blocks(bit_columns):
        pack_at_most(block, positions, limits[start:], bits[:, start // 8 :])

    codes = np.empty((len(n_cuts) - len(bit_columns), table.n_rows), dtype=np.int32)
    n_long = 0
    for number, chain in chains.items():
        if chain.n_cuts > 1:
            codes[n_long] = chain.codes()
            n_long += 1
        else:
            byte, bit = divmod(number - n_long, 8)
            bits[:, byte] |= (chain.codes() == 0).view(np.uint8) << bit
    return Splits(n_cuts, bits, codes)
