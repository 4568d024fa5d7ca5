"""The memory that a search takes is as the model says, and is given back at once."""

import gc

import numpy as np
import pytest
from skgrove.tree_search.solver import Additive, Problem, Settings, costs, solve
from skgrove.tree_search.solver.core.engine import Engine
from solver.plans import force_plan
from solver.test_losses import draw_case, draw_splits


@pytest.mark.parametrize("view", ["bits", "sorted", "histogram"])
@pytest.mark.parametrize("name", ["gini", "squared_error"])
@pytest.mark.parametrize("depth", [1, 3])
def test_the_model_is_near_what_an_engine_takes(view, name, depth, monkeypatch):
    force_plan(monkeypatch, view, 1 if view == "histogram" else None)
    rng = np.random.default_rng(0)
    splits, _ = draw_splits(rng, 300_000, 12, 31)
    loss = draw_case(name, rng, 300_000).make()
    engine = Engine(splits, loss, Settings(depth), (), 2**32)
    assert engine.view == view
    assert 0.6 < engine.memory.taken / costs.view_bytes(view, engine.shape) < 1.6


def test_no_engine_waits_for_the_garbage_collector():
    rng = np.random.default_rng(0)
    splits, _ = draw_splits(rng, 50, 3, 4)
    gc.collect()
    gc.disable()
    try:
        before = sum(type(item) is Engine for item in gc.get_objects())
        solve(Problem(splits, draw_case("gini", rng, 50).make, Settings(4), Additive))
        assert sum(type(item) is Engine for item in gc.get_objects()) == before
    finally:
        gc.enable()
