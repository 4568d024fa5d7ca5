"""Searching one weighted row in place of many that no split tells apart."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.solver import Problem
from skgrove.tree_search.solver.costs import most_groups_worth_merging
from skgrove.tree_search.solver.runtime.equal_rows import number_equal_rows

_LEAST_FORCED_SHARE = 1e-4
"""Pooling rounds to the scale of the root's error. So it is used only if every tree has
at least this share of that error."""


def merge_rows(problem: Problem, target: Target) -> Problem:
    """A problem with the same trees and errors, and fewer rows if that is faster."""
    splits, settings = problem.splits, problem.settings
    has_classes = target.for_splits.has_classes
    most = most_groups_worth_merging(splits.n_rows, settings.max_depth, has_classes)
    if not most or target.error_function is not None:
        return problem
    if settings.min_sup > 1:
        # Rows of equal weight can be counted by it.
        weight = target.weights[0]
        if not (target.loss_sums_weights and (target.weights == weight).all()):
            return problem
        least = max(settings.min_weight, (settings.min_sup - 0.5) * weight)
        settings = replace(settings, min_sup=1, min_weight=float(least))

    targets = target.targets.reshape(splits.n_rows, -1).view(np.uint8)
    if target.can_pool:
        if (found := number_equal_rows(splits, targets[:, :0], most)) is None:
            return problem
        if pooled := _pool(replace(problem, settings=settings), target, *found):
            return pooled
    if (found := number_equal_rows(splits, targets, most)) is None:
        return problem
    groups, firsts = found
    merged = target.of_rows(firsts)
    merged.weights = target.by_group(groups, 1.0)
    return replace(
        problem, splits=splits.of_rows(firsts), loss=merged.loss, settings=settings
    )


def _pool(
    problem: Problem,
    target: Target,
    groups: NDArray[np.intp],
    firsts: NDArray[np.intp],
) -> Problem | None:
    """Merge rows of different targets too. Each tree then lacks the same error."""
    make_loss = target.pooled_loss(groups)
    one_leaf = np.zeros_like(groups), np.ones(1, dtype=np.intp)
    root_error = float(target.node_errors(*one_leaf)[0])
    forced = root_error - make_loss().measure(np.arange(len(firsts)))
    if not forced > _LEAST_FORCED_SHARE * root_error:
        return None
    return replace(
        problem,
        splits=problem.splits.of_rows(firsts),
        loss=make_loss,
        settings=replace(problem.settings, forced_error=forced),
    )
