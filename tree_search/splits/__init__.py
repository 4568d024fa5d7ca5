"""From a table of numbers to the tests that a tree may use."""

from skgrove.tree_search.splits.binned_table import BinnedTable
from skgrove.tree_search.splits.binning import DEFAULT_MAX_THRESHOLDS, bin_table
from skgrove.tree_search.splits.candidates import Candidates
from skgrove.tree_search.splits.choosing import choose_candidates
from skgrove.tree_search.splits.given import read_threshold
from skgrove.tree_search.splits.memory import check_fits, check_table_fits
from skgrove.tree_search.splits.questions import Question, Tests
from skgrove.tree_search.splits.target import SplitTarget

__all__ = [
    "DEFAULT_MAX_THRESHOLDS",
    "BinnedTable",
    "Candidates",
    "Question",
    "SplitTarget",
    "Tests",
    "bin_table",
    "check_fits",
    "check_table_fits",
    "choose_candidates",
    "read_threshold",
]
