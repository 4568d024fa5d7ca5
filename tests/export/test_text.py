import datetime as dt

import numpy as np
import pandas as pd
import pytest
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor
from sklearn.exceptions import NotFittedError


def branches(x, y):
    """Each label's condition, in the stump on one column called x."""
    text = DL85Classifier(max_depth=1).fit(pd.DataFrame({"x": x}), list(y)).to_text()
    pairs = (line.split(": ") for line in text.splitlines())
    return {leaf[0]: condition for condition, leaf in pairs}


def test_layout_and_given_names():
    model = DL85Classifier(max_depth=2).fit(
        [[0, 0], [0, 1], [1, 0], [1, 1], [1, 1], [1, 1]], [0, 0, 1, 2, 2, 1]
    )
    assert model.to_text(["p", "q"], class_names=["a", "b", "c"]).splitlines() == [
        "p <= 0.5: a (2 rows = 33%; 100% a)",
        "p > 0.5",
        "|   q <= 0.5: b (1 row = 17%; 100% b)",
        "|   q > 0.5: c (3 rows = 50%; 33% b, 67% c)",
    ]
    assert model.to_text().startswith("x0 <= 0.5: class 0 (")


def test_single_leaf():
    assert DL85Regressor(max_depth=0).fit([[0], [1]], [1, 3]).to_text() == (
        "2 (2 rows = 100%; sd 1)"
    )


@pytest.mark.parametrize("start, step", [(1e-6, 1e-6), (1e9, 1e-6), (-0.3, 0.1)])
def test_printed_threshold_selects_the_same_rows(start, step):
    x = start + step * np.arange(4)
    threshold = float(branches(x, "aabb")["a"].removeprefix("x <= "))
    assert (x <= threshold).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    "x", [[1, 2, np.nan, np.nan], ["u", "v", None, None], [True, False, None, None]]
)
def test_a_test_for_missing_values_says_so(x):
    found = branches(pd.array(x), "aabb")
    assert found == {"a": "x is not missing", "b": "x is missing"}


def test_the_side_of_missing_values_is_shown():
    x = [0, 1, np.nan]
    assert branches(x, "aba") == {"a": "x <= 0.5 or missing", "b": "x > 0.5"}
    assert branches(x, "abb") == {"a": "x <= 0.5", "b": "x > 0.5 or missing"}


def test_booleans_and_categories():
    assert branches([True, False], "ab") == {"a": "x is true", "b": "x is false"}
    assert branches(list("uvvww"), "abbbb") == {"a": "x = 'u'", "b": "x != 'u'"}
    assert branches(list("tuvvww"), "aabbbb") == {
        "a": "x in {'t', 'u'}",
        "b": "x not in {'t', 'u'}",
    }


def test_means_far_from_zero_stay_apart():
    text = DL85Regressor().fit([[0], [1]], [1e9 + 0.25, 1e9 + 0.5]).to_text()
    assert ": 1000000000.25 (" in text
    assert ": 1000000000.5 (" in text


def test_numbers_are_short():
    model = DL85Regressor(max_depth=0).fit([[0], [1]], [1304337273162, 3e12])
    assert model.to_text() == "2.152e+12 (2 rows = 100%; sd 8.478e+11)"
    model.fit([[0], [1]], [0, 2 / 3])
    assert model.to_text(precision=2) == "0.33 (2 rows = 100%; sd 0.33)"


def test_rows_and_weights_are_kept_apart():
    model = DL85Classifier().fit([[0], [0], [1]], ["a", "b", "a"], [1, 3, 6])
    assert model.to_text().splitlines()[0] == (
        "x0 <= 0.5: b (2 rows = 67%; weight 4 = 40%; 25% a, 75% b by weight)"
    )


@pytest.mark.parametrize(
    "weights, rates",
    [
        ([996, 4], "99.6% a, 0.4% b"),
        ([1e6, 1], ">99.99% a, <0.01% b"),
        ([1, 4, 2, 8, 5], "20% b, 40% d, 25% e, 15% others"),
    ],
)
def test_rates_hide_no_class(weights, rates):
    y = list("abcde")[: len(weights)]
    text = DL85Classifier().fit(np.zeros((len(y), 1)), y, weights).to_text()
    assert text.endswith(f"; {rates} by weight)")


def test_shrunk_leaves_say_so():
    X = [[0], [1]]
    text = DL85Classifier(shrinkage=2).fit(X, ["a", "b"]).to_text()
    assert text.endswith("b (1 row = 50%; shrunk to 25% a, 75% b, observed 100% b)")
    text = DL85Regressor(shrinkage=2).fit(X, [0, 4]).to_text()
    assert text.endswith("3 (1 row = 50%; mean 4, sd 0)")


def test_precision_shortens_a_threshold_only_within_its_gap():
    def threshold(low, high, precision):
        model = DL85Classifier().fit([[low], [high]], [0, 1])
        return model.to_text(precision=precision).split(":")[0].removeprefix("x0 <= ")

    assert threshold(1.2345, 7.8912, 1) == "4.6"
    assert threshold(1.2345, 7.8912, 0) == "5"
    assert threshold(1.2345, 1.2371, 1) == "1.236"
    assert threshold(3, 4, 0) == "3.5"
    with pytest.raises(ValueError, match="precision"):
        threshold(3, 4, -1)


@pytest.mark.parametrize("precision", [None, 0, 2])
@pytest.mark.parametrize("seed", range(6))
def test_each_rule_selects_the_training_rows_of_its_leaf(seed, precision):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(60, 2)) * 10.0 ** (seed - 4), columns=["p", "q"])
    X = X.astype("float32" if seed % 2 else "float64")
    model = DL85Regressor(max_thresholds=6).fit(X, rng.normal(size=60))
    rules = pd.DataFrame(model.to_rules(precision=precision))
    assert len(rules) == model.get_n_leaves()
    for rule in rules.itertuples():
        selected = X.eval(rule.conditions, engine="python")
        assert selected.tolist() == (model.apply(X) == rule.leaf).tolist()
        assert max(rule.conditions.count("p"), rule.conditions.count("q")) == 1
        assert (rule.support, rule.share) == (selected.sum(), selected.mean())
        assert set(model.predict(X[selected])) == {rule.prediction}


def conditions(x, y):
    """Each label's rule, in a tree on one column called x."""
    model = DL85Classifier().fit(pd.DataFrame({"x": x}), list(y))
    return {rule["prediction"]: rule["conditions"] for rule in model.to_rules()}


def test_rules_merge_the_conditions_on_a_column():
    assert conditions([0, 2, 4, np.nan], "abcb") == {
        "a": "x <= 1",
        "b": "1 < x <= 3 or missing",
        "c": "x > 3",
    }
    assert conditions(pd.array([True, False, None]), "abc") == {
        "a": "x is true",
        "b": "x is false",
        "c": "x is missing",
    }
    # Whichever level is left for last also takes those that training never saw.
    assert set(conditions(list("uvw"), "abc").values()) in [
        {f"x = '{p}'", f"x = '{q}'", f"x not in {{'{p}', '{q}'}}"}
        for p, q in ("uv", "uw", "vw")
    ]
    assert conditions([0, 0], "aa") == {"a": "all rows"}


def test_the_record_of_a_rule():
    X = pd.DataFrame({"p": [0, np.nan, 0, 1, 1], "q": [0, 0, 1, 0, 1]})
    model = DL85Classifier().fit(X, [1, 1, 0, 0, 0], sample_weight=[2, 3, 1, 1, 1])
    (rule,) = (r for r in model.to_rules(class_names=["no", "yes"]) if r["weight"] == 5)
    assert sorted(rule.pop("conditions").split(" and ")) == [
        "(p <= 0.5 or missing)",
        "q <= 0.5",
    ]
    assert rule == {
        "leaf": model.apply(X)[0],
        "prediction": "yes",
        "support": 2,
        "share": 0.4,
        "weight": 5.0,
        "error": 0.0,
        "proba_no": 0.0,
        "proba_yes": 1.0,
    }


def test_an_ordered_category_prints_as_cuts():
    grades = pd.Categorical(list("ZYXWV"), list("ZYXWV"), ordered=True)
    assert branches(grades, "aabbb") == {"a": "x <= 'Y'", "b": "x > 'Y'"}
    assert conditions(grades, "abbcc")["b"] == "'Z' < x <= 'X'"


@pytest.mark.parametrize(
    "x, printed",
    [
        (pd.to_datetime(["2024-01-01", "2024-01-05"]), "2024-01-03"),
        (
            pd.to_datetime(["2024-01-01 08:10", "2024-01-01 09:50"]),
            "2024-01-01 09:00:00",
        ),
        (
            pd.to_datetime(["2024-01-01 08:10+02:00", "2024-01-01 09:50+02:00"]),
            "2024-01-01 09:00:00+02:00",
        ),
        ([dt.time(8), dt.time(10)], "09:00:00"),
        (pd.to_timedelta([2, 4], "D"), "3 days"),
        (pd.to_timedelta([-3, -1], "h"), "-2:00:00"),
    ],
)
def test_times_print_as_times(x, printed):
    assert branches(x, "ab") == {"a": f"x <= {printed}", "b": f"x > {printed}"}


def test_clusters_are_named_by_their_labels():
    model = DL85Cluster(max_depth=1).fit([[0], [0], [1]])
    assert f"x0 > 0.5: cluster {model.labels_[2]} (1 row" in model.to_text()


def test_control_characters_cannot_forge_lines():
    text = DL85Classifier().fit([[0], [1]], ["a\nb", "c"]).to_text(["x\r\x1b"])
    assert text.splitlines()[0] == r"x\r\x1b <= 0.5: a\nb (1 row = 50%; 100% a\nb)"


def test_wrong_names_are_refused():
    model = DL85Classifier().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="feature_names must hold 1 names, got 2"):
        model.to_text(["a", "b"])
    with pytest.raises(TypeError, match="class_names must be a list"):
        model.to_text(class_names="ab")
    with pytest.raises(ValueError, match="class_names"):
        DL85Regressor().fit([[0], [1]], [0, 1]).to_text(class_names=["a"])


@pytest.mark.parametrize(
    "export",
    ["to_text", "to_rules", "to_dot", "to_sql", "to_sklearn", "plot", "plot_history"],
)
def test_exports_need_a_fit(export):
    with pytest.raises(NotFittedError):
        getattr(DL85Classifier(), export)()


@pytest.mark.parametrize("container", [dict, pd.Series])
def test_names_are_mapped_by_label(container):
    X = pd.DataFrame({"b": [0, 0], "a": [0, 1]})
    model = DL85Classifier().fit(X, ["good", "bad"])
    classes = container({"good": "Accept", "bad": "Refuse"})
    text = model.to_text(container({"a": "Age"}), classes)
    assert text.startswith("Age <= 0.5: Accept")
    assert model.to_text({1: "Age"}, {"bad": "Refuse"}).startswith("Age <= 0.5: good")
    with pytest.raises(ValueError, match=r"class_names has the key 'fine'.*'good'"):
        model.to_text(class_names=container({"fine": "Accept"}))


def test_keys_that_are_numbers_are_labels_before_they_are_positions():
    model = DL85Classifier().fit(pd.DataFrame({1: [0, 1], 0: [0, 0]}), [2, 1])
    text = model.to_text({1: "first", 0: "second"}, {2: "two", 1: "one"})
    assert text.startswith("first <= 0.5: two")


def test_a_listed_threshold_prints_as_given_on_float32():
    X = np.float32([[0.1], [0.2], [0.21], [0.3]])
    model = DL85Classifier(thresholds={0: [0.2]}).fit(X, [0, 0, 1, 1])
    assert model.to_text().startswith("x0 <= 0.2: class 0")
    assert repr(float(model.tree_.threshold[0])) in model.to_sql(dialect="standard")
