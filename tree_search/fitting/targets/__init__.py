"""What a tree is fitted to: the solver's loss, and what each node predicts."""

from skgrove.tree_search.fitting.targets.base import Partition, Summary, Target
from skgrove.tree_search.fitting.targets.classes import CLASS_CRITERIA, Classes
from skgrove.tree_search.fitting.targets.points import Clusters, Values, total_error

__all__ = [
    "CLASS_CRITERIA",
    "Classes",
    "Clusters",
    "Partition",
    "Summary",
    "Target",
    "Values",
    "total_error",
]
