"""What the cross-validated trees share: ``fit``, and the way to the chosen tree."""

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
from skgrove.tree_search.fitting.parameters import (
    check_parameters,
    check_weights,
    depth_limit,
)
from skgrove.tree_search.fitting.size_path import MAX_PATH_LEAVES, search_sizes
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.rules import DiscrepancyRule
from skgrove.tree_search.selection.choice import SHRINKAGES, choose, weight_of_a_row
from skgrove.tree_search.selection.effort import choose_discrepancy
from skgrove.tree_search.selection.folds import Fold, make_folds
from skgrove.tree_search.selection.results import plot_scores, tabulate, usable_folds
from skgrove.tree_search.selection.scoring import ScorerScore, SquaredErrorScore
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_MOST_LEAVES = 32


class BaseTreeCV(ExportMixin, BaseEstimator, metaclass=ABCMeta):
    """Scores the best tree of each size in each fold, chooses, and fits on all rows.

    A parameter that ``_tree_type`` has too is passed on to it.
    """

    _tree_type: Any
    _score_name: str
    """What the score is called when ``scoring`` is None."""

    cv: Any
    scoring: Any
    max_depth: int | None
    max_leaf_nodes: int | None
    max_discrepancy: int | str | None
    max_time: float | None
    verbose: int
    random_state: Any

    @abstractmethod
    def _plain_target(self, y: Any) -> NDArray[Any]:
        """``y`` as an array that scorers and splitters can read."""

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
        check_parameters(self)
        largest = self._largest_size()
        model = self._new_tree()
        whole = model._prepare(X, y, sample_weight=sample_weight)
        y, kept = self._plain_target(y), whole.target.kept
        weights = check_weights(sample_weight, len(y))
        folds = make_folds(
            self.cv, X, y, groups, kept, is_classifier(self), self.random_state
        )
        amounts = SHRINKAGES * weight_of_a_row(whole.target.weights)
        model.set_params(
            max_leaf_nodes=largest, discrepancy=self._discrepancy_rule(whole)
        )

        scores, is_cut_short = [], bool(whole.candidates.stopped)
        for number, fold in enumerate(self._with_progress(folds)):
            if scores and whole.seconds >= whole.max_time:
                is_cut_short = True
                break
            # The last fit gets a share too.
            share = (whole.max_time - whole.seconds) / (len(folds) - number + 1)
            in_fold = weights * np.bincount(fold.train, minlength=len(y))
            training = _prepare_again(model, whole, y, in_fold, share)
            results = search_sizes(training, largest, partial(_run, model, training))
            is_cut_short |= any(r.status == "time_limit" for r in results.values())
            score: Any
            if self.scoring is None:
                score = SquaredErrorScore(model, whole, fold.test)
            else:
                given = None if sample_weight is None else weights
                score = ScorerScore(model, self.scoring, X, y, given, fold.test)
            scores.append(
                [score(model, training, r, amounts) for r in results.values()]
            )

        size, amount = choose(usable_folds(np.array(scores)))
        results_table = tabulate(np.array(scores), amounts)
        index = size * len(amounts) + amount
        model.set_params(**results_table["params"][index])
        training = _prepare_again(
            model, whole, y, weights, whole.max_time - whole.seconds
        )
        with model._open_search(training) as search:
            _run(model, training, search, training.max_time)
            model._adopt(training, training.result_of(search))

        self.best_estimator_ = model
        self.cv_results_, self.best_index_ = results_table, index
        self.best_params_ = dict(results_table["params"][index])
        self.best_score_ = float(results_table["mean_test_score"][index])
        self.n_splits_ = len(scores)
        if is_cut_short:
            warn(
                f"max_time={self.max_time:g} ran out during cross-validation, so "
                "another run may choose another tree. Raise max_time, or lower "
                "max_depth, max_leaf_nodes or max_discrepancy.",
                ConvergenceWarning,
            )
        else:
            model._report_status(search.lacks_memory)
        return self

    def _new_tree(self) -> Any:
        tree, own = self._tree_type(), self.get_params(deep=False)
        shared = own.keys() & tree.get_params(deep=False).keys() - {"verbose"}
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

    def _discrepancy_rule(self, whole: Training) -> DiscrepancyRule | None:
        limit: Any = self.max_discrepancy
        if limit == "auto":
            splits = whole.candidates.splits
            limit = choose_discrepancy(
                splits.n_rows, splits.n_splits, whole.settings.max_depth
            )
        if limit is None:
            return None
        return DiscrepancyRule(initial_value=limit, limit=limit)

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
        name = self.scoring if isinstance(self.scoring, str) else "score"
        name = self._score_name if self.scoring is None else name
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
        tags.input_tags = get_tags(self._tree_type()).input_tags
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **super().__getstate__()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        check_format_version(state.pop("format_version"))
        super().__setstate__(state)


def _prepare_again(
    model: Any,
    whole: Training,
    y: NDArray[Any],
    weights: NDArray[np.float64],
    seconds: float,
) -> Training:
    """Choose candidate splits for the rows with weight, in the table as it was read.

    So all folds agree on the classes and on each column's kind and levels.
    """
    max_time, model.max_time = model.max_time, max(seconds, 1e-9)
    training = model._prepare(whole.whole, y, sample_weight=weights)
    model.max_time = max_time
    return training


def _run(model: Any, training: Training, search: Any, max_time: float) -> None:
    model._run(search, training, max_time)
    if "interrupted" in (search.status, training.candidates.stopped):
        raise KeyboardInterrupt
