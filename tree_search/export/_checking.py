"""The methods with which a fitted tree is checked on new rows."""

from typing import Any

from numpy.typing import NDArray
from skgrove.tree_search.export._explanation import explain_tree
from skgrove.tree_search.export._model import Model, Names
from skgrove.tree_search.export._report import leaf_report
from skgrove.tree_search.table import encode_table
from sklearn.utils.validation import check_is_fitted


class CheckingMixin:
    """A part of ``ExportMixin``. The estimator supplies ``_read_outcomes``."""

    def _exported_tree(self) -> Any:
        """The fitted estimator that holds the tree."""
        check_is_fitted(self)
        return self

    def _read_outcomes(self, X: Any, y: Any) -> NDArray[Any]:
        """The ``y`` of new rows, as ``Leaves.check`` takes it."""
        raise NotImplementedError

    def leaf_report(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        confidence: float = 0.95,
    ) -> dict[str, NDArray[Any]]:
        """Set what each leaf predicts beside what is observed in these rows.

        The intervals hold for rows that the tree was not fitted to. Each is for its
        own leaf, and takes the rows to be independent.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like
            Their targets, in any form that ``fit`` takes. A clusterer needs it only
            if it was fitted with ``X_error``, and takes that here.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Unequal weights widen the intervals. Their scale
            does not matter, except as the exposure of a Poisson regression.
        confidence : float, default=0.95
            The chance that an interval covers the true figure.

        Returns
        -------
        dict of ndarray of shape (n_leaves,)
            The columns of a DataFrame: the ``leaf`` as ``apply`` numbers it; its
            ``conditions``; its ``rows``; their ``share`` and the ``training_share``,
            both by weight if ``sample_weight`` is given; and a ``predicted`` figure
            with the ``observed`` one, from ``low`` to ``high``. A leaf that no row
            reaches has NaN. The figure is

            - for two classes, the rate of the second;
            - for more, that of the leaf's ``prediction``, and of each class in
              ``predicted_<class>``, ``observed_<class>`` and so on;
            - for a regressor, the mean or the quantile that it predicts, with
              columns for each target if there are several;
            - for a policy, the gain of its action over the ``next_best`` one;
            - for survival, the risk, beside the ``events`` and their Kaplan-Meier
              ``median_time``;
            - for a clusterer, the mean distance to the centroid.
        """
        return leaf_report(self, X, y, sample_weight, confidence)

    def explain(
        self, X: Any, feature_names: Names | None = None
    ) -> dict[str, NDArray[Any]]:
        """List each row's conditions, with what each adds to its prediction.

        A test adds the change of the prediction from its node to the next. Tests on
        one column make one reason.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        feature_names : list or dict of str, default=None
            A name for each column, or a dict from some of their own names to others.

        Returns
        -------
        dict of ndarray
            The columns of a DataFrame: the position of the ``row``, the ``output``
            that is explained, the ``rank``, the ``reason`` and its ``points``. Rank 0
            is the base value, and the others follow from the largest in size. The
            points of a row and an output add up to that output, which is

            - for two classes, the probability of the second; for more, of each;
            - for a regressor or survival, the prediction, for each target;
            - for a policy, the mean reward of each action;
            - for a clusterer, 1: the membership of the row's own cluster.
        """
        model, fitted = Model.of(self, feature_names), self._exported_tree()
        table = encode_table(fitted, X, model.columns, model.tree.feature)
        return explain_tree(model, table, fitted.apply(X))
