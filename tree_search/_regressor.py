"""The optimal regression tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.docstrings import with_shared_docs
from skgrove.tree_search.fitting.parameters import check_length, check_weights
from skgrove.tree_search.fitting.supervised import BaseSupervisedTree
from skgrove.tree_search.fitting.targets import Values
from skgrove.tree_search.table import Table, read_numbers
from sklearn.base import RegressorMixin


@with_shared_docs
class DL85Regressor(RegressorMixin, BaseSupervisedTree):
    """The decision tree of a given depth with the least sum of squared errors.

    The search is that of :class:`DL85Classifier`. A leaf predicts the weighted mean
    of its training rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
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

    def _read(
        self, X: Any, y: Any, sample_weight: Any = None, **_: Any
    ) -> tuple[Table, Values]:
        table = self._read_table(X)
        y = read_numbers(self, y)
        check_length("y", y, table.n_rows)
        return table, Values(
            y[:, None], check_weights(sample_weight, table.n_rows), "y"
        )

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            The mean training target of each row's leaf.
        """
        leaves = self.apply(X)
        return self.tree_.value[:, 0, 0].take(leaves)
