"""Small tables whose right tree is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import DL85Classifier, DL85Regressor

nan = np.nan
BIGGEST = np.finfo(float).max


def column(*values):
    return np.array(values)[:, None]


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [-1, 1], [10, 20], [False, True], [2.0, 5.0]]
)
@pytest.mark.parametrize(
    "holder",
    [
        list,
        np.array,
        pd.Series,
        pd.array,
        pd.Categorical,
        lambda y: np.array(y, object),
    ],
)
def test_predict_returns_the_labels_given(labels, holder):
    y = holder([labels[1], labels[0], labels[1]])
    predicted = DL85Classifier().fit(column(0, 1, 0), y).predict(column(1, 0)).tolist()
    assert predicted == labels
    assert type(predicted[0]) is type(labels[0])


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
def test_labels_as_variable_width_strings():
    y = np.array(["no", "yes"], np.dtypes.StringDType())
    assert DL85Classifier().fit(column(0, 1), y).predict([[1]]) == ["yes"]


@pytest.mark.parametrize(
    ("y", "class_weight"),
    [(["1", "2"], {"2": 3}), ([False, True], {True: 3}), ([1, 2], {1: 1, 2: 3, 5: 9})],
)
def test_class_weight_is_keyed_by_the_labels(y, class_weight):
    model = DL85Classifier(class_weight=class_weight).fit(column(0, 0), y)
    assert_allclose(model.predict_proba([[0]]), [[0.25, 0.75]])


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_text_column_that_is_empty_in_the_training_rows(dtype):
    X = pd.DataFrame(
        {"x": [0, 1, 1], "note": pd.Series([None, None, "a"], dtype=dtype)}
    )
    assert_array_equal(DL85Classifier().fit(X[:2], [0, 1]).predict(X), [0, 1, 1])


def test_weights_do_not_outlive_their_fit():
    X, y = column(0, 0, 0), [0, 0, 1]
    model = DL85Classifier().fit(X, y, sample_weight=[1, 1, 5])
    assert_allclose(model.predict_proba([[0]]), [[2 / 7, 5 / 7]])
    assert_allclose(model.fit(X, y).predict_proba([[0]]), [[2 / 3, 1 / 3]])


def test_balanced_class_weight():
    X, y = column(*[0] * 6, *[1] * 4), [0] * 9 + [1]
    model = DL85Classifier(class_weight="balanced").fit(X, y)
    assert_array_equal(model.predict([[0], [1]]), [0, 1])
    assert_allclose(model.predict_proba([[1]]), [[0.25, 0.75]])


@pytest.mark.parametrize(
    ("below", "above"),
    [
        (0, 1e-7),
        (0, 5e-324),
        (5e-324, 1e-323),
        (1, np.nextafter(1, 2)),
        (np.nextafter(1, 0), 1),
        (1e9, 1e9 + 1e-6),
        (-BIGGEST, BIGGEST),
        (BIGGEST / 2, BIGGEST),
        (np.nextafter(BIGGEST, 0), BIGGEST),
    ],
)
@pytest.mark.parametrize("others", [[], [nan]])
def test_any_two_distinct_numbers_can_be_told_apart(below, above, others):
    X, y = column(below, above, *others), [0, 1] + [1] * len(others)
    model = DL85Classifier(max_depth=1).fit(X, y)
    assert below <= model.tree_.threshold[0] < above
    assert_array_equal(model.predict(X), y)


def test_a_threshold_is_midway_between_the_values_of_its_own_node():
    X = [[0, 1.9], [0, 3.0], [1, 2.0], [1, 2.1], [1, 2.9], [1, 1.0], [1, 4.0]]
    tree = DL85Classifier(max_depth=2).fit(X, [0, 1, 2, 2, 2, 2, 2]).tree_
    assert tree.feature.tolist() == [0, 1, -2, -2, -2]
    assert tree.threshold[:2].tolist() == [0.5, 2.45]


def test_missing_against_the_rest():
    X = column(1, 2, nan, nan)
    model = DL85Classifier().fit(X, [0, 0, 1, 1])
    assert model.train_error_ == 0
    assert model.tree_.threshold[0] == np.inf
    assert_array_equal(model.predict(column(1e300, nan)), [0, 1])
    paths = model.decision_path(X).toarray()
    assert_array_equal(paths, [[1, 1, 0], [1, 1, 0], [1, 0, 1], [1, 0, 1]])
    assert_array_equal(model.apply(X), [1, 1, 2, 2])


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("values", [[1, 2, 3, 4], ["a", "a", "b", "b"], [0, 0, 1, 1]])
def test_the_search_chooses_the_side_of_missing_values(values, side):
    X, y = [[value] for value in [*values, None]], [0, 0, 1, 1, side]
    assert_array_equal(DL85Classifier(max_depth=1).fit(X, y).predict(X), y)


@pytest.mark.parametrize("heavier", [0, 1])
@pytest.mark.parametrize("values", [[0, 0, 1], [1, 2, 3], ["a", "a", "b"]])
def test_missing_values_new_to_a_node_join_its_heavier_child(values, heavier):
    model = DL85Classifier().fit(column(*values), [0, 0, 1], [1, 1, 1 + 2 * heavier])
    assert model.predict([[None]]) == [heavier]


def test_levels_keep_their_meaning_and_unseen_ones_join_the_rest():
    X = pd.DataFrame({"pet": ["cat", "cat", "dog", "dog"]})
    model = DL85Classifier().fit(X, ["meow", "meow", "woof", "woof"])
    assert model.predict(pd.DataFrame({"pet": ["dog"]})) == ["woof"]
    assert model.predict(pd.DataFrame({"pet": ["fox"]})) == ["woof"]

    # Of two sides with as many levels, the rest is the heavier.
    model.fit(X, ["meow", "meow", "woof", "woof"], sample_weight=[2, 1, 1, 1])
    assert model.predict(pd.DataFrame({"pet": ["fox"]})) == ["meow"]


def test_few_levels_split_by_subsets():
    X, y = column(*"abcdef"), [0, 1, 1, 0, 1, 0]
    model = DL85Classifier(max_depth=1).fit(X, y)
    assert_array_equal(model.predict(X), y)
    assert model.exhaustive_splits_


def test_of_thousands_of_levels_the_telling_ones_are_tried():
    X = column(*[f"id{i}" for i in range(3000)], *["zebra"] * 5)
    model = DL85Classifier(max_depth=2).fit(X, [0] * 3000 + [1] * 5)
    assert model.train_error_ == 0
    assert not model.exhaustive_splits_


@pytest.mark.parametrize("empty", [[nan] * 4, [None] * 4, [7] * 4, ["same"] * 4])
def test_a_column_that_says_nothing_gives_one_leaf(empty):
    X = pd.DataFrame({"x": empty})
    model = DL85Regressor().fit(X, [1, 2, 3, 4])
    assert model.get_n_leaves() == 1
    assert_array_equal(model.predict(X), [2.5] * 4)
    assert_array_equal(model.feature_importances_, [0])
