import zlib

import numpy as np
import pytest
from skgrove.tree_search.solver import costs
from skgrove.tree_search.solver.core import engine

pytest.register_assert_rewrite("search.problems")

PATHS = {
    "bits": (engine.BitView, engine.PairTable),
    "sorted": (engine.SortedView, engine.Sweep),
}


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
    """Hold every table in one way. Left alone, only long chains are held sorted."""

    def use(name):
        for parts in PATHS.values():
            for part, replacement in zip(parts, PATHS[name], strict=True):
                monkeypatch.setattr(engine, part.__name__, replacement)

    return use


@pytest.fixture(params=PATHS)
def path(request, use_path):
    use_path(request.param)
    return request.param
