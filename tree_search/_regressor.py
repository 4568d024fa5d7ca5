"""The optimal regression tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import Leaves, MeanLeaves
from skgrove.tree_search.fitting.docstrings import with_shared_docs
from skgrove.tree_search.fitting.parameters import check_length, check_weights
from skgrove.tree_search.fitting.supervised import BaseSupervisedTree
from skgrove.tree_search.fitting.targets import Values
from skgrove.tree_search.rules import Rule
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS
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
    {shrinkage}
    {max_leaf_nodes}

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
        )
        self.shrinkage = shrinkage
        self.max_leaf_nodes = max_leaf_nodes

    def _read(
        self, X: Any, y: Any, sample_weight: Any = None, **_: Any
    ) -> tuple[Table, Values]:
        table = self._read_table(X)
        y = read_numbers(self, y)
        check_length("y", y, table.n_rows)
        return table, Values(
            y[:, None], check_weights(sample_weight, table.n_rows), "y"
        )

    def _export_leaves(self) -> Leaves:
        return MeanLeaves(self.tree_)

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
