"""The default models of an outcome and of an action's chance, and what they read."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.table import Table
from skgrove.tree_search.table.table import level_groups
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LogisticRegression, RidgeCV

Floats = NDArray[np.float64]

_MOST_LEVELS = 32
"""Only a category's commonest levels get a column each."""

_MOST_DEVIATIONS = 5
"""Linear models see values clipped to this, so that an outlier cannot run away."""

_LEAST_ROWS_TO_BOOST = 100
_BOOSTING = {
    "max_depth": 3,
    "max_iter": 200,
    "early_stopping": True,
    "validation_fraction": 0.2,
    "random_state": 0,
}


def as_numbers(table: Table, columns: Columns) -> Floats:
    """A matrix that any estimator can read: no categories, dates or gaps.

    A level becomes a 0/1 column. A gap becomes the median, and is marked in another.
    """
    parts = []
    for column in range(table.n_columns):
        codes = table.column(column)
        if column in columns.levels:
            levels = level_groups(codes, len(columns.levels[column]))
            commonest = np.argsort(-np.bincount(levels), kind="stable")[:_MOST_LEVELS]
            parts += [levels == level for level in commonest]
        elif (is_missing := np.isnan(codes)).any():
            median = 0 if is_missing.all() else np.nanmedian(codes)
            parts += [np.where(is_missing, median, codes), is_missing]
        else:
            parts.append(codes)
    return np.column_stack(parts).astype(np.float64, copy=False)


def standardized(numbers: Floats) -> Floats:
    """What the default models read."""
    centered = numbers - numbers.mean(axis=0)
    # Dividing by the range first keeps the squares within float64.
    centered /= np.where((ranges := np.ptp(numbers, axis=0)) > 0, ranges, np.inf)
    centered /= np.where(ranges > 0, centered.std(axis=0), 1)
    return centered.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


class BoostedRidge(RegressorMixin, BaseEstimator):
    """Ridge regression, which needs few rows, with boosted trees for what it misses."""

    def fit(self, X: Floats, y: Floats) -> Self:
        self.mean_, self.scale_ = y.mean(), y.std() or 1.0
        residuals, self.models_ = (y - self.mean_) / self.scale_, []
        if len(y) > 2:
            ridge = RidgeCV(np.logspace(-2, 5, 15)).fit(X, residuals)
            self.models_.append(ridge)
            residuals = residuals - ridge.predict(X)
        if len(y) >= _LEAST_ROWS_TO_BOOST:
            trees = HistGradientBoostingRegressor(**_BOOSTING).fit(X, residuals)
            self.models_.append(trees)
        return self

    def predict(self, X: Floats) -> Floats:
        total = sum((model.predict(X) for model in self.models_), np.zeros(len(X)))
        return self.mean_ + self.scale_ * total


def propensity_models(taken: NDArray[np.intp]) -> list[Any]:
    """The models that compete to give the chances, simplest first."""
    models = [DummyClassifier()]
    models += [LogisticRegression(C=c, max_iter=1000) for c in (0.01, 1.0, 100.0)]
    # Early stopping holds out some rows of every action.
    if len(taken) >= _LEAST_ROWS_TO_BOOST and np.bincount(taken).min() >= 20:
        models.append(HistGradientBoostingClassifier(**_BOOSTING))
    return models
