"""``near_optimal_trees``: the best tree first, and then all that come near it."""

import math
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from skgrove.tree_search._messages import warn
from skgrove.tree_search.fitting.base import BaseOptimalTree
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.solver import Search
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget
from skgrove.tree_search.tree_sets.building import (
    ROUNDING,
    Contents,
    SetBuilder,
    contents_of,
)
from skgrove.tree_search.tree_sets.tree_set import TreeSet
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

# These cut the search short, tie the leaves together, or run it elsewhere.
_REFUSED = (
    "discrepancy",
    "topk",
    "gain",
    "purity",
    "restart",
    "rules",
    "max_error",
    "monotonic_cst",
    "client",
)

# The whole set gets this share of the time that is left. If it fails, the rest goes to
# sets within these shares of its distance from the optimum.
_FIRST_SHARE_OF_TIME = 0.6
_FALLBACKS = (
    0,
    1 / 256,
    1 / 64,
    1 / 16,
    1 / 8,
    1 / 4,
    3 / 8,
    1 / 2,
    5 / 8,
    3 / 4,
    7 / 8,
)


def find_tree_set(
    estimator: BaseOptimalTree,
    X: Any,
    y: Any,
    tolerance: float,
    max_objective: float | None,
    redundant: bool,
    **fit_params: Any,
) -> TreeSet:
    _check_arguments(estimator, tolerance, max_objective, redundant)
    estimator._require_additive("near_optimal_trees")
    best = clone(estimator)
    training = best._prepare(X, y, **fit_params)
    columns = best._columns
    # Half of the memory is for the search and its cache, and half for the graph.
    half = training.settings.max_memory / 2
    training = replace(training, settings=replace(training.settings, max_memory=half))
    search = training.new_search(keeps_rows=True)
    assert isinstance(search, Search)
    try:
        best._run(search, training, training.max_time)
        best._adopt(training, training.result_of(search))
        if best.status_ == "interrupted":
            raise KeyboardInterrupt
        optimum = best._objective()
        wanted = (1 + tolerance) * optimum if max_objective is None else max_objective
        wanted = float(wanted)
        contents, bound = None, None
        limit = "max_memory" if search.lacks_memory else "max_time"
        if best.status_ == "optimal":
            limit = "max_memory"
            with suppress(OverBudget):
                engine = _engine_for(search, training, wanted)
                builder = SetBuilder(
                    training, columns, engine, wanted, bool(redundant), half * 2**20
                )
                contents, bound, limit = _widest_set(builder, optimum, wanted)
    finally:
        search.close()

    if contents is None:
        contents = contents_of(best, optimum)
        if optimum > wanted * (1 + ROUNDING):
            graph = contents.graph
            contents = contents._replace(graph=graph.without(graph.test >= 0))
    if bound != wanted:
        _warn_of_limit(best, limit, bound, wanted)
    labeller = training.target.of_rows(np.arange(0)) if best.shrinkage else None  # type: ignore[attr-defined]
    return TreeSet(contents, best, labeller, bound, bound == wanted)


def _check_arguments(
    estimator: BaseOptimalTree, tolerance: Any, max_objective: Any, redundant: Any
) -> None:
    for name in _REFUSED:
        value = getattr(estimator, name, None)
        if value is not None and not (name == "rules" and not value):
            raise ValueError(f"near_optimal_trees cannot be used with {name}.")
    amounts = {"tolerance": tolerance}
    if max_objective is not None:
        amounts["max_objective"] = max_objective
    for name, value in amounts.items():
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and 0 <= value < math.inf):
            raise ValueError(
                f"{name} must be a finite number of at least 0; got {value!r}."
            )
    if not isinstance(redundant, bool | np.bool_):
        raise ValueError(f"redundant must be True or False; got {redundant!r}.")


def _engine_for(search: Search, training: Training, bound: float) -> Engine:
    """The search's own, unless its grid was made for the best tree alone."""
    if search.engine is not None:
        return search.engine
    search.close()
    loss, settings = training.target.loss(), training.settings
    if bound > 0 and not loss.resolves(bound / loss.unit):
        loss = loss.rescaled(bound) or loss
    room = settings.max_memory * 2**20
    return Engine(training.candidates.splits, loss, settings, (), room)


def _widest_set(
    builder: SetBuilder, optimum: float, wanted: float
) -> tuple[Contents | None, float | None, str]:
    """The widest set that could be finished, its bound, and the limit that it met."""
    now, end = builder.training.seconds, builder.training.max_time
    bounds = [optimum + share * (wanted - optimum) for share in _FALLBACKS]
    bounds = sorted({bound for bound in bounds if bound < wanted})
    try:
        until = now + (end - now) * (_FIRST_SHARE_OF_TIME if bounds else 1)
        return builder.build(wanted, until), wanted, ""
    except OutOfTime:
        limit = "max_time"
        bounds.append(wanted)
    except OverBudget:
        limit = "max_memory"
    contents, finished = None, None
    with suppress(OutOfTime, OverBudget):
        for bound in bounds:
            contents, finished = builder.build(bound, end), bound
    return contents, finished, limit


def _warn_of_limit(
    best: BaseOptimalTree, limit: str, bound: float | None, wanted: float
) -> None:
    if bound is None:
        held = "at most the best tree that was found"
    else:
        held = f"all trees with an objective up to {bound:.6g}, not {wanted:.6g}"
    warn(
        f"{limit}={getattr(best, limit):g} ran out before the set was complete: it "
        f"holds {held}. Raise {limit}, or lower the bound, max_depth or "
        "max_thresholds.",
        ConvergenceWarning,
    )
