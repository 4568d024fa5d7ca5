"""The exported SQL against ``predict``. ``make databases`` runs it on the servers."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from export import databases
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor
from sklearn.base import is_classifier, is_regressor

DIALECTS = [None, "sqlite", "duckdb", "postgresql", "mysql", "bigquery", "sqlserver"]


@pytest.fixture(
    scope="module",
    params=[
        "sqlite",
        "duckdb",
        pytest.param("postgresql", marks=pytest.mark.server),
        pytest.param("mariadb", marks=pytest.mark.server),
    ],
)
def database(request):
    with getattr(databases, request.param)() as opened:
        yield opened


def stump(x, y):
    X = pd.DataFrame({"x": x})
    return DL85Classifier(max_depth=1).fit(X, y), X


def assert_agrees(database, model, X, **types):
    database.load(X, **types)
    found = database.select(model.to_sql(dialect=database.dialect))
    assert found == model.predict(X).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_every_output_is_that_of_the_model(database, fit_any, mixed_table, seed):
    rng = np.random.default_rng(seed)
    X = mixed_table(rng, 50)
    model = fit_any(X, rng.normal(size=50), max_depth=3, max_thresholds=3)
    assert model.get_depth() == 3
    if seed == 0 and not isinstance(model, DL85Cluster):
        model = fit_any(X, rng.normal(size=50), max_thresholds=3, shrinkage=5)
    table = pd.concat([X, mixed_table(rng, 100, new=True)])
    database.load(table)
    # MySQL's default mode does not read standard SQL.
    for dialect in {database.dialect, "mysql" if database.dialect == "mysql" else None}:
        leaves = database.select(model.to_sql(output="leaf", dialect=dialect))
        assert_array_equal(leaves, model.apply(table))
        found = database.select(model.to_sql(dialect=dialect))
        if is_regressor(model):  # SQLite may read a literal's last digit differently.
            assert_allclose(np.array(found, float), model.predict(table), rtol=1e-15)
        else:
            assert found == model.predict(table).tolist()
    if is_classifier(model):
        expressions = model.to_sql(output="proba", dialect=database.dialect)
        assert list(expressions) == model.classes_.tolist()
        found = [database.select(expression) for expression in expressions.values()]
        assert {type(rate) for rates in found for rate in rates} == {float}
        assert_allclose(np.transpose(found), model.predict_proba(table), rtol=1e-15)


@pytest.mark.parametrize("heavy", [50, 1000])
def test_one_level_among_many_is_listed_alone(database, heavy):
    x = np.array(["odd"] * heavy + [f"v{i}" for i in range(12)] * 50)
    model, _ = stump(x, x == "odd")
    assert "'odd'" in model.to_sql()
    assert "v1" not in model.to_sql()
    assert_agrees(database, model, pd.DataFrame({"x": ["odd", "v3", "unseen", None]}))


@pytest.mark.parametrize("x", [[0, 1e-7], [-1e300, -1e299], [1.0, 1.0 + 2**-52]])
def test_thresholds_keep_their_precision(database, x):
    assert_agrees(database, *stump(x, [0, 1]))


@pytest.mark.parametrize("low, middle, high", [(0.1, 0.2, 0.3), (0.6, 0.7, 0.8)])
def test_a_float32_that_prints_as_the_threshold(database, low, middle, high):
    model, _ = stump(np.float32([low, high]), [0, 1])
    row = pd.DataFrame({"x": np.float32([middle])})
    printed = float(model.to_text().split()[2].rstrip(":"))
    assert max(middle, float(np.float32(middle))) <= printed
    assert model.predict(row) == model.to_sklearn().predict(row) == 0
    assert_agrees(database, model, row, x="FLOAT4")
    # Fitted on float64, the threshold is the decimal itself.
    assert_agrees(database, stump([low, high], [0, 1])[0], row, x="FLOAT4")


@pytest.mark.parametrize("sign", [1, -1])
def test_large_integers_are_rounded_as_in_predict(database, sign):
    model, _ = stump([sign * 2**60, sign * (2**60 + 2048)], [0, 1])
    X = pd.DataFrame({"x": sign * (2**60 + np.arange(700, 1400, 9))})
    assert len(set(model.predict(X))) == 2
    assert_agrees(database, model, X)


def test_nan_is_a_missing_value(database):
    if database.dialect not in ("duckdb", "postgresql"):
        pytest.skip("holds no NaN")
    for y in [0, 1, 0], [0, 0, 1]:
        model, X = stump([0.0, 1.0, np.nan], y)
        database.load(X)
        database.execute("UPDATE t SET x = 'NaN' WHERE x IS NULL")
        assert database.select(model.to_sql(dialect=database.dialect)) == y


@pytest.mark.parametrize("y", [["no", "yes"], [-1, 1], [10.0, 20.0], [False, True]])
def test_labels_keep_their_type(database, y):
    model = DL85Classifier().fit([[0], [1]], y)
    database.load(pd.DataFrame({"x0": [0, 1], "age": [1, 0]}))
    assert database.select(model.to_sql(dialect=database.dialect)) == y
    assert database.select(model.to_sql(["age"], dialect=database.dialect)) == y[::-1]


def test_a_single_leaf_is_a_case_too(database):
    model, X = stump([0, 1], ["a", "a"])
    assert model.to_sql().startswith("CASE")
    assert_agrees(database, model, X)


def test_users_text_stays_text(database, hostile):
    _, X, model = hostile
    assert_agrees(database, model, X)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_levels_are_compared_exactly(database):
    model, _ = stump(["e", "other", "other"], [1, 0, 0])
    assert_agrees(database, model, pd.DataFrame({"x": ["e", "E", "é", "e ", "other"]}))


@pytest.mark.parametrize("dtype, sql_type", [("f4", "FLOAT4"), ("f8", "FLOAT8")])
def test_fractional_levels_in_either_width(database, dtype, sql_type):
    X = pd.DataFrame({"x": np.array([0.1, 0.2, 0.3], dtype)})
    model = DL85Classifier(categorical_features=["x"]).fit(X, [0, 1, 2])
    assert_agrees(database, model, X, x=sql_type)


def test_levels_too_long_for_a_double(database):
    if database.dialect == "sqlite":
        pytest.skip("has no decimals")
    x = pd.Categorical([Decimal(f"{10**18}.25"), Decimal(f"{10**18}.75")])
    assert_agrees(database, *stump(x, [0, 1]), x="DECIMAL(30, 2)")


def test_a_column_of_numbers_and_text_is_read_as_text(database):
    model, X = stump(pd.Categorical([0, 1, "2+", "2+"]), [0, 1, 0, 0])
    database.load(X.astype(str))
    assert database.select(model.to_sql(dialect=database.dialect)) == [0, 1, 0, 0]


def test_an_enum_may_lack_a_level(database):
    if database.dialect == "sqlite":
        pytest.skip("has no enums")
    model, _ = stump(list("abccdd"), [1, 1, 0, 0, 0, 0])
    enum = "ENUM ('a', 'c')"
    if database.dialect == "postgresql":
        database.execute(f"CREATE TYPE letter AS {enum}")
        enum = "letter"
    assert_agrees(database, model, pd.DataFrame({"x": ["a", "c", None]}), x=enum)


def test_a_column_that_the_table_lacks_is_an_error(database):
    model, _ = stump([0, 1], [0, 1])
    database.load(pd.DataFrame({"other": [0, 1]}))
    with pytest.raises(database.error, match=r"(?i)column"):
        database.select(model.to_sql(dialect=database.dialect))


def test_intervals_are_compared_as_text(database):
    model, X = stump(pd.cut([1, 2, 8, 9], 2), [0, 0, 1, 1])
    database.load(X.astype(str))
    assert database.select(model.to_sql(dialect=database.dialect)) == [0, 0, 1, 1]


def test_temporal_thresholds(database, temporal):
    model, _ = stump(temporal.iloc[[0, -1]], [0, 1])
    if temporal.dtype.kind == "m" and database.dialect in ("sqlite", "mysql"):
        with pytest.raises(ValueError, match=r"no type for durations.*'x'"):
            model.to_sql(dialect=database.dialect)
    else:
        assert_agrees(database, model, pd.DataFrame({"x": temporal}))


def test_sqlite_refuses_times_finer_than_its_own():
    model, _ = stump([dt.time(microsecond=100), dt.time(microsecond=300)], [0, 1])
    with pytest.raises(ValueError, match=r"SQLite cannot compare times.*'x'"):
        model.to_sql(dialect="sqlite")


def parse(model, dialect):
    sqlglot = pytest.importorskip("sqlglot")
    reader = {"sqlserver": "tsql"}.get(dialect, dialect)
    (query,) = sqlglot.parse(f"SELECT {model.to_sql(dialect=dialect)} FROM t", reader)
    assert len(list(query.find_all(sqlglot.exp.If))) == model.get_n_leaves() - 1
    names = {column.name for column in query.find_all(sqlglot.exp.Column)}
    values = query.find_all(sqlglot.exp.Literal, sqlglot.exp.National)
    return names, {value.name for value in values}


@pytest.mark.parametrize("dialect", ["bigquery", "sqlserver"])
class TestDialectsThatAreOnlyParsed:
    def test_every_kind_of_test(self, dialect, mixed_table):
        rng = np.random.default_rng(0)
        X = mixed_table(rng, 40, new=True)
        for name in X:
            model = DL85Regressor(max_depth=2).fit(X[[name]], rng.normal(size=40))
            assert parse(model, dialect)[0] == {name}

    def test_times(self, dialect, temporal):
        if temporal.dtype.kind != "m" or dialect != "sqlserver":
            model, _ = stump(temporal.iloc[[0, -1]], [0, 1])
            assert parse(model, dialect)[0] == {"x"}

    def test_users_text_stays_text(self, dialect, hostile):
        text, _, model = hostile
        names, values = parse(model, dialect)
        assert names == {text}
        assert {text, "other"} <= values <= {text, "other", "plain"}


def test_the_default_dialect_is_standard():
    model, _ = stump([10, 20, None], ["a", "b", "a"])
    assert model.to_sql() == model.to_sql(dialect="standard")
    assert model.to_sql().splitlines() == [
        "CASE",
        """  WHEN ("x" <= 15.0 OR "x" IS NULL) THEN 'a'""",
        "  ELSE 'b'",
        "END",
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_what_sql_cannot_hold_is_refused(dialect):
    days = np.array(["2020-01-01", "2020-01-02"], dtype="datetime64[D]")
    with pytest.raises(ValueError, match=r"no portable literal.*class label"):
        DL85Classifier().fit([[0], [1]], days).to_sql(dialect=dialect)
    with pytest.raises(ValueError, match="NUL"):
        DL85Classifier().fit([[0], [1]], [0, 1]).to_sql(["a\0b"], dialect=dialect)


def test_wrong_options_are_refused():
    model = DL85Regressor().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match=r"dialect must be one of.*'oracle'"):
        model.to_sql(dialect="oracle")
    with pytest.raises(ValueError, match=r"output must be one of.*'score'"):
        model.to_sql(output="score")
    with pytest.raises(ValueError, match="needs a classifier"):
        model.to_sql(output="proba")
