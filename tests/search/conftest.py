import zlib

import numpy as np
import pytest
from skgrove.tree_search.solver import costs
from solver.plans import force_plan

pytest.register_assert_rewrite("search.problems")

PATHS = {"bits": None, "sorted": None, "histogram": 2}
"""Each view, and the splits that its screen of depth three is said to be worth."""


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that each case draws its own problems."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(autouse=True)
def _subtree_searches(request, monkeypatch):
    """Half of the cases treat their small proofs as long ones, which these precede."""
    if zlib.adler32(request.node.name.encode()) % 2:
        monkeypatch.setattr(costs, "QUICK_PROOF_WORK", 0)


@pytest.fixture
def use_path(monkeypatch):
    """Hold every table in one way, whatever its shape."""
    return lambda name: force_plan(monkeypatch, name, PATHS[name])


@pytest.fixture(params=PATHS)
def path(request, use_path):
    use_path(request.param)
    return request.param
