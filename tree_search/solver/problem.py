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
class Splits:
    """The candidate splits of a table, as chains of nested row sets.

    A chain is one way to order the rows, such as a numeric column. Its cut ``t`` sends
    left the rows whose code is at most ``t``. A yes/no test is a chain of one cut.
    Splits are numbered chain by chain, cut by cut; lower numbers win ties.
    """

    n_cuts: NDArray[np.int32]
    """Cuts in each chain, at least one."""

    bits: NDArray[np.uint8]
    """Shape (rows, bytes). For the chains of one cut, in order, whether each row goes
    left: ``np.packbits(goes_left, axis=1, bitorder="little")``."""

    codes: NDArray[np.int32]
    """Shape (longer chains, rows). For the other chains, in order, each row's code,
    from 0 to the chain's ``n_cuts``."""

    @property
    def n_rows(self) -> int:
        return len(self.bits)

    @property
    def n_splits(self) -> int:
        return int(self.n_cuts.sum())

    def unpacked_bits(self) -> NDArray[np.uint8]:
        """Shape (rows, chains of one cut)."""
        count = len(self.n_cuts) - len(self.codes)
        return np.unpackbits(self.bits, axis=1, count=count, bitorder="little")

    def of_rows(self, rows: NDArray[np.intp]) -> "Splits":
        return Splits(self.n_cuts, self.bits[rows], self.codes.take(rows, axis=1))

    def keeping(self, numbers: NDArray[np.intp]) -> "Splits":
        """The splits of these sorted numbers, which include all chains of one cut."""
        ends = self.n_cuts.cumsum()
        chains = np.searchsorted(ends, numbers, side="right")
        n_cuts = np.bincount(chains, minlength=len(ends)).astype(np.int32)
        codes = np.empty_like(self.codes)
        was_long = np.flatnonzero(self.n_cuts > 1)
        for position, chain in enumerate(was_long):
            cuts = numbers[chains == chain] - (ends[chain] - self.n_cuts[chain])
            codes[position] = np.searchsorted(cuts, self.codes[position])
        bits = self.bits
        if (n_cuts[was_long] == 1).any():
            goes_left = np.empty((self.n_rows, len(ends)), dtype=np.uint8)
            goes_left[:, self.n_cuts == 1] = self.unpacked_bits()
            goes_left[:, was_long] = codes.T == 0
            bits = np.packbits(goes_left[:, n_cuts == 1], axis=1, bitorder="little")
        return Splits(n_cuts[n_cuts > 0], bits, codes[n_cuts[was_long] > 1])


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


class Progress(NamedTuple):
    """How far a search has got, in the user's units."""

    seconds: float
    n_passes: int
    error: float
    objective: float
    """The error with the penalties."""
    lower_bound: float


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
