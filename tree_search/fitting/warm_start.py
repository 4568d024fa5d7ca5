"""Telling whether a new ``fit`` asks what a kept search was asked."""

from dataclasses import dataclass
from typing import Any

import joblib
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.solver import AnySearch, Search
from sklearn.base import BaseEstimator, clone

_FREE_TO_CHANGE = {
    "max_time",
    "max_error",
    "n_jobs",
    "client",
    "verbose",
    "warm_start",
    "shrinkage",
}

# These act only through the splits and the weights, which are compared instead.
_SEEN_IN_DATA = {"categorical_features", "class_weight"}


@dataclass(frozen=True)
class PausedSearch:
    """A search that can be resumed, and what ``describe_problem`` said of it."""

    problem: dict[str, Any]
    search: AnySearch


def describe_problem(estimator: BaseEstimator, training: Training) -> dict[str, Any]:
    """A snapshot of all that the search depends on, to compare with ``==``."""
    problem = {
        name: _snapshot(value)
        for name, value in estimator.get_params(deep=False).items()
        if name not in _FREE_TO_CHANGE | _SEEN_IN_DATA
    }
    candidates, target = training.candidates, training.target
    problem["data"] = joblib.hash((candidates.splits, candidates.coarse, target.data))
    problem["n_classes"] = getattr(estimator, "n_classes_", None)
    return problem


def resume(
    paused: PausedSearch, problem: dict[str, Any], training: Training
) -> AnySearch:
    """The paused search if it is of this problem, else a new one."""
    is_same = paused.problem == problem
    # Nothing tells whether a function still gives what it gave, so no bound is kept.
    if is_same and problem.get("error_function") is None:
        return paused.search
    paused.search.close()
    search = training.new_search()
    if is_same and paused.search.status != "optimal":
        assert isinstance(search, Search)
        search.offer(paused.search.tree)
    return search


def _snapshot(value: Any) -> Any:
    """Copy rules, which ``set_params`` changes in place, and digest arrays."""
    if getattr(value, "shape", ()):
        return joblib.hash(value)
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, list | tuple):
        return [_snapshot(item) for item in value]
    return clone(value) if isinstance(value, BaseEstimator) else value
