"""An ensemble of trees as text, SQL and pictures."""

import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import ColumnSubset, DL85Classifier, DL85Regressor, GreedyEnsemble
from skgrove import EnsembleSelectionClassifier as Classifier
from skgrove import EnsembleSelectionRegressor as Regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

rng = np.random.default_rng(0)
X = rng.normal(size=(150, 5)).round(1)
frame = pd.DataFrame(
    {
        "age": X[:, 0],
        "dose": np.where(X[:, 4] > 1, np.nan, X[:, 1]),
        "pet's": rng.choice(["cat", "o'dog", "a\nb"], 150),
        "smokes": X[:, 2] > 0,
        "noise": X[:, 3],
    }
)
target = X[:, 0] + X[:, 1] + (X[:, 2] > 0) + (frame["pet's"] == "cat").to_numpy()
labels = np.array(["low", "it's", "a\nlot", "top"])[np.digitize(target, [0, 1, 2])]
DRAWS = {"n_draws": 8, "max_members": 4, "random_state": 0}


@pytest.fixture(scope="module")
def voters():
    return Classifier(DL85Classifier(max_depth=2), **DRAWS).fit(frame, labels)


@pytest.fixture(scope="module")
def means():
    return Regressor(DL85Regressor(max_depth=2), **DRAWS).fit(frame, target)


@pytest.fixture
def axes():
    return pytest.importorskip("matplotlib.figure").Figure().subplots()


def query(expression, dialect, table=frame):
    if dialect == "duckdb":
        connection = pytest.importorskip("duckdb").connect()
        connection.register("t", table)
    else:
        connection = sqlite3.connect(":memory:")
        table.to_sql("t", connection)
    with closing(connection):
        rows = connection.execute(f"SELECT {expression} FROM t").fetchall()
    return [value for (value,) in rows]


@pytest.mark.parametrize("dialect", ["standard", "sqlite", "duckdb"])
def test_sql_gives_what_the_ensemble_does(voters, means, dialect):
    def run(expression):
        return query(expression, dialect)

    assert run(voters.to_sql(dialect=dialect)) == voters.predict(frame).tolist()
    assert_allclose(run(means.to_sql(dialect=dialect)), means.predict(frame), 1e-14)
    by_class = voters.to_sql(output="proba", dialect=dialect)
    assert list(by_class) == voters.classes_.tolist()
    found = np.transpose([run(expression) for expression in by_class.values()])
    assert_allclose(found, voters.predict_proba(frame), 1e-14)
    leaves = means.to_sql(output="leaf", dialect=dialect)
    for expression, (_, member) in zip(leaves, means.ensemble_.members_, strict=True):
        own = frame.iloc[:, member.columns]
        assert_array_equal(run(expression), member.estimator_.apply(own))


@pytest.mark.parametrize("dialect", ["standard", "sqlite", "duckdb"])
@pytest.mark.parametrize("classes", [[7], [7, 3], [5, 7, 3]])
def test_sql_breaks_ties_as_predict_does(dialect, classes):
    """Each tree knows one class, so all are tied."""
    trees = [DL85Classifier().fit(frame, [label] * 150) for label in sorted(classes)]
    ensemble = GreedyEnsemble(trees, [1] * len(trees), classes=classes)
    found = query(ensemble.to_sql(dialect=dialect), dialect)
    assert found == ensemble.predict(frame).tolist() == [classes[0]] * 150


@pytest.mark.parametrize("n_classes", [101, 128, 201])
def test_sql_with_more_classes_than_a_function_takes(n_classes):
    rows = pd.DataFrame({"x": np.arange(2 * n_classes) // 2})
    trees = [DL85Classifier(max_depth=d).fit(rows, rows["x"]) for d in (1, 2)]
    ensemble = GreedyEnsemble(trees, [1, 2], classes=range(n_classes)[::-1])
    found = query(ensemble.to_sql(dialect="sqlite"), "sqlite", rows)
    assert found == ensemble.predict(rows).tolist()


def test_columns_without_names_are_numbered_as_in_the_whole_table():
    subset = ColumnSubset(DL85Regressor(max_depth=1), [1, 3]).fit(X, X[:, 3])
    for member in (subset, FrozenEstimator(subset)):
        ensemble = GreedyEnsemble([member], [1], "regression")
        assert "x3 <=" in ensemble.to_text()
        assert "d <=" in ensemble.to_text(iter("abcde"))
        table = pd.DataFrame(X).add_prefix("x")
        assert_allclose(
            query(ensemble.to_sql(dialect="sqlite"), None, table), ensemble.predict(X)
        )
        assert ensemble.feature_importances_.tolist() == [0, 0, 0, 1, 0]


def test_text_has_each_tree_with_its_weight(voters):
    blocks = voters.to_text(precision=1).split("\n\n")[1:]
    for k, (weight, member) in enumerate(voters.ensemble_.members_):
        title, tree = blocks[k].split("\n", 1)
        assert title == f"Tree {k + 1}, weight {weight:.3g}"
        assert tree == member.estimator_.to_text(precision=1)
    assert len(blocks) == np.count_nonzero(voters.weights_) == 4


def test_class_names_follow_the_ensembles_classes():
    tree = DL85Classifier(max_depth=1).fit(X, np.where(X[:, 0] > 0, 2, 1))
    ensemble = GreedyEnsemble([tree], [1], classes=[2, 0, 1])
    text = ensemble.to_text(class_names=["two", "zero", "one"])
    assert text.endswith(tree.to_text(class_names=["one", "two"]))


def test_importances_are_the_weighted_mean(means):
    expected = pd.Series(0.0, frame.columns)
    for weight, member in means.ensemble_.members_:
        tree = member.estimator_
        expected[tree.feature_names_in_] += weight * tree.feature_importances_
    assert_allclose(means.feature_importances_, expected)


def test_the_plot_has_each_tree_apart(voters, axes):
    assert voters.plot(ax=axes, max_depth=1) is axes
    axes.figure.draw_without_rendering()
    titles = [inset.get_title("left") for inset in axes.child_axes]
    assert titles == [line for line in voters.to_text().split("\n") if "Tree " in line]
    boxes = [inset.get_window_extent().padded(-0.1) for inset in axes.child_axes]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_another_kind_of_member_is_named():
    pool = [("tree", DL85Regressor(max_depth=1)), ("my line", Ridge())]
    model = Regressor(pool, n_init=2)
    with pytest.raises(NotFittedError):
        model.to_text()
    model.fit(X, target)
    assert not hasattr(model, "feature_importances_")
    for ensemble, name in [(model, "'my line'"), (model.ensemble_, "1")]:
        for export in ("to_text", "to_sql", "plot", "feature_importances_"):
            with pytest.raises(
                ValueError, match=f"{export}.* member {name} is a Ridge"
            ):
                getattr(ensemble, export)(
                    **{"dialect": "sqlite"} if export == "to_sql" else {}
                )


@pytest.mark.parametrize(
    ("export", "options", "message"),
    [
        ("to_sql", {"output": "proba", "dialect": "sqlite"}, "classifier"),
        ("to_sql", {"output": "rates", "dialect": "sqlite"}, "output"),
        ("to_sql", {"dialect": "oracle"}, "dialect"),
        ("to_text", {"feature_names": list("abc")}, "5 names"),
        ("to_text", {"class_names": ["a"]}, "class_names"),
    ],
)
def test_bad_options_are_named(means, export, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(means, export)(**options)


def tick_labels(model, axes):
    return [label.get_text() for label in model.plot_weights(axes).get_yticklabels()]


def test_weights_are_labelled_by_what_varies(axes):
    grid = GridSearchCV(DL85Regressor(), {"max_depth": [1, 2], "min_sup": [5]})
    model = Regressor(grid, cv=2, n_init=2).fit(X, target)
    depths = [tree.max_depth for _, tree in model.ensemble_.members_]
    assert tick_labels(model, axes) == [f"max_depth={depth}" for depth in depths]


def test_draws_are_labelled_by_number_and_columns(means, axes):
    member = means.ensemble_.members_[0][1]
    column = frame.columns[member.feature_importances_.argmax()]
    label = tick_labels(means, axes)[0]
    assert label.startswith(f"draw {means.weights_.argmax()} ({column}")


def test_history_counts_distinct_members(means, axes):
    members, scores = means.plot_history(axes).lines[0].get_data()
    assert axes.get_xlabel() == "number of members"
    assert (members[0], members[-1], len(members)) == (1, 4, means.n_rounds)
    assert set(np.diff(members)) == {0, 1}
    assert scores[0] in means.candidates_["score"]


def test_a_saved_ensemble_of_format_1_is_read_and_refitted(axes):
    folder = Path(__file__).parents[1] / "release" / "pickles" / "v1"
    saved = pickle.loads((folder / "EnsembleSelectionClassifier.pickle").read_bytes())
    model, rows = saved["model"], saved["rows"]
    assert (model.max_members, model.n_draws, model.validation_) == (
        None,
        None,
        "folds",
    )
    assert "repeats included" in model.plot_history(axes).get_xlabel()
    assert set(tick_labels(model, axes)) <= set(model.candidates_["name"])
    found = query(
        model.to_sql(dialect="sqlite"), None, pd.DataFrame(rows).add_prefix("x")
    )
    assert found == saved["answers"]["predict"].tolist()
    assert model.fit(rows, rows[:, 0] > 0).score(rows, rows[:, 0] > 0) == 1
