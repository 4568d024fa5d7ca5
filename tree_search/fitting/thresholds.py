"""The former home of ``splits.placing``, until its callers have moved."""

from skgrove.tree_search.splits.placing import place_in_column

__all__ = ["place_in_column"]
