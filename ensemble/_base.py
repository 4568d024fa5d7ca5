"""What the two ensemble estimators share."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search.table import (
    check_names,
    check_weights,
    column_names,
    record_names,
)
from skgrove.tree_search.table.containers import frame_library
from sklearn.base import MetaEstimatorMixin, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring, get_scorer, make_scorer, mean_pinball_loss
from sklearn.utils import Tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from . import _plots
from ._candidates import (
    Candidate,
    fit_clone,
    given_estimators,
    has_input_tag,
    list_candidates,
    named_pairs,
)
from ._column_options import picks_columns
from ._combiner import GreedyEnsemble
from ._draws import Draws
from ._exports import TreeExportsMixin
from ._inputs import Pool, check_pool, metadata_of_rows, rows_of
from ._jobs import Failure, run_all
from ._member_labels import label_members
from ._members import Predictor, check_promises, find_predictors, shared_quantile
from ._metrics import (
    Scoring,
    Truth,
    check_takes_weights,
    estimator_scoring,
    is_regression_scorer,
    named_scoring,
)
from ._out_of_bag import OutOfBag
from ._routing import build_router, route
from ._searches import SEARCHES
from ._selection import Plan, Selection, select
from ._validation import (
    Trial,
    choose_validation,
    given_cv,
    is_prefit,
    try_all_rows,
    try_folds,
    try_out_of_bag,
    try_prefit,
)

_FAILURES_NAMED = 5  # A message names this many candidates; `candidates_` has all.


class _InputTypeError(TypeError, ValueError):
    """Every candidate raised a TypeError, which may have been a ValueError too."""


class BaseEnsembleSelection(TreeExportsMixin, MetaEstimatorMixin, VersionedEstimator):
    """Try the candidates, select, and refit the chosen ones where that is needed."""

    # With routing on, weights reach a score that is given by name without a request.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": False}

    estimators: Any
    scoring: Any
    cv: Any
    n_rounds: int
    max_members: int | None
    n_draws: int | None
    max_samples: float | None
    max_features: float | None
    coarse_draws: bool
    validation: str
    n_init: int
    n_bags: int
    bag_fraction: float | None
    n_jobs: int | None
    random_state: Any
    verbose: int

    _other_names: tuple[str, ...] | None = None  # Headers that are not strings.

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
        **params: Any,
    ) -> Self:
        """Fit the candidates, and select among them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Anything that the candidates accept; they get its rows unconverted.
        y : array-like of shape (n_samples,)
            The labels or targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Row weights, for the score and for each candidate's ``fit``.
        groups : array-like of shape (n_samples,), default=None
            Passed to the splitter, and to candidates that make their own folds. If
            ``cv`` is a number, no group is split up.
        **params : dict
            Only with metadata routing on. Then these, ``sample_weight`` and ``groups``
            go to the candidates, the splitter and the scorer that request them.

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
            self.max_members,
        )
        draws = Draws(
            self.n_draws,
            self.max_samples,
            self.max_features,
            self.coarse_draws,
            self.random_state,
        )
        candidates = self._list_candidates()
        cv = given_cv(self.cv, self.estimators)
        fitted = [c.estimator for c in candidates] if is_prefit(cv) else []
        target, classes = self._check_target(y, fitted)
        named = [(repr(c.name), c.estimator) for c in candidates]
        predictors = find_predictors(named, column_names(X) or ())
        truth = Truth(target, None, classes, check_promises(predictors, classes))
        scorer = self._check_scoring(predictors)
        frame_library(X)  # This refuses a lazy frame.
        table, _, groups = indexable(X, truth.y, groups)
        if sample_weight is not None:
            weight = check_weights(sample_weight, len(truth.y))
            params["sample_weight"] = weight
        if groups is not None:
            params["groups"] = groups
        request = self._get_metadata_request().fit.requests["sample_weight"]
        routed = route(self, candidates, params, request is not False)
        if "sample_weight" in routed.score_params:
            check_takes_weights(scorer)

        candidates = draws.resample(routed.candidates, table, truth)
        validation = choose_validation(
            self.validation, cv, self.n_draws, candidates, groups is not None
        )
        if validation == "prefit":
            trial = try_prefit(candidates, X, truth, self._run)
        elif validation == "folds":
            trial = try_folds(
                candidates, table, truth, self._run, cv, routed.split_params
            )
        elif validation == "all_rows":
            trial = try_all_rows(candidates, table, truth, self._run)
        else:
            trial = try_out_of_bag(candidates, table, truth, self._run)
        draws.share_type_errors(trial.outcomes)

        def scoring_on(places: Any) -> Callable[[Pool], Scoring]:
            rows = trial.rows[places]
            return _scoring_on(rows, scorer, table, truth, routed.score_params)

        scoring_for = scoring_on(slice(None))
        while True:  # A chosen candidate that fails to refit calls for a new selection.
            alive = _survivors(candidates, trial.outcomes)
            pool = check_pool(trial.outcomes[j] for j in alive)
            selection = select(pool, scoring_for, plan, with_own_scores=True)
            chosen = alive[selection.weights > 0]
            self._refit(chosen, candidates, trial, table if self.n_draws else X, truth)
            if all(j in trial.models for j in chosen):
                break
        if validation in ("all_rows", "out_of_bag"):
            in_bags = [np.asarray(candidates[j].in_bag)[trial.rows] for j in alive]
            selection = OutOfBag(pool, in_bags, scoring_on).rescore(selection)

        if len(alive) < len(candidates):
            warnings.warn(
                f"{len(candidates) - len(alive)} of {len(candidates)} candidates "
                "failed and were left out:\n"
                + _list_failures(candidates, trial.outcomes),
                FitFailedWarning,
                stacklevel=2,
            )
        self._other_names = record_names(self, X)
        self.validation_ = validation
        self._record(candidates, trial.outcomes, alive, selection)
        self.ensemble_ = GreedyEnsemble(
            [trial.models[j] for j in chosen],
            self.weights_[chosen],
            "regression" if truth.classes is None else "classification",
            truth.classes,
        )
        return self

    def _list_candidates(self) -> list[Candidate]:
        if is_prefit(self.cv) and isinstance(self.estimators, SEARCHES):
            raise ValueError(
                "cv='prefit' needs a list of fitted models in estimators: a search "
                "does not keep its fitted candidates."
            )
        if is_prefit(self.cv) and self.n_draws is not None:
            raise ValueError("n_draws fits new models, which cv='prefit' rules out.")
        return list_candidates(self.estimators, list(self.get_params(deep=False)))

    def _check_scoring(self, predictors: list[Predictor]) -> str | Callable:
        """Return a name that suits the task, or a ``scorer(estimator, X, y)``."""
        if self.scoring is None and not is_classifier(self):
            return _score_of_quantile(shared_quantile(predictors))
        if callable(self.scoring):
            return check_scoring(scoring=self.scoring)
        if not isinstance(self.scoring, str):
            raise ValueError(
                f"scoring must be a scorer or its name, got {self.scoring!r}."
            )
        scorer = get_scorer(self.scoring)
        if is_classifier(self):  # A regression score applies to the predicted labels.
            return scorer if is_regression_scorer(self.scoring) else self.scoring
        if not is_regression_scorer(self.scoring):
            raise ValueError(f"scoring={self.scoring!r} is not a regression score.")
        return self.scoring

    def _run(self, function: Callable, tasks: list[tuple], title: str) -> list[Any]:
        return run_all(function, tasks, title, n_jobs=self.n_jobs, verbose=self.verbose)

    def _refit(
        self,
        chosen: NDArray,
        candidates: list[Candidate],
        trial: Trial,
        X: Any,
        truth: Truth,
    ) -> None:
        """Give the trial a model or a failure for each chosen candidate."""
        missing = [j for j in chosen if j not in trial.models]
        tasks = [candidates[j].task(X, truth.y) for j in missing]
        fitted = self._run(fit_clone, tasks, "Refitting") if tasks else []
        for j, model in zip(missing, fitted, strict=True):
            if isinstance(model, Failure):
                trial.outcomes[j] = model
            else:
                trial.models[j] = model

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
        self.round_members_ = selection.round_members
        self.candidates_: dict[str, Any] = {
            "name": [candidate.name for candidate in candidates],
            "params": [candidate.params for candidate in candidates],
            "score": scores,
            "weight": self.weights_.copy(),
            "error": [o.message if isinstance(o, Failure) else None for o in outcomes],
        }
        if self.n_draws is not None:
            self.candidates_["draw"] = [candidate.draw for candidate in candidates]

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
        return self._ensemble_for(X).predict(X)

    def _ensemble_for(self, X: Any) -> GreedyEnsemble:
        """Check a frame's headers, which scikit-learn's models may not see."""
        check_is_fitted(self)
        if column_names(X) is not None and not (
            hasattr(self, "feature_names_in_")
            and all(map(picks_columns, self.ensemble_.models))
        ):
            check_names(self, X, self._other_names)
        return self.ensemble_

    def plot_history(self, ax: Any = None) -> Any:
        """Plot each round's score against the number of members, a line a bag.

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
        return _plots.plot_rounds(
            self.round_members_, self.round_scores_, self.best_score_, name, ax
        )

    def plot_weights(self, ax: Any = None) -> Any:
        """Plot the weights of the chosen members, heaviest first.

        A listed estimator goes by its name, a search's candidate by the parameters
        that vary, and a draw by its number and the columns that it uses most.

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
        are_named = bool(named_pairs(self.estimators))
        labels = label_members(self.candidates_, self.ensemble_.models, are_named)
        return _plots.plot_weights(labels, self.ensemble_.weights, ax)

    def _named_ensemble(self) -> tuple[GreedyEnsemble, list[str]]:
        check_is_fitted(self)
        names = self.candidates_["name"]
        return self.ensemble_, [repr(names[j]) for j in np.flatnonzero(self.weights_)]

    def get_metadata_routing(self) -> MetadataRouter:
        """Say where the arguments of `fit` go.

        Returns
        -------
        MetadataRouter
            The routes to the candidates, the splitter and the scorer.
        """
        return build_router(self)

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
        models = [estimator for _, estimator in given_estimators(self.estimators)]
        # A candidate that refuses the input is left out, so one that takes it will do.
        for tag in ("allow_nan", "sparse"):
            setattr(tags.input_tags, tag, any(has_input_tag(m, tag) for m in models))
        for tag in ("pairwise", "positive_only"):
            shared = bool(models) and all(has_input_tag(m, tag) for m in models)
            setattr(tags.input_tags, tag, shared)
        return tags

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        if "ensemble_" in state and "validation_" not in state:  # This is format 1.
            state["validation_"] = "prefit" if is_prefit(state["cv"]) else "folds"
            state["round_members_"] = None
        return state


def _score_of_quantile(level: float | None) -> str | Callable:
    """Squared error would select the members that stray from a quantile to the mean."""
    if level is None:
        return "neg_mean_squared_error"
    if level == 0.5:
        return "neg_mean_absolute_error"
    return make_scorer(mean_pinball_loss, greater_is_better=False, alpha=level)


def _scoring_on(
    rows: NDArray, scorer: str | Callable, X: Any, truth: Truth, params: dict[str, Any]
) -> Callable[[Pool], Scoring]:
    params = metadata_of_rows(params, rows, len(truth.y))
    weight = params.pop("sample_weight", None)
    if weight is not None:
        weight = check_weights(weight, len(rows), "The scored rows' sample_weight")
    truth = replace(truth, y=truth.y[rows], sample_weight=weight)
    if isinstance(scorer, str):
        return partial(named_scoring, truth=truth, name=scorer)
    X = rows_of(X, rows)
    scorer = partial(scorer, **params)
    return partial(estimator_scoring, truth=truth, scorer=scorer, X=X)


def _survivors(candidates: list[Candidate], outcomes: list[Any]) -> NDArray:
    alive = np.flatnonzero([not isinstance(o, Failure) for o in outcomes])
    if not len(alive):
        kind = _InputTypeError if all(o.is_type_error for o in outcomes) else ValueError
        raise kind(f"Every candidate failed:\n{_list_failures(candidates, outcomes)}")
    return alive


def _list_failures(candidates: list[Candidate], outcomes: list[Any]) -> str:
    names_by_message: dict[str, list[str]] = {}
    for candidate, outcome in zip(candidates, outcomes, strict=True):
        if isinstance(outcome, Failure):
            names_by_message.setdefault(outcome.message, []).append(candidate.name)
    lines = []
    for message, names in names_by_message.items():
        n_more = len(names) - _FAILURES_NAMED
        more = f" and {n_more} more" if n_more > 0 else ""
        lines.append(f"{', '.join(names[:_FAILURES_NAMED])}{more}: {message}")
    return "\n".join(lines)
