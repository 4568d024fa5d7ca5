"""The optimal regression tree."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._supervised import BaseSupervisedTree
from skgrove.tree_search.export import Leaves, MeanLeaves, NumberLeaves
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.parameters import check_refit
from skgrove.tree_search.fitting.targets import Quantiles, Rates, UserNumbers, Values
from skgrove.tree_search.fitting.training import TargetMaker
from skgrove.tree_search.table import Table, check_length
from skgrove.tree_search.table.outcomes import in_fitted_order, read_outputs
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, column_or_1d, get_tags
from sklearn.utils.validation import check_is_fitted

_ERROR_NAMES = {
    "absolute_error": "mean absolute error",
    "quantile": "mean pinball loss",
    "poisson": "mean deviance",
}


@estimator
class DL85Regressor(RegressorMixin, BaseSupervisedTree):
    """The decision tree of a given depth with the least training error.

    The search is that of :class:`DL85Classifier`. By default the error is the sum of
    squares, and a leaf predicts the weighted mean of its training rows. Then ``y`` may
    also have several columns, whose squared errors are added up.

    Parameters
    ----------
    {parameters}
    {shrinkage}
    {max_leaf_nodes}
    criterion : str, default="squared_error"
        A leaf's error, summed by weight, and so what it predicts:
        ``"squared_error"`` (the mean), ``"absolute_error"`` (the median),
        ``"quantile"`` (the pinball loss) or ``"poisson"`` (the deviance of counts;
        the mean, and never 0). For rates, pass their exposures as ``sample_weight``.
        ``train_error_`` and ``leaf_penalty`` are in these units.
    quantile : float, default=0.5
        What ``criterion="quantile"`` predicts, strictly between 0 and 1.
    error_function : callable or None, default=None
        Your own error for a leaf, as ``f(rows) -> (error, prediction)``. It gets a
        list of the numbers of the leaf's rows in ``X``, and applies any weights
        itself. Both results are finite numbers, and the error is not negative.
    {monotonic_cst}

    Attributes
    ----------
    n_outputs_ : int
        The number of targets.
    output_names_ : ndarray of shape (n_outputs_,) or None
        Their names, if there are several and ``y`` was a data frame. Otherwise the
        exports call several targets ``y0``, ``y1``, ...
    {attributes}

    Examples
    --------
    >>> from skgrove import DL85Regressor
    >>> model = DL85Regressor(max_depth=1).fit([[1], [2], [8], [9]], [1, 3, 10, 12])
    >>> model.status_, model.train_error_
    ('optimal', 4.0)
    >>> model.predict([[0], [7]]).tolist()
    [2.0, 11.0]
    """

    criterion: str = "squared_error"
    quantile: float = 0.5
    error_function: Callable[..., Any] | None = None
    monotonic_cst: Any = None

    _criteria = ("squared_error", *_ERROR_NAMES)

    def _read_target(
        self, table: Table, y: Any, weights: NDArray[np.float64], is_refit: bool
    ) -> TargetMaker:
        if self.quantile != 0.5 and self.criterion != "quantile":
            raise ValueError(f"quantile={self.quantile} needs criterion='quantile'.")
        if is_refit:
            check_refit(self.error_function)
            y = self._read_outcomes(table, y)
        else:
            given = y
            y, self.output_names_ = read_outputs(self, given)
            self.n_outputs_: int = y.shape[1]
            is_column = self.n_outputs_ == 1 and np.asarray(given).ndim == 2
            if is_column and not get_tags(self).target_tags.multi_output:
                column_or_1d(y, warn=True)  # As in scikit-learn's one-target models.
        check_length("y", y, table.n_rows)
        return partial(self._make_target, y)

    def _make_target(
        self, y: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> Values:
        if self.error_function is not None:
            return UserNumbers(y[:, 0], weights, self.error_function)
        if self.criterion == "absolute_error":
            return Quantiles(y[:, 0], weights, 0.5, factor=2)
        if self.criterion == "quantile":
            return Quantiles(y[:, 0], weights, float(self.quantile))
        if self.criterion == "poisson":
            return Rates(y[:, 0], weights)
        return Values(y, weights, "y")

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        if "tree_" in state:  # Before format 3, a tree had one target.
            state = {"n_outputs_": 1, "output_names_": None} | state
        return super()._upgrade(state)

    def _read_outcomes(self, X: Any, y: Any) -> NDArray[np.float64]:
        y, names = read_outputs(self, y)
        if self.criterion == "poisson" and (y < 0).any():
            raise ValueError(f"criterion='poisson' needs y >= 0; got {y.min():g}.")
        return in_fitted_order(y, names, self.n_outputs_, self.output_names_, "targets")

    def _export_leaves(self) -> Leaves:
        if self.error_function is not None:
            return NumberLeaves(self.tree_, error_name="mean error")
        if self.criterion == "squared_error":
            names: Any = self.output_names_
            if names is None and self.n_outputs_ > 1:
                names = [f"y{k}" for k in range(self.n_outputs_)]
            return MeanLeaves(self.tree_, output_names=names)
        are_rates = self.criterion == "poisson"
        return NumberLeaves(
            self.tree_,
            error_name=_ERROR_NAMES[self.criterion],
            quantile=None if are_rates else float(self.quantile),
            are_rates=are_rates,
        )

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs_)
            The value of each row's leaf.
        """
        leaves = self.apply(X)
        values = self.tree_.value[:, :, 0]
        return (values if self.n_outputs_ > 1 else values[:, 0]).take(leaves, axis=0)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give R², or its mean over several targets.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs_)
            Their targets. A frame's columns are matched by name, if ``fit`` saw names.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.

        Returns
        -------
        float
            The share of the variance that the predictions explain.
        """
        check_is_fitted(self)
        return float(super().score(X, self._read_outcomes(X, y), sample_weight))

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.criterion == "poisson"
        tags.target_tags.multi_output = self.criterion == "squared_error" and (
            self.error_function is None and self.monotonic_cst is None
        )
        return tags
