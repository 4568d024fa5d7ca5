"""All the trees that are nearly as good as the best."""

from skgrove.tree_search.tree_sets.finding import find_tree_set
from skgrove.tree_search.tree_sets.tree_set import TreeSet

__all__ = ["TreeSet", "find_tree_set"]
