"""From a table of numbers to the tests that a tree may use."""

from skgrove.tree_search.splits.candidates import (
    DEFAULT_MAX_THRESHOLDS,
    Candidates,
    check_fits,
    find_candidates,
)
from skgrove.tree_search.splits.guide import Guide, center

__all__ = [
    "DEFAULT_MAX_THRESHOLDS",
    "Candidates",
    "Guide",
    "center",
    "check_fits",
    "find_candidates",
]
