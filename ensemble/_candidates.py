"""The candidates of an ensemble estimator: listing, fitting and predicting."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from ._combiner import align_proba
from ._inputs import (
    are_probabilities,
    as_floats,
    finite_range,
    metadata_of_rows,
    rows_of,
)
from ._searches import SEARCHES, search_settings, with_setting


@dataclass(frozen=True)
class Candidate:
    name: str
    estimator: Any
    params: dict[str, Any]
    source: str  # The name that `given_estimators` has for its estimator.
    fit_params: dict[str, Any] = field(default_factory=dict)
    draw: int | None = None
    in_bag: NDArray | None = None  # True for the rows of its draw.

    def task(self, X: Any, y: NDArray, train: NDArray | None = None) -> tuple:
        """The arguments of `fit_clone`, on those of the training rows it may see."""
        if self.in_bag is not None:
            drawn = np.flatnonzero(self.in_bag)
            train = drawn if train is None else train[self.in_bag[train]]
        return self.estimator, X, y, self.fit_params, train


def named_pairs(estimators: Any) -> list[tuple[str, Any]]:
    """Return the (name, estimator) pairs, or none if that is not what this is."""
    if isinstance(estimators, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in estimators
    ):
        return [(name, estimator) for name, estimator in estimators]
    return []


def given_estimators(estimators: Any) -> list[tuple[str, Any]]:
    """Name the estimators that the user made: those of a list, or the only one."""
    if isinstance(estimators, SEARCHES):
        return [(type(estimators.estimator).__name__, estimators.estimator)]
    if _can_predict(estimators):
        return [(type(estimators).__name__, estimators)]
    return named_pairs(estimators)


def list_candidates(estimators: Any, reserved: Sequence[str]) -> list[Candidate]:
    if isinstance(estimators, SEARCHES):
        return _search_candidates(estimators)
    pairs = given_estimators(estimators)
    if not pairs:
        raise ValueError(
            "estimators must be an estimator, a non-empty list of (name, estimator) "
            f"pairs, a GridSearchCV or a RandomizedSearchCV, got {estimators!r}."
        )
    taken = set(reserved)
    for name, estimator in named_pairs(estimators):
        if name in taken or "__" in name:
            raise ValueError(
                f"The name {name!r} in estimators must be unique, differ from every "
                "parameter's and not contain '__'."
            )
        if not _can_predict(estimator):
            raise ValueError(f"{name!r} in estimators cannot predict: {estimator!r}.")
        taken.add(name)
    return [
        Candidate(
            name, e, e.get_params(deep=False) if hasattr(e, "get_params") else {}, name
        )
        for name, e in pairs
    ]


def _can_predict(estimator: Any) -> bool:
    methods = ("predict", "predict_proba")
    return not isinstance(estimator, type) and any(
        hasattr(estimator, method) for method in methods
    )


def _search_candidates(search: Any) -> list[Candidate]:
    [(source, _)] = given_estimators(search)
    return [
        Candidate(f"{source}_{j}", with_setting(search, setting), dict(setting), source)
        for j, setting in enumerate(search_settings(search))
    ]


def fit_clone(
    estimator: Any, X: Any, y: NDArray, params: dict[str, Any], train: NDArray | None
) -> Any:
    """Fit a clone on the rows ``train``, or on all."""
    model = clone(estimator)
    if train is not None:
        X = _rows_for(model, X, train, train)
        y, params = y[train], metadata_of_rows(params, train, len(y))
    model.fit(X, y, **params)
    return model


def predict_rows(model: Any, X: Any, n_rows: int, classes: NDArray | None) -> NDArray:
    """Return checked probabilities for ``classes``, or values if there are none."""
    name = "Its predictions"
    if classes is None:
        values = as_floats(model.predict(X), name)
    else:
        values = align_proba(model, X, classes)
    expected = (n_rows,) if classes is None else (n_rows, len(classes))
    if values.shape != expected:
        raise ValueError(f"{name} have shape {values.shape}; expected {expected}.")
    low, high = finite_range(values, name)
    if classes is None:
        return values
    if not are_probabilities(low, high):
        raise ValueError(f"Its probabilities range from {low:g} to {high:g}.")
    return values.clip(0, 1)


def predict_fold(test: NDArray, classes: NDArray | None, *task: Any) -> NDArray:
    """Fit as `Candidate.task` says, and predict the rows ``test``."""
    estimator, X, *_, train = task
    X_test = _rows_for(estimator, X, test, train)
    return predict_rows(fit_clone(*task), X_test, len(test), classes)


def fit_and_predict(classes: NDArray | None, *task: Any) -> tuple[Any, NDArray]:
    """Fit as `Candidate.task` says; return the model and its values for all rows."""
    _, X, y, *_ = task
    model = fit_clone(*task)
    return model, predict_rows(model, X, len(y), classes)


def _rows_for(estimator: Any, X: Any, rows: NDArray, train: NDArray) -> Any:
    X = rows_of(X, rows)
    if has_input_tag(estimator, "pairwise"):  # The columns stand for training rows.
        return _safe_indexing(X, train, axis=1)
    return X


def has_input_tag(estimator: Any, tag: str) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and getattr(
        get_tags(estimator).input_tags, tag
    )
