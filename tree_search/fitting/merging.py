"""Searching one weighted row in place of many that are the same to the solver."""

from dataclasses import replace

import numpy as np
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.solver import Settings, Splits
from skgrove.tree_search.solver.runtime.equal_rows import number_equal_rows

# A smaller or shallower search is over before merging would pay.
_LEAST_ROWS, _LEAST_DEPTH = 2000, 3
# The rows to a group at which it pays. Classes are otherwise counted as bits.
_REPEATS_OF_CLASSES, _REPEATS_OF_NUMBERS = 16, 3


def merge_rows(
    splits: Splits, target: Target, settings: Settings
) -> tuple[Splits, Target, Settings]:
    """A problem with the same trees and errors, and fewer rows if that is faster."""
    unchanged, guide = (splits, target, settings), target.guide
    if splits.n_rows < _LEAST_ROWS or settings.max_depth < _LEAST_DEPTH:
        return unchanged
    if target.error_function is not None:
        return unchanged
    if settings.min_sup > 1:
        # Rows of equal weight can be counted by it, where the solver sums that weight.
        weight = target.weights[0]
        are_equal = (target.weights == weight).all() and (guide.weights == weight).all()
        if not (guide.has_classes and are_equal):
            return unchanged
        least = max(settings.min_weight, (settings.min_sup - 0.5) * weight)
        settings = replace(settings, min_sup=1, min_weight=float(least))

    repeats = _REPEATS_OF_CLASSES if guide.has_classes else _REPEATS_OF_NUMBERS
    further = target.targets.reshape(splits.n_rows, -1).view(np.uint8)
    found = number_equal_rows(splits, further, splits.n_rows // repeats)
    if found is None:
        return unchanged
    groups, firsts = found
    merged = target.of_rows(firsts)
    merged.weights = np.bincount(groups, target.weights).astype(np.float64, copy=False)
    codes = np.ascontiguousarray(splits.codes[:, firsts])
    return Splits(splits.n_cuts, splits.bits[firsts], codes), merged, settings
