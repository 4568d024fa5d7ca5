"""What the two ensemble estimators share."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MetaEstimatorMixin, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring, get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, _safe_indexing, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _plots
from ._candidates import (
    SEARCHES,
    Candidate,
    Failure,
    fit_clone,
    has_input_tag,
    join_folds,
    list_candidates,
    named_pairs,
    predict_fold,
    predict_rows,
    run_all,
)
from ._combiner import GreedyEnsemble
from ._inputs import Pool, check_pool, check_weights
from ._metrics import (
    Scoring,
    Truth,
    estimator_scoring,
    is_regression_scorer,
    named_scoring,
)
from ._pickling import VersionedEstimator
from ._selection import Plan, Selection, select


class BaseEnsembleSelection(MetaEstimatorMixin, VersionedEstimator):
    """Predict out of fold, select, and refit the chosen candidates."""

    estimators: Any
    scoring: Any
    cv: Any
    n_rounds: int
    n_init: int
    n_bags: int
    bag_fraction: float | None
    n_jobs: int | None
    random_state: Any
    verbose: int

    def _check_target(
        self, y: ArrayLike, fitted: list[Any]
    ) -> tuple[NDArray, NDArray | None]:
        """Return the clean target, and the classes of it and of the fitted models."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Select among the candidates, and fit the chosen ones on all the data.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Anything that the candidates accept; they get its rows unconverted.
        y : array-like of shape (n_samples,)
            The labels or targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights, for the score and for each candidate's ``fit``.
        groups : array-like of shape (n_samples,), default=None
            Group labels for the splitter.

        Returns
        -------
        self
            The fitted estimator.
        """
        plan = Plan(
            self.n_rounds,
            self.n_init,
            self.n_bags,
            self.bag_fraction,
            self.random_state,
            None,
        )
        scorer = self._check_scoring()
        candidates = list_candidates(self.estimators, list(self.get_params(deep=False)))
        models = [candidate.estimator for candidate in candidates]
        prefit = isinstance(self.cv, str) and self.cv == "prefit"
        if prefit and isinstance(self.estimators, SEARCHES):
            raise ValueError(
                "cv='prefit' needs a list of fitted models in estimators: a search "
                "does not keep its fitted candidates."
            )
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None."
            )
        target, classes = self._check_target(y, models if prefit else [])
        rows_of_X, target, groups = indexable(X, target, groups)
        weight = None
        if sample_weight is not None:
            weight = check_weights(sample_weight, len(target), "sample_weight")
        truth = Truth(target, weight, classes)

        if prefit:
            rows = np.arange(len(target))
            tasks = [(model, X, len(target), classes) for model in models]
            outcomes = self._run(predict_rows, tasks, "Predicting")
        else:
            rows, outcomes = self._predict_out_of_fold(models, rows_of_X, truth, groups)
        scoring_for = _scoring_on(rows, scorer, rows_of_X, truth)

        members = dict(enumerate(models)) if prefit else {}
        while True:  # a chosen candidate that fails to refit calls for a new selection
            alive = _survivors(candidates, outcomes)
            pool = check_pool(outcomes[j] for j in alive)
            selection = select(pool, scoring_for, plan, with_own_scores=True)
            chosen = alive[selection.weights > 0]
            missing = [j for j in chosen if j not in members]
            refits = [(models[j], X, target, weight) for j in missing]
            fitted = self._run(fit_clone, refits, "Refitting")
            for j, model in zip(missing, fitted, strict=True):
                if isinstance(model, Failure):
                    outcomes[j] = model
                else:
                    members[j] = model
            if all(j in members for j in chosen):
                break

        if len(alive) < len(candidates):
            warnings.warn(
                f"{len(candidates) - len(alive)} of {len(candidates)} candidates "
                f"failed and were left out:\n{_list_failures(candidates, outcomes)}",
                FitFailedWarning,
                stacklevel=2,
            )
        validate_data(self, X, skip_check_array=True)
        self._record(candidates, outcomes, alive, selection)
        self.ensemble_ = GreedyEnsemble(
            [members[j] for j in chosen],
            self.weights_[chosen],
            "regression" if classes is None else "classification",
            classes,
        )
        return self

    def _check_scoring(self) -> str | Callable:
        """Return a name that suits the task, or a ``scorer(estimator, X, y)``."""
        if callable(self.scoring):
            return check_scoring(scoring=self.scoring)
        if not isinstance(self.scoring, str):
            raise ValueError(
                f"scoring must be a scorer or its name, got {self.scoring!r}."
            )
        scorer = get_scorer(self.scoring)
        if is_classifier(self):  # a regression score applies to the predicted labels
            return scorer if is_regression_scorer(self.scoring) else self.scoring
        if not is_regression_scorer(self.scoring):
            raise ValueError(f"scoring={self.scoring!r} is not a regression score.")
        return self.scoring

    def _run(self, function: Callable, tasks: list[Any], title: str) -> list[Any]:
        progress = title if self.verbose and tasks else None
        return run_all(function, tasks, n_jobs=self.n_jobs, progress=progress)

    def _predict_out_of_fold(
        self, models: list[Any], X: Any, truth: Truth, groups: ArrayLike | None
    ) -> tuple[NDArray, list[Any]]:
        """Return the rows of the test folds, end to end, and predictions for them."""
        splitter = check_cv(self.cv, truth.y, classifier=is_classifier(self))
        numbers = np.arange(len(truth.y))
        splits = [
            (numbers[train], numbers[test])
            for train, test in splitter.split(X, truth.y, groups)
            if len(numbers[test])
        ]
        if not splits:
            raise ValueError(f"cv={self.cv!r} gave no rows to test on.")
        tasks = [
            (model, X, truth.y, truth.sample_weight, train, test, truth.classes)
            for model in models
            for train, test in splits
        ]
        folds = self._run(predict_fold, tasks, "Cross-validating")
        outcomes = []
        while folds:  # freed as they are joined, so that the pool is held once
            outcomes.append(join_folds(folds[: len(splits)]))
            del folds[: len(splits)]
        return np.concatenate([test for _, test in splits]), outcomes

    def _record(
        self,
        candidates: list[Candidate],
        outcomes: list[Any],
        alive: NDArray,
        selection: Selection,
    ) -> None:
        self.weights_ = np.zeros(len(candidates))
        self.weights_[alive] = selection.weights
        scores = np.full(len(candidates), np.nan)
        scores[alive] = selection.own_scores
        self.best_score_ = selection.score
        self.round_scores_ = selection.round_scores
        self.candidates_: dict[str, Any] = {
            "name": [candidate.name for candidate in candidates],
            "params": [candidate.params for candidate in candidates],
            "score": scores,
            "weight": self.weights_.copy(),
            "error": [o.message if isinstance(o, Failure) else None for o in outcomes],
        }

    def predict(self, X: Any) -> NDArray:
        """Predict with the weighted mean of the chosen members.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Passed to the members as it is.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels or values.
        """
        check_is_fitted(self)
        return self.ensemble_.predict(X)

    def plot_history(self, ax: Any = None) -> Any:
        """Plot the validation score against the round, one line for each bag.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        check_is_fitted(self)
        name = self.scoring if isinstance(self.scoring, str) else "score"
        return _plots.plot_rounds(self.round_scores_, self.best_score_, name, ax)

    def plot_weights(self, ax: Any = None) -> Any:
        """Plot the weights of the chosen members, heaviest first.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        matplotlib Axes
            The axes drawn on.
        """
        check_is_fitted(self)
        return _plots.plot_weights(self.candidates_["name"], self.weights_, ax)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Include each listed estimator by name, and its own as ``name__parameter``.

        Returns
        -------
        dict
            The values by name.
        """
        params = super().get_params(deep=deep)
        for name, estimator in named_pairs(self.estimators) if deep else []:
            params.setdefault(name, estimator)
            if hasattr(estimator, "get_params"):
                params |= {f"{name}__{k}": v for k, v in estimator.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, or replace listed estimators by name.

        Parameters
        ----------
        **params : dict
            The new values, under the names that `get_params` gives.

        Returns
        -------
        self
            The changed estimator.
        """
        self.estimators = params.pop("estimators", self.estimators)
        pairs = named_pairs(self.estimators)
        if any(name in params for name, _ in pairs):
            self.estimators = [(name, params.pop(name, old)) for name, old in pairs]
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        models = [estimator for _, estimator in named_pairs(self.estimators)]
        if isinstance(self.estimators, SEARCHES):
            models = [self.estimators.estimator]
        # A candidate that refuses the input is left out, so one that takes it will do.
        for tag in ("allow_nan", "sparse"):
            setattr(tags.input_tags, tag, any(has_input_tag(m, tag) for m in models))
        for tag in ("pairwise", "positive_only"):
            shared = bool(models) and all(has_input_tag(m, tag) for m in models)
            setattr(tags.input_tags, tag, shared)
        return tags


def _scoring_on(
    rows: NDArray, scorer: str | Callable, X: Any, truth: Truth
) -> Callable[[Pool], Scoring]:
    weight = truth.sample_weight
    if weight is not None:
        weight = check_weights(weight[rows], len(rows), "The test rows' sample_weight")
    truth = Truth(truth.y[rows], weight, truth.classes)
    if isinstance(scorer, str):
        return partial(named_scoring, truth=truth, name=scorer)
    X = _safe_indexing(X, rows)
    return partial(estimator_scoring, truth=truth, scorer=scorer, X=X)


def _survivors(candidates: list[Candidate], outcomes: list[Any]) -> NDArray:
    alive = np.flatnonzero([not isinstance(o, Failure) for o in outcomes])
    if not len(alive):
        kind = TypeError if all(o.is_type_error for o in outcomes) else ValueError
        raise kind(f"Every candidate failed:\n{_list_failures(candidates, outcomes)}")
    return alive


def _list_failures(candidates: list[Candidate], outcomes: list[Any]) -> str:
    names_by_message: dict[str, list[str]] = {}
    for candidate, outcome in zip(candidates, outcomes, strict=True):
        if isinstance(outcome, Failure):
            names_by_message.setdefault(outcome.message, []).append(candidate.name)
    return "\n".join(
        f"{', '.join(names)}: {message}" for message, names in names_by_message.items()
    )
