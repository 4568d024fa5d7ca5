"""The candidates of a grid search or a randomized search."""

from typing import Any

from sklearn.base import clone
from sklearn.model_selection import (
    GridSearchCV,
    ParameterGrid,
    ParameterSampler,
    RandomizedSearchCV,
)

SEARCHES = (GridSearchCV, RandomizedSearchCV)


def search_settings(search: Any) -> list[dict[str, Any]]:
    """The settings that a search has tried or, if it is unfitted, would try."""
    if hasattr(search, "cv_results_"):
        return search.cv_results_["params"]
    if isinstance(search, GridSearchCV):
        return list(ParameterGrid(search.param_grid))
    sampler = ParameterSampler(
        search.param_distributions, search.n_iter, random_state=search.random_state
    )
    return list(sampler)


def with_setting(search: Any, setting: dict[str, Any]) -> Any:
    return clone(search.estimator).set_params(**clone(setting, safe=False))


def search_estimators(search: Any) -> list[Any]:
    return [with_setting(search, setting) for setting in search_settings(search)]
