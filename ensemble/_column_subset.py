"""A member that reads some of a table's columns."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search.table import check_names, record_names, take
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._column_options import narrowed_options
from ._inputs import shape_of


class ColumnSubset(MetaEstimatorMixin, VersionedEstimator):
    """An estimator that takes a whole table, and shows its model only some columns.

    The ensemble estimators wrap the draws of a pool in this. The columns keep their
    names and dtypes. The model's options about columns, such as ``monotonic_cst``, are
    given for the whole table, and are narrowed to the subset.

    Parameters
    ----------
    estimator : estimator
        The model.
    columns : array-like of int
        The positions of its columns in the whole table.

    Attributes
    ----------
    estimator_ : estimator
        The fitted model, which takes those columns only.
    n_features_in_ : int
        Number of columns of the whole table.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they were strings.
    """

    _other_names: tuple[str, ...] | None = None  # Headers that are not strings.

    def __init__(self, estimator: Any, columns: Sequence[int] | NDArray) -> None:
        self.estimator = estimator
        self.columns = columns

    def fit(self, X: Any, y: ArrayLike, **fit_params: Any) -> Self:
        """Fit a clone of the model on its columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The whole table.
        y : array-like of shape (n_samples,)
            The labels or targets.
        **fit_params : dict
            Passed to the model's ``fit`` as they are.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._other_names = record_names(self, X)
        model = clone(self.estimator)
        if options := narrowed_options(model, self._whole(), self.columns):
            model.set_params(**options)
        model.fit(take(X, columns=self.columns), y, **fit_params)
        self.estimator_ = model
        return self

    def _whole(self) -> Columns:
        """The whole table's columns, of which only the names and the number matter."""
        names = tuple(getattr(self, "feature_names_in_", ())) or None
        blank = np.zeros(self.n_features_in_, dtype=np.uint8)
        return Columns(names, blank, blank > 0, {}, other_names=self._other_names)

    def _columns_of(self, X: Any) -> Any:
        check_is_fitted(self)
        if len(shape := shape_of(X)) != 2:
            raise ValueError(f"X has shape {shape}. Reshape your data to a table.")
        check_names(self, X, self._other_names)
        return take(X, columns=self.columns)

    def predict(self, X: Any) -> NDArray:
        """Predict with the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The whole table.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels or values.
        """
        subset = self._columns_of(X)
        return self.estimator_.predict(subset)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray:
        """Predict probabilities with the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The whole table.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column for each of ``classes_``.
        """
        subset = self._columns_of(X)
        return self.estimator_.predict_proba(subset)

    @property
    def classes_(self) -> NDArray:
        """The model's labels."""
        return self.estimator_.classes_

    @property
    def feature_importances_(self) -> NDArray:
        """The model's, by column of the whole table; zero for the other columns."""
        own = self.estimator_.feature_importances_
        return np.bincount(self.columns, own, self.n_features_in_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


def unwrap(model: Any) -> Any:
    """Return the model that does a member's work."""
    if isinstance(model, FrozenEstimator):
        return unwrap(model.estimator)
    return model.estimator_ if isinstance(model, ColumnSubset) else model
