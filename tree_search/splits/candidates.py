"""The candidate splits of a table, and what each split number means."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain as chained

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import LEAF
from skgrove.tree_search.solver.splits import IN_BITS, Splits
from skgrove.tree_search.splits._binning import route_rows
from skgrove.tree_search.splits.binned_table import BinnedTable
from skgrove.tree_search.splits.chains import (
    Chain,
    ThresholdChain,
    further_sets,
    threshold_chains,
)
from skgrove.tree_search.splits.packing import pack_splits
from skgrove.tree_search.splits.questions import Question, Tests, by_column


@dataclass
class Candidates:
    """Splits are numbered in column order. Equal splits of two columns stay apart."""

    binned: BinnedTable
    splits: Splits

    chain_columns: NDArray[np.intp]
    """The table's column for each chain of ``splits``."""

    chains: dict[int, Chain]
    """By chain number. The other chains are the table's ``bit_tests``, in order."""

    exhaustive: bool = False
    coarse: NDArray[np.intp] | None = None
    """When every threshold is kept, the splits that the default limit would keep."""

    greedy: NDArray[np.int32] | None = None
    """The heuristic's greedy tree in preorder; None if the solver is to build it."""

    start: NDArray[np.int32] | None = None
    """The better of that tree and CART's."""

    stopped: str | None = None
    """The status, if time ran out or Ctrl-C came first. Then the splits are only those
    of ``start``, and a search over them proves nothing."""

    @classmethod
    def of_chains(
        cls, binned: BinnedTable, chains: dict[int, list[Chain]]
    ) -> "Candidates":
        """The table's bits, and these chains of its other columns in rising order."""
        splits, chain_columns = pack_splits(binned, chains)
        numbers = (splits.chain_columns != IN_BITS).nonzero()[0].tolist()
        numbered = dict(zip(numbers, chained(*chains.values()), strict=True))
        return cls(binned, splits, chain_columns, numbered)

    @classmethod
    def of_tree(
        cls,
        binned: BinnedTable,
        tree: Sequence[Question | None],
        status: str,
        required: Sequence[Question] = (),
    ) -> "Candidates":
        """No more than it takes to return this tree, with this status."""
        asked = by_column([*tree, *required])
        binned = binned.of_columns(list(asked), [q.column for q in required])
        chains: dict[int, list[Chain]] = {}
        for column in binned.binned_columns:
            n_levels = len(binned.columns.levels.get(column, ()))
            chains[column] = [
                *threshold_chains(column, np.empty(0), False, asked[column]),
                *further_sets(asked[column], [], n_levels),
            ]
        candidates = cls.of_chains(binned, chains)
        candidates.start = candidates.greedy = candidates.numbered(tree)
        candidates.stopped = status
        return candidates

    def cut_back(self, status: str) -> "Candidates":
        """Only the tests of ``start``, for when setting up a search was stopped."""
        tree = [None] if self.start is None else self.questions(self.start)
        return self.of_tree(self.binned, tree, status)

    @property
    def split_columns(self) -> NDArray[np.intp]:
        """The table's column for each split."""
        return self.chain_columns.repeat(self.splits.n_cuts)

    def questions(self, numbers: NDArray[np.int32]) -> list[Question | None]:
        """What these splits ask; None for ``LEAF``."""
        firsts, tests = self._first_splits, numbers[numbers != LEAF]
        chains = firsts.searchsorted(tests, "right") - 1
        cuts = (tests - firsts[chains]).tolist()
        asked = map(self._question, chains.tolist(), cuts)
        return [None if split == LEAF else next(asked) for split in numbers.tolist()]

    def tests(self, numbers: NDArray[np.int32] | None = None) -> Tests:
        """What these splits test, or all. See ``BinnedTable.place`` for thresholds."""
        if numbers is None:
            numbers = np.arange(self.splits.n_splits, dtype=np.int32)
        return Tests.of(self.questions(numbers), self.binned.columns)

    def numbered(self, questions: Sequence[Question | None]) -> NDArray[np.int32]:
        """The split numbers of questions that are candidates, and ``LEAF`` for None.

        A set of levels must have been required, or be asked by a greedy tree.
        """
        firsts = self._first_splits
        numbers: dict[Question | None, int] = {None: LEAF}
        for column, own in by_column(questions).items():
            ends = self.chain_columns.searchsorted([column, column + 1]).tolist()
            for number in range(*ends):
                chain, first = self.chains.get(number), firsts.item(number)
                if isinstance(chain, ThresholdChain):
                    cuts = chain.values.searchsorted([q.threshold for q in own])
                    for cut in np.minimum(cuts, chain.n_cuts - 1).tolist():
                        numbers[chain.question(cut)] = first + cut
                elif chain is None or chain.n_cuts == 1:
                    numbers.setdefault(self._question(number, 0), first)
        return np.array([numbers[question] for question in questions], dtype=np.int32)

    def route(
        self, preorder: NDArray[np.int32]
    ) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """The node that each row reaches in a tree of split numbers, by its bins, and
        the rows in the order of their nodes."""
        return route_rows(self.splits, np.ascontiguousarray(preorder, np.int32))

    def _question(self, chain: int, cut: int) -> Question:
        if chain in self.chains:
            return self.chains[chain].question(cut)
        bit = self.splits.places.item(chain) if self.chains else chain
        return self.binned.bit_tests.question(bit)

    @cached_property
    def _first_splits(self) -> NDArray[np.intp]:
        return self.splits.n_cuts.cumsum(dtype=np.intp) - self.splits.n_cuts
