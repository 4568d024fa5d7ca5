"""The trees that choose their own size."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._classifier import DL85Classifier
from skgrove.tree_search._policy import DL85Policy
from skgrove.tree_search._regressor import DL85Regressor
from skgrove.tree_search._survival import DL85Survival
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.fitting.certifying import warn_of_one_label
from skgrove.tree_search.fitting.declaring import estimator
from skgrove.tree_search.fitting.goals import positive_class_for, reads_pos_label
from skgrove.tree_search.fitting.targets import CLASS_CRITERIA
from skgrove.tree_search.selection.base import BaseTreeCV
from skgrove.tree_search.selection.docstrings import with_cv_docs
from skgrove.tree_search.selection.scoring import SCORES_OF_ONE_CLASS
from skgrove.tree_search.table import encode_labels
from skgrove.tree_search.table.outcomes import read_outputs
from sklearn.base import ClassifierMixin, RegressorMixin

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCORE_OF_CRITERION = {
    "squared_error": "neg_mean_squared_error",
    "absolute_error": "neg_mean_absolute_error",
    "quantile": "minus the mean pinball loss",
    "poisson": "neg_mean_poisson_deviance",
}


@estimator
@with_cv_docs
class DL85ClassifierCV(ClassifierMixin, BaseTreeCV):
    """A small classification tree, sized and shrunk by cross-validation.

    In each fold, one search finds a :class:`DL85Classifier` of every size, and
    each is scored at several amounts of ``shrinkage``. The chosen size is then fitted
    on all the rows.

    Parameters
    ----------
    {parameters}
    criterion : {"auto", "gini", "log_loss", "misclassification", "f1"}, default="auto"
        The training error that the searches minimise, as in :class:`DL85Classifier`.
        ``"auto"`` is ``"gini"`` or, with a ``constraint``, ``"misclassification"``.
        With ``"f1"``, the default score is the F1 score.
    cost_matrix : array-like of shape (n_classes, n_classes) or None, default=None
        As in :class:`DL85Classifier`. The default score is then minus the mean cost.
    constraint : MinRecall, DemographicParity, EqualOpportunity or None, default=None
        As in :class:`DL85Classifier`. The default score is then minus the mean error or
        cost. A tree that misses the limit on held-out rows also pays what it would cost
        to make that up at random. With ``confidence``, the size is chosen without the
        rows that test the final labels.
    pos_label : label or None, default=None
        The positive class, as in :class:`DL85Classifier`, and of a ``scoring`` such as
        ``"f1"`` or ``"recall"``.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weights of each class's rows, in the fits and in the default
        score. The probabilities are then those of the reweighted rows.
    {monotonic_cst}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skgrove import DL85ClassifierCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DL85ClassifierCV().fit(X, y)
    >>> model.predict([[5.0, 3.4, 1.5, 0.2]]).tolist()
    [0]
    """

    criterion: str = "auto"
    class_weight: dict[Any, float] | str | None = None
    cost_matrix: Any = None
    constraint: RateConstraint | None = None
    pos_label: Any = None
    monotonic_cst: Any = None

    _tree_type = DL85Classifier
    _criteria = ("auto", *CLASS_CRITERIA, "f1")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        sensitive_features: Any = None,
        **params: Any,
    ) -> Self:
        """Choose the size and the shrinkage, then fit one tree on all the rows.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The training rows: numbers, booleans, categories and missing values.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts, in the fits and in the scores.
        groups : array-like of shape (n_samples,), default=None
            Passed to the splitter. If ``cv`` is a number, no group is split up.
        sensitive_features : array-like of shape (n_samples,), default=None
            Each row's group, for ``DemographicParity`` and ``EqualOpportunity``.
        **params
            With metadata routing, further arguments for the scorer or the splitter.

        Returns
        -------
        self
            The fitted estimator.
        """
        if groups is not None and getattr(self.constraint, "confidence", None):
            raise ValueError(
                "confidence cannot be used with groups: its test needs rows that are "
                "independent of each other."
            )
        self._fit(
            X, y, sample_weight, groups, params, sensitive_features=sensitive_features
        )
        warn_of_one_label(self.best_estimator_)
        return self

    score = BaseTreeCV.score

    def _new_tree(self) -> Any:
        tree = super()._new_tree()
        if self.criterion == "auto":
            tree.criterion = "gini" if self.constraint is None else "misclassification"
        if self._scores_one_class() and not reads_pos_label(tree):
            tree.pos_label = None
        return tree

    def _scores_one_class(self) -> bool:
        return isinstance(self.scoring, str) and self.scoring in SCORES_OF_ONE_CLASS

    def _scored_class(self, tree: Any) -> Any:
        # Of more than two classes, average precision is a mean over all.
        is_mean = self.scoring == "average_precision" and len(tree.classes_) > 2
        if not self._scores_one_class() or (is_mean and self.pos_label is None):
            return None
        name = f"scoring={self.scoring!r}"
        return tree.classes_[positive_class_for(name, self, tree.classes_)]

    def _plain_target(self, y: Any, tree: Any) -> Any:
        return tree.classes_[encode_labels(y, tree.classes_)]

    def _score_name(self) -> str:
        if self.cost_matrix is not None:
            return "mean cost, negated"
        if self.constraint is not None:
            return "error rate plus a charge for missing the limit, negated"
        return "f1" if self.criterion == "f1" else "neg_brier_score"

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted labels."""
        return self._exported_tree().classes_

    @property
    def train_rate_(self) -> float:
        """The training rows' F1 score, recall or gap, as in :class:`DL85Classifier`."""
        return self._exported_tree().train_rate_

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Give the shrunk share of each class in each row's leaf.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            The rows, with the columns that ``fit`` saw.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._exported_tree().predict_proba(X)


@estimator
@with_cv_docs
class DL85RegressorCV(RegressorMixin, BaseTreeCV):
    """A small regression tree, sized and shrunk by cross-validation.

    It is to :class:`DL85Regressor` what :class:`DL85ClassifierCV` is to the classifier.
    Under squared error, ``y`` may have several columns.

    Parameters
    ----------
    {parameters}
    criterion : str, default="squared_error"
        The training error that the searches minimise, as in :class:`DL85Regressor`.
        With ``scoring=None``, the held-out rows are scored by the same error.
    quantile : float, default=0.5
        What ``criterion="quantile"`` predicts, strictly between 0 and 1.
    {monotonic_cst}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from skgrove import DL85RegressorCV
    >>> X, y = [[x] for x in range(40)], [0.0] * 20 + [5.0] * 20
    >>> DL85RegressorCV().fit(X, y).get_n_leaves()
    2
    """

    criterion: str = "squared_error"
    quantile: float = 0.5
    monotonic_cst: Any = None

    _tree_type = DL85Regressor
    _criteria = tuple(_SCORE_OF_CRITERION)

    score = BaseTreeCV.score

    def _plain_target(self, y: Any, tree: Any) -> Any:
        outputs, _ = read_outputs(self, y)
        return outputs if tree.n_outputs_ > 1 else outputs[:, 0]

    def _score_name(self) -> str:
        return _SCORE_OF_CRITERION[self.criterion]

    @property
    def n_outputs_(self) -> int:
        """The number of targets."""
        return self._exported_tree().n_outputs_


@estimator
@with_cv_docs
class DL85PolicyCV(BaseTreeCV):
    """A small policy tree, whose size gives the most reward on held-out rows.

    It is to :class:`DL85Policy` what :class:`DL85ClassifierCV` is to the classifier.
    Rewards are noisy, so a larger tree is chosen only if it earns more than luck would.

    Parameters
    ----------
    {parameters}
    max_share : dict or None, default=None
        A budget for one of two actions, as in :class:`DL85Policy`. A tree that exceeds
        it on held-out rows is scored as if it served only some of its rows, at random.

    Attributes
    ----------
    actions_ : ndarray of shape (n_actions,)
        The column names of the rewards if they had any, else 0, 1, ...
    {attributes}

    Examples
    --------
    >>> from skgrove import DL85PolicyCV
    >>> X, rewards = [[x] for x in range(40)], [[0, 1]] * 20 + [[0, -1]] * 20
    >>> DL85PolicyCV().fit(X, rewards).predict([[5], [35]]).tolist()
    [1, 0]
    """

    max_share: Mapping[Any, float] | None = None

    _tree_type = DL85Policy

    def _score_name(self) -> str:
        return "mean reward"

    @property
    def actions_(self) -> NDArray[Any]:
        """The names or numbers of the actions."""
        return self._exported_tree().actions_


@estimator
@with_cv_docs
class DL85SurvivalCV(BaseTreeCV):
    """A small survival tree, whose size gives the least deviance on held-out rows.

    It is to :class:`DL85Survival` what :class:`DL85ClassifierCV` is to the classifier.
    The held-out deviance takes its baseline hazard from all the rows.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from skgrove import DL85SurvivalCV
    >>> X, y = [[0], [1]] * 30, [[1, 1.0], [0, 9.0]] * 30
    >>> DL85SurvivalCV().fit(X, y).get_n_leaves()
    2
    """

    _tree_type = DL85Survival

    def _score_name(self) -> str:
        return "mean deviance, negated"

    @property
    def unique_times_(self) -> NDArray[np.float64]:
        """The different training times, sorted."""
        return self._exported_tree().unique_times_

    def predict_survival_function(
        self, X: Any, return_array: bool = False
    ) -> NDArray[Any]:
        """Predict each row's chance of having had no event, as a function of time.

        With ``return_array``, give the chances at ``unique_times_`` instead. See
        :meth:`DL85Survival.predict_survival_function`.
        """
        return self._exported_tree().predict_survival_function(X, return_array)

    def plot_survival(self, *args: Any, **options: Any) -> "Axes":
        """Draw as :meth:`DL85Survival.plot_survival` does."""
        return self._exported_tree().plot_survival(*args, **options)
