"""Provably optimal decision trees and greedy ensemble selection."""

from .ensemble import (
    ColumnSubset,
    EnsembleSelectionClassifier,
    EnsembleSelectionRegressor,
    GreedyEnsemble,
    align_proba,
    greedy_selection,
)
from .ensemble.sums.estimators import TreeSumClassifier, TreeSumRegressor
from .rules import (
    DiscrepancyRule,
    GainRule,
    NodeInfo,
    PurityRule,
    RestartRule,
    Rule,
    SplitInfo,
    TopKRule,
)
from .tree_search._classifier import DL85Classifier
from .tree_search._cluster import DL85Cluster
from .tree_search._policy import DL85Policy
from .tree_search._regressor import DL85Regressor
from .tree_search._survival import DL85Survival
from .tree_search.constraints import DemographicParity, EqualOpportunity, MinRecall
from .tree_search.selection.estimators import (
    DL85ClassifierCV,
    DL85PolicyCV,
    DL85RegressorCV,
    DL85SurvivalCV,
)
from .tree_search.tree_sets import TreeSet
from .tree_search.trials import doubly_robust_scores

__version__ = "0.3.0"

__all__ = [
    "ColumnSubset",
    "DL85Classifier",
    "DL85ClassifierCV",
    "DL85Cluster",
    "DL85Policy",
    "DL85PolicyCV",
    "DL85Regressor",
    "DL85RegressorCV",
    "DL85Survival",
    "DL85SurvivalCV",
    "DemographicParity",
    "DiscrepancyRule",
    "EnsembleSelectionClassifier",
    "EnsembleSelectionRegressor",
    "EqualOpportunity",
    "GainRule",
    "GreedyEnsemble",
    "MinRecall",
    "NodeInfo",
    "PurityRule",
    "RestartRule",
    "Rule",
    "SplitInfo",
    "TopKRule",
    "TreeSet",
    "TreeSumClassifier",
    "TreeSumRegressor",
    "align_proba",
    "doubly_robust_scores",
    "greedy_selection",
]
