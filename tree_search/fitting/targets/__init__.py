"""What a tree is fitted to: the solver's loss, and what each node predicts."""

from skgrove.tree_search.fitting.targets.base import Partition, Summary, Target
from skgrove.tree_search.fitting.targets.classes import CLASS_CRITERIA, Classes
from skgrove.tree_search.fitting.targets.costs import CostedClasses, Rewards
from skgrove.tree_search.fitting.targets.lifetimes import Lifetimes
from skgrove.tree_search.fitting.targets.numbers import Quantiles, Rates, UserNumbers
from skgrove.tree_search.fitting.targets.points import Clusters, Values, total_error

__all__ = [
    "CLASS_CRITERIA",
    "Classes",
    "Clusters",
    "CostedClasses",
    "Lifetimes",
    "Partition",
    "Quantiles",
    "Rates",
    "Rewards",
    "Summary",
    "Target",
    "UserNumbers",
    "Values",
    "total_error",
]
