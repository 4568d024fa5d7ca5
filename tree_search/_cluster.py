"""Clustering by an optimal tree."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._messages import warn
from skgrove.tree_search.export import LabelLeaves, Leaves
from skgrove.tree_search.fitting.assembly import find_leaves
from skgrove.tree_search.fitting.base import BaseOptimalTree, Callback
from skgrove.tree_search.fitting.docstrings import with_shared_docs
from skgrove.tree_search.fitting.parameters import (
    check_callback,
    check_length,
    check_numbers,
    check_weights,
    depth_limit,
)
from skgrove.tree_search.fitting.size_path import SizePath
from skgrove.tree_search.fitting.targets import Clusters, total_error
from skgrove.tree_search.rules import Rule
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS, check_fits
from skgrove.tree_search.table import Axes, Table, choose_axes, encode_table, to_points
from skgrove.tree_search.table.levels import forget_levels
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

Method = TypeVar("Method", bound=Callable[..., Any])


def _warns_of_misplaced_weights(method: Method) -> Method:
    """scikit-learn's estimators take weights third, where this one takes X_error."""

    @wraps(method)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 3 and "sample_weight" not in kwargs and np.ndim(args[2]) == 1:
            warn(
                f"The third argument of {type(self).__name__}.{method.__name__} is "
                "taken as X_error, the points to measure distances between. Pass "
                "weights as sample_weight=, or points as X_error=."
            )
        return method(self, *args, **kwargs)

    return cast(Method, checked)


@with_shared_docs
class DL85Cluster(ClusterMixin, BaseOptimalTree):
    """The decision tree of a given depth whose leaves are the tightest clusters.

    The search is that of :class:`DL85Classifier`. Distances are measured in ``X_error``
    or else in ``X``, where a missing number counts as its column's mean and a category
    becomes one 0/1 dimension for each level (the 64 heaviest at most).

    Parameters
    ----------
    {parameters}
    criterion : {"distance", "squared"}, default="distance"
        A cluster's error: the sum of the Euclidean distances to its centroid, or of
        their squares as in k-means.
    error_function : callable or None, default=None
        Your own error for a cluster, as ``f(rows) -> (error, anything)``, where
        ``rows`` is a list of row numbers. The error is finite and not negative.
    n_clusters : int or None, default=None
        The most clusters, up to ``2 ** max_depth``. Fewer, if more gain nothing.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each training row. Leaves are numbered from left to right.
    n_clusters_ : int
        The number of clusters, at most ``2 ** max_depth``.
    cluster_centers_ : ndarray of shape (n_clusters_, n_dimensions)
        The weighted centroids, in the space where distances are measured.
    {attributes}

    Examples
    --------
    >>> from skgrove import DL85Cluster
    >>> model = DL85Cluster(max_depth=1).fit([[0.0], [2.0], [10.0], [12.0]])
    >>> model.labels_.tolist(), model.cluster_centers_.tolist()
    ([0, 0, 1, 1], [[1.0], [11.0]])
    """

    _leaf_limit = "n_clusters"
    _criteria = ("distance", "squared")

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
        criterion: str = "distance",
        error_function: Callable[..., Any] | None = None,
        n_clusters: int | None = None,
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
        self.criterion = criterion
        self.error_function = error_function
        self.n_clusters = n_clusters

    @_warns_of_misplaced_weights
    def fit(
        self, X: Any, y: Any = None, X_error: Any = None, sample_weight: Any = None
    ) -> Self:
        """Search for the tree with the tightest clusters.

        Ctrl-C raises ``KeyboardInterrupt`` and leaves the best tree so far fitted.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : None
            Not used.
        X_error : array-like of shape (n_samples, n_dimensions), default=None
            The points between which distances are measured, if not the rows of ``X``.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, None, X_error=X_error, sample_weight=sample_weight)

    def fit_anytime(
        self,
        X: Any,
        y: Any = None,
        callback: Callback | None = None,
        X_error: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit, and report each better tree as it is found.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : None
            Not used.
        callback : callable
            Called as ``callback(error, seconds, status)``: for each better tree with
            the status ``"budget_exhausted"``, and once more with the final status.
        X_error : array-like of shape (n_samples, n_dimensions), default=None
            The points between which distances are measured, if not the rows of ``X``.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_callback(callback)
        return self._fit(X, y, callback, X_error=X_error, sample_weight=sample_weight)

    def size_path(
        self, X: Any, y: Any = None, sample_weight: Any = None, X_error: Any = None
    ) -> SizePath:
        """Find the best tree of each size, in one search.

        The sizes go up to ``n_clusters``, or to all that ``max_depth`` allows, and
        ``max_time`` is for them all. This estimator is left as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : None
            Not used.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        X_error : array-like of shape (n_samples, n_dimensions), default=None
            The points between which distances are measured, if not the rows of ``X``.

        Returns
        -------
        SizePath
            A Bunch of ``n_leaves``, ``errors``, ``status`` and fitted ``estimators``,
            with a ``plot`` method.
        """
        return self._size_path(X, y, sample_weight=sample_weight, X_error=X_error)

    def _read(
        self, X: Any, y: Any, X_error: Any = None, sample_weight: Any = None, **_: Any
    ) -> tuple[Table, Clusters]:
        if (self.n_clusters or 0) > (most := 2 ** depth_limit(self)):
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the {most} clusters that "
                f"max_depth={self.max_depth} allows. Raise it, or set it to None."
            )
        table = self._read_table(X)
        weights = check_weights(sample_weight, table.n_rows)
        self._axes: Axes | None = None
        if X_error is None:
            self._axes = choose_axes(table, self._columns, weights)
            n_bytes = 8 * table.n_rows * len(self._axes["column"])
            check_fits(n_bytes, self.max_memory, "Without X_error, the dense points")
        name = "X" if X_error is None else "X_error"
        squared = self.criterion == "squared"
        points = self._points(table, X_error)
        return table, Clusters(points, weights, name, squared, self.error_function)

    def _points(self, table: Table, X_error: Any) -> NDArray[np.float64]:
        if X_error is not None:
            points = check_numbers("X_error", X_error)
            check_length("X_error", points, table.n_rows)
            return points.reshape(table.n_rows, -1)
        if self._axes is None:
            raise ValueError(
                "The model was fitted with X_error, so score needs it too."
            )
        return to_points(table, self._axes)

    def _describe_leaves(self, table: Table) -> None:
        self.labels_ = self.tree_.label[find_leaves(self.tree_, table)]
        self.n_clusters_ = self.tree_.n_leaves
        self.cluster_centers_ = self.tree_.value[self.tree_.is_leaf, :, 0]

    def _forget_levels(self) -> None:
        if self._axes is None:
            super()._forget_levels()
            return
        sources, levels = self._axes["column"], self._axes["level"].copy()
        marked = {column: levels[sources == column] for column in self._columns.levels}
        self.tree_, self._columns, kept = forget_levels(
            self.tree_, self._columns, marked
        )
        for column, old_codes in kept.items():
            levels[sources == column] = old_codes.searchsorted(marked[column])
        self._axes = self._axes | {"level": levels}

    def _export_leaves(self) -> Leaves:
        error = "squared distance" if self.criterion == "squared" else "distance"
        if self.error_function is not None:
            error = "error"
        clusters = np.arange(self.n_clusters_)
        return LabelLeaves(
            self.tree_, clusters, noun="cluster", error_name=f"mean {error}"
        )

    def predict(self, X: Any) -> NDArray[np.intp]:
        """Give the cluster of each row: that of the leaf it reaches.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            Cluster numbers, below ``n_clusters_``.
        """
        leaves = self.apply(X)
        return self.tree_.label.take(leaves)

    @_warns_of_misplaced_weights
    def score(
        self, X: Any, y: Any = None, X_error: Any = None, sample_weight: Any = None
    ) -> float:
        """Give minus the error of rows against the fitted centroids.

        The error is always ``criterion``: an ``error_function`` knows only the
        training rows.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : None
            Not used.
        X_error : array-like of shape (n_samples, n_dimensions), default=None
            The rows' points. Required if ``fit`` was given any.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.

        Returns
        -------
        float
            Higher is better.
        """
        check_is_fitted(self)
        table = encode_table(self, X, self._columns, np.arange(self.n_features_in_))
        points = self._points(table, X_error)
        if points.shape[1] != self.cluster_centers_.shape[1]:
            raise ValueError(
                f"X_error has {points.shape[1]} columns, but the centroids have "
                f"{self.cluster_centers_.shape[1]}."
            )
        centroids = self.tree_.value[find_leaves(self.tree_, table), :, 0]
        weights = check_weights(sample_weight, table.n_rows)
        return -total_error(points - centroids, weights, self.criterion == "squared")
