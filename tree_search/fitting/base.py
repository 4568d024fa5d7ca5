"""What the tree estimators share: one ``fit``, prediction and pickling."""

import inspect
import math
import time
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from skgrove.tree_search._format import (
    FORMAT_VERSION,
    check_format_version,
    parameter_defaults,
)
from skgrove.tree_search._integrity import check_loaded_tree
from skgrove.tree_search._messages import warn
from skgrove.tree_search._tree import decision_paths, feature_importances
from skgrove.tree_search.export import ExportMixin
from skgrove.tree_search.fitting.assembly import assemble_tree, find_leaves
from skgrove.tree_search.fitting.client import ClientMixin, connected
from skgrove.tree_search.fitting.monotonicity import read_monotonicity
from skgrove.tree_search.fitting.parameters import (
    check_parameters,
    depth_limit,
    solver_settings,
    thread_count,
)
from skgrove.tree_search.fitting.progress import progress_line
from skgrove.tree_search.fitting.shrinkage import shrink
from skgrove.tree_search.fitting.size_path import (
    SizePath,
    gather_path,
    largest_size,
    search_sizes,
)
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.fitting.training import Result, Training, describe_gap
from skgrove.tree_search.fitting.warm_start import (
    PausedSearch,
    describe_problem,
    resume,
)
from skgrove.tree_search.rules import Rule, build_rules
from skgrove.tree_search.solver import AnySearch
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.splits import (
    DEFAULT_MAX_THRESHOLDS,
    find_candidates,
)
from skgrove.tree_search.table import Table, encode_table, read_table
from skgrove.tree_search.table.levels import forget_levels
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

Callback = Callable[[float, float, str], object]


class BaseOptimalTree(ClientMixin, ExportMixin, BaseEstimator, metaclass=ABCMeta):
    """Reads the table, runs the search and keeps its tree.

    A subclass says what the tree is fitted to, and what its leaves mean.
    """

    _leaf_limit = "max_leaf_nodes"
    """The name of the parameter that limits the leaves."""

    _criteria: Collection[str] = ()
    """What ``criterion`` may be."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Working this out anew for each get_params is most of the time of a clone.
        if cls.__module__.startswith("skgrove."):
            cls.__init__.__signature__ = inspect.signature(cls.__init__)  # type: ignore[attr-defined]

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
    ) -> None:
        self.max_depth = max_depth
        self.min_sup = min_sup
        self.leaf_penalty = leaf_penalty
        self.max_time = max_time
        self.max_error = max_error
        self.max_memory = max_memory
        self.max_thresholds = max_thresholds
        self.categorical_features = categorical_features
        self.heuristic = heuristic
        self.always_sort = always_sort
        self.fast_d2 = fast_d2
        self.similarity_lb = similarity_lb
        self.dynamic_branching = dynamic_branching
        self.discrepancy = discrepancy
        self.topk = topk
        self.gain = gain
        self.purity = purity
        self.restart = restart
        self.rules = rules
        self.n_jobs = n_jobs
        self.warm_start = warm_start
        self.verbose = verbose
        self.client = client

    @abstractmethod
    def _read(self, X: Any, y: Any, **fit_params: Any) -> tuple[Table, Target]:
        """Validate the arguments of ``fit``. The table comes from ``_read_table``."""

    def _describe_leaves(self, table: Table) -> None:
        """Set the subclass's own attributes, given ``tree_`` and every training row."""

    def _require_additive(self, method: str) -> None:
        """Refuse a method that needs the best tree to be made of the best subtrees."""

    def _read_table(self, X: Any) -> Table:
        if isinstance(X, Table):  # Cross-validation reads once, and prepares each fold.
            return X
        table, self._columns = read_table(self, X, self.categorical_features)
        return table

    def _fit(
        self, X: Any, y: Any, callback: Callback | None, **fit_params: Any
    ) -> Self:
        with self._unchanged_on_failure(), ExitStack() as stack:
            training = self._prepare(X, y, **fit_params)
            try:
                search = stack.enter_context(self._open_search(training, may_stop=True))
            except (OutOfTime, KeyboardInterrupt) as stop:
                status = "time_limit" if isinstance(stop, OutOfTime) else "interrupted"
                training = training.cut_back(self._columns, status)
                search = stack.enter_context(self._open_search(training))
            self._run(search, training, training.max_time, callback)
            self._adopt(training, training.result_of(search))
        if callback is not None:
            callback(self.train_error_, training.seconds, self.status_)
        self._report_status(search.lacks_memory)
        return self

    def _size_path(self, X: Any, y: Any, **fit_params: Any) -> SizePath:
        check_parameters(self)
        self._require_additive("size_path")
        name = self._leaf_limit
        largest = largest_size(depth_limit(self), getattr(self, name), name)
        blank = clone(self)
        training = blank._prepare(X, y, **fit_params)
        results = search_sizes(
            training, largest, lambda search, until: blank._run(search, training, until)
        )
        models = []
        for result in results.values():
            model = blank._blank_copy()
            model._adopt(training, result)
            setattr(model, name, model.tree_.n_leaves)
            models.append(model)
        for status in "interrupted", "time_limit":
            unproven = [model for model in models if model.status_ == status]
            if unproven:
                unproven[-1]._report_status()
        return gather_path(models, float(self.leaf_penalty))

    def _prepare(self, X: Any, y: Any, **fit_params: Any) -> Training:
        """Check the arguments, read the table and choose the candidate splits.

        This sets the attributes that describe the table and the target.
        """
        started = time.perf_counter()
        check_parameters(self)
        make_rules = partial(
            build_rules,
            discrepancy=self.discrepancy,
            topk=self.topk,
            gain=self.gain,
            purity=self.purity,
            restart=self.restart,
            rules=self.rules,
        )
        rules = make_rules()
        whole, target = self._read(X, y, **fit_params)
        target.monotonicity = read_monotonicity(self, self._columns)
        has_all_rows = len(target.kept) == whole.n_rows
        table = whole if has_all_rows else whole.take_rows(target.kept)
        settings = solver_settings(self, target)
        max_time = self.max_time or math.inf
        # A paused search is found again by its candidates, so they must be whole.
        is_resumed = self.warm_start and "_paused" in vars(self)
        candidates = find_candidates(
            table,
            self._columns,
            target.guide,
            settings,
            self.max_thresholds,
            None if is_resumed else started + max_time,
            target.node_errors,
        )
        max_time = 0.0 if candidates.stopped else max_time
        return Training(
            whole,
            table,
            target,
            candidates,
            settings,
            rules,
            started,
            max_time,
            make_rules,
        )

    def _blank_copy(self) -> Self:
        """After ``_prepare``, a copy that can ``_adopt`` a tree of its own."""
        other = clone(self)
        vars(other).update(vars(self) | vars(other))
        return other

    def _adopt(self, training: Training, result: Result) -> None:
        """Become the model of this tree."""
        table, target, candidates = training.table, training.target, training.candidates
        tree = assemble_tree(result.tree, candidates, table, self._columns, target)
        self.tree_ = shrink(tree, getattr(self, "shrinkage", 0), target)
        self.status_: str = result.status
        self.train_error_ = float(tree.error[tree.is_leaf].sum())
        self.lower_bound_ = self._objective()
        if self.status_ != "optimal":
            self.lower_bound_ = min(result.lower_bound, self.lower_bound_)
        self.exhaustive_splits_ = candidates.exhaustive
        self.history_ = {name: np.array(x) for name, x in result.history.items()}
        self.statistics_ = dict(result.statistics)
        # The names under which scripts for pytrees-rs look for these.
        self.statistics_.update(
            error=self.train_error_,
            restarts=self.statistics_["passes"],
            search_space_size=self.statistics_["nodes"],
            n_samples=table.n_rows,
            n_features=table.n_columns,
        )
        self._describe_leaves(training.whole)
        self._forget_levels()

    def _objective(self) -> float:
        return self.train_error_ + float(self.leaf_penalty) * self.tree_.n_leaves

    def _report_status(self, lacks_memory: bool = False) -> None:
        """Pass Ctrl-C on, or warn of a proof that a limit cut short."""
        if self.status_ == "interrupted":
            raise KeyboardInterrupt
        if self.status_ != "time_limit" and not lacks_memory:
            return
        limit = "max_memory" if lacks_memory else "max_time"
        what = "error with penalties" if self.leaf_penalty else "error"
        warn(
            f"{limit}={getattr(self, limit):g} ran out before the tree was proven "
            f"optimal: its {what} is {self._objective():.6g} "
            f"({describe_gap(self._objective(), self.lower_bound_)}). "
            f"Raise {limit}, or lower max_depth or {self._leaf_limit}.",
            ConvergenceWarning,
        )

    @contextmanager
    def _unchanged_on_failure(self) -> Iterator[None]:
        """Keep the earlier model whole if this fit ends without a tree."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            if "_paused" not in vars(self):  # It was taken up, and has been closed.
                before.pop("_paused", None)
            self.__dict__ = before
            raise

    @contextmanager
    def _open_search(
        self, training: Training, may_stop: bool = False
    ) -> Iterator[AnySearch]:
        """Resume the paused search or start one; afterwards, pause or close it."""
        may_resume = self.warm_start and training.candidates.stopped is None
        problem = describe_problem(self, training) if may_resume else {}
        if paused := self.__dict__.pop("_paused", None):
            search = resume(paused, problem, training)
        else:
            search = training.new_search(may_stop=may_stop and not may_resume)
        try:
            yield search
            if may_resume:
                self._paused = PausedSearch(problem, search)
        finally:
            if "_paused" not in vars(self):
                search.close()

    def _run(
        self,
        search: AnySearch,
        training: Training,
        max_time: float,
        callback: Callback | None = None,
    ) -> None:
        """Search until there is a status; Ctrl-C gives the status "interrupted"."""

        def on_improvement(error: float, seconds: float) -> None:
            if callback is not None:
                callback(error, seconds, "budget_exhausted")

        line = progress_line(type(self).__name__) if self.verbose else nullcontext()
        with connected(self.client) as client, line as show:
            try:
                search.run(
                    started=training.started,
                    max_time=max_time,
                    max_error=self.max_error,
                    n_threads=thread_count(self.n_jobs),
                    on_improvement=None if callback is None else on_improvement,
                    on_progress=show,
                    client=client,
                    n_remote_threads=self.n_jobs,
                )
            except KeyboardInterrupt:
                if search.status != "interrupted":
                    raise
            if show is not None and search.history["error"]:
                show(search.progress(training.seconds))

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
        state = {"format_version": FORMAT_VERSION, **super().__getstate__()}
        state.pop("_paused", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("format_version")
        check_format_version(version)
        if version < FORMAT_VERSION:
            state = parameter_defaults(type(self)) | state
        if "tree_" in state:
            tree, columns = state["tree_"], state["_columns"]
            check_loaded_tree(tree, columns, state["n_features_in_"])
        super().__setstate__(state)
