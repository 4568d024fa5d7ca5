"""Constraints and F1 with the other options, scikit-learn's tools and the exports."""

import pickle
import signal
import sqlite3

import numpy as np
import pandas as pd
import pytest
import sklearn
from goals import holds, rate
from numpy.testing import assert_array_equal
from skgrove import (
    DemographicParity,
    DiscrepancyRule,
    DL85Classifier,
    DL85ClassifierCV,
    EqualOpportunity,
    MinRecall,
)
from skgrove.tree_search.solver import costs
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

GOALS = {
    "recall": {"constraint": MinRecall(0.95)},
    "parity": {"constraint": DemographicParity(0.02)},
    "opportunity": {"constraint": EqualOpportunity(0.005)},
    "f1": {"criterion": "f1"},
}


def unequal_groups(n_rows=300, n_columns=10, seed=0):
    rng = np.random.default_rng(seed)
    groups = rng.integers(2, size=n_rows)
    leaning = rng.uniform(-0.3, 0.3, n_columns) * groups[:, None]
    X = (rng.random((n_rows, n_columns)) < 0.5 + leaning).astype(int)
    score = (X - 0.5) @ rng.normal(size=n_columns) / n_columns**0.5 + groups
    return X, (score + rng.normal(0, 0.5, n_rows) > 0.8).astype(int), groups


def fit(model, X, y, groups, callback=None):
    if not isinstance(model.constraint, DemographicParity | EqualOpportunity):
        groups = None
    if callback is None:
        return model.fit(X, y, sensitive_features=groups)
    return model.fit_anytime(X, y, callback, sensitive_features=groups)


def check_reported(model, X, y, groups):
    predicted = model.predict(X)
    if model.constraint is None:
        assert model.train_error_ == pytest.approx(1 - f1_score(y, predicted))
        return
    reached = rate(model.constraint, predicted, y, groups, np.ones(len(y)))
    assert holds(model.constraint, reached)
    assert model.train_rate_ == pytest.approx(reached)
    assert model.train_error_ == np.sum(predicted != y)


@pytest.mark.parametrize("goal", ["recall", "parity", "opportunity"])
@pytest.mark.parametrize(
    "options", [{}, {"max_leaf_nodes": 7}, {"leaf_penalty": 1.5, "min_sup": 4}], ids=str
)
def test_bounds_lose_no_tree(goal, options, monkeypatch):
    """On tables too large to list, where the weighted searches leave a gap."""
    for seed in range(3):
        data, optima = unequal_groups(150, 7, seed), []
        for few_cells in -1, np.inf:
            monkeypatch.setattr(costs, "FEW_FRONT_CELLS", few_cells)
            model = fit(DL85Classifier(max_depth=4, **GOALS[goal], **options), *data)
            assert model.status_ == "optimal"
            check_reported(model, *data)
            optima.append(model.lower_bound_)
        assert optima[0] == optima[1]


@pytest.mark.parametrize("goal", GOALS)
@pytest.mark.parametrize("max_time", [1e-9, 0.05])
def test_out_of_time(goal, max_time):
    data = unequal_groups(1000, 60)
    model = DL85Classifier(max_depth=7, max_time=max_time, **GOALS[goal])
    with pytest.warns(ConvergenceWarning, match="max_time"):
        fit(model, *data)
    assert model.status_ == "time_limit"
    assert model.get_n_leaves() > 1
    assert model.lower_bound_ < model.train_error_
    check_reported(model, *data)


@pytest.mark.parametrize("goal", GOALS)
def test_ctrl_c_at_every_better_tree_and_warm_start(goal):
    def press_ctrl_c(error, seconds, status):
        if status == "budget_exhausted":
            signal.raise_signal(signal.SIGINT)

    data, n_stops = unequal_groups(n_columns=12), 0
    model = DL85Classifier(max_depth=4, warm_start=True, **GOALS[goal])
    best = fit(clone(model), *data).train_error_
    while getattr(model, "status_", "interrupted") == "interrupted":
        try:
            fit(model, *data, press_ctrl_c)
        except KeyboardInterrupt:
            n_stops += 1
        check_reported(model, *data)
        assert model.lower_bound_ <= best <= model.train_error_
    assert (model.status_, model.train_error_) == ("optimal", best)
    assert n_stops > 1


def test_warm_start_notices_the_groups_and_the_limit():
    X, y, groups = unequal_groups()
    model = DL85Classifier(warm_start=True, constraint=DemographicParity(0.3))
    fit(model, X, y, groups)
    check_reported(
        fit(model.set_params(constraint__limit=0.01), X, y, groups), X, y, groups
    )
    check_reported(fit(model, X, y, y), X, y, y)
    assert not hasattr(model.set_params(constraint=None).fit(X, y), "train_rate_")


@pytest.mark.parametrize("goal", GOALS)
def test_threads_give_the_same_tree(goal):
    data = unequal_groups(n_columns=16)
    one, two = (
        fit(DL85Classifier(max_depth=4, n_jobs=n_jobs, **GOALS[goal]), *data)
        for n_jobs in (1, 2)
    )
    assert one.status_ == two.status_ == "optimal"
    assert one.to_text() == two.to_text()


@pytest.mark.parametrize("goal", GOALS)
def test_other_early_stops(goal):
    data = unequal_groups(n_columns=16)
    model = DL85Classifier(max_depth=4, **GOALS[goal])
    best = fit(clone(model), *data).train_error_
    stops = {
        "budget_exhausted": {"discrepancy": DiscrepancyRule(limit=0)},
        "error_bound_reached": {"max_error": 1.5 * best},
    }
    for status, options in stops.items():
        stopped = fit(clone(model).set_params(**options), *data)
        assert stopped.status_ == status
        assert stopped.lower_bound_ <= best <= stopped.train_error_
        check_reported(stopped, *data)


def test_fronts_that_outgrow_the_memory():
    data = unequal_groups(2001, 8)
    model = DL85Classifier(max_depth=4, constraint=DemographicParity(0), max_memory=2)
    with pytest.warns(ConvergenceWarning, match="max_memory"):
        fit(model, *data)
    assert model.status_ != "optimal"
    check_reported(model, *data)


def test_weights_that_hide_the_errors_prove_nothing():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 0]], [0, 1, 1, 0]
    model = DL85Classifier(max_depth=1, constraint=MinRecall(0.5))
    model.fit(X, y, [1e16, 3, 1, 1])
    assert model.status_ != "optimal" or model.train_error_ == 1


def test_a_rate_at_its_limit_is_allowed():
    # As floats, 0.4 - 0.3 is above 0.1, and 0.9 is above nine tenths.
    y, groups = np.isin(np.arange(20), [0, 1, 2, 3, 10, 11, 12]), np.arange(20) // 10
    model = DL85Classifier(constraint=DemographicParity(0.1))
    assert fit(model, y[:, None], y, groups).train_error_ == 0
    x = np.arange(20)[:, None] < 9
    model = DL85Classifier(constraint=MinRecall(0.9)).fit(x, np.arange(20) < 10)
    assert model.train_error_ == 1


def test_groups_are_routed_through_a_pipeline_and_a_search():
    X, y, groups = unequal_groups()
    tree = DL85Classifier(max_depth=2, constraint=DemographicParity(1))
    grid = {"dl85classifier__constraint__limit": [0.01, 0.03]}
    with sklearn.config_context(enable_metadata_routing=True):
        tree.set_fit_request(sensitive_features=True)
        search = GridSearchCV(make_pipeline(StandardScaler(), tree), grid, cv=2)
        search.fit(X, y, sensitive_features=pd.Series(groups).map({0: "f", 1: "m"}))
    scale, model = search.best_estimator_
    assert model.constraint.limit < tree.constraint.limit == 1
    check_reported(model, scale.transform(X), y, groups)

    search = GridSearchCV(clone(tree), {"constraint__limit": [0.01]}, cv=2)
    search.fit(X, y, sensitive_features=pd.DataFrame({"group": groups > 0}))
    check_reported(search.best_estimator_, X, y, groups)


def test_a_leaf_that_predicts_its_minority_in_exports_and_pickles():
    X = pd.DataFrame({"town": list("aaaaabbbbbcc"), "age": np.nan})
    y = np.array(["no", "yes"])[[0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 1, 1]]
    model = DL85Classifier(constraint=MinRecall(0.9), pos_label="yes").fit(X, y)
    expected = np.where(X["town"] == "b", "no", "yes")
    assert_array_equal(model.predict(X), expected)
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(loaded.predict(X), expected)
    assert loaded.constraint == MinRecall(0.9) != EqualOpportunity(0.9)

    X, y = X[:10], y[:10]
    model.fit(X, y)
    assert model.predict_proba(X)[0].tolist() == [0.6, 0.4]
    assert "yes (5 rows = 50%; 60% no, 40% yes)" in model.to_text()
    with sqlite3.connect(":memory:") as database:
        X.to_sql("people", database)
        rows = database.execute(
            f"SELECT {model.to_sql(dialect='sqlite')} FROM people"
        ).fetchall()
    database.close()
    assert [label for (label,) in rows] == expected[:10].tolist()
    with pytest.raises(ValueError, match="most frequent class"):
        model.to_sklearn(encode=True)


X, Y = np.arange(6)[:, None], [0, 1, 0, 1, 0, 1]
PARITY = {"constraint": DemographicParity(0.1)}
TWO_GROUPS = list("aaabbb")
BAD = [
    ({"constraint": 0.9}, {}, "'constraint' parameter"),
    ({"constraint": MinRecall}, {}, "with its limit"),
    *(
        ({"constraint": MinRecall(limit)}, {}, "'limit' parameter of MinRecall")
        for limit in (95, -0.1, np.nan, None, "0.9", True)
    ),
    (PARITY, {}, "pass sensitive_features"),
    ({}, {"sensitive_features": TWO_GROUPS}, "sensitive_features needs constraint"),
    (GOALS["recall"], {"sensitive_features": TWO_GROUPS}, "got constraint=MinRecall"),
    (PARITY, {"sensitive_features": list("aabbcc")}, "it has 3: 'a', 'b', 'c'"),
    (PARITY, {"sensitive_features": [1] * 6}, "it has 1: 1"),
    (PARITY, {"sensitive_features": "sex"}, "one column.*'sex'"),
    (PARITY, {"sensitive_features": np.eye(6)}, r"one column.*\(6, 6\)"),
    (PARITY, {"sensitive_features": [0, 1]}, "sensitive_features has 2"),
    (PARITY, {"sensitive_features": [0, 1, 0, 1, 0, np.nan]}, "holds missing"),
    (PARITY, {"sensitive_features": [*"aaabb", None]}, "holds missing"),
    (PARITY, {"sensitive_features": [*"aaabb", np.nan]}, "holds missing"),
    (GOALS["opportunity"], {"sensitive_features": list("ababab")}, "'a'.*no row of"),
    (GOALS["recall"] | {"criterion": "f1"}, {}, "constraint .* criterion='f1'"),
    (GOALS["recall"] | {"criterion": "gini"}, {}, "constraint .* criterion='gini'"),
]
BAD += [
    ({"pos_label": 1}, {}, "pos_label needs criterion='f1'"),
    ({"constraint": MinRecall(1, pos_label=0), "pos_label": 1}, {}, "constraint's own"),
    (GOALS["f1"] | {"cost_matrix": np.eye(2)}, {}, "cannot be used with cost_matrix"),
]
for goal in GOALS["recall"], GOALS["f1"]:
    BAD += [
        (goal, {"y": ["bad", "good"] * 3}, "pos_label='bad' or pos_label='good'"),
        (goal, {"y": [1, 2] * 3}, "pos_label=1 or pos_label=2"),
        (goal | {"pos_label": 7}, {}, "pos_label.*7"),
        (goal, {"y": [0, 1, 2] * 2}, "binary.*3 classes"),
        (goal, {"y": [1] * 6}, "binary.*1 class"),
        (goal, {"sample_weight": Y}, "needs rows of both classes"),
        (goal | {"monotonic_cst": [1]}, {}, "monotonic_cst cannot be used with c"),
        (goal | {"error_function": min}, {}, "cannot be used with error_function"),
    ]


@pytest.mark.parametrize(("options", "arguments", "message"), BAD)
def test_bad_input(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        DL85Classifier(**options).fit(X, **{"y": Y} | arguments)


@pytest.mark.parametrize("goal", ["recall", "f1"])
def test_no_tree_sets(goal):
    with pytest.raises(ValueError, match="near_optimal_trees cannot be used with c"):
        DL85Classifier(**GOALS[goal]).near_optimal_trees(X, Y)


@pytest.mark.parametrize("negative", [False, 0, -1, 0.0])
def test_plain_labels_need_no_pos_label(negative):
    y = [negative, negative, negative, type(negative)(1)]
    model = DL85Classifier(constraint=MinRecall(1)).fit([[0], [0], [1], [1]], y)
    assert model.predict([[0], [1]]).tolist() == [negative, 1]


def test_pos_label_names_the_class_that_is_found():
    X, y = [[0]] * 3 + [[1]] * 3, ["good"] * 5 + ["bad"]
    for options in (
        {"constraint": MinRecall(1, pos_label="bad")},
        {"constraint": MinRecall(1), "pos_label": "bad"},
        {"criterion": "f1", "pos_label": "bad"},
    ):
        model = DL85Classifier(**options).fit(X, y)
        assert model.predict([[0], [1]]).tolist() == ["good", "bad"]


def test_groups_from_pd_cut():
    X, y, groups = unequal_groups()
    ages = pd.cut(20 + 30 * groups, [0, 30, 99])
    check_reported(fit(DL85Classifier(**GOALS["parity"]), X, y, ages), X, y, groups)


@pytest.mark.parametrize("goal", GOALS)
def test_cross_validation_keeps_the_goal(goal):
    X, y, groups = unequal_groups(2000)
    model = fit(DL85ClassifierCV(max_depth=3, cv=3, **GOALS[goal]), X, y, groups)
    check_reported(model.best_estimator_, X, y, groups)
    assert model.get_n_leaves() > 1


def test_a_held_out_breach_is_priced_by_a_random_repair():
    # The tree finds 2 of the 4 held-out positives, with 2 errors. To flag all the rows
    # would make 6, so the further quarter of recall costs half of those 4 more.
    x, y = [0, 0, 1, 1] + [0] * 8 + [1] * 2, [0, 0, 1, 1] + [0] * 6 + [1] * 4
    model = DL85ClassifierCV(
        constraint=MinRecall(0.75), max_depth=1, cv=[(range(4), range(4, 14))]
    )
    model.fit(np.array(x)[:, None], y)
    assert set(model.cv_results_["mean_test_score"].round(9)) == {-0.6, -0.4}


@pytest.mark.parametrize("goal", GOALS)
def test_refitted_leaves_keep_the_goal_on_the_new_rows(goal):
    model = fit(DL85Classifier(**GOALS[goal]), *unequal_groups())
    X, y, groups = unequal_groups(60, seed=1)
    given = {"sensitive_features": groups} if goal in ("parity", "opportunity") else {}
    refitted = model.refit_leaves(X, y, **given)
    assert_array_equal(refitted.apply(X), model.apply(X))
    check_reported(refitted, X, y, groups)
