"""Chains: tests of one column, each sending left all that the one before does."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.splits.questions import Question


class ThresholdChain(NamedTuple):
    """Cut ``t`` sends left the codes up to ``values[t]``, and the missing values if
    ``missing_left``."""

    column: int
    values: NDArray[np.float64]
    missing_left: bool = False

    @property
    def n_cuts(self) -> int:
        return len(self.values)

    def question(self, cut: int) -> Question:
        return Question(self.column, self.values.item(cut), self.missing_left)

    def ranks(self, edges: NDArray[np.float64]) -> NDArray[np.int32]:
        """The first cut to send each bin left, and last the missing values."""
        ranks = np.empty(len(edges) + 1, dtype=np.int32)
        ranks[:-1] = self.values.searchsorted(edges)
        ranks[-1] = 0 if self.missing_left else self.n_cuts
        return ranks


class LevelChain(NamedTuple):
    """Cut ``t`` sends left ``order[:ends[t]]``, in which ``n_levels`` stands for the
    missing values."""

    column: int
    n_levels: int
    order: list[int]
    ends: list[int]

    @classmethod
    def asking(cls, question: Question, n_levels: int) -> "LevelChain":
        order = [*question.levels, *[n_levels] * question.missing_left]
        return cls(question.column, n_levels, order, [len(order)])

    @property
    def n_cuts(self) -> int:
        return len(self.ends)

    def question(self, cut: int) -> Question:
        return Question.among(self.column, self.order[: self.ends[cut]], self.n_levels)

    def ranks(self, edges: NDArray[np.float64]) -> NDArray[np.int32]:
        """As for thresholds. Each level of ``order`` must be one of the edges."""
        ranks = np.full(len(edges) + 1, self.n_cuts, dtype=np.int32)
        cuts = np.searchsorted(self.ends, range(len(self.order)), "right")
        ranks[edges.searchsorted(self.order)] = cuts
        return ranks


Chain = ThresholdChain | LevelChain


def threshold_chains(
    column: int, values: NDArray[np.float64], has_missing: bool, asked: list[Question]
) -> list[ThresholdChain]:
    """These thresholds and those that are asked, with missing values right, then left.

    With missing values, the first chain also sets them against all others.
    """
    sides = (np.append(values, np.inf), values) if has_missing else (values, values[:0])
    chains = []
    for missing_left, own in zip((False, True), sides, strict=True):
        if further := thresholds_asked(asked, missing_left):
            own = np.unique(np.concatenate([own, further]))
        if len(own):
            chains.append(ThresholdChain(column, own, missing_left))
    return chains


def thresholds_asked(questions: list[Question], missing_left: bool) -> list[float]:
    """Those that belong in the chain with the missing values on this side."""
    return [
        q.threshold
        for q in questions
        if not q.levels and q.missing_left == missing_left
    ]


def further_sets(
    asked: list[Question], chains: list[LevelChain], n_levels: int
) -> list[LevelChain]:
    """Chains for the sets of levels that are asked and have no chain to themselves."""
    wanted = {question for question in asked if question.levels}
    if wanted:
        wanted -= {chain.question(0) for chain in chains if chain.n_cuts == 1}
    return [
        LevelChain.asking(question, n_levels)
        for question in sorted(wanted, key=lambda q: (len(q.levels), q))
    ]
