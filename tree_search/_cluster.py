"""Clustering by an optimal tree."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import ClusterLeaves, Leaves
from skgrove.tree_search.fitting.assembly import find_leaves
from skgrove.tree_search.fitting.base import BaseOptimalTree, Callback
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.parameters import (
    check_callback,
    check_numbers,
    check_refit,
    depth_limit,
)
from skgrove.tree_search.fitting.size_path import SizePath
from skgrove.tree_search.fitting.targets import Clusters, Target, total_error
from skgrove.tree_search.fitting.training import TargetMaker
from skgrove.tree_search.solver.costs import default_max_memory
from skgrove.tree_search.splits import check_fits
from skgrove.tree_search.table import (
    Axes,
    Table,
    check_length,
    check_weights,
    choose_axes,
    encode_table,
    to_points,
)
from skgrove.tree_search.table.levels import forget_levels
from sklearn.base import ClusterMixin
from sklearn.utils.validation import check_is_fitted

Method = TypeVar("Method", bound=Callable[..., Any])


def _refuses_misplaced_weights(method: Method) -> Method:
    """scikit-learn's estimators take weights third, where this one takes X_error."""

    @wraps(method)
    def checked(self: Any, *args: Any, **kwargs: Any) -> Any:
        is_one_column = len(args) == 3 and np.ndim(args[2]) == 1
        if is_one_column and "sample_weight" not in kwargs:
            raise ValueError(
                f"The third argument of {type(self).__name__}.{method.__name__} could "
                "be weights, or the points to measure distances between. Pass it by "
                "name, as sample_weight= or as X_error=."
            )
        return method(self, *args, **kwargs)

    return cast(Method, checked)


@estimator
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

    criterion: str = "distance"
    error_function: Callable[..., Any] | None = None
    n_clusters: int | None = None

    _criteria = ("distance", "squared")

    @_refuses_misplaced_weights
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

    def refit_leaves(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, X_error: Any = None
    ) -> Self:
        """Give a new model with the same tests, and centroids fitted to other rows.

        Its ``status_`` is ``"refitted"``. This model is left as it was.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : None
            Not used.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        X_error : array-like of shape (n_samples, n_dimensions), default=None
            The rows' points. Required if ``fit`` was given any.

        Returns
        -------
        DL85Cluster
            The new model.
        """
        return self._refit_leaves(X, y, sample_weight, X_error=X_error)

    def _read_target(
        self,
        table: Table,
        y: Any,
        weights: NDArray[np.float64],
        is_refit: bool,
        X_error: Any = None,
    ) -> TargetMaker:
        if (self.n_clusters or 0) > (most := 2 ** depth_limit(self)):
            raise ValueError(
                f"n_clusters={self.n_clusters} is more than the {most} clusters that "
                f"max_depth={self.max_depth} allows. Raise it, or set it to None."
            )
        if is_refit:
            check_refit(self.error_function)
        if X_error is not None:
            self._axes: Axes | None = None
        elif not is_refit:
            self._axes = choose_axes(table, self._columns, weights)
            n_bytes = 8 * table.n_rows * len(self._axes["column"])
            max_memory = self.max_memory or default_max_memory()
            check_fits(n_bytes, max_memory, "Without X_error, the dense points")
        return partial(
            Clusters,
            self._points(table, X_error),
            name="X" if X_error is None else "X_error",
            squared=self.criterion == "squared",
            error_function=self.error_function,
        )

    def _points(self, table: Table, X_error: Any) -> NDArray[np.float64]:
        if X_error is not None:
            points = check_numbers("X_error", X_error)
            check_length("X_error", points, table.n_rows)
            return points.reshape(table.n_rows, -1)
        if self._axes is None:
            raise ValueError(
                "The model was fitted with X_error, so it is needed here too."
            )
        return to_points(table, self._axes)

    def _describe_leaves(
        self, table: Table, target: Target, leaves: NDArray[np.intp]
    ) -> None:
        self.tree_.label[self.tree_.is_leaf] = np.arange(self.tree_.n_leaves)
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

    def _read_outcomes(self, X: Any, y: Any) -> NDArray[np.float64]:
        if self._axes is None and y is None:
            raise ValueError("The model was fitted with X_error: pass that as y.")
        table = encode_table(self, X, self._columns, np.arange(self.n_features_in_))
        points = self._points(table, y if self._axes is None else None)
        if points.shape[1] != self.cluster_centers_.shape[1]:
            raise ValueError(
                f"y has {points.shape[1]} columns, but the centroids have "
                f"{self.cluster_centers_.shape[1]}."
            )
        return points

    def _export_leaves(self) -> Leaves:
        return ClusterLeaves(
            self.tree_,
            np.arange(self.n_clusters_),
            is_squared=self.criterion == "squared",
            has_own_error=self.error_function is not None,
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

    @_refuses_misplaced_weights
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
