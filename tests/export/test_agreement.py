"""For random raw tables and every estimator, each export agrees with ``predict``."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import skgrove
from export import onnx_runner
from export.raw_tables import draw_table
from numpy.testing import assert_allclose, assert_array_equal

N_ROWS = 60
SEEDS = range(2)

pytestmark = pytest.mark.filterwarnings("ignore:Column", "ignore:The best size")


def fit_each_estimator(rng, X):
    """Each gets a few of the columns, so that its tree tests most of them."""
    numbers = rng.normal(size=(N_ROWS, 3))
    labels = np.array(["low", "mid", "o'top"])[numbers.argmax(axis=1)]
    lifetimes = np.column_stack([numbers[:, 0] > -1, np.exp(numbers[:, 1])])
    rewards = pd.DataFrame(numbers, columns=["call", "mail", "wait"])
    small = {"max_depth": 3, "max_thresholds": 4}
    fits = [
        (skgrove.DL85Classifier(**small), labels),
        (skgrove.DL85Classifier(shrinkage=5, **small), labels == "low"),
        (skgrove.DL85Regressor(**small), numbers[:, 0]),
        (skgrove.DL85Regressor(**small), rewards),
        (skgrove.DL85Policy(**small), rewards),
        (skgrove.DL85Survival(**small), lifetimes),
        (skgrove.DL85Cluster(**small), None),
    ]
    for model, y in fits:
        part = X.sample(3, axis=1, random_state=rng)
        yield model.fit(part, X_error=numbers) if y is None else model.fit(part, y)
    # Cross-validation keeps a test only if the target follows a column.
    part = X[["job", "price", "day_text"]]
    signal = 1.0 * (X["price"] > 15) + X["job"].isin(["cook", "École"])
    targets = {
        skgrove.DL85ClassifierCV: signal,
        skgrove.DL85RegressorCV: signal,
        skgrove.DL85PolicyCV: np.column_stack([signal, 1 - signal]),
        skgrove.DL85SurvivalCV: np.column_stack([np.ones(N_ROWS), signal + 1]),
    }
    for estimator, y in targets.items():
        yield estimator(max_depth=2, cv=2).fit(part, y)
    # Some of the leaves get no rows.
    yield fits[0][0].refit_leaves(X[fits[0][0].feature_names_in_][:4], labels[:4])


@cache
def problem(seed):
    """Fitted models, among them one for each column, and rows to predict."""
    rng = np.random.default_rng(seed)
    X = draw_table(rng, N_ROWS)
    models = list(fit_each_estimator(rng, X))
    for name in X:
        model = skgrove.DL85Regressor(max_depth=3, max_thresholds=8)
        models.append(model.fit(X[[name]], rng.normal(size=N_ROWS)))
        assert model.get_n_leaves() > 1
    return models, draw_table(rng, 150, is_new=True)


def expected_outputs(model, X):
    rows = X[model.feature_names_in_]
    outputs = {"leaf": model.apply(rows), "prediction": model.predict(rows)}
    if hasattr(model, "predict_proba"):
        outputs["proba"] = model.predict_proba(rows)
    return outputs


def assert_same(found, expected, model):
    title = f"{model} on {model.feature_names_in_}"
    if expected.dtype.kind == "f":  # SQLite may read a literal's last digit otherwise.
        assert_allclose(np.array(found, float), expected, rtol=1e-15, err_msg=title)
    else:
        assert_array_equal(found, expected, err_msg=title)


@pytest.mark.parametrize("source", ["frame", "csv"])
@pytest.mark.parametrize("seed", SEEDS)
def test_sql(database, seed, source, tmp_path):
    models, X = problem(seed)
    # The databases that refuse durations, as such or as text, have their own test.
    refusing = ("sqlite", "mysql", "spark") if source == "csv" else ("sqlite", "mysql")
    if database.dialect in refusing:
        X = X.drop(columns=["duration", "duration_level"])
        models = [model for model in models if set(model.feature_names_in_) <= set(X)]
    stored = X.assign(band=X["band"].map(str, na_action="ignore"))
    if source == "csv":
        stored.to_csv(tmp_path / "t.csv", index_label="position")
        database.load_csv(tmp_path / "t.csv")
        X = X.assign(narrow=pd.read_csv(tmp_path / "t.csv")["narrow"])
    else:
        database.load_frame(stored)
    for model in models:
        outputs = expected_outputs(model, X)
        if model.n_features_in_ == 1:
            del outputs["prediction"]
        for output, expected in outputs.items():
            sql = model.to_sql(output=output, dialect=database.dialect)
            if isinstance(sql, dict):
                found = np.transpose(database.select_all(sql.values()))
            else:
                found = database.select(sql)
            assert_same(found, expected, model)


@pytest.mark.parametrize("seed", SEEDS)
def test_onnx(seed):
    models, X = problem(seed)
    for model in models:
        found, expected = onnx_runner.run(model, X), expected_outputs(model, X)
        assert found.keys() == expected.keys()
        for output in expected:
            assert_array_equal(found[output], expected[output], str(model.to_text()))


@pytest.mark.parametrize("seed", SEEDS)
def test_scikit_learn(seed):
    models, X = problem(seed)
    for model in models:
        rows, expected = X[model.feature_names_in_], expected_outputs(model, X)
        pipeline = model.to_sklearn(encode=True)
        assert_same(pipeline.predict(rows), expected["prediction"], model)
        if "proba" in expected:
            assert_same(pipeline.predict_proba(rows), expected["proba"], model)
