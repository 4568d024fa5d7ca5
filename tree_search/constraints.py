"""Limits on a rate of a two-class tree, for ``DL85Classifier(constraint=...)``."""

import math
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator


class RateConstraint(BaseEstimator):
    """A limit on how often the positive class is predicted."""

    counts_negatives: ClassVar[bool]
    """Whether the rate is over all rows, or over those of the positive class."""

    compares_groups: ClassVar[bool]

    # Pickles of format 2 lack these two, and so take the class's values.
    confidence: float | None = None
    pos_label: Any = None

    def __init__(
        self, limit: float, *, confidence: float | None = None, pos_label: Any = None
    ) -> None:
        self.limit = limit
        self.confidence = confidence
        self.pos_label = pos_label

    def risk(self) -> float:
        """The share of fits that may break the limit in the population."""
        confidence = self.confidence
        if not (isinstance(confidence, float | np.floating) and 0 < confidence < 1):
            raise ValueError(
                f"The 'confidence' parameter of {type(self).__name__} must be None or "
                f"a number strictly between 0 and 1; got {confidence!r}."
            )
        return 1 - float(confidence)

    def window(self) -> tuple[float, float]:
        """The ends of the first group's rate less the second's.

        Without groups, all rows are of the second, and the first has the rate zero.
        """
        limit = self.limit
        if isinstance(limit, bool) or not (isinstance(limit, Real) and 0 <= limit <= 1):
            raise ValueError(
                f"The 'limit' parameter of {type(self).__name__} must be a number from "
                f"0 to 1; got {limit!r}."
            )
        return (
            (-float(limit), float(limit))
            if self.compares_groups
            else (-math.inf, -float(limit))
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RateConstraint) or type(other) is not type(self):
            return NotImplemented
        return bool(self.get_params() == other.get_params())

    def __hash__(self) -> int:
        # The limit changes under set_params, so it cannot be part of it.
        return hash(type(self))


class MinRecall(RateConstraint):
    """Find at least this share of the positive class.

    Parameters
    ----------
    limit : float
        The least recall of the positive class, from 0 to 1.
    confidence : float or None, default=None
        With None, the limit holds on the training rows. With 0.9, it holds in the
        population that they were drawn from, in at least nine of ten fits. Half of the
        rows that the rate counts are then kept from the search, to test the labels.
    pos_label : label or None, default=None
        The positive class. It may be given here or to the classifier, and is needed
        unless the labels are booleans, 0 and 1, or -1 and 1.

    Examples
    --------
    >>> from skgrove import DL85Classifier, MinRecall
    >>> X, y = [[0], [0], [0], [1], [2], [2]], [0, 0, 1, 1, 0, 0]
    >>> model = DL85Classifier(constraint=MinRecall(0.9)).fit(X, y)
    >>> model.train_rate_, model.train_error_
    (1.0, 2.0)
    """

    counts_negatives, compares_groups = False, False


class DemographicParity(RateConstraint):
    """Predict the positive class about as often in two groups.

    Give each row's group as ``fit(X, y, sensitive_features=groups)``.

    Parameters
    ----------
    limit : float
        The largest difference, from 0 to 1, between the groups' shares of rows that
        are predicted to be positive.
    confidence : float or None, default=None
        With None, the limit holds on the training rows. With 0.9, it holds in the
        population that they were drawn from, in at least nine of ten fits. Half of the
        rows that the rate counts are then kept from the search, to test the labels.
    pos_label : label or None, default=None
        The positive class. It may be given here or to the classifier. The gap is the
        same for either class.

    Examples
    --------
    >>> from skgrove import DemographicParity, DL85Classifier
    >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    >>> model = DL85Classifier(constraint=DemographicParity(0.5))
    >>> model = model.fit(X, y, sensitive_features=["a", "a", "b", "b"])
    >>> model.train_rate_, model.train_error_
    (0.5, 1.0)
    """

    counts_negatives, compares_groups = True, True


class EqualOpportunity(RateConstraint):
    """Find the positive class about as well in two groups.

    Give each row's group as ``fit(X, y, sensitive_features=groups)``.

    Parameters
    ----------
    limit : float
        The largest difference, from 0 to 1, between the groups' recalls.
    confidence : float or None, default=None
        With None, the limit holds on the training rows. With 0.9, it holds in the
        population that they were drawn from, in at least nine of ten fits. Half of the
        rows that the rate counts are then kept from the search, to test the labels.
    pos_label : label or None, default=None
        The positive class. It may be given here or to the classifier, and is needed
        unless the labels are booleans, 0 and 1, or -1 and 1.

    Examples
    --------
    >>> from skgrove import DL85Classifier, EqualOpportunity
    >>> X, y = [[0], [0], [0], [1], [1]], [0, 0, 1, 1, 1]
    >>> model = DL85Classifier(constraint=EqualOpportunity(0.1))
    >>> model = model.fit(X, y, sensitive_features=["a", "b", "a", "b", "b"])
    >>> model.train_rate_, model.train_error_
    (0.0, 2.0)
    """

    counts_negatives, compares_groups = False, True
