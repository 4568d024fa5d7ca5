"""Telling whether a new ``fit`` asks what a kept search was asked."""

from dataclasses import dataclass
from typing import Any

import joblib
from skgrove.tree_search.fitting.steering import STEERING_PARAMETERS
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.solver import Search
from skgrove.tree_search.solver.steering import Forced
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

# These act only through the splits, weights and requests, which are compared.
_SEEN_IN_DATA = {
    "categorical_features",
    "class_weight",
    "thresholds",
    *STEERING_PARAMETERS,
}


@dataclass(frozen=True)
class PausedSearch:
    """A search that can be resumed, and what ``describe_problem`` said of it."""

    description: dict[str, Any]
    search: Search

    def resume(self, description: dict[str, Any], training: Training) -> Search:
        """This search if it is of the same problem, and otherwise a new one."""
        is_same = self.description == description
        # Nothing tells whether a function still gives what it gave, so no bound is
        # kept.
        if is_same and description.get("error_function") is None:
            return self.search
        solution = self.search.solution
        self.search.close()
        search = Search.of(training.problem())
        if is_same and solution.status != "optimal":
            search.offer(solution.found)
        return search


def describe_problem(estimator: BaseEstimator, training: Training) -> dict[str, Any]:
    """A snapshot of all that the search depends on, to compare with ``==``."""
    description = {
        name: _snapshot(value)
        for name, value in estimator.get_params(deep=False).items()
        if name not in _FREE_TO_CHANGE | _SEEN_IN_DATA
    }
    candidates, target = training.candidates, training.target
    data: tuple[Any, ...] = candidates.splits, candidates.coarse, target.data
    if requests := training.data.requests:
        data += (requests.interactions.most, requests.costs, candidates.split_columns)
        groups = [sorted(group) for group in requests.interactions.groups]
        description["steering"] = groups, _outline(requests.forced)
    return description | {"data": joblib.hash(data)}


def _outline(node: Forced | None) -> Any:
    return node and (node.column, node.tests, *map(_outline, node.sides))


def _snapshot(value: Any) -> Any:
    """Copy rules, which ``set_params`` changes in place, and digest arrays."""
    if getattr(value, "shape", ()):
        return joblib.hash(value)
    if isinstance(value, dict):
        return {key: _snapshot(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_snapshot(item) for item in value]
    return clone(value) if isinstance(value, BaseEstimator) else value
