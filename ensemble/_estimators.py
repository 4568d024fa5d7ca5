"""The scikit-learn estimators around greedy selection."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search.table import read_labels, read_numbers
from sklearn.base import ClassifierMixin, RegressorMixin

from ._base import BaseEnsembleSelection

_DOCSTRING = """A weighted mean of {kind}s, chosen greedily from a pool.

    Each candidate is cross-validated, `greedy_selection` weights the out-of-fold
    {averaged}, and only the candidates with some weight are fitted on all the data.
    With ``n_draws``, the pool is made by resampling instead. A candidate that fails is
    left out, with a ``FitFailedWarning``. Candidates that `GreedyEnsemble` would refuse
    together, such as trees with a ``constraint``, are an error.

    Parameters
    ----------
    estimators : estimator, list of (str, estimator), GridSearchCV or RandomizedSearchCV
        The candidates. A search, fitted or not, gives one for each of its parameter
        settings. Its splitter replaces the default ``cv``; its ``scoring`` is not used.
    scoring : str or callable, default={scoring}
        A scikit-learn scorer name, or a ``scorer(estimator, X, y)``.{default_score}
    cv : int, splitter, iterable of splits or "prefit", default=5
        How to cross-validate. With ``"prefit"``, the candidates are fitted already
        and are selected on the data given to `fit`.
    n_rounds : int, default=25
        Number of greedy rounds, not counting the ``n_init`` members.
    max_members : int, default=None
        The most distinct models in the ensemble; see `greedy_selection`.
    n_draws : int, default=None
        Fit each candidate on this many random subsets of the rows and columns, and
        select among those fits. A member keeps its subset.
    max_samples : float or int, default=None
        The rows of a draw, as a share or a count; 0.6 by default. They are drawn
        without replacement, and each class keeps its share.
    max_features : float or int, default=None
        The columns of a draw, as a share or a count; 0.6 by default.
    coarse_draws : bool, default=True
        In draws, lower the ``max_thresholds`` of skgrove trees to 64 over the number
        of columns, and at least 7. It is far faster, and no worse on new rows. It does
        not apply if any tree's ``max_thresholds`` differs from its default.
    validation : {{"auto", "folds", "all_rows", "out_of_bag"}}, default="auto"
        The predictions that draws are selected on. ``"auto"`` is ``"all_rows"`` for the
        draws of one candidate, unless ``cv`` or ``groups`` is given, and else
        ``"folds"``. ``"out_of_bag"`` fits each draw once, and selects on the rows that
        it left out. The reported scores always come from rows that a draw did not see.
    n_init : int, default=0
        Start from this many of the best single candidates, and keep them all.
    n_bags : int, default=1
        Select in this many random subsets of the pool, and average the weights.
    bag_fraction : float, default=None
        Share of the pool in a bag. By default, all for one bag and half for more.
    n_jobs : int, default=None
        Number of joblib workers that fit the candidates.
    random_state : int, RandomState instance or None, default=None
        Seeds the bags, the draws, and the estimator in a draw if it has no seed.
        Other candidates and the splitter keep their own.
    verbose : int, default=0
        Show progress bars if positive.

    Attributes
    ----------
    ensemble_ : GreedyEnsemble
        The chosen members, fitted. One that reads only some columns is a
        `ColumnSubset`.
    weights_ : ndarray of shape (n_candidates,)
        Each candidate's weight.
    best_score_ : float
        The ensemble's score on rows that its members were not fitted on. Those rows
        also chose the weights.
    candidates_ : dict of columns
        Each candidate's ``name``, ``params``, own ``score``, ``weight`` and ``error``
        (None unless it failed), and with ``n_draws`` its ``draw``,
        ready for ``pandas.DataFrame``.
    round_scores_ : list of ndarray
        For each bag, the score after each round.
    round_members_ : list of ndarray
        For each bag, the number of distinct members after each round.
    validation_ : str
        How the pool was selected: as in ``validation``, or ``"prefit"``.{attributes}
    n_features_in_ : int
        Number of columns seen in `fit`, if ``X`` had columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they were strings.

    See Also
    --------
    greedy_selection : The selection alone, on stored predictions.
    """


class EnsembleSelectionClassifier(ClassifierMixin, BaseEnsembleSelection):
    __doc__ = _DOCSTRING.format(
        kind="classifier",
        averaged="probabilities",
        scoring='"neg_log_loss"',
        default_score="",
        attributes="\n    classes_ : ndarray of shape (n_classes,)\n"
        "        The labels, sorted.",
    )

    def __init__(
        self,
        estimators: Any,
        *,
        scoring: str | Callable = "neg_log_loss",
        cv: Any = 5,
        n_rounds: int = 25,
        max_members: int | None = None,
        n_draws: int | None = None,
        max_samples: float | None = None,
        max_features: float | None = None,
        coarse_draws: bool = True,
        validation: str = "auto",
        n_init: int = 0,
        n_bags: int = 1,
        bag_fraction: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.scoring = scoring
        self.cv = cv
        self.n_rounds = n_rounds
        self.max_members = max_members
        self.n_draws = n_draws
        self.max_samples = max_samples
        self.max_features = max_features
        self.coarse_draws = coarse_draws
        self.validation = validation
        self.n_init = n_init
        self.n_bags = n_bags
        self.bag_fraction = bag_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_target(
        self, y: ArrayLike, fitted: list[Any]
    ) -> tuple[NDArray, NDArray | None]:
        classes, positions = read_labels(self, y)
        labels = classes[positions]
        # Fitted models may know classes that these rows lack. One that shares no class
        # with them was fitted on other labels, and fails when its columns are aligned.
        for model in fitted:
            known = set(np.asarray(getattr(model, "classes_", [])).tolist())
            present = set(classes.tolist())
            if known & present and known - present:
                merged = np.union1d(classes, list(known - present))
                # scikit-learn's models turn nullable booleans and integers to floats.
                retyped = merged.astype(classes.dtype)
                classes = retyped if (retyped == merged).all() else merged
        return labels, classes

    @property
    def classes_(self) -> NDArray:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.ensemble_.classes_

    def predict_proba(self, X: Any) -> NDArray:
        """Average the chosen members' probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Passed to the members as it is.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            One column for each of ``classes_``.
        """
        return self._ensemble_for(X).predict_proba(X)

    def score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Compute the accuracy.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Passed to the members as it is.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights.

        Returns
        -------
        float
            The share of the rows, or of their weight, that is predicted right.
        """
        return self._ensemble_for(X).score(X, y, sample_weight)


class EnsembleSelectionRegressor(RegressorMixin, BaseEnsembleSelection):
    __doc__ = _DOCSTRING.format(
        kind="regressor",
        averaged="predictions",
        scoring=None,
        default_score="\n        By default, squared error; for candidates that"
        " predict a quantile, its loss.",
        attributes="",
    )

    def __init__(
        self,
        estimators: Any,
        *,
        scoring: str | Callable | None = None,
        cv: Any = 5,
        n_rounds: int = 25,
        max_members: int | None = None,
        n_draws: int | None = None,
        max_samples: float | None = None,
        max_features: float | None = None,
        coarse_draws: bool = True,
        validation: str = "auto",
        n_init: int = 0,
        n_bags: int = 1,
        bag_fraction: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.scoring = scoring
        self.cv = cv
        self.n_rounds = n_rounds
        self.max_members = max_members
        self.n_draws = n_draws
        self.max_samples = max_samples
        self.max_features = max_features
        self.coarse_draws = coarse_draws
        self.validation = validation
        self.n_init = n_init
        self.n_bags = n_bags
        self.bag_fraction = bag_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_target(
        self, y: ArrayLike, fitted: list[Any]
    ) -> tuple[NDArray, NDArray | None]:
        return read_numbers(self, y), None
