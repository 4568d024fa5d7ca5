"""The scikit-learn estimators around a tree sum."""

import math
import time
from abc import ABCMeta, abstractmethod
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search._integrity import check_loaded_tree
from skgrove.tree_search._messages import warn
from skgrove.tree_search.fitting.declaring import estimator, fill_docstring
from skgrove.tree_search.fitting.goals import class_factors
from skgrove.tree_search.fitting.monotonicity import read_monotonicity
from skgrove.tree_search.fitting.parameters import (
    check_parameters,
    depth_limit,
    thread_count,
)
from skgrove.tree_search.fitting.steering import Requests, read_requests
from skgrove.tree_search.selection.folds import Fold, make_folds
from skgrove.tree_search.selection.routing import route, router_of
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS, bin_table
from skgrove.tree_search.table import (
    Table,
    check_length,
    check_weights,
    encode_labels,
    read_labels,
    read_numbers,
    read_table,
)
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter
from threadpoolctl import ThreadpoolController

from . import docstrings, losses
from .assembly import assemble, column_importances, without_unnamed_levels
from .grid import Grid, Rows, with_cuts
from .limits import Limits
from .losses import Floats
from .reading import SumReadingMixin
from .training import Training

_thread_pools = cache(ThreadpoolController)


class _Target(NamedTuple):
    """``y`` as a loss takes it. A score of the model is ``origin + unit * score``."""

    loss: losses.Loss
    values: Floats
    """Shape (outputs, rows)."""
    for_folds: NDArray[Any]
    origin: float = 0.0
    unit: float = 1.0
    error_unit: float = 0.5
    """The user's error for a unit of the loss's deviance; the log loss is half."""
    factors: Floats | None = None
    """What each row's weight is multiplied by."""


@estimator
class BaseTreeSum(SumReadingMixin, VersionedEstimator, metaclass=ABCMeta):
    """Reads the arguments, trains, and keeps the sum. A subclass reads the target."""

    max_terms: int = 20
    max_depth: int | None = 2
    max_trees: int | None = None
    slopes: bool = True
    cv: Any = 5
    shrinkage: float | None = None
    exact: bool = True
    monotonic_cst: Any = None
    interaction_cst: Any = None
    forced_splits: Any = None
    feature_costs: Any = None
    thresholds: Any = "round"
    max_thresholds: int | None = DEFAULT_MAX_THRESHOLDS
    categorical_features: Any = "from_dtype"
    max_time: float | None = 600.0
    n_jobs: int | None = None
    random_state: Any = 0

    # Groups that reach a meta-estimator must stay together in these folds too.
    __metadata_request__fit: ClassVar = {"groups": True}

    @abstractmethod
    def _read_target(self, y: Any, weights: Floats) -> _Target:
        """Check ``y`` against the weights, which have an entry for each row."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        **params: Any,
    ) -> Self:
        """Grow the sum, choose its size, and solve each of its trees again.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories, times and missing values.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. Whole numbers count as repeated rows.
        groups : array-like of shape (n_samples,), default=None
            Passed to the splitter. If ``cv`` is a number, no group is split up.
            With ``cv=None`` there are no folds for them to matter in.
        **params : dict
            With metadata routing, further arguments for the splitter.

        Returns
        -------
        self
            The fitted estimator. Ctrl-C leaves the best sum so far fitted.
        """
        started = time.perf_counter()
        check_parameters(self, (), skip={"shrinkage"} if self.shrinkage is None else ())
        if self.max_depth == 0:
            raise ValueError(
                "max_depth must be at least 1; max_terms=0 gives a constant."
            )
        deadline = started + (self.max_time or math.inf)
        own = {"sample_weight": sample_weight, "groups": groups}
        to_splitter = route(self, params, own).to_splitter
        before = dict(vars(self))
        try:
            # The number of BLAS threads could change how sums are rounded.
            with _thread_pools().limit(limits=1, user_api="blas"):
                self._fit(X, y, sample_weight, to_splitter, deadline)
        except BaseException:
            self.__dict__ = before
            raise
        self._report_status()
        return self

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, to_splitter: Any, deadline: float
    ) -> None:
        table, self._columns = read_table(self, X, self.categorical_features)
        weights = check_weights(sample_weight, table.n_rows)
        target = self._read_target(y, weights)
        counts = _as_counts(weights)
        if target.factors is not None:
            weights = check_weights(
                weights * target.factors, len(weights), "class_weight"
            )
            counts = weights / weights.sum() * counts.sum()
        kept = np.flatnonzero(counts)
        values = target.values
        if len(kept) < table.n_rows:
            table, values = table.take_rows(kept), values.take(kept, axis=1)
            weights, counts = weights[kept], counts[kept]

        def folds_of(rows: NDArray[np.intp]) -> list[Fold]:
            """Folds of these of the kept rows, numbered among the kept."""
            y, seed = target.for_folds, self.random_state
            folds = make_folds(
                self.cv, X, y, to_splitter, kept[rows], is_classifier(self), seed
            )
            return [Fold(*map(kept.searchsorted, fold)) for fold in folds]

        limits = Limits(
            max_terms=int(self.max_terms),
            max_depth=depth_limit(self),
            max_trees=int(self.max_trees or self.max_terms),
            is_exact=bool(self.exact),
            deadline=deadline,
            n_threads=thread_count(self.n_jobs),
            requests=self._requests(target),
        )
        rows = Rows.of(self._grid(table, counts, limits), target.loss, values, counts)
        training = Training(rows, limits, self.shrinkage)
        fit = training.run(None if self.cv is None else folds_of)

        intercept, trees, self.slopes_ = assemble(
            fit, target.unit, target.error_unit, weights
        )
        self.trees_, self._columns = without_unnamed_levels(trees, self._columns)
        self.intercept_, self._link = intercept + target.origin, target.loss.link
        self.n_terms_, self.shrinkage_ = len(fit.terms), training.shrinkage
        self.status_, self.cv_results_ = training.status, training.results()
        self.feature_importances_ = column_importances(fit)
        self._is_largest = self.cv is not None and self.n_terms_ == self.max_terms

    def _grid(self, table: Table, counts: Floats, limits: Limits) -> Grid:
        columns, n_threads = self._columns, limits.n_threads
        monotonicity = read_monotonicity(self, columns)
        signs = monotonicity.signs if monotonicity else np.zeros(len(columns), np.intp)
        binned = bin_table(
            table, columns, self.max_thresholds, self.thresholds, n_threads=n_threads
        )
        binned = binned.coarsened(counts)
        if limits.requests:
            binned = with_cuts(binned, limits.requests.questions)
        return Grid(binned, counts, signs, bool(self.slopes))

    def _requests(self, target: _Target) -> Requests | None:
        requests = read_requests(self, self._columns)
        if requests is None:
            return None
        if forced := requests.forced:
            needs = {"max_terms": forced.n_leaves - 1, "max_depth": forced.depth}
            for name, needed in needs.items():
                if (limit := getattr(self, name)) is not None and limit < needed:
                    raise ValueError(
                        f"forced_splits needs a {name} of {needed}; got {limit}."
                    )
        return replace(requests, costs=requests.costs / target.error_unit)

    def _report_status(self) -> None:
        """Pass Ctrl-C on, or warn of a search that a limit cut short."""
        if self.status_ == "interrupted":
            raise KeyboardInterrupt
        cause = {
            "time_limit": f"max_time={self.max_time} ran out",
            "memory_limit": "Memory ran out",
        }.get(self.status_)
        if cause:
            warn(
                f"{cause} before the search for the sum had ended, so it may "
                "predict less well. Lower max_depth or max_terms, or set exact=False.",
                ConvergenceWarning,
            )

    def get_metadata_routing(self) -> MetadataRouter:
        """Say which arguments of ``fit`` this estimator and its splitter take."""
        return router_of(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trees_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        for tree in state.get("trees_", ()):
            check_loaded_tree(tree, state["_columns"], state["n_features_in_"])
        return state


def _as_counts(weights: Floats) -> Floats:
    """How many rows' worth of evidence each row is, which decides what beats chance.

    Whole multiples of the least weight are repeats, and so are whole numbers. Other
    weights add up to Kish's effective number of rows, whatever their unit.
    """
    largest = weights.max()
    least = weights[weights > 0].min()
    if largest < 1e9 * least:
        for counts in weights / least, weights:
            whole = np.rint(counts)
            if (np.abs(counts - whole) <= 1e-9 * whole).all() and whole.max() < 1e9:
                return whole
    shares = weights / largest
    return shares * (shares.sum() / np.square(shares).sum())


@estimator
class TreeSumClassifier(ClassifierMixin, BaseTreeSum):
    """A few small trees and slopes whose points add up to the log-odds of each class.

    {summary}

    Parameters
    ----------
    {sum_parameters}
    class_weight : dict, "balanced" or None, default=None
        A factor on the weights of each class's rows. ``"balanced"`` gives all classes
        the same total weight.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. Two classes have one score, that of the second.
    n_classes_ : int
        Their number.
    {sum_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skgrove import TreeSumClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = TreeSumClassifier(max_terms=5).fit(X, y)
    >>> model.score(X, y) > 0.95
    True
    """

    class_weight: Any = None

    def _read_target(self, y: Any, weights: Floats) -> _Target:
        self.classes_, labels = read_labels(self, y)
        self.n_classes_ = len(self.classes_)
        check_length("y", labels, len(weights))
        factors = None
        if self.class_weight is not None:
            factors = class_factors(self.class_weight, self.classes_, labels, weights)
            factors = factors[labels]
        is_binary = self.n_classes_ == 2
        loss = losses.Logistic() if is_binary else losses.Softmax()
        values = np.arange(int(is_binary), self.n_classes_)[:, None] == labels
        return _Target(loss, values.astype(np.float64), labels, factors=factors)

    def decision_function(self, X: Any) -> Floats:
        """Give each row's total points.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, the log-odds of the second. Else a score for each class.
        """
        scores = self._scores(X)
        return scores[:, 0] if self._link == "logit" else scores

    def predict_proba(self, X: Any) -> Floats:
        """Give the probability of each class.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of ``classes_``.
        """
        scores = self._scores(X)
        return (
            expit(scores * [-1, 1])
            if self._link == "logit"
            else softmax(scores, axis=1)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the likeliest class of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            Entries of ``classes_``.
        """
        labels = self._labels(X)
        return self.classes_[labels]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of the rows whose class is predicted rightly.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like of shape (n_samples,)
            Their labels, in any form that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.

        Returns
        -------
        float
            The accuracy.
        """
        predicted = self._labels(X)
        labels = encode_labels(y, self.classes_, allow_new=True)
        check_length("y", labels, len(predicted))
        weights = check_weights(sample_weight, len(labels))
        return float(np.average(predicted == labels, weights=weights))

    def _labels(self, X: Any) -> NDArray[np.intp]:
        scores = self._scores(X)
        return (scores * [0, 1] if self._link == "logit" else scores).argmax(axis=1)


@estimator
class TreeSumRegressor(RegressorMixin, BaseTreeSum):
    """A few small trees and slopes whose points add up to the prediction.

    {summary}

    Parameters
    ----------
    {sum_parameters}
    loss : {"squared_error", "poisson"}, default="squared_error"
        ``"poisson"`` is for counts and rates. The points then add up to the logarithm
        of the prediction, and a row's weight is its exposure.

    Attributes
    ----------
    {sum_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skgrove import TreeSumRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = TreeSumRegressor(max_terms=5).fit(X, y)
    >>> model.score(X, y) > 0.45
    True
    """

    loss: str = "squared_error"

    def _read_target(self, y: Any, weights: Floats) -> _Target:
        y = read_numbers(self, y)
        check_length("y", y, len(weights))
        # Rows of no weight must not decide the scale.
        shares, counted = (
            weights / weights.sum(),
            np.where(weights > 0, y, y[weights.argmax()]),
        )
        if self.loss == "poisson":
            mean = float(counted @ shares)
            if counted.min() < 0 or not mean > 0:
                raise ValueError(
                    "loss='poisson' needs counts or rates that are not all zero and "
                    f"never negative, but y runs from {counted.min():g} to "
                    f"{counted.max():g}."
                )
            return _Target(
                losses.Poisson(), counted[None] / mean, y, math.log(mean), 1.0, mean
            )
        low, high = counted.min().item(), counted.max().item()
        if not high - low < 1e150:
            raise ValueError("The squares of y overflow. Scale it down.")
        if low == high:
            return _Target(losses.SquaredError(), np.zeros((1, len(y))), y, low)
        values = (counted - low) / (high - low)
        mean = float(values @ shares)
        values -= mean
        spread = math.sqrt(np.square(values) @ shares) or 1.0
        origin, unit = low + mean * (high - low), spread * (high - low)
        return _Target(
            losses.SquaredError(), values[None] / spread, y, origin, unit, unit**2
        )

    def predict(self, X: Any) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        scores = self._scores(X)[:, 0]
        return np.exp(scores) if self._link == "log" else scores

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


fill_docstring(TreeSumClassifier, docstrings.PARTS)
fill_docstring(TreeSumRegressor, docstrings.PARTS)
