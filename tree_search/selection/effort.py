"""How widely to search. That follows from the size of the problem, never the clock."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from skgrove.tree_search.fitting.targets import Quantiles, Target
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.rules import DiscrepancyRule, build_rules
from skgrove.tree_search.selection.folds import DEFAULT_FOLDS
from skgrove.tree_search.solver import Additive, costs

_MOST_DISCREPANCY = 12

_ROWS_THAT_TELL = 10_000
"""So many held-out rows tell a tree's score well enough, and a table of half as many
again leaves a wide search little noise to fit."""

_ROWS_PER_RARE_ROW = 8
"""A table counts as at most this many times its rows outside the largest class."""


class Effort(NamedTuple):
    """One way to search. With no ``limit`` on discrepancy, it ends with a proof."""

    name: str
    limit: int | None
    fast_d2: bool = True

    def parameters(self) -> dict[str, Any]:
        """What makes a tree estimator search in this way."""
        rule = None
        if self.limit is not None:
            rule = DiscrepancyRule(initial_value=self.limit, limit=self.limit)
        return {"discrepancy": rule, "fast_d2": self.fast_d2}

    def applied_to(self, training: Training) -> Training:
        rule = self.parameters()["discrepancy"]
        return replace(
            training,
            rules=partial(build_rules, discrepancy=rule),
            has_rules=rule is not None,
            settings=replace(training.settings, fast_d2=self.fast_d2),
        )


def useful_rows(target: Target) -> float:
    """How long a table counts as. A target that is scored otherwise than by squared
    error, such as a reward, may need any number of rows, so there it is 0."""
    if not target.is_squared:
        return 0
    n_rows = 1 / np.square(target.weights / target.weights.sum()).sum()
    if target.for_splits.has_classes:
        n_rare = len(target.targets) - np.bincount(target.targets).max()
        n_rows = min(n_rows, _ROWS_PER_RARE_ROW * n_rare)
    return float(n_rows)


def folds_worth_scoring(target: Target) -> int:
    return math.ceil(
        DEFAULT_FOLDS * _ROWS_THAT_TELL / max(useful_rows(target), _ROWS_THAT_TELL)
    )


def choose_efforts(search: str, training: Training) -> list[Effort]:
    """The one or two searches to compare, the narrower first."""
    depth, splits = training.settings.max_depth, training.candidates.splits
    narrow = Effort("narrow", 2 if depth <= 5 else 1 if depth <= 7 else 0, False)
    exact = Effort("exact", None)
    if search == "exact":
        return [exact]
    if training.data.monotonicity:
        return [Effort("narrow", 0)]
    # Nothing tells how long a wider search takes unless it is one of plain sums.
    is_plain = training.strategy() is Additive
    if search == "narrow" or not is_plain or isinstance(training.target, Quantiles):
        return [narrow]
    # The depth-two solver does most of the work, so its calls are counted.
    target, levels = training.target.for_splits, max(depth - 2, 0)
    # Real sums cost several times what the counts of a class do.
    n_sums = max(target.n_slots - 1, 1) if target.has_classes else 5
    n_calls = costs.depth_two_solves_of_wide_search(splits, n_sums) / 2**levels
    if useful_rows(training.target) >= 1.5 * _ROWS_THAT_TELL:
        if levels <= 0:
            return [exact]
        is_quick = costs.has_few_pairs_of_columns(splits)
        return [Effort("wide", narrow.limit) if is_quick else narrow]
    if math.comb(splits.n_splits, levels) <= n_calls and levels <= 2:
        return [narrow, exact]
    for limit in reversed(range(_MOST_DISCREPANCY + 1)):
        if math.comb(limit + levels, levels) <= n_calls:
            return [narrow, Effort("wide", limit)]
    return [narrow]
