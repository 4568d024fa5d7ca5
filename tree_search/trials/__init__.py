"""From an experiment, which shows one action a row, to a reward for every action."""

from skgrove.tree_search.trials.scores import doubly_robust_scores

__all__ = ["doubly_robust_scores"]
