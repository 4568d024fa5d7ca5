"""Relaxing the rules between passes. All of them are always at the same step."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence

from skgrove.tree_search.solver.jobs import PRICE_STEP
from skgrove.tree_search.solver.search_rules import SearchRule

LAST_STEP = 2**61


def first_step(is_enough: Callable[[int], bool], after: int) -> int | None:
    """The first later step that is enough, given that those beyond it are too."""
    stride = 1
    while not is_enough(min(after + stride, LAST_STEP)):
        if after + stride >= LAST_STEP:
            return None
        stride *= 2
    steps = range(after + stride // 2 + 1, min(after + stride, LAST_STEP))
    return steps.start + bisect_left(steps, True, key=is_enough)


def budgets_at(rules: Sequence[SearchRule], step: int) -> list[float]:
    return [_budget(rule, step) for rule in rules]


def allow_one_pass(rules: Sequence[SearchRule]) -> bool:
    """Whether the rules cut the first pass, and are never relaxed."""
    first = budgets_at(rules, 0)
    return min(first, default=math.inf) < math.inf and first == budgets_at(
        rules, LAST_STEP
    )


def next_useful_step(
    rules: Sequence[SearchRule], step: int, shortfalls: Sequence[float]
) -> int | None:
    """The first step at which a rule makes up its shortfall; None if none ever does."""
    cutting = [
        (rule, _budget(rule, step), shortfall)
        for rule, shortfall in zip(rules, shortfalls, strict=True)
        if shortfall < math.inf
    ]
    if step >= LAST_STEP:
        return None
    return first_step(
        lambda later: any(
            _budget(rule, later) - now >= shortfall for rule, now, shortfall in cutting
        ),
        step,
    )


def _budget(rule: SearchRule, step: int) -> float:
    try:
        budget = rule.budget(step)
    except OverflowError:  # A budget that doubles soon outgrows a float.
        return math.inf
    if not budget >= 0:
        raise ValueError(
            f"A rule's budget must be at least 0, and not NaN; got {budget}."
        )
    return budget if budget == math.inf else budget - budget % PRICE_STEP
