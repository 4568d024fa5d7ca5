"""Doubly robust scores."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.selection.folds import Fold, make_folds
from skgrove.tree_search.table import (
    check_length,
    read_groups,
    read_numbers,
    read_table,
    take,
)
from skgrove.tree_search.table.containers import frame_library, series_library
from skgrove.tree_search.trials.models import (
    BoostedRidge,
    Floats,
    as_numbers,
    standardized,
)
from skgrove.tree_search.trials.propensity import estimate_chances, read_chances
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline


def doubly_robust_scores(
    X: Any,
    outcome: Any,
    treatment: Any,
    *,
    propensity: Any = None,
    estimator: Any = None,
    cv: Any = 5,
) -> Any:
    """Estimate each row's reward under every action, for :class:`DL85Policy`.

    A score is a model's prediction of the outcome under that action. For the action
    that the row took, the model's error is added, divided by the action's chance. The
    scores are unbiased if either the model or the chances are right, and ``X`` holds
    all that bears on both the action and the outcome. A row's models are fitted without
    it (cross-fitting), and the result is the same on every run.

    Parameters
    ----------
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        What was known before the action: numbers, categories, dates and missing values.
    outcome : array-like of shape (n_samples,)
        What came of it, as numbers or booleans. Higher is better.
    treatment : array-like of shape (n_samples,)
        The action that each row took, of two or more.
    propensity : number, dict, array-like or None, default=None
        The chances of the actions; None estimates them from ``X``. Give a dict from
        action to a number or a column, in which one action may be left out; or a
        number or a column for each action, in their order or as a data frame. If the
        actions are 0 and 1, one number or column is the chance of 1. A chance below
        0.01 is an error, but if only 2% of the rows have such an estimate, it is raised
        to 0.01.
    estimator : estimator or None, default=None
        The model of the outcome, fitted for each action: a regressor or, for an outcome
        of 0 and 1, a classifier. A pipeline gets the rows of ``X`` as they are; any
        other estimator gets numbers, with a 0/1 column for each common level and with
        gaps filled. None is ridge regression, with boosted trees for what that misses.
    cv : int, splitter or iterable of (train, test), default=5
        The folds. Each row must be in the test part of exactly one.

    Returns
    -------
    DataFrame or ndarray of shape (n_samples, n_actions)
        A column for each action, sorted or in the order of its categories. It is a
        pandas frame if ``X`` or ``treatment`` is from pandas. Otherwise it is an array
        if the actions are 0, 1, ..., and else a frame of their library, or of pandas.

    References
    ----------
    S. Athey and S. Wager, "Policy Learning with Observational Data", Econometrica,
    2021.

    Examples
    --------
    >>> import numpy as np
    >>> from skgrove import DL85Policy, doubly_robust_scores
    >>> ages, was_treated = np.arange(20, 80).repeat(2), np.tile([0, 1], 60)
    >>> X, outcome = ages[:, None], was_treated * np.where(ages < 50, 1, -1)
    >>> scores = doubly_robust_scores(X, outcome, was_treated, propensity=0.5)
    >>> DL85Policy(max_depth=1).fit(X, scores).predict([[30], [70]]).tolist()
    [1, 0]
    """
    table, columns = read_table(BoostedRidge(), X, "from_dtype")
    y = _read_outcome(outcome, table.n_rows)
    actions, taken = read_groups(treatment, "treatment", table.n_rows)
    folds = _read_folds(cv, X, actions, taken)
    numbers = as_numbers(table, columns)
    if propensity is None:
        chances = estimate_chances(standardized(numbers), actions, taken, folds)
    else:
        chances = read_chances(propensity, actions, taken)

    if estimator is None:
        estimator, inputs = BoostedRidge(), standardized(numbers)
    else:
        estimator = _read_estimator(estimator, y)
        parts = estimator, *estimator.get_params().values()
        inputs = X if any(isinstance(part, Pipeline) for part in parts) else numbers
    scores = np.empty_like(chances)
    for train, test in folds:
        for action in range(len(actions)):
            own = train[taken[train] == action]
            scores[test, action] = _predictions(
                estimator, take(inputs, own), y[own], take(inputs, test)
            )
    seen = np.arange(len(y)), taken
    scores[seen] += (y - scores[seen]) / chances[seen]
    return _with_names(scores, actions.tolist(), X, treatment)


def _read_outcome(outcome: Any, n_rows: int) -> Floats:
    if outcome is None:
        raise ValueError("outcome must be one finite number a row; got None.")
    try:
        y = read_numbers(BoostedRidge(), outcome)
    except ValueError as error:
        raise ValueError(f"outcome must be one finite number a row. {error}") from error
    check_length("outcome", y, n_rows)
    return y


def _read_folds(
    cv: Any, X: Any, actions: NDArray[Any], taken: NDArray[np.intp]
) -> list[Fold]:
    names, counts = actions.tolist(), np.bincount(taken)
    if len(actions) < 2:
        raise ValueError(f"treatment needs two actions or more, but has only {names}.")
    if counts.min() < 2:
        raise ValueError(
            f"Only one row took the action {names[counts.argmin()]!r}, of the "
            f"{len(names)} in treatment. Leave rare actions out, or group doses into a "
            "few levels."
        )
    rows = np.arange(len(taken))
    folds = make_folds(cv, X, taken, {}, rows, True, 0)
    tested = np.sort(np.concatenate([fold.test for fold in folds]))
    if not np.array_equal(tested, rows) or any(np.isin(*x).any() for x in folds):
        raise ValueError(
            "cv must test each row exactly once, in a fold that does not train on it, "
            "as KFold does."
        )
    for fold in folds:
        if len(absent := np.setdiff1d(taken, taken[fold.train])):
            raise ValueError(
                f"A fold of cv has no row of the action {names[absent[0]]!r} to train "
                "on. Give cv as a number, or shuffle the folds."
            )
    return folds


def _read_estimator(estimator: Any, y: Floats) -> Any:
    """A copy in which every ``random_state`` is set."""
    if not (isinstance(estimator, BaseEstimator) and hasattr(estimator, "predict")):
        raise ValueError(
            "estimator must be None, or a scikit-learn regressor or classifier such as "
            f"Ridge(); got {estimator!r}."
        )
    if is_classifier(estimator) and not (
        hasattr(estimator, "predict_proba") and np.isin(y, [0, 1]).all()
    ):
        raise ValueError(
            "A classifier can be the estimator only if it has predict_proba and the "
            "outcome is 0 or 1. Use a regressor."
        )
    seeds = {
        name: 0
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    }
    return clone(estimator).set_params(**seeds)


def _predictions(estimator: Any, X: Any, y: Floats, new_rows: Any) -> Any:
    if y.min() == y.max():  # Many classifiers refuse rows of one class.
        return y[0]
    if is_classifier(estimator):
        return clone(estimator).fit(X, y.astype(int)).predict_proba(new_rows)[:, 1]
    predictions = np.ravel(clone(estimator).fit(X, y).predict(new_rows))
    if not np.isfinite(predictions).all():
        raise ValueError("estimator predicted NaN or infinity.")
    return predictions


def _with_names(scores: Floats, actions: list[Any], X: Any, treatment: Any) -> Any:
    """The scores in a container that gives ``DL85Policy`` the actions' names."""
    for given in X, treatment:
        if (frame_library(given) or series_library(given)) == "pandas":
            return import_module("pandas").DataFrame(scores, given.index, actions)
    if actions == list(range(len(actions))):
        return scores
    if library := frame_library(X) or series_library(treatment):
        columns = dict(zip(map(str, actions), scores.T, strict=True))
        module = import_module(library)
        return (module.table if library == "pyarrow" else module.DataFrame)(columns)
    if find_spec("pandas") is None:
        raise ValueError(
            f"The actions {actions} need a data frame to keep their names. Install "
            "pandas, or number them 0, 1, ..."
        )
    return import_module("pandas").DataFrame(scores, columns=actions)
