"""The plain data that goes into a search, and between its parts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAF = -1
"""Stands for a leaf in a tree, which is the preorder list of its split numbers."""

STUMP = -2
"""In a partial tree, stands for the best subtree of at most one test."""

GREEDY = -3
"""In a partial tree, stands for the greedy subtree."""

PRICE_STEP = 2.0**-28
"""Prices and budgets are rounded down to multiples of it, to subtract exactly."""

FREE_WORK = 40_000_000
"""Rough nanoseconds of a preparation before its deadline counts. So a small table gets
its whole greedy tree, however short the time and however busy the machine."""

MAX_RULES = 15

MAX_DEPTH = 64

ANY = 1 << 30
"""A limit on depth or leaves that does not bind."""

PartialTree = NDArray[np.int32]
"""Split numbers in preorder, with ``LEAF``, ``STUMP`` or ``GREEDY`` at its ends."""

Path = tuple[tuple[int, int], ...]
"""The splits and sides that lead to a node."""


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters of the same names; ``min_sup`` is a row count."""

    max_depth: int = 3
    min_sup: int = 1
    leaf_penalty: float = 0.0
    max_memory: float = 2048
    heuristic: str = "information_gain"
    always_sort: bool = True
    fast_d2: bool = True
    similarity_lb: bool = True
    dynamic_branching: bool = True
    max_leaves: int | None = None
    min_weight: float = 0.0
    """The least weight of a leaf."""
    all_sizes: bool = False
    """Whether trees of fewer leaves will be asked for too."""
    forced_error: float = 0.0
    """What every tree has beyond the error of the loss, in the user's units."""


class Job(NamedTuple):
    """One run of the search, from one node."""

    path: Path
    depth: int
    """The most tests below that node."""
    leaves: int
    """The most leaves below it, or ``ANY``."""
    upper: float
    """The cost to beat."""
    budgets: Sequence[float]
    """The subtree search's, then each rule's."""
    patience: float = math.inf
    """How many times their time limits the rules must wait."""
    is_greedy_below: bool = False
    """Whether the first budget is for that node alone, and those below it get none."""


class Outcome(NamedTuple):
    """The result of a ``Job``; ``Task`` in cache.pxd explains the last three."""

    partial_tree: PartialTree | None
    """The best tree within the budgets, if it beats the cost."""
    budgeted_lower: float
    lower: float
    shortfalls: list[float]


class Lead(NamedTuple):
    """The best split so far of a job's top node. The lesser of two leads is better."""

    cost: float
    position: int
    """In the order of visit; -1 if nothing has beaten the cost."""


class Part(NamedTuple):
    """Some of the splits of a job's top node, for another machine to settle."""

    job: Job
    positions: NDArray[np.intp]
    lead: Lead
    bounds: NDArray[np.float64]
    """What is known of the sides of all splits; see ``PartWorker.bounds``."""


class NodeInfo(NamedTuple):
    """What a rule is told of a node."""

    depth: int
    """The number of tests above it."""
    n_rows: int
    """The number of its rows."""
    n_splits: int
    """The number of splits that differ on its rows and respect ``min_sup``."""
    error: float
    """Its error as a leaf."""
    purity: float
    """From 0 to 1, as for ``PurityRule``."""


class SplitInfo(NamedTuple):
    """What a rule is told of a split."""

    rank: int
    """Its place by the heuristic; the best split has 0."""
    loss: float
    """The heuristic score that it loses against the best split."""
    n_left: int
    """The number of rows that it sends left."""
    n_right: int
    """The number of rows that it sends right."""
