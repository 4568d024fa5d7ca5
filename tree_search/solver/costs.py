"""Every model of time and memory: how much work or room something will take.

The models choose between ways to reach one answer, or say how widely cross-validation
searches. None reads the clock, so a fit makes the same choices on every machine.
"""

import math
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray
from skgrove.tree_search.solver.problem import Settings
from skgrove.tree_search.solver.splits import Splits

MIB = 2**20
"""Bytes."""

# Memory.

_SHARE_OF_MACHINE = 0.25
"""The share of the machine's memory that a search may take by default. It leaves room
for the user's table, and for a few fits side by side."""

_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)
"""The files in which Linux gives a container's limit, in bytes."""


@cache
def default_max_memory() -> float:
    """The MiB that ``max_memory=None`` stands for."""
    texts = (path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists())
    limits = [psutil.virtual_memory().total, *map(int, filter(str.isdigit, texts))]
    return float(math.ceil(_SHARE_OF_MACHINE * min(limits) / MIB))


_MOST_CUTS_FOR_BITS = 48
"""Cuts in the average chain. With more, the solver holds the table sorted."""


def search_bytes(
    n_rows: int,
    n_cuts: NDArray[np.intp],
    n_columns: int,
    n_bits: int,
    n_slots: int,
    settings: Settings,
) -> float:
    """The large arrays of a search on one thread, told before its splits are made.

    Its chains have ``n_cuts``. They are ``n_bits`` bits, and the chains of ``n_columns``
    columns of bins. The target has ``n_slots`` classes or coordinates.
    """
    n_splits, n_chains = float(n_cuts.sum()), len(n_cuts)
    depth = min(settings.max_depth, n_splits, n_rows // settings.min_sup - 1)
    # One view builds trees. As in Engine, room is held for those of the first levels.
    n_frames = (
        depth if settings.leaf_penalty or settings.max_leaves else max(depth - 2, 1)
    )
    n_frames += bool(settings.leaf_penalty)
    n_views = 1 + (
        1 + min(n_frames - 1, 5) / 0.75 if depth > 2 else 2 * n_frames / 0.75
    )
    common = n_views * 44 * n_splits + (8 + n_columns + n_bits / 8) * n_rows
    if n_splits <= _MOST_CUTS_FOR_BITS * n_chains:
        n_lanes = 32 * math.ceil(n_splits / 32)
        by_row = (2 + (depth > 1) + 2 * n_views) * n_lanes / 8 + 4 * (n_views + 1)
        by_lane = 8 * n_slots * n_views + 128 * (n_slots - 1) * (depth > 1)
        return common + by_row * n_rows + by_lane * n_lanes
    by_chain = 12 + 8 * n_views + 33 * (depth > 1)
    by_row = 12 + 9 * n_views + (12 + 8 * n_slots) * (depth > 1)
    return common + (by_chain * n_chains + by_row) * n_rows


# Identical rows.

_LEAST_ROWS_TO_MERGE, _LEAST_DEPTH_TO_MERGE = 2000, 3
"""Rows, and levels. A smaller or shallower search ends before merging rows would pay."""

_ROWS_PER_GROUP = {True: 16, False: 3}
"""Merge identical rows only if a group has at least this many rows on average. The key
says whether the target is a class, whose rows are otherwise counted quickly as bits."""


def most_groups_worth_merging(n_rows: int, max_depth: int, has_classes: bool) -> int:
    """Merging pays if it leaves at most this many rows; 0 if it never does."""
    if n_rows < _LEAST_ROWS_TO_MERGE or max_depth < _LEAST_DEPTH_TO_MERGE:
        return 0
    return n_rows // _ROWS_PER_GROUP[has_classes]


def seconds_to_group(splits: Splits) -> float:
    """Roughly how long it takes to group identical rows and to price the groups."""
    row_bytes = splits.bits.shape[1] + 4 * len(splits.columns)
    return splits.n_rows * (1e-6 + 5e-9 * row_bytes + 1e-11 * splits.n_rows)


# Proofs.

PRUNING = 8
"""At each level, bounds and the cache leave a proof about one split in this many."""

QUICK_PROOF_WORK = 1e11
"""Pairs of splits times rows. A proof of so little work ends within about 0.2 s."""

_QUICK_PROOF_LEVELS = 3
"""Levels of branching, above those that the depth-two solver takes."""

_ROWS_OF_OVERHEAD = 256
"""The fixed cost of a depth-two solve, in rows."""

FEW_FRONT_CELLS = 50_000
"""Cells in all depth-two tables. Up to here, a rate's proof is quicker with no bounds."""


def paths_of_proof(width: int, n_levels: int) -> float:
    """About how many paths a proof tries, if each node has ``width`` splits to try."""
    return PRUNING * max(width / PRUNING, 1) ** min(n_levels, 32)


def is_proof_quick(width: int, n_levels: int, n_splits: int, n_rows: int) -> bool:
    """Whether searching for good trees first would only double the time of a proof."""
    work = paths_of_proof(width, n_levels) * n_splits**2 * (n_rows + _ROWS_OF_OVERHEAD)
    return n_levels <= _QUICK_PROOF_LEVELS and work <= QUICK_PROOF_WORK


def are_fronts_small(n_splits: int, depth: int) -> bool:
    return n_splits ** min(depth, 16) * 2 ** max(depth - 2, 0) <= FEW_FRONT_CELLS


# Cross-validation.

_WIDE_SEARCH_NANOSECONDS = 3e8
"""What one wide search may take. A fit has one for each fold, and two more."""


def depth_two_solves_of_wide_search(splits: Splits, n_sums: int) -> float:
    """How many depth-two solves fit in it, if a pair of splits has so many sums."""
    nanoseconds = 20_000 + splits.n_splits**2 * n_sums * (3 + splits.n_rows / 1000)
    return _WIDE_SEARCH_NANOSECONDS / nanoseconds
