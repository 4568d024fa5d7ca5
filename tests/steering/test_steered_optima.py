"""Steered trees against exhaustive search."""

import numpy as np
import pytest
from skgrove.tree_search.solver import costs
from solver.plans import PLANS, force_plan
from steered import LOSSES, check_steered, check_steered_labels, check_steered_monotone


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("loss", LOSSES)
def test_is_the_best_tree_that_obeys(monkeypatch, loss, seed):
    force_plan(monkeypatch, *PLANS[seed % len(PLANS)])
    rng = np.random.default_rng([seed, LOSSES.index(loss)])
    check_steered(rng, loss, with_path=seed % 4 == 0)


@pytest.mark.parametrize("seed", range(60))
def test_is_the_best_monotone_tree_that_obeys(monkeypatch, seed):
    force_plan(monkeypatch, *PLANS[seed % len(PLANS)])
    check_steered_monotone(np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(60))
def test_has_the_best_f1_or_rate_of_the_trees_that_obey(monkeypatch, seed):
    monkeypatch.setattr(costs, "FEW_FRONT_CELLS", (-1, np.inf)[seed % 2])
    check_steered_labels(np.random.default_rng(seed))
