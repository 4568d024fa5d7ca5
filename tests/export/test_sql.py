"""The exported SQL against ``predict``. ``make databases`` runs it on the servers."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from skgrove import DL85Classifier, DL85Regressor

DIALECTS = ["standard", "sqlite", "duckdb", "postgresql", "mysql", "spark"]
DIALECTS += ["bigquery", "sqlserver"]


def stump(x, y):
    X = pd.DataFrame({"x": x})
    return DL85Classifier(max_depth=1).fit(X, y), X


def assert_agrees(database, model, X, **types):
    database.load(X, **types)
    found = database.select(model.to_sql(dialect=database.dialect))
    assert found == model.predict(X).tolist()


@pytest.mark.parametrize("heavy", [50, 1000])
def test_one_level_among_many_is_listed_alone(database, heavy):
    x = np.array(["odd"] * heavy + [f"v{i}" for i in range(12)] * 50)
    model, _ = stump(x, x == "odd")
    assert "'odd'" in model.to_sql(dialect="standard")
    assert "v1" not in model.to_sql(dialect="standard")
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
    # Fitted on float64, the threshold is the decimal itself. Some clients read the
    # cell as that decimal, and others as the float32.
    model, _ = stump([low, high], [0, 1])
    as_read = pd.DataFrame({"x": database.select("x")})
    expected = model.predict(as_read).tolist()
    assert database.select(model.to_sql(dialect=database.dialect)) == expected


@pytest.mark.parametrize("sign", [1, -1])
def test_large_integers_are_rounded_as_in_predict(database, sign):
    model, _ = stump([sign * 2**60, sign * (2**60 + 2048)], [0, 1])
    X = pd.DataFrame({"x": sign * (2**60 + np.arange(700, 1400, 9))})
    assert len(set(model.predict(X))) == 2
    assert_agrees(database, model, X)


@pytest.mark.parametrize("categorical", [None, ["x"]])
@pytest.mark.parametrize("y", [[0, 1, 0], [0, 0, 1], [0, 1, 1]])
def test_nan_is_a_missing_value(database, categorical, y):
    if database.dialect in ("sqlite", "mysql"):
        pytest.skip("holds no NaN")
    X = pd.DataFrame({"x": [0.0, 1.0, np.nan]})
    model = DL85Classifier(categorical_features=categorical).fit(X, y)
    database.load(pd.DataFrame({"x": ["0", "1", "NaN"]}), x="FLOAT8")
    assert database.select(model.to_sql(dialect=database.dialect)) == y


@pytest.mark.parametrize("y", [["no", "yes"], [-1, 1], [10.0, 20.0], [False, True]])
def test_labels_keep_their_type(database, y):
    model = DL85Classifier().fit([[0], [1]], y)
    database.load(pd.DataFrame({"x0": [0, 1], "age": [1, 0]}))
    assert database.select(model.to_sql(dialect=database.dialect)) == y
    assert database.select(model.to_sql(["age"], dialect=database.dialect)) == y[::-1]


def test_a_single_leaf_is_a_case_too(database):
    model, X = stump([0, 1], ["a", "a"])
    assert model.to_sql(dialect=database.dialect).startswith("CASE")
    assert_agrees(database, model, X)


def test_users_text_stays_text(database, hostile):
    _, X, model = hostile
    assert_agrees(database, model, X)


def test_a_variable_in_a_label_stays_text(database):
    assert_agrees(database, *stump(["${a}", "b"], ["${system:user.name}", "b"]))


IGNORING_CASE = {
    "sqlite": "TEXT COLLATE NOCASE",
    "duckdb": "VARCHAR COLLATE NOCASE.NOACCENT",
    "postgresql": "TEXT COLLATE loose",
    "mysql": "VARCHAR(9) COLLATE utf8mb4_general_ci",
    "spark": "STRING COLLATE UNICODE_CI_AI",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_collation_changes_no_level(database):
    if database.dialect == "postgresql":
        database.execute(
            "CREATE COLLATION loose "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    for levels in ["e", "é", "other"], ["e", "E", "é", "e ", "other"]:
        for level in levels:
            model, X = stump(levels, [x == level for x in levels])
            assert_agrees(database, model, X, x=IGNORING_CASE[database.dialect])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("levels", [["ab", "c", "d"], ["ab", "AB", "c"]])
def test_a_column_of_fixed_width(database, levels):
    database.load(pd.DataFrame({"x": levels}), x="CHAR(5)")
    for fitted in levels, [level.ljust(5) for level in levels]:
        model, _ = stump(fitted, [1, 0, 0])
        assert database.select(model.to_sql(dialect=database.dialect)) == [1, 0, 0]


@pytest.mark.parametrize(
    "levels, stored",
    [
        (["01", "02", "3+"], [1, 2]),
        (["1.50", "2", "3+"], [1.5, 2.0]),
        ([f"0{2**60 + 1}", f"0{2**60}", "3+"], [2**60 + 1, 2**60]),
        (["TRUE", "FALSE", "?"], [True, False]),
        (["no", "yes", "?"], [False, True]),
        (["F", "T", "M"], [False, True]),
    ],
)
def test_text_levels_in_a_column_of_another_type(database, levels, stored):
    if database.dialect in ("sqlite", "mysql") and levels[0] in ("no", "F"):
        pytest.skip("has no booleans")
    model, _ = stump(pd.Categorical(levels), [1, 0, 0])
    database.load(pd.DataFrame({"x": stored}))
    assert database.select(model.to_sql(dialect=database.dialect)) == [1, 0]


def test_numerals_stay_apart_as_text_and_are_refused_as_numbers(database):
    model, X = stump(pd.Categorical(["01", "1", "2"]), [1, 0, 0])
    assert_agrees(database, model, X)
    database.load(pd.DataFrame({"x": [1, 2]}))
    with pytest.raises(database.error, match="x must be text"):
        database.select(model.to_sql(dialect=database.dialect))


def test_words_in_a_column_of_codes_are_an_error(database):
    model, _ = stump(["red", "green"], [0, 1])
    database.load(pd.DataFrame({"x": [1, 2]}))
    with pytest.raises(database.error, match="x must be text"):
        database.select(model.to_sql(dialect=database.dialect))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_fractional_levels_from_a_frame(database, dtype):
    X = pd.DataFrame({"x": pd.Categorical(np.array([1 / 3, 0.1, 2 / 3], dtype))})
    model = DL85Classifier().fit(X, [0, 1, 2])
    database.load_frame(X)
    assert database.select(model.to_sql(dialect=database.dialect)) == [0, 1, 2]


@pytest.mark.parametrize(
    "x, cell",
    [
        ([1, 2000], "1,500"),
        ([False, True], "perhaps"),
        (pd.to_datetime(["2024-01-01", "2024-12-31"]), "the first of May"),
        ([dt.time(1), dt.time(9)], "noon"),
    ],
)
def test_a_cell_that_predict_refuses_is_an_error(database, x, cell):
    model, _ = stump(x, [0, 1])
    database.load(pd.DataFrame({"x": [cell]}))
    with pytest.raises(database.error):
        database.select(model.to_sql(dialect=database.dialect))


def test_names_that_a_database_confuses_are_refused():
    model = DL85Classifier().fit(pd.DataFrame({"A": [0, 0], "a": [0, 1]}), [0, 1])
    for dialect in set(DIALECTS) - {"postgresql"}:
        with pytest.raises(ValueError, match=r"'A' and 'a'.*feature_names"):
            model.to_sql(dialect=dialect)
    assert '"a"' in model.to_sql(dialect="postgresql")
    assert '"a_1"' in model.to_sql({"a": "a_1"}, dialect="duckdb")
    with pytest.raises(ValueError, match="cannot tell apart"):
        model.to_sql(["x" * 63 + "1", "x" * 63 + "2"], dialect="postgresql")
    with pytest.raises(ValueError, match="variable"):
        model.to_sql(["b", "${a}"], dialect="spark")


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
    if database.dialect in ("sqlite", "spark"):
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


def test_iso_durations_as_text(database):
    if database.dialect not in ("duckdb", "postgresql"):
        pytest.skip("reads no durations from text")
    X = pd.DataFrame({"x": ["PT1.5S", "PT2M", "PT2H3M4S", "PT9H", "P1DT2H", "P1W"]})
    assert_agrees(database, DL85Classifier().fit(X, range(6)), X)


def test_times_a_microsecond_apart(database):
    x = pd.Series(pd.date_range("2024-01-01 23:59:59.999997", periods=5, freq="us"))
    for column in x, x.dt.time, x.dt.tz_localize("+02:00"):
        X = pd.DataFrame({"x": column})
        assert_agrees(database, DL85Classifier().fit(X, [0, 1, 0, 1, 0]), X)


def test_mysql_refuses_zoned_times_in_a_session_that_is_not_in_utc(database):
    if database.dialect != "mysql":
        pytest.skip("has a type for instants")
    model, X = stump(pd.to_datetime(["2024-01-01", "2024-01-02"], utc=True), [0, 1])
    database.execute("SET time_zone = '+09:00'")
    try:
        with pytest.raises(database.error, match="UTC"):
            assert_agrees(database, model, X)
    finally:
        database.execute("SET time_zone = '+00:00'")


def parse(model, dialect):
    sqlglot = pytest.importorskip("sqlglot")
    reader = {"sqlserver": "tsql"}.get(dialect, dialect)
    (query,) = sqlglot.parse(f"SELECT {model.to_sql(dialect=dialect)} FROM t", reader)
    results = [case.args["true"].sql() for case in query.selects[0].args["ifs"]]
    assert sum(not x.startswith("ERROR(") for x in results) == model.get_n_leaves() - 1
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
        assert {text, "other"} <= values


def test_the_dialect_is_required():
    model, _ = stump([10, 20, None], ["a", "b", "a"])
    with pytest.raises(ValueError, match=r"needs a dialect.*'standard'"):
        model.to_sql()
    assert model.to_sql(dialect="standard").splitlines() == [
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
        model.to_sql(output="score", dialect="standard")
    with pytest.raises(ValueError, match="needs a classifier"):
        model.to_sql(output="proba", dialect="standard")
