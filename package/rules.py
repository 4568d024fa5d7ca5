"""The search rules, and the base for your own."""

from skgrove.tree_search.rules import (
    DiscrepancyRule,
    GainRule,
    PurityRule,
    RestartRule,
    Rule,
    TopKRule,
)
from skgrove.tree_search.solver.jobs import NodeInfo, SplitInfo

__all__ = [
    "DiscrepancyRule",
    "GainRule",
    "NodeInfo",
    "PurityRule",
    "RestartRule",
    "Rule",
    "SplitInfo",
    "TopKRule",
]
