"""Searching one weighted row in place of many that no split tells apart."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.solver import Settings, Splits
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.runtime.equal_rows import number_equal_rows

# A smaller or shallower search is over before merging would pay.
_LEAST_ROWS, _LEAST_DEPTH = 2000, 3
# The rows to a group at which it pays. Classes are otherwise counted as bits.
_REPEATS_OF_CLASSES, _REPEATS_OF_NUMBERS = 16, 3
# Pooling rounds to the scale of the root's error, so no tree's may be far below that.
_LEAST_FORCED_SHARE = 1e-4


class Problem(NamedTuple):
    """What the solver is given."""

    splits: Splits
    make_loss: Callable[[], Loss]
    settings: Settings


def merge_rows(splits: Splits, target: Target, settings: Settings) -> Problem:
    """A problem with the same trees and errors, and fewer rows if that is faster."""
    unchanged = Problem(splits, target.loss, settings)
    if splits.n_rows < _LEAST_ROWS or settings.max_depth < _LEAST_DEPTH:
        return unchanged
    if target.error_function is not None:
        return unchanged
    if settings.min_sup > 1:
        # Rows of equal weight can be counted by it.
        weight = target.weights[0]
        if not (target.loss_sums_weights and (target.weights == weight).all()):
            return unchanged
        least = max(settings.min_weight, (settings.min_sup - 0.5) * weight)
        settings = replace(settings, min_sup=1, min_weight=float(least))

    repeats = _REPEATS_OF_CLASSES if target.guide.has_classes else _REPEATS_OF_NUMBERS
    most = splits.n_rows // repeats
    targets = target.targets.reshape(splits.n_rows, -1).view(np.uint8)
    if target.can_pool:
        if (found := number_equal_rows(splits, targets[:, :0], most)) is None:
            return unchanged
        if pooled := _pool(splits, target, settings, *found):
            return pooled
    if (found := number_equal_rows(splits, targets, most)) is None:
        return unchanged
    groups, firsts = found
    merged = target.of_rows(firsts)
    merged.weights = target.by_group(groups, 1.0)
    return Problem(splits.of_rows(firsts), merged.loss, settings)


def _pool(
    splits: Splits,
    target: Target,
    settings: Settings,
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
    settings = replace(settings, forced_error=forced)
    return Problem(splits.of_rows(firsts), make_loss, settings)
