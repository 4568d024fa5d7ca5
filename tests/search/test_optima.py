"""The search against exhaustive search, on over 2,000 seeded problems."""

from itertools import combinations

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from search.problems import (
    ADDITIVE,
    OBJECTIVES,
    RULES,
    WEIGHTS,
    Problem,
    close_to,
    draw_binary_problem,
    draw_bits,
    draw_numbers,
    draw_numeric_problem,
    draw_problem,
    draw_rules,
    pick,
)
from skgrove import DL85Classifier, DL85Regressor

RULE_SETS = [*combinations(RULES, 1), *combinations(RULES, 2), RULES]


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_binary_columns(objective, weights, rng):
    for _ in range(150 if objective == "classes" else 20):
        draw_binary_problem(rng, objective, weights=weights).check_solved()


@pytest.mark.parametrize("names", RULE_SETS, ids="+".join)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_rules_without_a_limit_end_in_a_proof(objective, names, rng):
    for _ in range(20 if objective == "classes" else 3):
        problem = draw_binary_problem(rng, objective, max_depth=pick(rng, (3, 4, 5)))
        problem.check_solved(**draw_rules(rng, names))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_threshold_with_ties_and_missing_values(objective, path, rng):
    for _ in range(60 if objective in ADDITIVE else 10):
        rules = draw_rules(rng, pick(rng, [(), pick(rng, RULE_SETS)]))
        model = draw_numeric_problem(rng, objective).check_solved(**rules)
        assert model.exhaustive_splits_


@pytest.mark.parametrize("objective", ["classes", "regression"])
def test_categories_beside_numbers(objective, path, rng):
    for _ in range(15):
        X = draw_numbers(rng, 30, 3, 4)
        problem = draw_problem(rng, objective, X, max_depth=pick(rng, (2, 3)))
        levels = [oracle.as_set(X[:, 0] == level) for level in range(4)]
        levels.append(oracle.as_set(np.isnan(X[:, 0])))
        problem.oracle.splits += [*levels, *map(sum, combinations(levels, 2))]
        problem.check_solved(categorical_features=[0])


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("objective", ["classes", "regression"])
@pytest.mark.parametrize(("n_columns", "depth"), [(2, 2), (1, 3)])
def test_long_chains(objective, weights, n_columns, depth, rng):
    X = draw_numbers(rng, 70, n_columns, 300)
    draw_problem(rng, objective, X, weights, max_depth=depth).check_solved()


@pytest.mark.parametrize("objective", ADDITIVE)
def test_bounds_do_not_change_optima_beyond_the_oracle(objective, use_path, rng):
    for _ in range(6):
        X = draw_numbers(rng, 120, 3, 25)
        problem = draw_problem(rng, objective, X, max_depth=3, fast_d2=True)
        use_path("bits")
        plain = problem.fit(similarity_lb=False, dynamic_branching=False)
        use_path("sorted")
        bounded = problem.fit(similarity_lb=True, dynamic_branching=True)
        assert problem.cost(bounded) == close_to(problem.cost(plain))


@pytest.mark.parametrize("n_columns", [31, 32, 33, 65])
def test_column_counts_around_the_lanes(n_columns, rng):
    for objective in ("classes", "regression"):
        X = draw_bits(rng, 25, n_columns)
        draw_problem(rng, objective, X, max_depth=2, fast_d2=True).check_solved()


@pytest.mark.parametrize("n_rows", [15, 16, 17, 63, 64, 65, 127, 128, 129])
def test_row_counts_around_a_word(n_rows, path, rng):
    for objective in ("classes", "classes", "classes", "regression"):
        X = draw_bits(rng, n_rows, 5)
        draw_problem(rng, objective, X, "none", max_depth=3).check_solved()


@pytest.mark.parametrize("n_rows", [32_767, 32_768, 65_535, 65_536, 65_537])
@pytest.mark.parametrize(("n_classes", "min_sup"), [(2, 1), (3, 2)])
def test_row_counts_around_a_counter(n_rows, n_classes, min_sup, path, rng):
    # Nearly all rows are alike, so that single cells come near the total.
    X, y = np.zeros((n_rows, 4)), np.zeros(n_rows, dtype=int)
    X[:, 0] = 1
    X[-40:], y[-40:] = draw_bits(rng, 40, 4), rng.integers(0, n_classes, 40)
    params = {"max_depth": 3, "min_sup": min_sup}
    Problem("classes", X, y, np.ones(n_rows), params).check_solved()


@pytest.mark.parametrize(
    "total", [16_384, 32_766, 32_767, 32_768, 65_536, 2**30, 2**31]
)
def test_total_weights_around_a_counter(total, path, rng):
    for depth in (2, 2, 2, 3, 3, 3):
        X = draw_bits(rng, 30, 5)
        problem = draw_problem(rng, "classes", X, "none", max_depth=depth, fast_d2=True)
        heavy = rng.choice(30, pick(rng, (1, 2, 29)), replace=False)
        problem.weights[heavy] = (total - 30) // len(heavy)
        problem.weights[heavy[0]] += total - problem.weights.sum()
        problem.check_solved()


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.3, 1: 7, 2: 1}])
def test_class_weight(class_weight, rng):
    for _ in range(10):
        X, y = draw_bits(rng, 40, 5), np.append([0, 1, 2], rng.integers(0, 3, 37))
        factors = 40 / 3 / np.bincount(y) if class_weight == "balanced" else [0.3, 7, 1]
        problem = Problem("classes", X, y, np.take(factors, y), {"max_depth": 3})
        model = DL85Classifier(class_weight=class_weight).fit(X, y)
        assert problem.cost(model) == close_to(problem.optimum)


@pytest.mark.parametrize("objective", ["regression", "squared", "distance"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-100, 0), (1e100, -1e105)])
def test_targets_far_from_zero(objective, scale, offset, path, rng):
    for _ in range(4):
        problem = draw_binary_problem(rng, objective, leaf_penalty=0.0)
        problem.y = problem.y * scale + offset
        problem.check_solved()


@pytest.mark.parametrize("objective", ["regression", "squared", "distance"])
@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e12, 1e50])
def test_an_outlier_does_not_hide_the_other_targets(objective, outlier, path, rng):
    for _ in range(4):
        X = np.column_stack([draw_bits(rng, 30, 4), np.arange(30) == 0])
        problem = draw_problem(rng, objective, X, max_depth=3, min_sup=1)
        problem.y[0] = outlier
        problem.check_solved()


@pytest.mark.parametrize("objective", ["classes", "regression", "distance"])
@pytest.mark.parametrize("factor", [1e-30, 1e6, 1e12, 1e30])
def test_extreme_weights_do_not_hide_the_other_rows(objective, factor, path, rng):
    for _ in range(4):
        problem = draw_binary_problem(rng, objective)
        problem.weights[0] *= factor
        problem.check_solved()


@pytest.mark.parametrize("objective", ["squared", "distance"])
@pytest.mark.parametrize("spread", [1, 1e-3, 1e-7])
@pytest.mark.parametrize("n_axes", [1, 8, 9, 30])
def test_tight_clusters_far_apart(objective, spread, n_axes, rng):
    X = draw_bits(rng, 140, 6)
    problem = draw_problem(rng, objective, X, max_depth=3, leaf_penalty=0.0)
    centres = X[:, :2] @ rng.normal(size=(2, n_axes))
    problem.y = centres + spread * rng.normal(size=centres.shape)
    problem.check_solved()


@st.composite
def tiny_problems(draw):
    n_rows, n_columns = draw(st.integers(1, 10)), draw(st.integers(1, 3))

    def array(shape, values):
        return draw(arrays(float, shape, elements=st.sampled_from(values)))

    objective = draw(st.sampled_from(["classes", "regression"]))
    X = array((n_rows, n_columns), [0, 1, 2, -1e300, 5e-324, np.nan])
    y = array(n_rows, [0, 1, 2, 1000]).astype(int)
    params = {
        "max_depth": draw(st.sampled_from([0, 1, 2, 3, 4, 64])),
        "min_sup": draw(st.integers(1, 3)),
        "leaf_penalty": draw(st.sampled_from([0, 1e-3, 1, 1e9])),
        "fast_d2": draw(st.booleans()),
    }
    return Problem(objective, X, y, array(n_rows, [1, 2, 0.1, 1e4]), params)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(tiny_problems())
def test_any_tiny_problem(problem):
    problem.check_solved()


@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Regressor])
def test_small_nodes_of_a_long_sorted_table(estimator, use_path, rng):
    """They are sorted afresh. All that there is to gain lies in such a node."""
    X = rng.integers(300, size=(5000, 2))
    is_inside = (X[:, 1] > 40) & (X[:, 1] <= 270)
    y = (X[:, 0] > 288) & (is_inside ^ (rng.random(5000) < 0.1))
    errors = []
    for name in "bits", "sorted":
        use_path(name)
        errors.append(estimator(max_thresholds=None).fit(X, y).train_error_)
    assert errors[0] == pytest.approx(errors[1])
    assert errors[0] < y.sum() / 3
