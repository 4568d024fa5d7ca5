"""What the cross-validated trees share: ``fit``, and the way to the chosen tree."""

import math
from abc import ABCMeta, abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from skgrove.tree_search._format import FORMAT_VERSION, check_format_version
from skgrove.tree_search._messages import warn
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.export import ExportMixin
from skgrove.tree_search.fitting.client import ClientMixin
from skgrove.tree_search.fitting.parameters import (
    check_parameters,
    check_weights,
    depth_limit,
)
from skgrove.tree_search.fitting.size_path import MAX_PATH_LEAVES
from skgrove.tree_search.selection.effort import choose_efforts
from skgrove.tree_search.selection.folds import Fold, make_folds
from skgrove.tree_search.selection.results import plot_scores, tabulate
from skgrove.tree_search.selection.scoring import ScorerScore, SquaredErrorScore
from skgrove.tree_search.selection.validation import CrossValidation
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_MOST_LEAVES = 32
_DEFAULT_MIN_SUP = 5
_ROWS_PER_MIN_SUP = 60
"""On a small table, the default least leaf is one row for each so many."""


class BaseTreeCV(ClientMixin, ExportMixin, BaseEstimator, metaclass=ABCMeta):
    """Scores the best tree of each size in each fold, chooses, and fits on all rows.

    A parameter that ``_tree_type`` has too is passed on to it.
    """

    _tree_type: Any
    _score_name: str
    """What the score of squared error is called."""

    cv: Any
    scoring: Any
    max_depth: int | None
    max_leaf_nodes: int | None
    min_sup: float | None
    search: str
    criterion: str
    max_time: float | None
    verbose: int
    random_state: Any

    @abstractmethod
    def _plain_target(self, y: Any) -> NDArray[Any]:
        """``y`` as an array that scorers and splitters can read."""

    def _scoring(self) -> Any:
        """A scorer or its name; None for the squared error."""
        return self.scoring

    @property
    def _criteria(self) -> Any:
        return self._tree_type._criteria

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Choose the size and the shrinkage, then fit one tree on all the rows.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts, in the fits and in the scores.
        groups : array-like of shape (n_samples,), default=None
            Passed to the splitter. If ``cv`` is a number, no group is split up.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_parameters(self, skip={"min_sup"} if self.min_sup is None else ())
        model = self._new_tree()
        whole = model._prepare(X, y, sample_weight=sample_weight)
        least = math.ceil(whole.table.n_rows / _ROWS_PER_MIN_SUP)
        if self.min_sup is None and least < _DEFAULT_MIN_SUP:
            model.min_sup = least
            whole = model._prepare(whole.whole, y, sample_weight=sample_weight)
        if whole.candidates.stopped == "interrupted":
            raise KeyboardInterrupt
        y = self._plain_target(y)
        weights = check_weights(sample_weight, len(y))
        kept, is_stratified = whole.target.kept, is_classifier(self)
        folds = make_folds(
            self.cv, X, y, groups, kept, is_stratified, self.random_state
        )
        score_on: Any = partial(SquaredErrorScore, model, whole)
        scoring = self._scoring()
        if scoring is not None:
            given = None if sample_weight is None else weights
            score_on = partial(ScorerScore, model, scoring, X, y, given)

        validation = CrossValidation(model, whole, y, weights)
        efforts = choose_efforts(self.search, whole)
        scores = validation.score_folds(
            self._with_progress(folds), len(folds), efforts, score_on
        )
        with_penalty = scoring is None and groups is None
        effort, scores, chosen, _ = validation.select(efforts, scores, with_penalty)
        results = tabulate(scores, validation.amounts)
        index = chosen.size * len(validation.amounts) + chosen.amount
        validation.refit(results["params"][index] | effort.parameters())

        self.best_estimator_, self.search_ = model, effort.name
        self.cv_results_, self.best_index_ = results, index
        self.best_params_ = dict(results["params"][index])
        self.best_score_ = float(results["mean_test_score"][index])
        self.n_splits_ = len(scores)
        is_late = validation.ran_out_of_time or model.status_ == "time_limit"
        if is_late or validation.lacks_memory:
            limit = "max_time" if is_late else "max_memory"
            warn(
                f"{limit}={getattr(self, limit):g} ran out, so another run may choose "
                f"another tree. Raise {limit}, lower max_depth or max_leaf_nodes, or "
                "set search='narrow'.",
                ConvergenceWarning,
            )
        return self

    def _new_tree(self) -> Any:
        tree, own = self._tree_type(), self.get_params(deep=False)
        shared = own.keys() & tree.get_params(deep=False).keys() - {"verbose"}
        if self.min_sup is None:
            own["min_sup"] = _DEFAULT_MIN_SUP
        own["max_leaf_nodes"] = self._largest_size()
        return tree.set_params(**{name: own[name] for name in shared})

    def _largest_size(self) -> int:
        allowed = self.max_leaf_nodes or _DEFAULT_MOST_LEAVES
        largest = int(min(2 ** depth_limit(self), allowed))
        if largest > MAX_PATH_LEAVES:
            raise ValueError(
                f"{type(self).__name__} tries up to {MAX_PATH_LEAVES} leaves; got "
                f"max_leaf_nodes={self.max_leaf_nodes}."
            )
        return largest

    def _with_progress(self, folds: list[Fold]) -> Any:
        if not self.verbose:
            return folds
        # Imported late: in a notebook, the import looks for widgets and may warn.
        from tqdm.auto import tqdm

        return tqdm(folds, desc=type(self).__name__, unit="fold")

    def _exported_tree(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_

    def plot_validation(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw the held-out score against the number of leaves, with matplotlib.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.
        """
        check_is_fitted(self)
        scoring = self._scoring() or self._score_name
        name = scoring if isinstance(scoring, str) else "score"
        return plot_scores(self.cv_results_, self.best_index_, name, ax)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the target of each row with the chosen tree.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._exported_tree().predict(X)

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
        return self._exported_tree().apply(X)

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
        return self._exported_tree().decision_path(X)

    def get_depth(self) -> int:
        """Return the number of tests on the tree's longest path."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves of the tree."""
        return self.tree_.n_leaves

    @property
    def tree_(self) -> Tree:
        """The chosen tree as flat arrays."""
        return self._exported_tree().tree_

    @property
    def status_(self) -> str:
        """How the search of the chosen size, on all the rows, ended."""
        return self._exported_tree().status_

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the impurity that the tree's tests remove."""
        return self._exported_tree().feature_importances_

    @property
    def n_features_in_(self) -> int:
        """The number of columns in ``fit``."""
        return self._exported_tree().n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns in ``fit``, if they were all strings."""
        return self._exported_tree().feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        own = get_tags(self._tree_type(criterion=self.criterion))
        tags.input_tags = own.input_tags
        tags.target_tags.positive_only = own.target_tags.positive_only
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **super().__getstate__()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        check_format_version(state.pop("format_version"))
        super().__setstate__(state)
