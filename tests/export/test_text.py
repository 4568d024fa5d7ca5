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
    "export", ["to_text", "to_dot", "to_sql", "to_sklearn", "plot", "plot_history"]
)
def test_exports_need_a_fit(export):
    with pytest.raises(NotFittedError):
        getattr(DL85Classifier(), export)()
