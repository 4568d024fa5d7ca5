"""The ``fit`` of the estimators that learn from a target."""

from typing import Any, Self

from skgrove.tree_search.fitting.base import BaseOptimalTree, Callback
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.parameters import check_callback, check_parameters
from skgrove.tree_search.fitting.size_path import SizePath
from skgrove.tree_search.tree_sets import TreeSet, find_tree_set


@estimator
class BaseSupervisedTree(BaseOptimalTree):
    """The base of the trees that learn from a target."""

    shrinkage: float = 0.0
    max_leaf_nodes: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the tree of least training error.

        Ctrl-C raises ``KeyboardInterrupt`` and leaves the best tree so far fitted.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, None, sample_weight=sample_weight)

    def size_path(
        self, X: Any, y: Any, sample_weight: Any = None, **params: Any
    ) -> SizePath:
        """Find the best tree of each size, in one search.

        The sizes go up to ``max_leaf_nodes``, or to all that ``max_depth`` allows, and
        ``max_time`` is for them all. This estimator is left as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        **params
            Any further arguments of ``fit``, such as ``sensitive_features``.

        Returns
        -------
        SizePath
            A Bunch of ``n_leaves``, ``errors``, ``status`` and fitted ``estimators``,
            with a ``plot`` method.
        """
        return self._size_path(X, y, sample_weight=sample_weight, **params)

    def near_optimal_trees(
        self,
        X: Any,
        y: Any,
        *,
        tolerance: float = 0.05,
        max_objective: float | None = None,
        redundant: bool = False,
        sample_weight: Any = None,
    ) -> TreeSet:
        """Find all the trees that are nearly as good as the best.

        A tree's objective is its training error plus ``leaf_penalty`` for each leaf.
        The trees keep to this estimator's limits, and ``max_time`` and ``max_memory``
        are for the whole set. This estimator is left as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The target.
        tolerance : float, default=0.05
            Keep the trees whose objective is at most this share above the optimum.
        max_objective : float or None, default=None
            If given, keep the trees of at most this objective instead.
        redundant : bool, default=False
            Whether to keep trees in which a test has two leaves that predict the same.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        TreeSet
            The trees, best first.
        """
        check_parameters(self, self._criteria)
        return find_tree_set(
            self, X, y, tolerance, max_objective, redundant, sample_weight=sample_weight
        )

    def fit_anytime(
        self,
        X: Any,
        y: Any,
        callback: Callback,
        sample_weight: Any = None,
        **params: Any,
    ) -> Self:
        """Fit, and report each better tree as it is found.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The target.
        callback : callable
            Called as ``callback(error, seconds, status)``: for each better tree with
            the status ``"budget_exhausted"``, and once more with the final status.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        **params
            Any further arguments of ``fit``, such as ``sensitive_features``.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_callback(callback)
        return self._fit(X, y, callback, sample_weight=sample_weight, **params)

    def refit_leaves(
        self, X: Any, y: Any, sample_weight: Any = None, **params: Any
    ) -> Self:
        """Give a new model with the same tests, and leaves fitted to other rows.

        Its values, labels, counts and exports come from these rows, and its ``status_``
        is ``"refitted"``. A leaf that none of them reaches predicts as the node above
        it. A ``constraint`` still holds, on these rows. Leaves that would break a
        ``monotonic_cst`` are pooled. This model is left as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like of shape (n_samples,)
            Their target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        **params
            Any further arguments of ``fit``, such as ``sensitive_features``.

        Returns
        -------
        estimator
            The new model.
        """
        return self._refit_leaves(X, y, sample_weight, **params)
