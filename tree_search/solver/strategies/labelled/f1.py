"""The tree of highest F1, by Dinkelbach's iteration.

A tree's error is 1 - F1 = (FP + FN) / (2 P + FP - FN), for P the positive weight. It is
below t just if (1 - t) FP + (1 + t) FN < 2 P t, which a weighted search decides.
"""

from fractions import Fraction
from typing import ClassVar

import numpy as np
from skgrove.tree_search.solver.driver.strategy import Run
from skgrove.tree_search.solver.jobs import ANY
from skgrove.tree_search.solver.problem import Problem
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    ROUNDING,
    LabelledTree,
    Nodes,
    SummedTree,
)
from skgrove.tree_search.solver.strategies.labelled.rows import Floats, Rows
from skgrove.tree_search.solver.strategies.labelled.strategy import (
    Labelled,
    Weighting,
)


def f1_error(confusion: Floats) -> float:
    """One minus F1, given the weights by label and class."""
    (_, missed), (false_alarms, hits) = confusion.tolist()
    return float((false_alarms + missed) / 2 / (hits + (false_alarms + missed) / 2))


def f1_labels(tree: SummedTree) -> Nodes:
    """The best labels make positive the leaves of the highest positive shares."""
    sums = tree.sums[tree.leaves]
    order = np.argsort(sums[:, 0] / sums.sum(axis=1), kind="stable")
    false_alarms, hits = sums[order].cumsum(axis=0).T
    missed = np.append(sums[order[:0:-1], 1].cumsum()[::-1], 0)
    wrong = (false_alarms + missed) / 2
    is_positive = np.zeros(len(sums), dtype=bool)
    is_positive[order[: 1 + np.argmin(wrong / (hits + wrong))]] = True
    return tree.labelled(is_positive)


class F1(Labelled):
    """Finds the least cost, which is 1 - F1 plus the penalties.

    Each weighted search asks for a tree that beats the settled one. With a penalty on
    leaves, the F1 that is needed depends on the size, so sizes may be searched in turn.
    """

    refuses: ClassVar = {
        **Labelled.refuses,
        "cost_matrix": "F1 has no costs; class_weight weighs its two classes",
    }

    def __init__(self, rows: Rows, problem: Problem, deadline: float) -> None:
        super().__init__(rows, problem)
        self._positive = float(self._root.sums[0, 1])
        self._is_quick = self._settings.max_depth > 2 and not self._has_rules
        self._size = max(problem.least_leaves, 2)
        """No tree of fewer leaves beats the settled one."""
        self._last_size_due = 0
        """Each size up to this one gets a weighted search of its own."""
        self._open_search(self._weighting(is_one_size=False), deadline)

    def _label(self, tree: SummedTree) -> LabelledTree:
        return self._pruned(tree, f1_labels(tree), f1_error)

    def _take_steps(self, run: Run) -> None:
        settings = self._settings
        most = min(settings.max_leaves or ANY, 2**settings.max_depth)
        while self._size <= most and self._error_to_beat > 0:
            before = self._settled
            is_one_size = self._size <= self._last_size_due
            weighting = self._weighting(is_one_size)
            answer = self._solve(run, weighting)
            if self._settled is not before:
                continue
            if self._is_quick:
                self._is_quick = False
            elif not answer.is_optimal:
                return
            elif is_one_size:
                self._size += 1
                bound = settings.leaf_penalty * self._size
                self._raise_bound(min(bound, self._settled.cost))
            elif self._rules_out_larger_trees(weighting, answer.lower_bound):
                break
            else:
                self._last_size_due = max(self._size, self._settled.n_leaves)
        self.is_proven = True

    @property
    def _error_to_beat(self) -> float:
        """The error below which a tree of ``_size`` leaves beats the settled one."""
        return self._settled.cost - self._settings.leaf_penalty * self._size

    def _weighting(self, is_one_size: bool) -> Weighting:
        """The search for this module's inequality, divided by 1 - t."""
        t = max(self._error_to_beat, 0)
        # F1 may be too small to show in 1 - F1.
        ratio = (1 + t) / max(1 - t, ROUNDING)
        # Without weights the ratio is one of row counts, and whole prices are faster.
        simple = float(Fraction(ratio).limit_denominator(self.problem.splits.n_rows))
        ratio = simple if abs(simple - ratio) < ratio * ROUNDING / 100 else ratio
        if is_one_size:
            return Weighting((1.0, -ratio), 0.0, self._size)
        # A leaf more lowers t by the penalty, and F1's denominator is then at least
        # 2 P / (1 + t). So this penalty is no more than what a further leaf must gain.
        penalty = (
            self._settings.leaf_penalty * 2 * self._positive * ratio / (1 + t) ** 2
        )
        return Weighting(
            (1.0, -ratio), penalty, self._settings.max_leaves, self._is_quick
        )

    def _rules_out_larger_trees(self, weighting: Weighting, optimum: float) -> bool:
        """Whether a search that found no better tree proves that no size has one."""
        penalty, ratio = weighting.leaf_penalty, -weighting.prices[1]
        needed = self._positive * (ratio - 1) + penalty * self._size
        return penalty == 0 or optimum >= needed * (1 + 1e-6)

    def _bound_from(self, weighting: Weighting, bound: float) -> float:
        if self._settings.leaf_penalty:
            return 0.0
        # FP + ratio FN is at least the bound. On that line, 1 - F1 is least at an end:
        # where all the errors are misses, or where all are false alarms.
        missed = min(bound / -weighting.prices[1], self._positive)
        ends = (
            np.array([[0, missed], [0, self._positive - missed]]),
            np.array([[0, 0], [bound, self._positive]]),
        )
        return min(map(f1_error, ends))
