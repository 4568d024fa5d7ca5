"""The scorecard, reasons, pictures, SQL and ONNX of sums and averaged ensembles."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from export import onnx_runner
from export.raw_tables import draw_table
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import (
    DL85Classifier,
    DL85Regressor,
    GreedyEnsemble,
    TreeSumClassifier,
    TreeSumRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore:Column")


def raw_table(rng, n_rows, is_new=False):
    X = draw_table(rng, n_rows, is_new).drop(columns=["duration", "duration_level"])
    X["size"] = np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows))
    X["size"] *= 1 + 9 * is_new
    return X


@cache
def problem(seed):
    """Fitted sums of every link, and rows to predict."""
    rng = np.random.default_rng(seed)
    X = raw_table(rng, 300)
    is_dear = (X["price"] > 15).to_numpy(float, na_value=0)
    score = X["size"].fillna(1).to_numpy() * (3 * is_dear - 1) + 3 * is_dear
    score = score + rng.normal(size=len(X))
    labels = np.array(["low", "mid", "o'top"])[np.digitize(score, [0, 2])]
    options = {"cv": None, "max_terms": 14}
    sums = [
        TreeSumRegressor(**options).fit(X, score),
        TreeSumRegressor(loss="poisson", **options).fit(X, np.exp(score / 3)),
        TreeSumClassifier(**options).fit(X, labels == "low"),
        TreeSumClassifier(**options).fit(X, labels),
        TreeSumClassifier(max_terms=0).fit(X, labels),
    ]
    assert any(slope.tree >= 0 for model in sums for slope in model.slopes_)
    small, costs = (
        {"max_depth": 2, "max_thresholds": 4},
        [[0, 1, 1], [5, 0, 1], [1, 1, 0]],
    )
    halves = slice(150), slice(150, None)
    ensembles = [
        GreedyEnsemble(
            [DL85Regressor(**small).fit(X[rows], score[rows]) for rows in halves],
            [2, 1],
            "regression",
        )
    ]
    for matrix in None, costs:
        trees = [
            DL85Classifier(cost_matrix=matrix, **small).fit(X[rows], labels[rows])
            for rows in halves
        ]
        ensembles.append(GreedyEnsemble(trees, [2, 1], classes=np.unique(labels)))
    return sums, ensembles, raw_table(rng, 150, is_new=True)


def expected_outputs(model, X):
    outputs = {"prediction": model.predict(X)}
    if getattr(model, "classes_", None) is not None:
        outputs["proba"] = model.predict_proba(X)
    return outputs


def scores_of(model, X):
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return np.log(model.predict(X)) if model.loss == "poisson" else model.predict(X)


def assert_same(found, expected):
    if expected.dtype.kind == "f":
        assert_allclose(np.array(found, float), expected, rtol=1e-12, atol=1e-14)
    else:
        assert_array_equal(found, expected)


@pytest.mark.parametrize("seed", range(2))
def test_sql(database, seed):
    sums, ensembles, X = problem(seed)
    database.load_frame(X.assign(band=X["band"].map(str, na_action="ignore")))
    for model in sums + ensembles:
        outputs = expected_outputs(model, X)
        if model in sums:
            outputs["score"] = scores_of(model, X)
        for output, expected in outputs.items():
            sql = model.to_sql(output=output, dialect=database.dialect)
            if isinstance(sql, dict):
                assert_same(np.transpose(database.select_all(sql.values())), expected)
            else:
                assert_same(database.select(sql), expected)


def test_sql_needs_a_dialect():
    sums, ensembles, _ = problem(0)
    for model in sums[0], ensembles[0]:
        with pytest.raises(ValueError, match="dialect"):
            model.to_sql()


@pytest.mark.parametrize("seed", range(2))
def test_onnx(seed):
    sums, ensembles, X = problem(seed)
    for model in sums + ensembles:
        found, expected = onnx_runner.run(model, X), expected_outputs(model, X)
        assert found.keys() == expected.keys()
        for output in expected:
            assert_same(found[output], expected[output])


@pytest.mark.parametrize("seed", range(2))
def test_reasons_add_up_to_the_score(seed):
    sums, _, X = problem(seed)
    for model in sums:
        reasons = pd.DataFrame(model.explain(X))
        totals = reasons.groupby(["row", "output"])["points"].sum()
        assert_allclose(totals, scores_of(model, X).ravel(), atol=1e-12)


def small_sum():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 61, size=600).astype(float),
            "job": rng.choice(["cook", "nurse", "pilot", "vet"], size=600),
            "debt": rng.integers(4, size=600),
        }
    )
    pay = X["job"].map({"cook": -8, "nurse": 0, "pilot": 6, "vet": 0})
    y = 0.5 * X["age"] + 10 * (X["age"] > 40) + pay
    return TreeSumRegressor(max_depth=1).fit(X, y), X


def test_the_scorecard_merges_the_terms_of_a_column():
    text = small_sum()[0].to_text()
    lines = [re.split(r"\s{3,}", line)[0] for line in text.splitlines()[3:] if line]
    assert lines[1:-1] == [
        "base value",
        "20 <= age <= 40",
        "40 < age <= 60",
        "job = 'cook'",
        "job = 'pilot'",
        "job not in {'cook', 'pilot'}",
    ]
    assert text.count("+0.5 per unit") == 2


@pytest.mark.parametrize("seed", range(6))
def test_a_reader_of_the_scorecard_gets_the_prediction(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(30, size=(500, 3)), columns=list("abc"))
    y = np.sin(X.a / 4) * 5 + (X.b > 10) * X.c / 3 + np.sqrt(X.b) + rng.normal(size=500)
    model = TreeSumRegressor().fit(X, y)
    _, base, *groups, _ = model.to_text(precision=9).split("\n\n")
    totals = np.full(len(X), float(base.split()[-1]))
    for group in groups:
        n_lines = np.zeros(len(X))
        for line in re.sub(r"\n +", "   ", group).splitlines():
            words, points, *_ = re.split(r"\s{3,}", line)
            holds = n_lines == 0 if words == "otherwise" else X.eval(words)
            first, _, last = points.partition(" to ")
            if last:
                low, _, column, _, high = words.split()[-5:]
                ends, heights = [float(low), float(high)], [float(first), float(last)]
                totals += holds * np.interp(X[column], ends, heights)
            else:
                totals += holds * float(first)
            n_lines += holds
        assert (n_lines == 1).all()
    assert_allclose(totals, model.predict(X), atol=1e-6)


def test_reasons_name_the_rows_own_values():
    model, X = small_sum()
    row = X[:1].assign(age=59.0, job="diver")
    reasons = model.explain(row, {"age": "years"})["reason"].tolist()
    assert reasons == ["base value", "years = 59", "job not in {'cook', 'pilot'}"]
    assert "age is missing" in model.explain(row.assign(age=np.nan))["reason"]


def test_a_panel_for_each_group():
    plt = pytest.importorskip("matplotlib.pyplot")
    model, X = small_sum()
    age, job = model.plot().child_axes
    assert [panel.get_title("left") for panel in (age, job)] == ["age", "job"]
    xs, points = age.lines[-1].get_data()
    rows = X[: len(xs)].assign(age=xs, job="vet")
    assert np.ptp(model.predict(rows) - points) < 1e-9
    assert len(job.patches) == 3
    for model in problem(0)[0][2:]:
        model.plot().figure.canvas.draw()
    plt.close("all")


def test_users_text_stays_text(hostile):
    plt = pytest.importorskip("matplotlib.pyplot")
    text, X, _ = hostile
    model = TreeSumClassifier(cv=None).fit(X, [text, text, "other", "other"])
    assert text in model.to_text()
    assert "<script>" not in model._fitted_html()
    model.plot().figure.canvas.draw()
    plt.close("all")
