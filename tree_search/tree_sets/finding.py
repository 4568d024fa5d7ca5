"""``near_optimal_trees``: the best tree first, and then all that come near it."""

import math
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from skgrove.tree_search._messages import warn
from skgrove.tree_search.fitting.base import (
    BaseOptimalTree,
    fitted_copy,
    objective_of,
    read_data,
)
from skgrove.tree_search.fitting.running import controlled, describe_limit
from skgrove.tree_search.fitting.training import prepare
from skgrove.tree_search.solver import solve
from skgrove.tree_search.solver.strategies.listing.strategy import ROUNDING, Listing
from skgrove.tree_search.tree_sets.building import SetBuilder, contents_of
from skgrove.tree_search.tree_sets.tree_set import TreeSet
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning


def find_tree_set(
    estimator: BaseOptimalTree,
    X: Any,
    y: Any,
    tolerance: float,
    max_objective: float | None,
    redundant: bool,
    **params: Any,
) -> TreeSet:
    _check_arguments(tolerance, max_objective, redundant)
    blank = clone(estimator)
    with controlled(blank) as control:
        data = read_data(blank, X, y, "near_optimal_trees", **params)
        training = prepare(blank, data, data.make_target(data.weights), control)
        builder = SetBuilder(training, tolerance, max_objective, bool(redundant))
        problem = training.problem(may_merge_rows=False)
        if training.candidates.stopped is None:
            # Half of the memory is for the search, and half for the graph.
            half = replace(problem.settings, max_memory=problem.settings.max_memory / 2)
            problem = replace(
                problem, settings=half, strategy=partial(Listing, builder)
            )
        solution = training.qualified(solve(problem, training.limited(control)))
    if solution.status == "interrupted":
        raise KeyboardInterrupt
    best = fitted_copy(blank, training, solution)
    optimum, contents = objective_of(best), builder.contents
    wanted = builder.wanted(optimum)
    if contents is None:
        contents = contents_of(training.tree(solution)[0], data.columns, optimum)
        if optimum > wanted * (1 + ROUNDING):
            graph = contents.graph
            contents = contents._replace(graph=graph.without(graph.test >= 0))
    if builder.bound != wanted:
        _warn_of_limit(best, solution.lacks_memory, builder.bound, wanted)
    labeller = training.target.of_rows(np.arange(0)) if blank.shrinkage else None
    return TreeSet(contents, best, labeller, builder.bound, builder.bound == wanted)


def _check_arguments(tolerance: Any, max_objective: Any, redundant: Any) -> None:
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


def _warn_of_limit(
    best: BaseOptimalTree, lacks_memory: bool, bound: float | None, wanted: float
) -> None:
    if bound is None:
        held = "at most the best tree that was found"
    else:
        held = f"all trees with an objective up to {bound:.6g}, not {wanted:.6g}"
    name, limit = describe_limit(best, lacks_memory)
    warn(
        f"{limit} ran out before the set was complete: it holds {held}. Raise {name}, "
        "or lower the bound, max_depth or max_thresholds.",
        ConvergenceWarning,
    )
