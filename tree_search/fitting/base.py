"""What the tree estimators share: their parameters, ``fit``, and prediction."""

import copy
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search._integrity import check_loaded_tree
from skgrove.tree_search._tree import Tree, decision_paths, feature_importances
from skgrove.tree_search.export import ExportMixin
from skgrove.tree_search.fitting.assembly import find_leaves
from skgrove.tree_search.fitting.client import ClientMixin
from skgrove.tree_search.fitting.combinations import check_combinations
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.monotonicity import read_monotonicity
from skgrove.tree_search.fitting.parameters import check_parameters, leaf_limit_name
from skgrove.tree_search.fitting.refitting import refit_tree
from skgrove.tree_search.fitting.running import controlled, report_status
from skgrove.tree_search.fitting.size_path import SizePath, gather_path, largest_size
from skgrove.tree_search.fitting.steering import (
    read_feature_costs,
    read_requests,
    total_fees,
)
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.fitting.training import Data, TargetMaker, Training, prepare
from skgrove.tree_search.fitting.warm_start import PausedSearch, describe_problem
from skgrove.tree_search.rules import Rule
from skgrove.tree_search.solver import Control, Search, Solution, solve_sizes
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.splits import DEFAULT_MAX_THRESHOLDS
from skgrove.tree_search.table import Table, check_weights, encode_table, read_table
from skgrove.tree_search.table.levels import forget_levels
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

Callback = Callable[[float, float, str], object]


@estimator
class BaseOptimalTree(ClientMixin, ExportMixin, VersionedEstimator, metaclass=ABCMeta):
    """Reads the table, runs the search and keeps its tree.

    A subclass says what the tree is fitted to, and what its leaves mean.
    """

    max_depth: int | None = 3
    min_sup: float = 1
    leaf_penalty: float = 0.0
    max_time: float | None = 600.0
    max_error: float | None = None
    max_memory: float | None = None
    max_thresholds: int | None = DEFAULT_MAX_THRESHOLDS
    thresholds: Any = None
    forced_splits: Any = None
    interaction_cst: Any = None
    feature_costs: Any = None
    categorical_features: Any = "from_dtype"
    level_sets: str = "all"
    heuristic: str = "information_gain"
    always_sort: bool = True
    fast_d2: bool = True
    similarity_lb: bool = True
    dynamic_branching: bool = True
    discrepancy: Rule | None = None
    topk: Rule | None = None
    gain: Rule | None = None
    purity: Rule | None = None
    restart: Rule | None = None
    rules: Sequence[Any] | None = None
    n_jobs: int | None = None
    warm_start: bool = False
    verbose: int = 0
    client: Any = None

    if TYPE_CHECKING:
        _columns: Columns = field(init=False)

    _criteria: ClassVar[Collection[str]] = ()
    """What ``criterion`` may be."""

    @abstractmethod
    def _read_target(
        self, table: Table, y: Any, weights: NDArray[np.float64], is_refit: bool
    ) -> TargetMaker:
        """Check ``y``, and any further arguments of ``fit``, which come as keywords.

        This sets the attributes that describe ``y``. For ``refit_leaves``, it reads
        ``y`` by those attributes instead.
        """

    def _describe_leaves(
        self, table: Table, target: Target, leaves: NDArray[np.intp]
    ) -> None:
        """Set the subclass's own attributes, given the leaves of the target's rows."""

    def _fit(self, X: Any, y: Any, callback: Callback | None, **params: Any) -> Self:
        def on_improvement(error: float, seconds: float) -> None:
            if callback is not None:
                callback(error, seconds, "budget_exhausted")

        check_parameters(self, self._criteria)
        with self._unchanged_on_failure(), controlled(self) as control:
            data = read_data(self, X, y, **params)
            # A paused search is recognised by its candidates, so they must be whole.
            may_stop = None if self.warm_start and "_paused" in vars(self) else control
            training = prepare(self, data, data.make_target(data.weights), may_stop)
            control = replace(control, on_improvement=on_improvement)
            training, solution = self._search(training, control)
            self._adopt(training, solution)
        if callback is not None:
            callback(self.train_error_, control.seconds, self.status_)
        report_status(self, solution, leaf_limit_name(self))
        return self

    def _search(
        self, training: Training, control: Control
    ) -> tuple[Training, Solution]:
        """Resume the paused search or start one; afterwards, pause it or close it."""
        is_kept = self.warm_start and training.candidates.stopped is None
        description = describe_problem(self, training) if is_kept else {}
        if paused := self.__dict__.pop("_paused", None):
            search = paused.resume(description, training)
        elif is_kept:
            search = Search.of(training.problem())
        else:
            training, search = _set_up_in_time(training, control)
        try:
            try:
                solution = search.run(training.limited(control))
            except KeyboardInterrupt:
                solution = search.solution._replace(status="interrupted")
            if is_kept:
                self._paused = PausedSearch(description, search)
        finally:
            if "_paused" not in vars(self):
                search.close()
        return training, training.qualified(solution)

    def _size_path(self, X: Any, y: Any, **params: Any) -> SizePath:
        check_parameters(self, self._criteria)
        blank, name = clone(self), leaf_limit_name(self)
        largest = largest_size(self, name)
        models, solutions = {}, {}
        with controlled(blank) as control:
            data = read_data(blank, X, y, **params)
            training = prepare(blank, data, data.make_target(data.weights), control)
            problem = training.problem().with_max_leaves(largest)
            for size, solution in solve_sizes(problem, training.limited(control)):
                solutions[size] = solution = training.qualified(solution)
                models[size] = model = fitted_copy(blank, training, solution)
                setattr(model, name, model.tree_.n_leaves)
        unproven = [each for each in solutions.values() if each.status != "optimal"]
        if unproven:
            report_status(self, unproven[-1], name)
        return gather_path([(objective_of(each), each) for each in models.values()])

    def _refit_leaves(self, X: Any, y: Any, sample_weight: Any, **params: Any) -> Self:
        check_is_fitted(self)
        other = copy.deepcopy(self)
        other.client = self.client
        table = encode_table(self, X, self._columns, np.arange(self.n_features_in_))
        weights = check_weights(sample_weight, table.n_rows)
        target = other._read_target(table, y, weights, True, **params)(weights)
        leaves = find_leaves(self.tree_, table)[target.kept]
        shrinkage = getattr(self, "shrinkage", 0)
        monotonicity = read_monotonicity(self, self._columns)
        other._set_tree(refit_tree(self.tree_, leaves, target, shrinkage, monotonicity))
        other.status_, other.lower_bound_ = "refitted", 0.0
        other.history_ = {name: column[:0] for name, column in self.history_.items()}
        other.statistics_["n_samples"] = len(leaves)
        other.__dict__.pop("objective_", None)
        other._describe_leaves(table, target, leaves)
        return other

    def _adopt(self, training: Training, solution: Solution) -> None:
        """Become the model of this solution."""
        tree, leaves = training.tree(solution)
        self.status_: str = solution.status
        self.exhaustive_splits_ = training.candidates.exhaustive
        self.history_ = {name: np.array(x) for name, x in solution.history.items()}
        # Scripts for pytrees-rs look for the further names.
        self.statistics_ = solution.statistics | {
            "restarts": solution.statistics["passes"],
            "search_space_size": solution.statistics["nodes"],
            "n_samples": len(leaves),
            "n_features": training.data.table.n_columns,
        }
        self._set_tree(training.shrunk(tree, getattr(self, "shrinkage", 0)))
        self.lower_bound_ = objective_of(self)
        if self.status_ != "optimal":
            self.lower_bound_ = min(solution.lower_bound, self.lower_bound_)
        self._describe_leaves(training.data.table, training.target, leaves)
        self._forget_levels()

    def _set_tree(self, tree: Tree) -> None:
        self.tree_ = tree
        self.train_error_ = float(tree.error[tree.is_leaf].sum())
        self.statistics_ = self.statistics_ | {"error": self.train_error_}

    @contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        """Keep the earlier model whole if this fit ends without a tree."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            if "_paused" not in vars(self):  # The search was resumed, and is closed.
                before.pop("_paused", None)
            self.__dict__ = before
            raise

    def _forget_levels(self) -> None:
        """Keep no list of a column's many levels: they may identify training rows."""
        self.tree_, self._columns, _ = forget_levels(self.tree_, self._columns, {})

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Find the leaf that each row reaches.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            Node numbers in ``tree_``.
        """
        check_is_fitted(self)
        table = encode_table(self, X, self._columns, self.tree_.feature)
        return find_leaves(self.tree_, table)

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """Find the nodes that each row passes through.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        sparse matrix of shape (n_samples, n_nodes)
            1 at each node from the root to the row's leaf.
        """
        leaves = self.apply(X)
        return decision_paths(self.tree_, leaves)

    def get_depth(self) -> int:
        """Return the number of tests on the tree's longest path."""
        check_is_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves of the tree."""
        check_is_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the tree's tests remove."""
        check_is_fitted(self)
        return feature_importances(self.tree_, self.n_features_in_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        # A paused search holds training rows, and cannot be pickled.
        return {k: x for k, x in super().__getstate__().items() if k != "_paused"}

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        if "tree_" in state:
            check_loaded_tree(
                state["tree_"], state["_columns"], state["n_features_in_"]
            )
        return state


Model = TypeVar("Model", bound=BaseOptimalTree)


def read_data(
    model: BaseOptimalTree,
    X: Any,
    y: Any,
    *options: str,
    sample_weight: Any = None,
    **params: Any,
) -> Data:
    """Read the arguments of ``fit``, and set the model's attributes that describe them.

    ``options`` are those of ``check_combinations`` that the caller adds.
    """
    table, model._columns = read_table(model, X, model.categorical_features)
    weights = check_weights(sample_weight, table.n_rows)
    make_target = model._read_target(table, y, weights, False, **params)
    monotonicity = read_monotonicity(model, model._columns)
    options += ("monotonic_cst",) * (monotonicity is not None)
    options += ("several targets",) * (getattr(model, "n_outputs_", 1) > 1)
    requests = read_requests(model, model._columns)
    check_combinations(model, *options, *(requests.options if requests else ()))
    return Data(table, model._columns, weights, make_target, monotonicity, requests)


def fitted_copy(blank: Model, training: Training, solution: Solution) -> Model:
    """The model of a solution. ``blank`` must have been given to ``read_data``."""
    model = clone(blank)
    vars(model).update(vars(blank) | vars(model))
    model._adopt(training, solution)
    return model


def with_tree(model: Model, tree: Tree, columns: Columns | None = None) -> Model:
    """A shallow copy of a fitted model, with another tree of the same training rows."""
    other = copy.copy(model)
    other._columns = columns or model._columns
    other._set_tree(tree)
    other._forget_levels()
    return other


def objective_of(model: BaseOptimalTree) -> float:
    """The training error of a fitted model, with its penalties and fees."""
    objective = model.train_error_ + float(model.leaf_penalty) * model.tree_.n_leaves
    if model.feature_costs is None:
        return objective
    costs = read_feature_costs(model.feature_costs, model._columns)
    return objective + total_fees(model.tree_, costs)


def _set_up_in_time(training: Training, control: Control) -> tuple[Training, Search]:
    """If setting up is stopped, fall back on the splits of the first tree alone."""
    candidates = training.candidates
    has_first_tree = candidates.start is not None and not training.data.forced
    if has_first_tree and candidates.stopped is None:
        try:
            return training, Search.of(training.problem(), control.deadline)
        except OutOfTime:
            training = training.cut_back("time_limit")
        except KeyboardInterrupt:
            training = training.cut_back("interrupted")
    return training, Search.of(training.problem())
