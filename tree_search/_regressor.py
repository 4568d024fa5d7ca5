"""The optimal regression tree."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import Leaves, MeanLeaves, NumberLeaves
from skgrove.tree_search.fitting.docstrings import with_shared_docs
from skgrove.tree_search.fitting.parameters import (
    check_error_function,
    check_length,
    check_weights,
)
from skgrove.tree_search.fitting.supervised import BaseSupervisedTree
from skgrove.tree_search.fitting.targets import Quantiles, Rates, UserNumbers, Values
from skgrove.tree_search.rules import Rule
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS
from skgrove.tree_search.table import Table, read_numbers
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

_ERROR_NAMES = {
    "absolute_error": "mean absolute error",
    "quantile": "mean pinball loss",
    "poisson": "mean deviance",
}


@with_shared_docs
class DL85Regressor(RegressorMixin, BaseSupervisedTree):
    """The decision tree of a given depth with the least training error.

    The search is that of :class:`DL85Classifier`. By default the error is the sum of
    squares, and a leaf predicts the weighted mean of its training rows.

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

    _criteria = ("squared_error", *_ERROR_NAMES)

    def __init__(
        self,
        *,
        max_depth: int | None = 3,
        min_sup: float = 1,
        leaf_penalty: float = 0.0,
        max_time: float | None = 600.0,
        max_error: float | None = None,
        max_memory: float = 2048,
        max_thresholds: int | None = DEFAULT_MAX_THRESHOLDS,
        categorical_features: Any = "from_dtype",
        heuristic: str = "information_gain",
        always_sort: bool = True,
        fast_d2: bool = True,
        similarity_lb: bool = True,
        dynamic_branching: bool = True,
        discrepancy: Rule | None = None,
        topk: Rule | None = None,
        gain: Rule | None = None,
        purity: Rule | None = None,
        restart: Rule | None = None,
        rules: Sequence[Any] | None = None,
        n_jobs: int | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        client: Any = None,
        shrinkage: float = 0.0,
        max_leaf_nodes: int | None = None,
        criterion: str = "squared_error",
        quantile: float = 0.5,
        error_function: Callable[..., Any] | None = None,
        monotonic_cst: Any = None,
    ) -> None:
        super().__init__(
            max_depth=max_depth,
            min_sup=min_sup,
            leaf_penalty=leaf_penalty,
            max_time=max_time,
            max_error=max_error,
            max_memory=max_memory,
            max_thresholds=max_thresholds,
            categorical_features=categorical_features,
            heuristic=heuristic,
            always_sort=always_sort,
            fast_d2=fast_d2,
            similarity_lb=similarity_lb,
            dynamic_branching=dynamic_branching,
            discrepancy=discrepancy,
            topk=topk,
            gain=gain,
            purity=purity,
            restart=restart,
            rules=rules,
            n_jobs=n_jobs,
            warm_start=warm_start,
            verbose=verbose,
            client=client,
            shrinkage=shrinkage,
            max_leaf_nodes=max_leaf_nodes,
        )
        self.criterion = criterion
        self.quantile = quantile
        self.error_function = error_function
        self.monotonic_cst = monotonic_cst

    def _read(
        self, X: Any, y: Any, sample_weight: Any = None, **_: Any
    ) -> tuple[Table, Values]:
        check_error_function(self, "squared_error")
        if self.quantile != 0.5 and self.criterion != "quantile":
            raise ValueError(f"quantile={self.quantile} needs criterion='quantile'.")
        table = self._read_table(X)
        y = read_numbers(self, y)
        check_length("y", y, table.n_rows)
        return table, self._target(y, check_weights(sample_weight, table.n_rows))

    def _target(self, y: NDArray[np.float64], weights: NDArray[np.float64]) -> Values:
        if self.error_function is not None:
            return UserNumbers(y, weights, self.error_function)
        if self.criterion == "absolute_error":
            return Quantiles(y, weights, 0.5, factor=2)
        if self.criterion == "quantile":
            return Quantiles(y, weights, float(self.quantile))
        if self.criterion == "poisson":
            return Rates(y, weights)
        return Values(y[:, None], weights, "y")

    def _export_leaves(self) -> Leaves:
        if self.error_function is not None:
            return NumberLeaves(self.tree_, error_name="mean error")
        if self.criterion == "squared_error":
            return MeanLeaves(self.tree_)
        return NumberLeaves(self.tree_, error_name=_ERROR_NAMES[self.criterion])

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            The value of each row's leaf.
        """
        leaves = self.apply(X)
        return self.tree_.value[:, 0, 0].take(leaves)

    def __sklearn_tags__(self) -> Tags:
        tags: Tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.criterion == "poisson"
        return tags
