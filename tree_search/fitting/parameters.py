"""What the tree estimators' parameters may be, and what they mean to the solver."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import joblib
import numpy as np
from joblib import parallel
from numpy.typing import NDArray
from skgrove.tree_search.fitting.client import is_client
from skgrove.tree_search.fitting.targets import Target
from skgrove.tree_search.rules import RULE_PARAMETERS, build_rules
from skgrove.tree_search.solver.costs import default_max_memory
from skgrove.tree_search.solver.jobs import MAX_DEPTH, Settings
from sklearn.utils.validation import check_array

Requirement = tuple[Callable[[Any], bool], str]
"""A test of a value, and the words for what passes it."""

# The plain types come first, as testing against the abstract ones is slow.
_NUMBERS, _INTEGERS = (int, float, Real), (int, Integral)

_LOCAL_BACKENDS = (
    parallel.LokyBackend,
    parallel.MultiprocessingBackend,
    parallel.SequentialBackend,
    parallel.ThreadingBackend,
)


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, bool)


def _is_integer(value: Any) -> bool:
    return isinstance(value, _INTEGERS) and not isinstance(value, bool)


def _is_amount(value: Any) -> bool:
    return _is_number(value) and 0 <= value < math.inf


def _one_of(*options: str) -> Requirement:
    words = "one of " + ", ".join(map(repr, options))
    return lambda x: isinstance(x, str) and x in options, words


def _or_none(test: Callable[[Any], bool], words: str) -> Requirement:
    return lambda x: x is None or test(x), f"None or {words}"


_SWITCH: Requirement = (lambda x: isinstance(x, bool | np.bool_), "True or False")
_COUNT_OR_NONE = _or_none(
    lambda x: _is_integer(x) and x >= 1, "an integer of at least 1"
)

_REQUIREMENTS: dict[str, Requirement] = {
    "max_depth": _or_none(
        lambda x: _is_integer(x) and 0 <= x <= MAX_DEPTH,
        f"an integer from 0 to {MAX_DEPTH}",
    ),
    "max_leaf_nodes": _COUNT_OR_NONE,
    "max_terms": (lambda x: _is_integer(x) and x >= 0, "an integer of at least 0"),
    "max_trees": _COUNT_OR_NONE,
    "slopes": _SWITCH,
    "exact": _SWITCH,
    "loss": _one_of("squared_error", "poisson"),
    "n_clusters": _COUNT_OR_NONE,
    "min_sup": (
        lambda x: x >= 1 if _is_integer(x) else _is_number(x) and 0 < x < 1,
        "an integer of at least 1, or a fraction strictly between 0 and 1",
    ),
    "leaf_penalty": (_is_amount, "a finite number of at least 0"),
    "shrinkage": (_is_amount, "a finite number of at least 0"),
    "max_time": _or_none(lambda x: _is_number(x) and x > 0, "a number above 0"),
    "max_error": _or_none(lambda x: _is_number(x) and x >= 0, "a number of at least 0"),
    "max_memory": _or_none(
        lambda x: _is_number(x) and 0 < x < math.inf, "a finite number of MiB above 0"
    ),
    "level_sets": _one_of("all", "justified"),
    "search": _one_of("auto", "narrow", "exact"),
    "scoring": _or_none(
        lambda x: isinstance(x, str) or callable(x), "one scorer, or its name"
    ),
    "max_thresholds": _COUNT_OR_NONE,
    "categorical_features": _or_none(
        lambda x: (
            x == "from_dtype" if isinstance(x, str) else isinstance(x, Collection)
        ),
        "'from_dtype' or a list of column names, positions or booleans",
    ),
    "heuristic": _one_of("information_gain", "gini", "weighted_entropy", "none"),
    "always_sort": _SWITCH,
    "fast_d2": _SWITCH,
    "similarity_lb": _SWITCH,
    "dynamic_branching": _SWITCH,
    "warm_start": _SWITCH,
    "n_jobs": _or_none(lambda x: _is_integer(x) and x != 0, "an integer other than 0"),
    "client": _or_none(
        lambda x: is_client(x) or (isinstance(x, str) and x != ""),
        "a distributed.Client, or the address of its scheduler",
    ),
    "verbose": (
        lambda x: isinstance(x, Integral | np.bool_) and int(x) >= 0,
        "a boolean or an integer of at least 0",
    ),
    "error_function": _or_none(callable, "a function"),
    "error_function_input": _one_of("class_counts", "indices"),
    "class_weight": _or_none(
        lambda x: (
            all(map(_is_amount, x.values()))
            if isinstance(x, dict)
            else isinstance(x, str) and x == "balanced"
        ),
        "'balanced' or a dict from class to a finite weight of at least 0",
    ),
    "quantile": (
        lambda x: _is_number(x) and 0 < x < 1,
        "a number strictly between 0 and 1",
    ),
    "min_weight_fraction_leaf": (
        lambda x: _is_number(x) and 0 <= x <= 0.5,
        "a number from 0 to 0.5",
    ),
}


def check_parameters(
    estimator: Any, criteria: Collection[str], skip: Collection[str] = ()
) -> None:
    """Check each parameter that the estimator has, before any data are read."""
    own = vars(estimator)
    if "criterion" in own:
        _check(estimator, "criterion", _one_of(*criteria))
    for name, value in own.items():
        # A class keeps each parameter's default, which needs no check.
        is_default = value is getattr(type(estimator), name, None)
        if name in _REQUIREMENTS and not is_default and name not in skip:
            _check(estimator, name, _REQUIREMENTS[name])
    if rules := {k: own[k] for k in RULE_PARAMETERS if own.get(k) is not None}:
        build_rules(**rules)


def _check(estimator: Any, name: str, requirement: Requirement) -> None:
    test, words = requirement
    if not test(value := getattr(estimator, name)):
        raise ValueError(
            f"The {name!r} parameter of {type(estimator).__name__} must be {words}; "
            f"got {value!r}."
        )


def leaf_limit_name(estimator: Any) -> str:
    """The parameter that limits the number of leaves."""
    return "n_clusters" if hasattr(estimator, "n_clusters") else "max_leaf_nodes"


def depth_limit(estimator: Any) -> int:
    return MAX_DEPTH if estimator.max_depth is None else int(estimator.max_depth)


def solver_settings(estimator: Any, target: Target) -> Settings:
    n_rows, min_sup = len(target.weights), estimator.min_sup
    if min_sup < 1:
        # The product is rounded first, since 0.07 * 100 is a little over 7.
        min_sup = max(1, math.ceil(round(float(min_sup) * n_rows, 6)))
    max_depth = depth_limit(estimator)
    max_leaves = getattr(estimator, leaf_limit_name(estimator))
    if max_leaves is not None:
        max_leaves = min(int(max_leaves), n_rows)
        max_depth = min(max_depth, max_leaves - 1)
    return Settings(
        max_depth=max_depth,
        max_leaves=max_leaves,
        min_sup=min(max(int(min_sup), target.min_rows), n_rows),
        min_weight=target.min_weight,
        leaf_penalty=float(estimator.leaf_penalty),
        max_memory=float(estimator.max_memory or default_max_memory()),
        heuristic=estimator.heuristic,
        always_sort=bool(estimator.always_sort),
        fast_d2=bool(estimator.fast_d2),
        similarity_lb=bool(estimator.similarity_lb),
        dynamic_branching=bool(estimator.dynamic_branching),
    )


def thread_count(n_jobs: int | None) -> int:
    """As joblib counts jobs, but on this machine alone."""
    backend, _ = parallel.get_active_backend()
    if isinstance(backend, _LOCAL_BACKENDS):
        return int(joblib.effective_n_jobs(n_jobs))
    # Whatever it is asked, Dask's back end answers with the size of the whole cluster.
    if n_jobs is None:
        return 1
    return int(n_jobs if n_jobs > 0 else max(joblib.cpu_count() + 1 + n_jobs, 1))


def check_numbers(name: str, values: Any, **options: Any) -> NDArray[np.float64]:
    """Finite numbers in a new array of one or two dimensions."""
    try:
        return check_array(
            values,
            ensure_2d=False,
            dtype=np.float64,
            copy=True,
            input_name=name,
            **options,
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} cannot be used: {error}") from error


def check_refit(error_function: Any, takes_counts: bool = False) -> None:
    if error_function is not None and not takes_counts:
        raise ValueError(
            "refit_leaves cannot be used with an error_function that takes row "
            "numbers: it knows only the rows of fit."
        )


def check_callback(callback: Any) -> None:
    if not callable(callback):
        raise ValueError(f"callback must be a function; got {callback!r}.")
