"""What the cross-validated trees share: ``fit``, and the way to the chosen tree."""

import math
from abc import ABCMeta
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search._messages import warn
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.export import ExportMixin
from skgrove.tree_search.fitting.base import read_data
from skgrove.tree_search.fitting.client import ClientMixin
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.parameters import check_parameters, depth_limit
from skgrove.tree_search.fitting.progress import ProgressBar
from skgrove.tree_search.fitting.running import controlled, describe_limit
from skgrove.tree_search.fitting.size_path import MAX_PATH_LEAVES
from skgrove.tree_search.fitting.training import prepare
from skgrove.tree_search.selection.effort import choose_efforts, folds_worth_scoring
from skgrove.tree_search.selection.folds import make_folds
from skgrove.tree_search.selection.results import plot_scores, tabulate
from skgrove.tree_search.selection.routing import route, router_of
from skgrove.tree_search.selection.scoring import ScorerScore, TargetScore
from skgrove.tree_search.selection.validation import CrossValidation
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_MOST_LEAVES = 32
_DEFAULT_MIN_SUP = 5
_ROWS_PER_MIN_SUP = 60
"""On a small table, the default least leaf is one row for each so many."""


@estimator
class BaseTreeCV(ClientMixin, ExportMixin, VersionedEstimator, metaclass=ABCMeta):
    """Scores the best tree of each size in each fold, chooses, and fits on all rows.

    A parameter that ``_tree_type`` has too is passed on to it.
    """

    cv: Any = None
    scoring: Any = None
    max_depth: int | None = 4
    max_leaf_nodes: int | None = None
    min_sup: float | None = None
    max_thresholds: int | None = 8
    thresholds: Any = "round"
    forced_splits: Any = None
    interaction_cst: Any = None
    feature_costs: Any = None
    categorical_features: Any = "from_dtype"
    level_sets: str = "justified"
    search: str = "auto"
    max_time: float | None = 600.0
    max_memory: float | None = None
    n_jobs: int | None = None
    verbose: int = 0
    random_state: Any = 0
    client: Any = None

    _tree_type: ClassVar[Any]
    _criteria: ClassVar[tuple[str, ...]] = ()

    # Groups that reach a meta-estimator must stay together in these folds too.
    __metadata_request__fit: ClassVar = {"groups": True}

    def _score_name(self) -> str:
        """What the default score is called."""
        raise NotImplementedError

    def _plain_target(self, y: Any, tree: Any) -> Any:
        """``y`` as scorers and splitters can read it, once ``tree`` has read it."""
        return y

    def _scored_class(self, tree: Any) -> Any:
        """The label that ``scoring`` takes to be positive, if it needs one."""
        return None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        **params: Any,
    ) -> Self:
        """Choose the size and the shrinkage, then fit one tree on all the rows.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like
            The target, in any form that the single tree takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts, in the fits and in the scores.
        groups : array-like of shape (n_samples,), default=None
            Passed to the splitter. If ``cv`` is a number, no group is split up.
        **params
            With metadata routing, further arguments for the scorer or the splitter.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight, groups, params)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        params: dict[str, Any],
        **tree_params: Any,
    ) -> Self:
        check_parameters(self, self._criteria)
        predicts_y = is_classifier(self) or is_regressor(self)
        if isinstance(self.scoring, str) and not predicts_y:
            raise ValueError(
                f"scoring={self.scoring!r} compares predictions with y, but "
                f"{type(self).__name__} does not predict y. Pass None, or a function "
                "of (estimator, X, y)."
            )
        tree, bar = self._new_tree(), ProgressBar(type(self).__name__, self.verbose)
        with bar, controlled(self, bar) as control:
            data = read_data(tree, X, y, sample_weight=sample_weight, **tree_params)
            target = data.make_target(data.weights)
            if self.min_sup is None:
                least = math.ceil(len(target.kept) / _ROWS_PER_MIN_SUP)
                tree.min_sup = min(least, _DEFAULT_MIN_SUP)
            weights = None if sample_weight is None else data.weights
            own = {"sample_weight": weights, "groups": groups, **tree_params}
            to_scorer, to_splitter = route(self, params, own)
            y = self._plain_target(y, tree)
            is_default_cv = self.cv is None and groups is None
            folds = make_folds(
                self.cv,
                X,
                y,
                to_splitter,
                target.kept,
                is_classifier(self),
                self.random_state,
                folds_worth_scoring(target) if is_default_cv else None,
            )
            whole = prepare(tree, data, target, control)
            score_on: Any = partial(TargetScore, whole)
            if self.scoring is not None:
                positive = self._scored_class(tree)
                score_on = partial(
                    ScorerScore, tree, self.scoring, positive, X, y, to_scorer
                )

            efforts = choose_efforts(self.search, whole)
            validation = CrossValidation(tree, whole, efforts, control, bar)
            scores = validation.score_folds(folds, score_on)
            selection = validation.select(
                scores, self.scoring is None and groups is None
            )
            results = tabulate(selection.scores, validation.sizes, validation.amounts)
            size, amount, _ = selection.chosen
            index = size * len(validation.amounts) + amount
            model = validation.final_model(selection, results["params"][index])
            bar.show(1, f"{model.get_n_leaves()} leaves")

        if model.status_ == "budget_exhausted" and not validation.lacks_memory:
            model.status_ = "narrow_by_design"
        self.best_estimator_, self.search_ = model, selection.effort.name
        self.cv_results_, self.best_index_ = results, index
        self.best_params_ = dict(results["params"][index])
        self.best_score_ = float(results["mean_test_score"][index])
        self.n_splits_ = len(selection.scores)
        self._warn_of_limits(validation)
        return self

    def _warn_of_limits(self, validation: CrossValidation) -> None:
        if validation.ran_out_of_time or validation.lacks_memory:
            name, limit = describe_limit(self, not validation.ran_out_of_time)
            warn(
                f"{limit} ran out, so another run may choose another tree; "
                f"it scored {self.n_splits_} of the folds. Raise {name}, lower "
                "max_depth or max_leaf_nodes, or set search='narrow'.",
                ConvergenceWarning,
            )
        elif self.get_n_leaves() == self._largest_size() > 2:
            is_full = self._largest_size() == 2 ** depth_limit(self)
            warn(
                f"The best size is the largest that was tried, {self._largest_size()} "
                "leaves, so a larger tree may predict better. To try one, raise "
                f"{'max_depth' if is_full else 'max_leaf_nodes'}."
            )

    def _new_tree(self) -> Any:
        tree, own = self._tree_type(), self.get_params(deep=False)
        shared = own.keys() & tree.get_params(deep=False).keys() - {"verbose"}
        own |= {"min_sup": self.min_sup or 1, "max_leaf_nodes": self._largest_size()}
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

    def get_metadata_routing(self) -> MetadataRouter:
        """Say which arguments of ``fit`` go to the scorer and to the splitter."""
        return router_of(self)

    def refit_leaves(
        self, X: Any, y: Any, sample_weight: Any = None, **params: Any
    ) -> Any:
        """Give a new model with the same tests, and leaves fitted to other rows.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like
            Their target.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts. A row of weight zero is left out.
        **params
            Any further arguments of the single tree, such as ``sensitive_features``.

        Returns
        -------
        estimator
            What ``best_estimator_.refit_leaves`` gives: a single tree, with the chosen
            shrinkage.
        """
        return self._exported_tree().refit_leaves(X, y, sample_weight, **params)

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
        scoring = self.scoring or self._score_name()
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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the chosen tree's own score, whatever ``scoring`` is.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.
        y : array-like
            Their target, in any form that ``fit`` takes.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.

        Returns
        -------
        float
            The accuracy, R², mean reward or concordance index.
        """
        return float(self._exported_tree().score(X, y, sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tree = self._tree_type()
        shared = vars(tree).keys() & vars(self).keys()
        own = get_tags(tree.set_params(**{name: vars(self)[name] for name in shared}))
        tags.input_tags, tags.target_tags = own.input_tags, own.target_tags
        tags.classifier_tags = own.classifier_tags
        return tags
