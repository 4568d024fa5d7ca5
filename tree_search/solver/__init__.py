"""The search for an optimal tree. It knows splits and sums, and nothing of tables."""

from skgrove.tree_search.solver.driver.search import Search, solve, solve_sizes
from skgrove.tree_search.solver.jobs import LEAF, Settings
from skgrove.tree_search.solver.problem import (
    Control,
    Found,
    Problem,
    Progress,
    Solution,
)
from skgrove.tree_search.solver.splits import Splits
from skgrove.tree_search.solver.strategies.additive.strategy import Additive

__all__ = [
    "LEAF",
    "Additive",
    "Control",
    "Found",
    "Problem",
    "Progress",
    "Search",
    "Settings",
    "Solution",
    "Splits",
    "solve",
    "solve_sizes",
]
