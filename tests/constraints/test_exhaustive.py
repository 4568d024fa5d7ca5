"""F1 and the limits on rates, against every labelled tree."""

import numpy as np
import pytest
from labellings import every_labelling, f1_error, holds, rate
from skgrove import (
    DemographicParity,
    DiscrepancyRule,
    DL85Classifier,
    EqualOpportunity,
    MinRecall,
    PurityRule,
    TopKRule,
)
from skgrove.tree_search.solver.constrained import rate_search

N_CASES = 20


def random_problem(rng):
    depth = int(rng.choice([0, 1, 2, 2, 3, 3, 3, 4, 4, 5]))
    n_rows = int(rng.integers(6, 40 if depth < 3 else 20 if depth == 3 else 14))
    X = rng.integers(0, rng.choice([2, 2, 3, 5], 4), (n_rows, 4)).astype(float)
    X[rng.random(n_rows) < rng.choice([0, 0.2]), 0] = np.nan
    groups = ((X[:, 1] > 0) ^ (rng.random(n_rows) < 0.2)).astype(int)
    y = (rng.random(n_rows) < 0.25 + 0.4 * groups).astype(int)
    y[:3], groups[:2] = (1, 1, 0), (0, 1)
    weights = [
        np.ones(n_rows),
        np.ones(n_rows),
        rng.integers(1, 5, n_rows) * rng.choice([1, 0.1]),
        rng.lognormal(0, 1, n_rows),
    ][rng.integers(4)]
    options = {
        "max_depth": depth,
        "min_sup": int(rng.choice([1, 1, 2, 3])),
        "max_leaf_nodes": [None, None, None, 2, 3, 4, 5, 6][rng.integers(8)],
        "fast_d2": bool(rng.random() < 0.8),
        "class_weight": [None, None, {0: 1, 1: 3}, {0: 0.7, 1: 1.9}][rng.integers(4)],
    }
    rules = [
        {"discrepancy": DiscrepancyRule()},
        {"topk": TopKRule()},
        {"purity": PurityRule()},
    ]
    if rng.random() < 0.2:
        options |= rules[rng.integers(3)]
    factors = np.array(list((options["class_weight"] or {0: 1, 1: 1}).values()))
    return X, y, groups, weights, weights * factors[y], options


def allowed_trees(X, options):
    predicted, leaves = every_labelling(X, options["max_depth"], options["min_sup"])
    fits = leaves <= (options["max_leaf_nodes"] or np.inf)
    return predicted[fits], leaves[fits]


def check_optimal(model, X, cost_of, least):
    """``cost_of(predicted, leaves)`` is infinite if the constraint is broken."""
    tree, predicted = model.tree_, model.predict(X)
    cost = cost_of(predicted, tree.n_leaves)
    assert model.status_ == "optimal"
    assert cost == pytest.approx(least, rel=1e-7, abs=1e-12)
    assert model.lower_bound_ == pytest.approx(cost)
    assert model.train_error_ == pytest.approx(cost_of(predicted, 0))
    assert model.history_["error"][-1] == pytest.approx(model.train_error_)
    assert model.history_["lower_bound"].max() <= least * (1 + 1e-7) + 1e-12
    assert tree.max_depth <= model.max_depth
    assert tree.n_leaves <= (model.max_leaf_nodes or np.inf)
    assert tree.n_node_samples.min() >= model.min_sup
    reaches = model.decision_path(X).toarray().astype(bool)
    for node in np.flatnonzero(~tree.is_leaf):
        n_leaves = tree.n_leaves - len(set(model.apply(X)[reaches[:, node]])) + 1
        for label in 0, 1:
            assert (
                cost_of(np.where(reaches[:, node], label, predicted), n_leaves) > cost
            )


def check_rate(rng, kind):
    X, y, groups, weights, error_weights, options = random_problem(rng)
    gap = float(rng.choice([0, 0.01, 0.05, 0.1, 0.25]))
    constraint = kind(1 - gap if kind is MinRecall else gap)
    penalty = float(rng.choice([0, 0, 0, 0.3, 1]))

    def cost_of(predicted, leaves):
        cost = (predicted != y) @ error_weights + penalty * leaves
        rates = rate(constraint, predicted, y, groups, weights)
        return np.where(holds(constraint, rates), cost, np.inf)

    model = DL85Classifier(constraint=constraint, leaf_penalty=penalty, **options)
    model.fit(X, y, weights, sensitive_features=None if kind is MinRecall else groups)
    check_optimal(model, X, cost_of, cost_of(*allowed_trees(X, options)).min())
    reached = rate(constraint, model.predict(X), y, groups, weights)
    assert model.train_rate_ == pytest.approx(reached)


@pytest.mark.parametrize("few_cells", [-1, np.inf], ids=["bounded", "plain"])
@pytest.mark.parametrize("kind", [MinRecall, DemographicParity, EqualOpportunity])
def test_rates(kind, few_cells, monkeypatch):
    monkeypatch.setattr(rate_search, "_FEW_CELLS", few_cells)
    for seed in range(N_CASES):
        check_rate(
            np.random.default_rng([seed, len(kind.__name__), few_cells > 0]), kind
        )


def check_f1(rng):
    X, y, _, weights, error_weights, options = random_problem(rng)
    penalty = float(rng.choice([0, 0, 0.005, 0.02, 0.06]))

    def cost_of(predicted, leaves):
        return f1_error(predicted, y, error_weights) + penalty * leaves

    model = DL85Classifier(criterion="f1", leaf_penalty=penalty, **options)
    model.fit(X, y, weights)
    check_optimal(model, X, cost_of, cost_of(*allowed_trees(X, options)).min())


def test_f1():
    for seed in range(2 * N_CASES):
        check_f1(np.random.default_rng(seed))
