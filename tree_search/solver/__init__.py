"""The search for an optimal tree. It knows splits and sums, and nothing of tables."""

from skgrove.tree_search.solver.driver.search import Search
from skgrove.tree_search.solver.interface import AnySearch
from skgrove.tree_search.solver.problem import LEAF, Settings
from skgrove.tree_search.solver.splits import Splits

__all__ = ["LEAF", "AnySearch", "Search", "Settings", "Splits"]
