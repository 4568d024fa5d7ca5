"""The ways to get the predictions on which a pool is scored."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, check_cv

from ._candidates import Candidate, fit_and_predict, predict_fold, predict_rows
from ._jobs import Failure
from ._metrics import Truth
from ._searches import SEARCHES

RunAll = Callable[[Callable, list[tuple], str], list[Any]]

_DEFAULT_CV = 5
_OF_DRAWS = ("all_rows", "out_of_bag")


@dataclass(frozen=True)
class Trial:
    """What the candidates predict for some rows, and the models that need no refit."""

    rows: NDArray
    outcomes: list[Any]  # Each candidate has an array or a `Failure`.
    models: dict[int, Any]


def choose_validation(
    validation: Any,
    cv: Any,
    n_draws: int | None,
    candidates: list[Candidate],
    has_groups: bool,
) -> str:
    """Return "prefit", "folds", "all_rows" or "out_of_bag"."""
    choices = ("auto", "folds", *_OF_DRAWS)
    if not isinstance(validation, str) or validation not in choices:
        raise ValueError(f"validation must be one of {choices}, got {validation!r}.")
    if is_prefit(cv):
        if validation != "auto":
            raise ValueError(f"validation={validation!r} conflicts with cv='prefit'.")
        if has_groups:
            raise ValueError("groups is for making folds, and cv='prefit' makes none.")
        return "prefit"
    if validation == "folds":
        return validation
    in_bag = candidates[0].in_bag
    if in_bag is None:
        obstacle = "needs n_draws"
    elif in_bag.all():
        obstacle = "needs max_samples to leave rows out"
    elif not _is_default(cv):
        obstacle = f"has no use for cv={cv!r}"
    elif has_groups:
        obstacle = "cannot keep groups together, as validation='folds' does"
    elif validation == "auto":
        # Draws of one estimator overfit alike, so their training rows rank them fairly.
        return "all_rows" if len(candidates) == n_draws else "folds"
    else:
        return validation
    if validation != "auto":
        raise ValueError(f"validation={validation!r} {obstacle}.")
    return "folds"


def given_cv(cv: Any, estimators: Any) -> Any:
    """A search's own splitter replaces the default, which could leak rows."""
    own = estimators.cv if isinstance(estimators, SEARCHES) else None
    return own if _is_default(cv) and not is_fold_count(own) else cv


def is_fold_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def _is_default(cv: Any) -> bool:
    return isinstance(cv, int) and cv == _DEFAULT_CV


def is_prefit(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "prefit"


def try_prefit(candidates: list[Candidate], X: Any, truth: Truth, run: RunAll) -> Trial:
    models = [candidate.estimator for candidate in candidates]
    tasks = [(model, X, len(truth.y), truth.classes) for model in models]
    outcomes = run(predict_rows, tasks, "Predicting")
    return Trial(np.arange(len(truth.y)), outcomes, dict(enumerate(models)))


def try_folds(
    candidates: list[Candidate],
    X: Any,
    truth: Truth,
    run: RunAll,
    cv: Any,
    split_params: dict[str, Any],
) -> Trial:
    """Predict the rows of the test folds, end to end."""
    if is_fold_count(cv) and split_params.get("groups") is not None:
        cv = GroupKFold(check_cv(cv).get_n_splits())
    splitter = check_cv(cv, truth.y, classifier=truth.classes is not None)
    numbers = np.arange(len(truth.y))
    splits = [
        (numbers[train], numbers[test])
        for train, test in splitter.split(X, truth.y, **split_params)
        if len(numbers[test])
    ]
    if not splits:
        raise ValueError(f"cv={cv!r} gave no rows to test on.")
    tasks = [
        (test, truth.classes, *candidate.task(X, truth.y, train))
        for candidate in candidates
        for train, test in splits
    ]
    folds = run(predict_fold, tasks, "Cross-validating")
    outcomes = []
    while folds:  # Folds are freed as they are joined, so the pool is held once.
        own = folds[: len(splits)]
        failures = [fold for fold in own if isinstance(fold, Failure)]
        outcomes.append(failures[0] if failures else np.concatenate(own))
        del folds[: len(splits)]
    return Trial(np.concatenate([test for _, test in splits]), outcomes, {})


def try_all_rows(
    candidates: list[Candidate], X: Any, truth: Truth, run: RunAll
) -> Trial:
    """Fit each candidate once, and predict the rows in its draw and out of it."""
    tasks = [(truth.classes, *candidate.task(X, truth.y)) for candidate in candidates]
    outcomes, models = run(fit_and_predict, tasks, "Fitting draws"), {}
    for j, outcome in enumerate(outcomes):
        if not isinstance(outcome, Failure):
            models[j], outcomes[j] = outcome
    return Trial(np.arange(len(truth.y)), outcomes, models)


def try_out_of_bag(
    candidates: list[Candidate], X: Any, truth: Truth, run: RunAll
) -> Trial:
    """Like `try_all_rows`, but no model predicts a row that it was fitted on.

    For such a row, it gets the mean of the same estimator's draws that left the row
    out. Rows that every draw holds are dropped.
    """
    trial = try_all_rows(candidates, X, truth, run)
    families: list[dict[int, Any]] = []
    for j, candidate in enumerate(candidates):
        if candidate.draw == 0:
            families.append({})
        if j in trial.models:
            families[-1][j] = candidate.in_bag
    is_scored = np.ones(len(truth.y), dtype=bool)
    for bags in filter(None, families):
        # The transposes put the rows last, whether there is one column or several.
        total = sum(trial.outcomes[j].T * ~in_bag for j, in_bag in bags.items())
        count = np.sum([~in_bag for in_bag in bags.values()], axis=0)
        mean = total / np.maximum(count, 1)
        for j, in_bag in bags.items():
            trial.outcomes[j] = np.where(in_bag, mean, trial.outcomes[j].T).T
        is_scored &= count > 0
    if not is_scored.any():
        raise ValueError("No row is out of bag: raise n_draws or lower max_samples.")
    for j in trial.models:
        trial.outcomes[j] = trial.outcomes[j][is_scored]
    return Trial(trial.rows[is_scored], trial.outcomes, trial.models)
