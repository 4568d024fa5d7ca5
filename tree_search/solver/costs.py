"""Every model of time and memory: how much work or room something will take.

The models choose between ways to reach one answer, or say how widely cross-validation
searches. None reads the clock, so a fit makes the same choices on every machine.
"""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import psutil
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import Settings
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


# Views.

ViewName = Literal["bits", "sorted", "histogram"]

_MOST_BINS = 256
"""Of a column that histograms can hold."""

_CUTS_FOR_BITS = 48
"""Cuts in the average chain. With more, a loss from sums is faster on sorted rows."""

_MOST_MEMORY_FOR_SPEED = 256 * MIB
"""Bytes. A view that takes more gives way to histograms, even if it is faster."""


class Shape(NamedTuple):
    """What the models know of a search."""

    n_rows: int
    n_splits: float
    n_chains: int
    n_bundles: float
    """Columns and bits, once those of few bins are joined; see ``Bundles``."""
    n_bins: float
    """Of all bundles."""
    most_bins: int
    depth: int
    n_frames: int
    """The most nodes that are open at once."""

    n_sums: int
    n_channels: int = 2
    """The sums that a depth-two table holds."""
    formula: str | None = "squared"
    """How the kernels score a leaf; None if they cannot."""
    is_from_sums: bool = True
    is_one_hot: bool = False
    is_counted: bool = False
    has_tight_slope: bool = False
    cuts_for_bits: int = _CUTS_FOR_BITS


def most_joint_bins(n_rows: int) -> int:
    """Of a bundle. A histogram of three then has fewer cells than rows."""
    return int(min(max(0.9 * n_rows ** (1 / 3), 8), 40))


_SHARE_OF_BUNDLES = 0.6
"""Related columns, such as a one-hot code, may need only this share of the bundles."""


def count_bundles(bins: Sequence[int], n_rows: int) -> tuple[float, float]:
    """How few bundles, and bins in all, columns of so many bins may well make."""
    most = most_joint_bins(n_rows)
    large = [n for n in bins if 2 * n > most]
    small = [n for n in bins if 2 * n <= most]
    n_joint = math.ceil(_SHARE_OF_BUNDLES * sum(map(math.log, small)) / math.log(most))
    return len(large) + n_joint, sum(large) + 0.75 * most * n_joint


class NodeWork(NamedTuple):
    """Nanoseconds at a node, for each of its rows, pairs of splits, and so on."""

    per_row: float = 0.0
    per_pair: float = 0.0
    per_row_and_pair: float = 0.0
    per_triple: float = 0.0

    def at(self, n_rows: float, n_splits: float) -> float:
        by_pair = self.per_pair + n_rows * self.per_row_and_pair
        by_pair += n_splits * self.per_triple
        return n_rows * self.per_row + n_splits**2 * by_pair


_HISTOGRAM_ADDITION = 0.45
"""Nanoseconds to add a row to one rounded histogram of up to two channels."""

_EXACT_ADDITION = 1.2
"""Nanoseconds to add a row to one exact histogram."""

_BIN_TRANSFORM = 0.12
"""Nanoseconds to turn one number of a histogram from bins into splits."""

_BUNDLE_TRIPLE = 600
"""Nanoseconds that the histogram of three bundles costs, however small it is."""

_BOX_SCORES = {"signed": 0.8, "largest": 0.55, "squared": 0.7, "log_ratio": 1.4}
"""Nanoseconds to score the eight boxes of three splits, for each channel."""

_TABLE_SCORES = {"signed": 0.03, "largest": 0.08, "squared": 0.25, "log_ratio": 0.8}
"""Nanoseconds to score one cell of a pair table, for each channel."""

_COUNTED_CELL, _VALUED_CELL = 0.0012, 0.008
"""Nanoseconds to add a row to a cell of a pair table: as a bit, or by its value."""


_PACKED_CELL = 0.017
"""Nanoseconds for each row and split, to pack a node's bits and weigh overlaps."""

_SHARE_MOVED = 0.3
"""Of a node's rows, those by which a pair table moves from one split to the next."""

_MANY_TO_COUNT = 4000
"""Rows. With more, a node loads sooner from histograms, even if bits can count it."""

_SHARE_TRIED_BELOW_THE_ROOT = 0.7
"""Of the splits that a node of depth three would try if it were the root."""

SHARE_TRIED_WITH_TIGHT_SLOPE = 0.3
"""Where rows often add their whole slope, the share of splits that bounds leave."""


def _addition(shape: Shape) -> float:
    is_narrow = shape.is_one_hot or shape.n_channels <= 2
    return _HISTOGRAM_ADDITION * (1 if is_narrow else 0.5 + shape.n_channels / 4)


def screen_work(shape: Shape) -> NodeWork:
    """Of one screen of depth three."""
    assert shape.formula is not None
    g = shape.n_bundles
    triples = (g + 1) * (g + 2) / g**2 / 6  # A bundle also meets itself.
    by_cell = _BOX_SCORES[shape.formula]
    by_cell += _BIN_TRANSFORM * (shape.n_bins / shape.n_splits) ** 3
    return NodeWork(
        per_row=_addition(shape) * (g**3 / 6 + g * g) + 4 * g + 8,
        per_triple=triples * shape.n_channels * by_cell
        + _BUNDLE_TRIPLE * (g / shape.n_splits) ** 3 / 6,
    )


def split_work(view: ViewName, shape: Shape, is_next: bool = True) -> NodeWork:
    """Of solving both sides of one split at depth two, perhaps next to a like one."""
    g, n_channels = shape.n_bundles, shape.n_channels
    if view == "histogram":
        by_bin = _BIN_TRANSFORM * (shape.n_bins / shape.n_splits) ** 2
        return NodeWork(
            per_row=_addition(shape) * g * g / 2 + 3 * _EXACT_ADDITION * g + 15,
            per_pair=n_channels * (_BOX_SCORES.get(shape.formula or "", 9) + by_bin),
        )
    cuts = shape.n_splits / shape.n_chains
    by_row = _COUNTED_CELL if shape.is_counted else _VALUED_CELL / min(cuts, 3)
    if not shape.is_one_hot:
        by_row *= n_channels - (shape.formula == "squared") / 2
    if is_next:
        by_row *= _SHARE_MOVED
    by_pair = 2 * n_channels * _TABLE_SCORES.get(shape.formula or "", 9)
    return NodeWork(_PACKED_CELL * shape.n_splits, by_pair, by_row)


def fits_histograms(shape: Shape) -> bool:
    return shape.is_from_sums and shape.n_splits > 0 and shape.most_bins <= _MOST_BINS


def choose_view(shape: Shape, room: float) -> ViewName:
    """The fastest view, unless only histograms fit in ``room`` bytes."""
    is_long = shape.n_splits > shape.cuts_for_bits * shape.n_chains
    other: ViewName = "sorted" if is_long else "bits"
    if not fits_histograms(shape):
        return other
    size = view_bytes(other, shape)
    if size > max(min(room, _MOST_MEMORY_FOR_SPEED), view_bytes("histogram", shape)):
        return "histogram"
    n_rows = _rows_at_depth_three(shape)
    if _screen_beats_bits(shape) and (not shape.is_counted or n_rows > _MANY_TO_COUNT):
        return "histogram"  # Little is then left for bits to do but to load nodes.
    on_histograms = split_work("histogram", shape).at(n_rows, shape.n_splits)
    on_other = split_work(other, shape, is_next=False).at(n_rows, shape.n_splits)
    return "histogram" if shape.formula and on_histograms < on_other else other


def screens_depth_three(view: ViewName, shape: Shape) -> bool:
    """Whether that could pay at some node."""
    if view == "histogram":
        return shape.depth > 2 and shape.formula is not None
    return view == "bits" and fits_histograms(shape) and _screen_beats_bits(shape)


def _rows_at_depth_three(shape: Shape) -> float:
    """Of a usual node with three levels below it."""
    return shape.n_rows / 2.0 ** min(max(shape.depth - 3, 0), 5)


def _screen_beats_bits(shape: Shape) -> bool:
    if shape.depth < 3 or shape.formula is None:
        return False
    node = _rows_at_depth_three(shape), shape.n_splits
    n_tried = shape.n_splits * SHARE_TRIED_WITH_TIGHT_SLOPE**shape.has_tight_slope
    if shape.depth > 3:  # The cache and the siblings' bounds then spare many more.
        n_tried *= _SHARE_TRIED_BELOW_THE_ROOT
    return screen_work(shape).at(*node) < n_tried * split_work("bits", shape).at(*node)


_FRAMES_ALWAYS_NEEDED = 5
"""Deeper frames take their memory only when the search reaches them."""

SCREEN_SHARE = 0.25
"""Of the memory, the most that one thread's screen of depth three may take."""

LEAST_CACHE_SHARE = 0.25
"""Of the memory that is left once the first frame has been made."""


def frames_always_needed(n_frames: int) -> int:
    return min(n_frames, _FRAMES_ALWAYS_NEEDED)


def view_bytes(view: ViewName, shape: Shape) -> float:
    """The memory that a search on one thread needs with this view, before its cache."""
    n_rows, n_splits, n_sums = shape.n_rows, shape.n_splits, shape.n_sums
    has_depth_two = shape.depth > 1 and shape.is_from_sums
    # One view builds trees. As in Engine, room is held for those of the first levels.
    n_later = frames_always_needed(shape.n_frames - 1) / (1 - LEAST_CACHE_SHARE)
    n_views = 2 + n_later
    by_row, by_split = 0.0 if shape.is_from_sums else 12.0, 70 * n_views
    if view == "bits":
        n_lanes = 32 * math.ceil(n_splits / 32)
        by_row += (2 + has_depth_two + 2 * n_views) * n_lanes / 8 + 4 * n_views
        by_split += 8 * n_sums * n_views + 128 * shape.n_channels * has_depth_two
    elif view == "sorted":
        by_row += (12 + 8 * n_views + 25 * has_depth_two) * shape.n_chains
        by_row += 9 * n_views + (12 + 8 * has_depth_two) * n_sums
    else:
        # The table is copied if its rows are sorted, and a screen copies a node's.
        by_row += (shape.is_one_hot + has_depth_two) * shape.n_bundles
        by_row += n_views + 18 * has_depth_two
        by_split += (40 + 24 * n_sums) * n_views
        by_split += (1200 + 400 * shape.n_channels) * has_depth_two
    return by_row * n_rows + by_split * n_splits


def count_frames(
    depth: int, limits_leaves: bool, has_penalty: bool, free_levels: int
) -> int:
    """The most nodes that one thread can have open."""
    # A screen keeps a frame for each side whose height is three. Under a penalty, a
    # side at any level may have that height.
    if limits_leaves or has_penalty:
        return 2 * depth
    return max(depth - free_levels, 1) + (depth > 3)


def search_bytes(
    n_rows: int,
    n_cuts: NDArray[np.intp],
    n_columns: int,
    n_bits: int,
    n_slots: int,
    settings: Settings,
    is_from_sums: bool = True,
) -> float:
    """The large arrays of a search on one thread, told before its splits are made.

    Its chains have ``n_cuts``. They are ``n_bits`` bits, and the chains of
    ``n_columns`` columns of bins. The target has ``n_slots`` classes or coordinates.
    """
    n_splits, most_bins = float(n_cuts.sum()), int(n_cuts.max(initial=0)) + 1
    depth = int(min(settings.max_depth, n_splits, n_rows // settings.min_sup - 1))
    n_joint, n_bins = count_bundles([2] * n_bits, n_rows)
    shape = Shape(
        n_rows,
        n_splits,
        len(n_cuts),
        n_columns + n_joint,
        n_splits + n_bins,
        most_bins,
        depth,
        count_frames(depth, bool(settings.max_leaves), settings.leaf_penalty > 0, 2),
        n_sums=n_slots + 1,
        n_channels=max(n_slots - 1, 1),
        is_from_sums=is_from_sums,
    )
    table = n_rows * (n_columns + n_bits / 8)
    return table + view_bytes(choose_view(shape, 0), shape)


# Identical rows.

_LEAST_ROWS_TO_MERGE, _LEAST_DEPTH_TO_MERGE = 2000, 3
"""Rows, and levels. A smaller or shallower search ends before merging would pay."""

_ROWS_PER_GROUP = {True: 16, False: 3}
"""Merge identical rows only if a group has at least this many rows on average. The key
says whether the target is a class, whose rows are otherwise counted quickly as bits."""


def most_groups_worth_merging(n_rows: int, max_depth: int, has_classes: bool) -> int:
    """Merging pays if it leaves at most this many rows; 0 if it never does."""
    if n_rows < _LEAST_ROWS_TO_MERGE or max_depth < _LEAST_DEPTH_TO_MERGE:
        return 0
    return n_rows // _ROWS_PER_GROUP[has_classes]


DEPTH_FOR_EQUAL_ROWS = 5
"""Levels. From this depth, every node is bounded by the error that identical rows force
on it. Shallower trees seldom come near that error, so it only bounds their root."""

SEARCH_PER_GROUPING = 20
"""That bound is found once the search has run this many times as long as it takes."""

MOST_SECONDS_TO_GROUP = 0.15
"""Grouping does not read the clock, so rows that would take longer are not grouped."""


def seconds_to_group(splits: Splits) -> float:
    """Roughly how long it takes to group identical rows and to price the groups."""
    row_bytes = splits.bits.shape[1] + 4 * len(splits.columns)
    return splits.n_rows * (1e-6 + 5e-9 * row_bytes + 1e-11 * splits.n_rows)


# Proofs.

SECONDS_ALONE = 3e-4
"""A job that ends sooner is not worth waking another thread for."""

CUTS_TRIED = 32
"""Bounds leave about this many of a chain's cuts to be tried, however long it is."""

PRUNING = 8
"""At each level, bounds and the cache leave a proof about one split in this many."""

QUICK_PROOF_WORK = 1e11
"""Pairs of splits times rows. A proof of so little work ends within about 0.2 s."""

_QUICK_PROOF_LEVELS = 3
"""Levels of branching, above those that the depth-two solver takes."""

_ROWS_OF_OVERHEAD = 256
"""The fixed cost of a depth-two solve, in rows."""

FEW_FRONT_CELLS = 50_000
"""Cells in all depth-two tables. Up to here, a rate's proof is quicker unbounded."""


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


_FEW_COLUMNS = 60
"""Columns, of which four bits make one. With no more, a row costs the depth-two solver
about what it costs a narrow search."""


def has_few_pairs_of_columns(splits: Splits) -> bool:
    return len(splits.columns) + splits.n_bits / 4 <= _FEW_COLUMNS


def depth_two_solves_of_wide_search(splits: Splits, n_sums: int) -> float:
    """How many depth-two solves fit in it, if a pair of splits has so many sums."""
    nanoseconds = 20_000 + splits.n_splits**2 * n_sums * (3 + splits.n_rows / 1000)
    return _WIDE_SEARCH_NANOSECONDS / nanoseconds
