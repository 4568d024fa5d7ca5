"""A member that reads some of a table's columns."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search.table import take
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ._inputs import shape_of

# Parameters that refer to columns. The first two can be narrowed to a subset.
_NARROWED = ("categorical_features", "monotonic_cst")
_ABOUT_COLUMNS = (*_NARROWED, "interaction_cst")


class ColumnSubset(MetaEstimatorMixin, VersionedEstimator):
    """An estimator that takes a whole table, and shows its model only some columns.

    The ensemble estimators wrap the draws of a pool in this. The columns keep their
    names and dtypes, and ``categorical_features`` and ``monotonic_cst`` of the model
    are narrowed to them.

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
        Their names, if they were all strings.
    """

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
        validate_data(self, X, skip_check_array=True)
        model = clone(self.estimator)
        for name, value in model.get_params(deep=False).items():
            if name in _NARROWED and _lists_columns(value):
                model.set_params(**{name: self._narrow(name, value)})
        model.fit(take(X, columns=self.columns), y, **fit_params)
        self.estimator_ = model
        return self

    def _narrow(self, name: str, value: Any) -> Any:
        """Restate a parameter's value for the subset, with one entry a column."""
        width, names = self.n_features_in_, list(getattr(self, "feature_names_in_", ()))
        entries = list(value)
        are_marks = all(isinstance(entry, bool | np.bool_) for entry in entries)
        is_mapping = isinstance(value, Mapping)
        if entries and not is_mapping and (name == "monotonic_cst" or are_marks):
            if len(entries) != width:
                raise ValueError(
                    f"{name} has {len(entries)} entries, but X has {width} columns."
                )
            return np.asarray(entries)[self.columns]
        by_column = np.zeros(width, dtype=object)
        for entry in entries:
            known = names if isinstance(entry, str) else range(width)
            if entry not in known:
                raise ValueError(f"{name} holds {entry!r}, which is no column of X.")
            by_column[known.index(entry)] = value[entry] if is_mapping else True
        kept = by_column[self.columns]
        return kept.tolist() if is_mapping else kept.astype(bool)

    def _columns_of(self, X: Any) -> Any:
        check_is_fitted(self)
        if len(shape := shape_of(X)) != 2:
            raise ValueError(f"X has shape {shape}. Reshape your data to a table.")
        validate_data(self, X, reset=False, skip_check_array=True)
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


def check_columns_can_be_drawn(estimator: Any, name: str) -> None:
    """Refuse parameters that would come to mean other columns in a subset."""
    for key, value in estimator.get_params().items():
        if isinstance(value, ColumnTransformer):
            is_fixed = any(not callable(columns) for *_, columns in value.transformers)
        else:
            is_about_columns = key.rpartition("__")[2] in _ABOUT_COLUMNS
            is_fixed = is_about_columns and _lists_columns(value)
        if is_fixed and key not in _NARROWED:
            raise ValueError(
                f"{key} of {name!r} lists columns of the whole table, but each of "
                "n_draws gets only some. Pass max_features=1.0 to draw rows only."
            )


def _lists_columns(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)
