"""A long random comparison of the solver with exhaustive search: ``make oracle``.

Each problem draws a loss, weights, splits and limits. It is solved many times, with
other switches, rules, threads, kernels and views, none of which may change the optimum.
Beside each, a monotone, F1 or rate problem is drawn and solved once.
"""

import argparse
import math
import sys
import traceback
from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import oracle
import pytest
import steered
from goals import CONSTRAINTS, check_budget, check_f1, check_monotone, check_rate
from search.problems import HEURISTICS, RULES, SWITCHES, draw_rules, pick
from skgrove.tree_search.solver import (
    Additive,
    Control,
    Problem,
    Settings,
    costs,
    kernels,
    solve,
)
from solver.plans import PLANS, force_plan
from solver.test_losses import LOSSES, draw_case, draw_splits

FITS_PER_PROBLEM = 20
GOALS = {
    "f1": check_f1,
    "monotone": check_monotone,
    "budget": check_budget,
    "steered": lambda rng: steered.check_steered(
        rng, pick(rng, steered.LOSSES), with_path=rng.random() < 0.2
    ),
    "steered_monotone": steered.check_steered_monotone,
    "steered_labels": steered.check_steered_labels,
    **{kind.__name__: partial(check_rate, kind=kind) for kind in CONSTRAINTS},
}


def draw_limits(rng, typical_error):
    return Settings(
        max_depth=pick(rng, (1, 2, 2, 3, 3, 4, 4, 5, 64)),
        max_leaves=pick(rng, (None, None, None, 2, 3, 4, 5, 7)),
        min_sup=pick(rng, (1, 1, 1, 2, 3)),
        leaf_penalty=typical_error * pick(rng, (0, 0, 0.02, 0.07, 0.2)),
    )


def solve_anyhow(rng, splits, case, limits):
    """The status and the objective, under options that are drawn here."""
    kernels.use_kernel(pick(rng, kernels.available_kernels()))
    force_plan(pytest.MonkeyPatch(), *pick(rng, (*PLANS, ("sorted", None))))
    costs.QUICK_PROOF_WORK = pick(rng, (0, math.inf))
    switches = {name: bool(rng.random() < 0.75) for name in SWITCHES}
    settings = replace(limits, heuristic=pick(rng, HEURISTICS), **switches)
    names = [name for name in RULES if rng.random() < 0.08]
    rules = [rule.build() for rule in draw_rules(rng, names).values()]
    loss = case.make()
    loss.is_tuned = bool(rng.random() < 0.8)
    problem = Problem(splits, lambda: loss, settings, Additive, lambda: rules)
    solution = solve(problem, Control(n_threads=pick(rng, (1, 1, 1, 1, 2))))
    return solution.status, solution.objective


def compare_goal(seed):
    """The name of one problem's goal, and whether its one fit was wrong."""
    rng = np.random.default_rng(seed)
    kernels.use_kernel(pick(rng, kernels.available_kernels()))
    costs.FEW_FRONT_CELLS = pick(rng, (-1, math.inf))
    name = pick(rng, list(GOALS))
    try:
        GOALS[name](rng)
    except AssertionError:
        print(f"seed {seed}, {name}:\n{traceback.format_exc()}")
        return name, True
    return name, False


def compare(seed):
    """The name of one problem's loss, and how many of its fits were wrong."""
    rng = np.random.default_rng(seed)
    name, n_rows = pick(rng, list(LOSSES)), int(rng.integers(6, 24))
    n_chains, n_cuts = pick(rng, ((2, 3), (2, 5), (3, 2), (1, 9)))
    splits, X = draw_splits(rng, n_rows, n_chains, n_cuts)
    case = draw_case(name, rng, n_rows)
    root_error = case.error(np.arange(n_rows))
    limits = draw_limits(rng, root_error)
    exhaustive = oracle.Oracle(
        X, case.error, case.weights, limits.min_sup, limits.leaf_penalty
    )
    depth = min(limits.max_depth, n_chains * n_cuts)
    if limits.max_leaves is None:
        expected = exhaustive.optimum(depth)
    else:
        expected = exhaustive.optimum_with_leaves(depth, limits.max_leaves)
    n_wrong = 0
    for _ in range(FITS_PER_PROBLEM):
        status, found = solve_anyhow(rng, splits, case, limits)
        is_right = math.isclose(
            found, expected, rel_tol=1e-7, abs_tol=1e-12 * root_error
        )
        if status != "optimal" or not is_right:
            print(f"seed {seed}, {name}, {limits}: {status} {found}, not {expected}")
            n_wrong += 1
    return name, n_wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=100_000)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    fits, n_wrong = Counter(), 0
    for number in range(math.ceil(args.fits / FITS_PER_PROBLEM)):
        name, wrong = compare(args.first_seed + number)
        fits[name] += FITS_PER_PROBLEM
        goal, is_wrong = compare_goal(args.first_seed + number)
        fits[goal] += 1
        n_wrong += wrong + is_wrong
    print(f"{fits.total()} fits, {n_wrong} wrong:", dict(fits))
    return n_wrong > 0


if __name__ == "__main__":
    sys.exit(main())
