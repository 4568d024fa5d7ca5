"""The search for an optimal tree. It knows splits and sums, and nothing of tables."""

from skgrove.tree_search.solver.driver.search import Search
from skgrove.tree_search.solver.objectives.misclassification import Misclassification
from skgrove.tree_search.solver.objectives.row_errors import Scatter, UserError
from skgrove.tree_search.solver.objectives.squared_error import SquaredError
from skgrove.tree_search.solver.problem import LEAF, Settings, Splits

__all__ = [
    "LEAF",
    "Misclassification",
    "Scatter",
    "Search",
    "Settings",
    "Splits",
    "SquaredError",
    "UserError",
]
