"""F1, budgets and the limits on rates, against every labelled tree."""

import numpy as np
import pytest
from goals import CONSTRAINTS, check_budget, check_f1, check_rate
from skgrove.tree_search.solver import costs

N_CASES = 20


@pytest.mark.parametrize("few_cells", [-1, np.inf], ids=["bounded", "plain"])
@pytest.mark.parametrize("kind", CONSTRAINTS)
def test_rates(kind, few_cells, monkeypatch):
    monkeypatch.setattr(costs, "FEW_FRONT_CELLS", few_cells)
    for seed in range(N_CASES):
        rng = np.random.default_rng([seed, len(kind.__name__), few_cells > 0])
        check_rate(rng, kind, with_path=seed % 4 == 0)


@pytest.mark.parametrize("few_cells", [-1, np.inf], ids=["bounded", "plain"])
def test_budgets(few_cells, monkeypatch):
    monkeypatch.setattr(costs, "FEW_FRONT_CELLS", few_cells)
    for seed in range(2 * N_CASES):
        rng = np.random.default_rng([seed, few_cells > 0])
        check_budget(rng, with_path=seed % 4 == 0)


def test_f1():
    for seed in range(2 * N_CASES):
        check_f1(np.random.default_rng(seed), with_path=seed % 4 == 0)
