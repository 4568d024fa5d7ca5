"""The candidate splits of a whole table, and what each split number means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.problem import LEAF
from skgrove.tree_search.solver.splits import Splits
from skgrove.tree_search.splits.chains import (
    Chain,
    Condition,
    Question,
    ThresholdChain,
    by_column,
    of_thresholds,
)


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

    n_levels: dict[int, int]
    """By categorical column."""

    splits: Splits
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

    def questions(self, tree: NDArray[np.int32]) -> list[Question | None]:
        """What the solver's splits ask; None for a leaf."""
        firsts = self._first_splits()
        tests = tree[tree != LEAF]
        numbers = firsts.searchsorted(tests, "right") - 1
        cuts = (tests - firsts[numbers]).tolist()
        columns = self.chain_columns[numbers].tolist()
        asked = (
            self.chains[number].question(cut)
            if number in self.chains
            else Question(column, self.low.item(column))
            for number, cut, column in zip(numbers.tolist(), cuts, columns, strict=True)
        )
        return [None if split == LEAF else next(asked) for split in tree.tolist()]

    def conditions(self, split_numbers: NDArray[np.int32]) -> list[Condition]:
        """What the solver's splits test. A threshold is the last value to go left."""
        return [
            question.condition(self.n_levels.get(question.column))
            for question in filter(None, self.questions(split_numbers))
        ]

    def numbered(self, tree: Sequence[Question | None]) -> NDArray[np.int32]:
        """The split numbers of a tree's questions, which must be candidates."""
        firsts = self._first_splits().tolist()
        wanted = by_column(filter(None, tree))
        numbers: dict[Question | None, int] = {None: LEAF}
        for column, questions in wanted.items():
            if not math.isnan(self.low[column]):
                numbers[questions[0]] = firsts[self.chain_columns.searchsorted(column)]
        for number, chain in self.chains.items():
            if chain.column not in wanted:
                continue
            if chain.n_cuts == 1:
                numbers.setdefault(chain.question(0), firsts[number])
            elif isinstance(chain, ThresholdChain):
                own = of_thresholds(wanted[chain.column], chain.missing_left)
                cuts = chain.values.searchsorted([q.threshold for q in own])
                numbers.update(zip(own, (cuts + firsts[number]).tolist(), strict=True))
        return np.array([numbers[question] for question in tree], dtype=np.int32)

    def _first_splits(self) -> NDArray[np.intp]:
        return self.splits.n_cuts.cumsum(dtype=np.intp) - self.splits.n_cuts
