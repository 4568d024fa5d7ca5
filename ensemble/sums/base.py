"""What the two tree sums share: their parameters, ``fit`` and pickling."""

import math
import time
from abc import ABCMeta, abstractmethod
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search._integrity import check_loaded_tree
from skgrove.tree_search._messages import warn
from skgrove.tree_search.fitting.declaring import estimator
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
    check_weights,
    read_table,
)
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import MetadataRouter
from threadpoolctl import ThreadpoolController

from .assembly import assemble, column_importances, without_unnamed_levels
from .grid import Grid, Rows, with_cuts
from .limits import Limits
from .losses import Floats
from .reading import SumReadingMixin
from .targets import Target, as_counts
from .training import Training, check_size, tabulate

_thread_pools = cache(ThreadpoolController)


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
    def _read_target(self, y: Any, weights: Floats) -> Target:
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
        counts = as_counts(weights)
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
        check_size(table.n_rows, table.n_columns, len(values), limits.max_terms)
        self._link = target.loss.link
        try:
            grid = self._grid(table, counts, limits)
            training = Training(
                Rows(grid, target.loss, grid.binned, values, counts),
                limits,
                self.shrinkage,
            )
        except KeyboardInterrupt:
            mean = values @ counts / counts.sum()
            self._become_constant(
                target.origin + target.unit * target.loss.score_of(mean)
            )
            return
        fit = training.run(None if self.cv is None else folds_of)

        intercept, trees, self.slopes_ = assemble(
            fit, target.unit, target.error_unit, weights
        )
        self.trees_, self._columns = without_unnamed_levels(trees, self._columns)
        self.intercept_ = intercept + target.origin
        self.n_terms_, self.shrinkage_ = len(fit.terms), training.shrinkage
        self.status_, self.cv_results_ = (
            training.status,
            tabulate(training.fold_errors, training.shrinkages),
        )
        self.feature_importances_ = column_importances(fit)
        self._is_largest = self.cv is not None and self.n_terms_ == self.max_terms

    def _become_constant(self, intercept: Floats) -> None:
        """For Ctrl-C before the search has begun."""
        self.trees_, self._columns = without_unnamed_levels([], self._columns)
        self.intercept_, self.slopes_, self.n_terms_ = intercept, [], 0
        self.status_, self.shrinkage_, self._is_largest = "interrupted", 0.0, False
        self.cv_results_ = tabulate([], ())
        self.feature_importances_ = np.zeros(len(self._columns))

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

    def _requests(self, target: Target) -> Requests | None:
        requests = read_requests(self, self._columns)
        if requests is None:
            return None
        if (
            requests.forced
            and (needed := requests.forced.n_leaves - 1) > self.max_terms
        ):
            raise ValueError(
                f"forced_splits needs a max_terms of at least {needed}; got "
                f"{self.max_terms}."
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
