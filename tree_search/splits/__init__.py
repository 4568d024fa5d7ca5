"""From a table of numbers to the tests that a tree may use."""

from skgrove.tree_search.splits._reader import ColumnReader
from skgrove.tree_search.splits.candidates import Candidates
from skgrove.tree_search.splits.choosing import (
    DEFAULT_MAX_THRESHOLDS,
    cut_candidates_back,
    find_candidates,
)
from skgrove.tree_search.splits.guide import Guide
from skgrove.tree_search.splits.memory import check_fits

__all__ = [
    "DEFAULT_MAX_THRESHOLDS",
    "Candidates",
    "ColumnReader",
    "Guide",
    "check_fits",
    "cut_candidates_back",
    "find_candidates",
]
