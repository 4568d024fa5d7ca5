"""How each solver is called, asked for its status and scored."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from .job import Job
from .objectives import as_records, survival_deviance, total_cost

RULES = {
    "discrepancy": "DiscrepancyRule",
    "topk": "TopKRule",
    "gain": "GainRule",
    "purity": "PurityRule",
    "restart": "RestartRule",
}


def misclassified(y_pred: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    return float(np.sum(y_pred != y))


def squared_error(y_pred: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    return float(np.sum((y_pred - y) ** 2))


def centroid_distance(labels: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
    clusters = (X[labels == label] for label in np.unique(labels))
    return float(sum(np.linalg.norm(c - c.mean(0), axis=1).sum() for c in clusters))


def _dl85_params(job: Job, limit: float) -> dict[str, Any]:
    # skgrove's default heuristic, without which pytrees-rs's rules have no ranking.
    params = {"max_time": limit, "heuristic": "information_gain", **job.params}
    if rule := params.pop("rule", None):
        rules = import_module(SOLVERS[job.solver].module + ".rules")
        params[rule] = getattr(rules, RULES[rule])()
    return params


def _streed_params(job: Job, limit: float) -> dict[str, Any]:
    leaves = job.params.get("max_leaf_nodes")
    return {
        "time_limit": limit,
        "cost_complexity": 0.0,
        "min_leaf_node_size": job.params.get("min_sup", 1),
        "max_num_nodes": leaves and leaves - 1,
    }


def _fast_small_params(job: Job, limit: float) -> dict[str, Any]:
    return {"regularization": job.params["regularization"], "time_limit": limit}


def _lickety_params(job: Job, limit: float) -> dict[str, Any]:
    return {"lambda_leaf": 0, "depth_budget": job.depth, "lookahead_k": 1}


def _time_limit(job: Job, limit: float) -> dict[str, Any]:
    return {"time_limit": limit}


class Solver(NamedTuple):
    module: str
    estimator: str
    params: Callable[[Job, float], dict[str, Any]]
    error: Callable[[np.ndarray, np.ndarray, np.ndarray], float] = misclassified
    target: Callable[[np.ndarray], np.ndarray] = np.asarray
    """From the data's y to what `fit` takes."""
    takes_max_depth: bool = True
    predict: Callable[[Any, np.ndarray], np.ndarray] = lambda model, X: model.predict(X)

    @property
    def is_peer(self) -> bool:
        """Whether it runs in the peers' environment."""
        return self.module not in ("skgrove", "sklearn.tree")


SOLVERS = {
    "skgrove": Solver("skgrove", "DL85Classifier", _dl85_params),
    "skgrove-gini": Solver(
        "skgrove",
        "DL85Classifier",
        lambda job, limit: {"criterion": "gini"} | _dl85_params(job, limit),
        squared_error,
        predict=lambda model, X: model.predict_proba(X)[:, 1],
    ),
    "skgrove-regressor": Solver(
        "skgrove", "DL85Regressor", _dl85_params, squared_error
    ),
    "skgrove-cluster": Solver(
        "skgrove", "DL85Cluster", _dl85_params, centroid_distance
    ),
    "cart": Solver(
        "sklearn.tree", "DecisionTreeClassifier", lambda job, limit: {"random_state": 0}
    ),
    "streed": Solver("pystreed", "STreeDClassifier", _streed_params),
    "streed-regressor": Solver(
        "pystreed", "STreeDRegressor", _streed_params, squared_error
    ),
    "skgrove-costs": Solver(
        "skgrove", "DL85Policy", _dl85_params, total_cost, np.negative
    ),
    "streed-costs": Solver(
        "pystreed", "STreeDInstanceCostSensitiveClassifier", _time_limit, total_cost
    ),
    "skgrove-survival": Solver(
        "skgrove", "DL85Survival", _dl85_params, survival_deviance
    ),
    "streed-survival": Solver(
        "pystreed", "STreeDSurvivalAnalysis", _time_limit, survival_deviance, as_records
    ),
    "pytrees": Solver("pytrees", "DL85Classifier", _dl85_params),
    "pytrees-cluster": Solver(
        "pytrees",
        "DL85Cluster",
        lambda job, limit: {"max_time": limit},
        centroid_distance,
    ),
    "pytrees-contree": Solver(
        "pytrees",
        "ConTreeClassifier",
        lambda job, limit: {"max_time": limit, "use_lds": True},
    ),
    "fast-small": Solver(
        "imodels", "FastSmallTreeClassifier", _fast_small_params, takes_max_depth=False
    ),
    "lickety": Solver(
        "licketysplit", "LicketySPLITClassifier", _lickety_params, takes_max_depth=False
    ),
    "pycontree": Solver("pycontree", "ConTree", _time_limit),
}


def build(job: Job, limit: float) -> Any:
    solver = SOLVERS[job.solver]
    estimator = getattr(import_module(solver.module), solver.estimator)
    depth = {"max_depth": job.depth} if solver.takes_max_depth else {}
    return estimator(**depth, **solver.params(job, limit))


def status_of(model: Any, job: Job, seconds: float, limit: float) -> str:
    module = SOLVERS[job.solver].module
    if module in ("sklearn.tree", "licketysplit"):
        return "greedy"
    if module == "imodels":
        return "optimal" if model.optimal_ else "time_limit"
    if module in ("pystreed", "pycontree"):
        # Neither has a status: each searches until it has a proof or runs out of time.
        return "optimal" if seconds < limit else "time_limit"
    return model.status_
