"""Refusing, before any large allocation, a search that cannot fit in ``max_memory``."""

import math

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.solver.problem import Settings
from skgrove.tree_search.splits.categories import MAX_SINGLE_LEVELS
from skgrove.tree_search.splits.guide import Guide
from skgrove.tree_search.splits.thresholds import (
    LARGE_TABLE_CELLS,
    sample_rows,
    thin_limit,
)
from skgrove.tree_search.table.table import Table

_GLIMPSE_ROWS = 256
_GLIMPSE_CELLS = 1 << 22

_CELLS_WORTH_A_GLIMPSE = 1 << 20
"""A smaller table's candidates are soon known, and are judged then."""

_MOST_CUTS_FOR_BITS = 48
"""Above this mean length of chain, the solver holds the table sorted."""

_MARGIN = 1.5
"""The advice leaves room for the greedy trees' tests, and for a cache."""


def check_fits(n_bytes: float, max_memory: float, what: str) -> None:
    """Refuse to allocate more than the whole search may use."""
    if n_bytes > max_memory * 2**20:
        raise ValueError(
            f"{what} need at least {n_bytes / 2**20:.3g} MiB, but max_memory is "
            f"{max_memory:g}. Raise max_memory, or use fewer rows or columns."
        )


def check_table_fits(
    table: Table, columns: Columns, guide: Guide, settings: Settings, limit: int | None
) -> None:
    """Judge by the table's shape, and by how many values a few of its rows have."""
    n_cells = table.n_rows * table.n_columns
    if n_cells <= _CELLS_WORTH_A_GLIMPSE:
        return
    count = max(2, min(_GLIMPSE_ROWS, _GLIMPSE_CELLS // table.n_columns))
    cells = table.take_rows(sample_rows(table.n_rows, count).astype(np.intp)).matrix
    cells = (cells.toarray() if table.is_sparse else cells).T.astype(np.float64, "C")
    cells.sort(axis=1)
    n_cuts = np.count_nonzero(cells[:, 1:] > cells[:, :-1], axis=1)
    if table.is_sparse:  # The few rows may have missed all of a column's entries.
        n_entries = np.diff(table.matrix.tocsc().indptr)
        n_cuts = np.maximum(n_cuts, (n_entries > 0) & (n_entries < table.n_rows))
    n_rows = cells.shape[1]
    # Where no value repeats, there may be as many as there are rows.
    most_cuts = np.where(n_cuts == n_rows - 1, table.n_rows - 1, n_cuts)
    is_single = np.zeros(table.n_columns, dtype=bool)
    limits = np.full(table.n_columns, limit or table.n_rows)
    if limit is not None and n_cells > LARGE_TABLE_CELLS:
        shares = np.count_nonzero(cells, axis=1) / n_rows
        limits, is_single = thin_limit(limit, shares), shares < 0.5
    categories = list(columns.levels)
    limits[categories], is_single[categories] = MAX_SINGLE_LEVELS, True
    n_cuts[categories] = np.minimum(n_cuts[categories], 1)  # It may hold identifiers.

    def chains(cuts: NDArray[np.intp]) -> NDArray[np.intp]:
        cuts = np.minimum(cuts, limits)
        # Missing values are tried on either side.
        copies = (1 + columns.has_missing * (cuts > 1)) * np.where(
            is_single, cuts, cuts > 0
        )
        return np.repeat(np.where(is_single, 1, cuts), copies)

    check_chains_fit(chains(n_cuts), guide, settings, chains(most_cuts))


def check_chains_fit(
    n_cuts: NDArray[np.intp],
    guide: Guide,
    settings: Settings,
    most_cuts: NDArray[np.intp] | None = None,
) -> None:
    """Judge by the chains' lengths: at least ``n_cuts``, and perhaps ``most_cuts``."""
    if search_bytes(n_cuts, guide, settings) <= settings.max_memory * 2**20:
        return
    most_cuts = n_cuts if most_cuts is None else most_cuts
    # The greedy trees' cuts may tip the table over into the other view.
    with_greedy_cuts = most_cuts.copy()
    with_greedy_cuts[:1] += 2 ** min(settings.max_depth + 1, 20) * (most_cuts[:1] > 1)
    sizes = (
        search_bytes(cuts, guide, settings) for cuts in (most_cuts, with_greedy_cuts)
    )
    needed = _MARGIN * max(sizes) / 2**20
    step = 10.0 ** (math.floor(math.log10(needed)) - 1)
    advice = f"{math.ceil(needed / step) * step:.12g}"
    smaller = "max_thresholds, " if most_cuts.max(initial=0) > 1 else ""
    raise ValueError(
        f"A search of depth {settings.max_depth} over {len(guide.weights):,} rows and "
        f"about {most_cuts.sum():,} candidate splits needs about {advice} MiB, but "
        f"max_memory is {settings.max_memory:g}. Raise max_memory to {advice}, or "
        f"lower {smaller}max_depth or the number of rows or columns."
    )


def search_bytes(n_cuts: NDArray[np.intp], guide: Guide, settings: Settings) -> float:
    """The solver's large arrays on one thread."""
    n_rows, n_splits, n_chains = len(guide.weights), float(n_cuts.sum()), len(n_cuts)
    depth = min(settings.max_depth, n_splits, n_rows // settings.min_sup - 1)
    # One view builds trees. As in Engine, room is held for those of the first levels.
    n_frames = (
        depth if settings.leaf_penalty or settings.max_leaves else max(depth - 2, 1)
    )
    n_frames += bool(settings.leaf_penalty)
    n_views = 1 + (
        1 + min(n_frames - 1, 5) / 0.75 if depth > 2 else 2 * n_frames / 0.75
    )
    common = n_views * 44 * n_splits + 8 * n_rows
    if n_splits <= _MOST_CUTS_FOR_BITS * n_chains:
        n_lanes = 32 * math.ceil(n_splits / 32)
        by_row = (2 + (depth > 1) + 2 * n_views) * n_lanes / 8 + 4 * (n_views + 1)
        by_lane = 8 * guide.n_slots * n_views + 128 * (guide.n_slots - 1) * (depth > 1)
        return common + by_row * n_rows + by_lane * n_lanes
    by_chain = 12 + 8 * n_views + 33 * (depth > 1)
    by_row = 12 + 9 * n_views + (12 + 8 * guide.n_slots) * (depth > 1)
    return common + (by_chain * n_chains + by_row) * n_rows
