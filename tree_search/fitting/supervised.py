"""The ``fit`` of the estimators that learn from a target."""

from collections.abc import Sequence
from typing import Any, Self

from skgrove.tree_search.fitting.base import BaseOptimalTree, Callback
from skgrove.tree_search.fitting.parameters import check_callback
from skgrove.tree_search.fitting.size_path import SizePath
from skgrove.tree_search.rules import Rule
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS
from skgrove.tree_search.tree_sets import TreeSet, find_tree_set


class BaseSupervisedTree(BaseOptimalTree):
    """The base of the trees that learn from a target."""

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

    def size_path(self, X: Any, y: Any, sample_weight: Any = None) -> SizePath:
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

        Returns
        -------
        SizePath
            A Bunch of ``n_leaves``, ``errors``, ``status`` and fitted ``estimators``,
            with a ``plot`` method.
        """
        return self._size_path(X, y, sample_weight=sample_weight)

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
        return find_tree_set(
            self, X, y, tolerance, max_objective, redundant, sample_weight=sample_weight
        )

    def fit_anytime(
        self, X: Any, y: Any, callback: Callback, sample_weight: Any = None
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

        Returns
        -------
        self
            The fitted estimator.
        """
        check_callback(callback)
        return self._fit(X, y, callback, sample_weight=sample_weight)
