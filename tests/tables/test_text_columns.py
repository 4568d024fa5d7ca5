"""Text that spells numbers or times is parsed, or refused if it has two readings."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85Regressor

pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
csv = pytest.importorskip("pyarrow.csv")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HOLDERS = {
    "pandas": lambda texts: pd.DataFrame({"x": texts}),
    "objects": lambda texts: pd.DataFrame({"x": texts}, dtype=object),
    "polars": lambda texts: pl.DataFrame({"x": texts}),
    "batch": lambda texts: pa.record_batch({"x": pa.array(texts, pa.string_view())}),
    "strings": lambda texts: np.array([text or "" for text in texts])[:, None],
    "rows": lambda texts: [[text] for text in texts],
}


def as_datetimes(texts):
    return pd.to_datetime(texts, format="ISO8601")


# Each form: rising texts, and how pandas parses them.
PARSED = {
    "month": (["2019-12", "2020-01", "2020-03"], as_datetimes),
    "date": (["1969-12-31", "2020-01-05", "2020-10-01"], as_datetimes),
    "datetime": (
        ["2020-01-01", "2020-01-01T09:30", "2020-01-01 10:00:00.5"],
        as_datetimes,
    ),
    "datetime in a zone": (
        [f"2020-01-0{day}T09:00+05:30" for day in (1, 2, 9)],
        as_datetimes,
    ),
    "datetime in several zones": (
        ["2020-01-01T12:00+05", "2020-01-01T09:00Z", "2020-01-01T08:00-0300"],
        lambda texts: pd.to_datetime(texts, format="ISO8601", utc=True),
    ),
    "time": (
        ["9:30", "10:00", "23:59"],
        lambda texts: pd.to_datetime(texts, format="%H:%M").time,
    ),
    "duration": (["PT9H", "1 days 02:00:00", "P2DT1H"], pd.to_timedelta),
    "number": (["-2", "9.5", "1e1"], pd.to_numeric),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("form", PARSED)
def test_text_with_one_reading_gives_the_tree_of_the_parsed_column(form, holder):
    texts, parse = PARSED[form]
    texts, y = [*texts, None], np.arange(4)
    X, parsed = HOLDERS[holder](texts), pd.DataFrame({"x": parse(texts)})
    model = pickle.loads(pickle.dumps(DL85Regressor().fit(X, y)))
    expected = DL85Regressor().fit(parsed, y)
    assert model.to_text(feature_names=["x"]) == expected.to_text()
    assert model._columns.text_forms == {0: form.split()[0]}
    assert_array_equal(model.predict(X), y)
    assert_array_equal(expected.predict(HOLDERS["pandas"]([*texts, " "])), [*y, 3])


DECIMALS = [f"{i / 8}" for i in range(200)]
REFUSED = {
    "a question mark": ([*DECIMALS, "?"], r"numbers .* '\?'"),
    "a missing mark": ([*DECIMALS, "NA"], "numbers .* 'NA'"),
    "limits": ([*DECIMALS, "<0.1", ">30"], "numbers .* '<0.1', '>30'"),
    "few whole numbers": ([*"12345678", "?"], r"numbers .* '\?'"),
    "many whole numbers": ([*map(str, range(90)), "90+"], r"numbers .* '90\+'"),
    "counts or codes": (list(map(str, range(90))), "numbers .* '0'"),
    "decimal commas": ([f"{i},5" for i in range(6)], "numbers .* '0,5'"),
    "thousands": (["5", "60", "700", "950", "1,200"], "numbers .* '1,200'"),
    "money": ([f"${i},000" for i in range(6)], "numbers"),
    "percentages": ([f"{i}.5 %" for i in range(6)], "numbers"),
    "units": ([f"{i} kg" for i in range(30)], "numbers .* '0 kg'"),
    "a word among dates": (["2020-01-01", "2020-01-02", "?"], r"dates .* '\?'"),
    "no such day": (["2020-01-01", "2020-02-30"], "'2020-02-30'"),
    "a month among days": (["2020-01-01", "2020-02"], "dates .* '2020-02'"),
    "some zones": (["2020-01-01T10:00", "2020-01-01T10:00Z"], "dates with"),
    "clocks": ([f"{i}:30 PM" for i in range(1, 7)], "times .* '1:30 PM'"),
} | {
    spelling: (
        list(pd.date_range("2020", periods=4, freq="95D").strftime(spelling)),
        "dates",
    )
    for spelling in [
        *("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%Y%m%d", "%d-%b-%y"),
        *("%B %d, %Y", "%a, %d %b %Y", "%b %Y", "%b-%y", "%m/%Y", "%m.%Y", "%Y/%m"),
        *("%YM%m", "%G-W%V", "%Y-%m-%d %H:%M UTC"),
    ]
}


@pytest.mark.parametrize("kind", REFUSED)
def test_text_with_two_readings_is_refused_unless_declared_categorical(kind):
    texts, named = REFUSED[kind]
    y, model = np.arange(len(texts)) % 2, DL85Classifier(max_depth=1)
    for holder in HOLDERS.values():
        with pytest.raises(ValueError, match=f"Column ('x'|0) holds {named}"):
            model.fit(holder(texts), y)
    X = pd.DataFrame({"x": texts})
    assert 0 in model.fit(X.astype("category"), y)._columns.levels
    assert 0 in model.set_params(categorical_features=["x"]).fit(X, y)._columns.levels


LEVELS = {
    "capped counts": ["0", "1", "2", "3+"],
    "more capped counts": [*"012345678", "9+"],
    "grades": [*"12345678"],
    "cards": [*"23456789", "10", *"JQKA"],
    "padded codes": [f"0{i}" for i in range(30)],
    "postal codes": [f"{90000 + i}" for i in range(30)],
    "tickets": [f"{7 * i}" for i in range(40)] + [f"PC {i}" for i in range(12)],
    "versions": ["1.1", "1.9", "1.10"],
    "releases": [f"1.{i}.10" for i in range(9)],
    "seasons": [f"20{i:02}-{i + 1:02}" for i in range(9)],
    "ranges": [f"{i}0-{i}9" for i in range(1, 9)],
    "month names": ["Jan", "Feb", "March"],
    "terms": ["1 day", "3 days", "1 week"],
    "telephones": [f"555-12-{i}000" for i in range(9)],
}


@pytest.mark.parametrize("kind", LEVELS)
def test_text_that_is_meant_as_categories_stays_so(kind):
    texts = LEVELS[kind]
    model = DL85Classifier(max_depth=1)
    model.fit(HOLDERS["pandas"](texts), [0] + [1] * (len(texts) - 1))
    assert model._columns.levels[0] == tuple(sorted(texts))


def test_a_spreadsheet_column_of_numbered_levels():
    X, y = pd.DataFrame({"x": [0, 1, 2, "3+"]}), np.arange(4)
    model = DL85Regressor().fit(X, y)
    assert model.to_text() == DL85Regressor().fit(X.astype(str), y).to_text()
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("holder", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("unused", [[np.nan] * 4, [None] * 4, [1] * 4, [True] * 4])
def test_an_untested_column_may_hold_text_at_predict(holder, unused):
    y = [0, 0, 1, 1]
    model = DL85Classifier().fit(holder({"a": y, "note": unused}), y)
    assert_array_equal(model.predict(holder({"a": y, "note": [*"abcd"]})), y)


def test_every_csv_reader_gives_the_same_tree():
    file = (
        b"job,hired,rate\ncook,2020-01-01,1.5\ncook,2020-03-01,\nvet,,1.5\n"
        b",2020-01-01,1.5\ncook,2020-03-01,2.5\n"
    )
    readers = (
        pd.read_csv,
        pl.read_csv,
        csv.read_csv,
        lambda f: pd.read_csv(f, dtype=str),
    )
    tables, y = [read(io.BytesIO(file)) for read in readers], np.arange(5)
    models = [DL85Regressor().fit(X, y) for X in tables]
    assert len({model.to_text() for model in models}) == 1
    for model in models:
        assert_array_equal([model.predict(X) for X in tables], [y] * len(tables))
