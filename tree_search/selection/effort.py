"""How far to search, worked out from the size of the problem and never by the clock."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from skgrove.tree_search.fitting.targets import Quantiles
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.rules import DiscrepancyRule, build_rules

_WIDE_WORK = 3e8
"""Rough nanoseconds for one wide search. A fit has one for each fold, and two more."""

_MOST_DISCREPANCY = 12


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
        others: Any = dict.fromkeys(("topk", "gain", "purity", "restart", "rules"))
        rule = self.parameters()["discrepancy"]
        make_rules = partial(build_rules, discrepancy=rule, **others)
        settings = replace(training.settings, fast_d2=self.fast_d2)
        return replace(
            training, rules=make_rules(), make_rules=make_rules, settings=settings
        )


def choose_efforts(search: str, training: Training) -> list[Effort]:
    """The searches to compare, the narrowest first."""
    depth = training.settings.max_depth
    narrow = Effort("narrow", 2 if depth <= 5 else 1 if depth <= 7 else 0, False)
    exact = Effort("exact", None)
    if training.target.monotonicity:  # Nothing tells how long its proof would take.
        return [exact if search == "exact" else Effort("narrow", 0)]
    if search != "auto":
        return [narrow if search == "narrow" else exact]
    if isinstance(training.target, Quantiles):  # They have no depth-two solver.
        return [narrow]
    # The depth-two solver does most of the work, so its calls are counted.
    n_splits = training.candidates.splits.n_splits
    levels = max(depth - 2, 0)
    n_calls = _WIDE_WORK / _depth_two_work(training) / 2**levels
    if math.comb(n_splits, levels) <= n_calls and levels <= 2:
        return [narrow, exact]
    for limit in reversed(range(_MOST_DISCREPANCY + 1)):
        if math.comb(limit + levels, levels) <= n_calls:
            return [narrow, Effort("wide", limit)]
    return [narrow]


def _depth_two_work(training: Training) -> float:
    splits, guide = training.candidates.splits, training.target.guide
    # Real sums cost several times what the counts of a class do.
    n_sums = max(guide.n_slots - 1, 1) if guide.has_classes else 5
    return 20_000 + splits.n_splits**2 * n_sums * (3 + splits.n_rows / 1000)
