"""Greedy ensemble selection."""

from ._column_subset import ColumnSubset
from ._combiner import GreedyEnsemble, align_proba
from ._estimators import EnsembleSelectionClassifier, EnsembleSelectionRegressor
from ._selection import greedy_selection

__all__ = [
    "ColumnSubset",
    "EnsembleSelectionClassifier",
    "EnsembleSelectionRegressor",
    "GreedyEnsemble",
    "align_proba",
    "greedy_selection",
]
