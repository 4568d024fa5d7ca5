"""The classification and regression trees that choose their own size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._classifier import DL85Classifier
from skgrove.tree_search._regressor import DL85Regressor
from skgrove.tree_search.fitting.targets import CLASS_CRITERIA
from skgrove.tree_search.selection.base import BaseTreeCV
from skgrove.tree_search.selection.docstrings import with_cv_docs
from skgrove.tree_search.table import plain_labels, read_numbers
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import make_scorer, mean_pinball_loss

_SCORE_OF_CRITERION = {
    "absolute_error": "neg_mean_absolute_error",
    "poisson": "neg_mean_poisson_deviance",
}


@with_cv_docs
class DL85ClassifierCV(ClassifierMixin, BaseTreeCV):
    """A small classification tree, sized and shrunk by cross-validation.

    In each fold, one search finds a :class:`DL85Classifier` of every size, and
    each is scored at several amounts of ``shrinkage``. The chosen size is then fitted
    on all the rows.

    Parameters
    ----------
    {parameters}
    criterion : {"gini", "log_loss", "misclassification"}, default="gini"
        The training error that the searches minimise, as in :class:`DL85Classifier`.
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

    _tree_type = DL85Classifier
    _criteria = tuple(CLASS_CRITERIA)
    _score_name = "neg_brier_score"
    _criteria = tuple(CLASS_CRITERIA)

    def __init__(
        self,
        *,
        cv: Any = 5,
        scoring: Any = None,
        max_depth: int | None = 4,
        max_leaf_nodes: int | None = None,
        min_sup: float | None = None,
        max_thresholds: int | None = 8,
        categorical_features: Any = "from_dtype",
        search: str = "auto",
        max_time: float | None = 600.0,
        max_memory: float = 2048,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = 0,
        client: Any = None,
        criterion: str = "gini",
        class_weight: dict[Any, float] | str | None = None,
        monotonic_cst: Any = None,
    ) -> None:
        self.cv = cv
        self.scoring = scoring
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_sup = min_sup
        self.max_thresholds = max_thresholds
        self.categorical_features = categorical_features
        self.search = search
        self.max_time = max_time
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.client = client
        self.criterion = criterion
        self.class_weight = class_weight
        self.monotonic_cst = monotonic_cst

    def _plain_target(self, y: Any) -> NDArray[Any]:
        return plain_labels(y)

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted labels."""
        return self._exported_tree().classes_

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
            The accuracy, whatever ``scoring`` is.
        """
        return self._exported_tree().score(X, y, sample_weight)


@with_cv_docs
class DL85RegressorCV(RegressorMixin, BaseTreeCV):
    """A small regression tree, sized and shrunk by cross-validation.

    It is to :class:`DL85Regressor` what :class:`DL85ClassifierCV` is to the classifier.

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

    _tree_type = DL85Regressor
    _score_name = "neg_mean_squared_error"

    def __init__(
        self,
        *,
        cv: Any = 5,
        scoring: Any = None,
        max_depth: int | None = 4,
        max_leaf_nodes: int | None = None,
        min_sup: float | None = None,
        max_thresholds: int | None = 8,
        categorical_features: Any = "from_dtype",
        search: str = "auto",
        max_time: float | None = 600.0,
        max_memory: float = 2048,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = 0,
        client: Any = None,
        criterion: str = "squared_error",
        quantile: float = 0.5,
        monotonic_cst: Any = None,
    ) -> None:
        self.cv = cv
        self.scoring = scoring
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_sup = min_sup
        self.max_thresholds = max_thresholds
        self.categorical_features = categorical_features
        self.search = search
        self.max_time = max_time
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.client = client
        self.criterion = criterion
        self.quantile = quantile
        self.monotonic_cst = monotonic_cst

    def _plain_target(self, y: Any) -> NDArray[Any]:
        return read_numbers(self, y)

    def _scoring(self) -> Any:
        if self.scoring is not None or self.criterion == "squared_error":
            return self.scoring
        if self.criterion == "quantile":
            return make_scorer(
                mean_pinball_loss, greater_is_better=False, alpha=self.quantile
            )
        return _SCORE_OF_CRITERION[self.criterion]
