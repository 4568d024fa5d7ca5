"""The held-out score of a fold's trees, at each amount of shrinkage."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.assembly import assemble_tree, find_leaves
from skgrove.tree_search.fitting.shrinkage import shrink
from skgrove.tree_search.fitting.training import Result, Training
from skgrove.tree_search.table import take
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring

Score = Callable[[Any, Training, Result, Iterable[float]], list[float]]
"""Given the estimator that prepared a fold, the fold, a tree and the amounts."""


class SquaredErrorScore:
    """Minus the mean squared error of the values or class probabilities.

    It reads the table's codes, and walks each tree once for all amounts.
    """

    def __init__(self, model: Any, whole: Training, rows: NDArray[np.intp]) -> None:
        places = whole.target.kept.searchsorted(rows)
        self._table = whole.whole.take_rows(rows)
        self._truth = whole.target.targets[places]
        self._weights = whole.target.weights[places]
        self._weights = self._weights / self._weights.sum()
        if is_classifier(model):
            # As in the Brier score, two classes count as one probability.
            self._weights /= 2 if model.n_classes_ == 2 else 1

    def __call__(
        self, model: Any, fold: Training, result: Result, amounts: Iterable[float]
    ) -> list[float]:
        tree = assemble_tree(
            result.tree, fold.candidates, fold.table, model._columns, fold.target
        )
        leaves = find_leaves(tree, self._table)
        values = (shrink(tree, amount, fold.target).value for amount in amounts)
        return [-float(self._errors(v, leaves) @ self._weights) for v in values]

    def _errors(
        self, value: NDArray[np.float64], leaves: NDArray[np.intp]
    ) -> NDArray[np.float64]:
        if self._truth.ndim == 2:
            return np.square(value[leaves, 0, 0] - self._truth[:, 0])
        shares = value[:, 0]
        return (
            np.square(shares).sum(axis=1)[leaves] + 1 - 2 * shares[leaves, self._truth]
        )


class ScorerScore:
    """What a scikit-learn scorer makes of fitted estimators, on the user's own rows."""

    def __init__(
        self,
        model: Any,
        scoring: Any,
        X: Any,
        y: NDArray[Any],
        weights: NDArray[np.float64] | None,
        rows: NDArray[np.intp],
    ) -> None:
        self._scorer = check_scoring(model, scoring)
        weights = None if weights is None else weights[rows]
        if is_classifier(model) and isinstance(scoring, str):
            # Scores of probabilities refuse rows that lack a class. So a row of each
            # absent class is added, with no weight.
            firsts = np.unique(y, return_index=True)[1]
            absent = firsts[~np.isin(y[firsts], y[rows])]
            if len(absent):
                weights = np.ones(len(rows)) if weights is None else weights
                weights = np.append(weights, np.zeros(len(absent)))
                rows = np.append(rows, absent)
        self._X, self._y = take(X, rows), y[rows]
        self._options = {} if weights is None else {"sample_weight": weights}

    def __call__(
        self, model: Any, fold: Training, result: Result, amounts: Iterable[float]
    ) -> list[float]:
        model, scores = model._blank_copy(), []
        model._adopt(fold, result)
        for amount in amounts:
            model.shrinkage = amount
            model.tree_ = shrink(model.tree_, amount, fold.target)
            scores.append(float(self._scorer(model, self._X, self._y, **self._options)))
        return scores
