"""What is known without a whole search: bounds from the targets and from equal rows."""

import itertools
import math

import numpy as np
import pytest
from skgrove import DL85Classifier, DL85Regressor
from skgrove.tree_search.solver import (
    Additive,
    Control,
    Problem,
    Settings,
    costs,
    solve,
)
from skgrove.tree_search.solver.driver import search
from skgrove.tree_search.solver.objectives import clustering_bounds
from solver.test_losses import LOSSES, draw_case, draw_splits


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("n_bins", [4, 128])
def test_no_partition_beats_the_bound_from_the_targets(name, n_bins, monkeypatch):
    monkeypatch.setattr(clustering_bounds, "_N_BINS", n_bins)
    rng = np.random.default_rng(n_bins)
    for n_leaves in 1, 2, 2, 3:
        case = draw_case(name, rng, 7)
        least = min(
            sum(case.error(np.flatnonzero(leaves == leaf)) for leaf in set(leaves))
            for leaves in np.array(list(itertools.product(range(n_leaves), repeat=7)))
            if leaves[0] == 0
        )
        assert 0 <= case.make().least_error(n_leaves) <= least * (1 + 1e-12)


@pytest.mark.parametrize("name", ["squared_error", "survival", "pinball", "distance"])
def test_a_search_stopped_at_once_has_a_bound_above_zero(name):
    rng = np.random.default_rng(0)
    splits, _ = draw_splits(rng, 400, 6, 9)
    problem = Problem(splits, draw_case(name, rng, 400).make, Settings(3), Additive)
    stopped = solve(problem, Control(deadline=-math.inf))
    assert stopped.status == "time_limit"
    assert 0 < stopped.lower_bound < solve(problem).objective


def test_the_share_done_never_falls(monkeypatch):
    monkeypatch.setattr(search, "_SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(costs, "QUICK_PROOF_WORK", 0)
    rng, shares = np.random.default_rng(0), []
    control = Control(on_progress=lambda now: shares.append(now.share_done))
    # The search reports by the clock, so a quick machine needs a larger problem.
    for n_chains in 4, 6, 9, 14, 21:
        splits, _ = draw_splits(rng, 300, n_chains, 15)
        shares.clear()
        loss = draw_case("gini", rng, 300).make
        solve(Problem(splits, loss, Settings(4), Additive), control)
        assert shares == sorted(shares) and shares[-1] == 1
        if any(0 < share < 1 for share in shares):
            return
    pytest.fail("No report came between the start and the end.")


@pytest.mark.parametrize("n_rows", [900, 2000])
@pytest.mark.parametrize("kind", ["1e-3", "1e-6", "poisson", "gini", "log_loss"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_leaf_for_each_distinct_row_is_proven_at_once(n_rows, kind, is_weighted):
    rng = np.random.default_rng(n_rows)
    distinct = rng.integers(196, size=n_rows)
    X, means = rng.random((196, 4)).round(1)[distinct], rng.normal(size=196)[distinct]
    if kind in ("gini", "log_loss"):
        model, y = DL85Classifier(criterion=kind), means > rng.normal(size=n_rows)
    elif kind == "poisson":
        model, y = DL85Regressor(criterion=kind), rng.poisson(5 * np.exp(means)) + 1
    else:
        model, y = DL85Regressor(), means + rng.normal(0, float(kind), n_rows)
    model.set_params(max_depth=None, max_time=20, n_jobs=1 + is_weighted)
    model.fit(X, y, rng.uniform(1, 2, n_rows) if is_weighted else None)
    assert model.status_ == "optimal"
    assert model.statistics_["nodes"] < 1000
