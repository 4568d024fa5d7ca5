"""The scikit-learn estimators around a tree sum."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from skgrove.tree_search.fitting.declaring import estimator, fill_docstring
from skgrove.tree_search.fitting.goals import class_factors
from skgrove.tree_search.table import (
    accuracy,
    check_length,
    read_labels,
    read_numbers,
)
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags

from . import docstrings
from .base import BaseTreeSum
from .losses import Floats
from .targets import Target, class_target, count_target, number_target


@estimator
class TreeSumClassifier(ClassifierMixin, BaseTreeSum):
    """A few small trees and slopes whose points add up to the log-odds of each class.

    {summary}

    Parameters
    ----------
    {sum_parameters}
    class_weight : dict, "balanced" or None, default=None
        A factor on the weights of each class's rows. ``"balanced"`` gives all classes
        the same total weight.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Two classes have one score, that of the second.
    n_classes_ : int
        Their number.
    {sum_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skgrove import TreeSumClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = TreeSumClassifier(max_terms=5).fit(X, y)
    >>> model.score(X, y) > 0.95
    True
    """

    class_weight: Any = None

    def _read_target(self, y: Any, weights: Floats) -> Target:
        self.classes_, labels = read_labels(self, y)
        self.n_classes_ = len(self.classes_)
        check_length("y", labels, len(weights))
        factors = None
        if self.class_weight is not None:
            factors = class_factors(self.class_weight, self.classes_, labels, weights)
        return class_target(labels, self.n_classes_, factors)

    def decision_function(self, X: Any) -> Floats:
        """Give each row's total points.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, the log-odds of the second. Else a score for each class.
        """
        scores = self._scores(X)
        return scores[:, 0] if self._link == "logit" else scores

    def predict_proba(self, X: Any) -> Floats:
        """Give the probability of each class.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        scores = self._scores(X)
        return (
            expit(scores * [-1, 1])
            if self._link == "logit"
            else softmax(scores, axis=1)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the likeliest class of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            Entries of ``classes_``.
        """
        labels = self._labels(X)
        return self.classes_[labels]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of the rows whose class is predicted rightly.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like of shape (n_samples,)
            Their labels, in any form that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.

        Returns
        -------
        float
            The accuracy.
        """
        return accuracy(self._labels(X), y, self.classes_, sample_weight)

    def _labels(self, X: Any) -> NDArray[np.intp]:
        scores = self._scores(X)
        return (scores * [0, 1] if self._link == "logit" else scores).argmax(axis=1)


@estimator
class TreeSumRegressor(RegressorMixin, BaseTreeSum):
    """A few small trees and slopes whose points add up to the prediction.

    {summary}

    Parameters
    ----------
    {sum_parameters}
    loss : {"squared_error", "poisson"}, default="squared_error"
        ``"poisson"`` is for counts and rates. The points then add up to the logarithm
        of the prediction, and a row's weight is its exposure.

    Attributes
    ----------
    {sum_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skgrove import TreeSumRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = TreeSumRegressor(max_terms=5).fit(X, y)
    >>> model.score(X, y) > 0.45
    True
    """

    loss: str = "squared_error"

    def _read_target(self, y: Any, weights: Floats) -> Target:
        y = read_numbers(self, y)
        check_length("y", y, len(weights))
        return (count_target if self.loss == "poisson" else number_target)(y, weights)

    def predict(self, X: Any) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        scores = self._scores(X)[:, 0]
        return np.exp(scores) if self._link == "log" else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


fill_docstring(TreeSumClassifier, docstrings.PARTS)
fill_docstring(TreeSumRegressor, docstrings.PARTS)
