"""From the data of a fit to the solver's problem, and from its solution to a tree."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.assembly import assemble_tree
from skgrove.tree_search.fitting.merging import merge_rows
from skgrove.tree_search.fitting.monotonicity import Monotonicity
from skgrove.tree_search.fitting.parameters import solver_settings
from skgrove.tree_search.fitting.shrinkage import shrink
from skgrove.tree_search.fitting.steering import Requests
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.rules import RULE_PARAMETERS, build_rules
from skgrove.tree_search.solver import Additive, Control, Problem, Settings, Solution
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.steering import Forced
from skgrove.tree_search.solver.strategies.steered.strategy import Steered
from skgrove.tree_search.splits import (
    BinnedTable,
    Candidates,
    bin_table,
    check_table_fits,
    choose_candidates,
)
from skgrove.tree_search.table import Table

TargetMaker = Callable[[NDArray[np.float64]], Target]
"""Makes the target, given each row's weight. A fold gives its held-out rows none."""


@dataclass(frozen=True)
class Data:
    """What ``fit`` was given, read and checked."""

    table: Table
    columns: Columns
    weights: NDArray[np.float64]
    make_target: TargetMaker
    monotonicity: Monotonicity | None
    requests: Requests | None

    @property
    def forced(self) -> Forced | None:
        return self.requests.forced if self.requests else None


@dataclass(frozen=True)
class Training:
    """All that a fit works out before it searches. Many searches can use it."""

    data: Data
    target: Target
    candidates: Candidates
    """Of the target's rows, which are those of positive weight."""
    settings: Settings
    rules: Callable[[], list[SearchRule]]
    has_rules: bool

    def strategy(self) -> Callable[..., Any]:
        if self.data.monotonicity is not None:
            return self.data.monotonicity.strategy(self.candidates, self.target)
        strategy = self.target.strategy(self.settings)
        return Steered if strategy is Additive and self.data.requests else strategy

    def problem(self, may_merge_rows: bool = True) -> Problem:
        candidates, target, strategy = self.candidates, self.target, self.strategy()
        requests = self.data.requests
        problem = Problem(
            candidates.splits,
            target.loss,
            self.settings,
            strategy,
            self.rules,
            # A rule's limit says how far from the heuristic's own tree to look.
            candidates.greedy if self.has_rules else candidates.start,
            candidates.coarse,
            steering=requests.steering(candidates, target.weights)
            if requests
            else None,
        )
        # Rules are told how many rows a node has, and other strategies read the rows.
        if may_merge_rows and strategy is Additive and not self.has_rules:
            return merge_rows(problem, target)
        return problem

    def cut_back(self, status: str) -> "Training":
        """No more than is needed to return the first tree, with this status."""
        return replace(self, candidates=self.candidates.cut_back(status))

    def limited(self, control: Control) -> Control:
        """If the choice of candidates was stopped, a search gets no time."""
        if self.candidates.stopped is None:
            return control
        return replace(control, deadline=control.started)

    def qualified(self, solution: Solution) -> Solution:
        """If the choice of candidates was stopped, a search proves nothing."""
        if self.candidates.stopped is None:
            return solution
        history = solution.history
        history = history | {"lower_bound": [0.0] * len(history["error"])}
        return solution._replace(
            status=self.candidates.stopped, lower_bound=0.0, history=history
        )

    def tree(self, solution: Solution) -> tuple[Tree, NDArray[np.intp]]:
        """The solution as a tree, scored afresh, and the leaf of each row."""
        return assemble_tree(
            solution.found, self.candidates, self.target, self.data.monotonicity
        )

    def shrunk(self, tree: Tree, amount: float) -> Tree:
        return shrink(tree, amount, self.target, self.data.monotonicity)


def prepare(
    estimator: Any,
    data: Data,
    target: Target,
    control: Control | None,
    binned: BinnedTable | None = None,
) -> Training:
    """Choose the candidate splits for an estimator's parameters.

    ``binned`` has the target's rows, if they were binned before. Unless ``control`` is
    None, its deadline and Ctrl-C end the work early; see ``Candidates.stopped``.
    """
    settings = solver_settings(estimator, target)
    # No tree obeys until the forced splits are among the candidates.
    deadline = None if control is None or data.forced else control.deadline
    if binned is None:
        table, limit = data.table, estimator.max_thresholds
        check_table_fits(table, data.columns, target.for_splits, settings, limit)
        binned = bin_table(
            table,
            data.columns,
            limit,
            estimator.thresholds,
            rows=target.kept if len(target.weights) < table.n_rows else None,
            n_threads=1 if control is None else control.n_threads,
            deadline=deadline,
        )
    choose = partial(
        choose_candidates,
        binned,
        target.for_splits,
        settings,
        node_errors=target.node_errors,
        deadline=deadline,
        simple_sets=estimator.level_sets == "justified",
    )
    required = data.requests.questions if data.requests else []
    candidates = choose(required=required)
    if data.requests and (more := data.requests.mirror_images(candidates)):
        candidates = choose(required=required + more)
    given = {name: getattr(estimator, name) for name in RULE_PARAMETERS}
    rules = partial(build_rules, **given)
    return Training(data, target, candidates, settings, rules, any(given.values()))
