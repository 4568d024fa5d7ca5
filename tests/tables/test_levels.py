"""A level is the same level whatever its batch, its dtype or its spelling."""

import pickle
import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor
from sklearn.model_selection import GridSearchCV

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

BIG = 17 * 10**17


def frame(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def memorize(X, listed=("x",)):
    """A tree that predicts the number of each training row."""
    model = DL85Regressor(categorical_features=listed).fit(X, range(len(X)))
    assert model.train_error_ == 0
    return model


def test_a_missing_value_does_not_change_the_bins_of_other_rows():
    X = frame(pd.cut([5, 30, np.nan], [0, 18, 65]))
    model = DL85Classifier().fit(X[:2], [1, 0])
    assert_array_equal(model.predict(X)[:2], [1, 0])
    assert_array_equal(model.predict(X.astype(object))[:2], [1, 0])


def test_bins_that_an_old_model_spelled_with_floats_are_found():
    X = frame(pd.cut([5, 30], [0, 18, 65]))
    model = memorize(X)
    model._columns = replace(
        model._columns, levels={0: ("(0.0, 18.0]", "(18.0, 65.0]")}
    )
    assert_array_equal(model.predict(X), [0, 1])


DAYS = pd.date_range("2020", periods=2)
RESPELLINGS = {
    "spreadsheet": (frame(["0", "3+"]), frame([0, "3+"])),
    "numbers for text": (frame(["01", "2.5"]), frame([1.0, 2.5])),
    "text for numbers": (frame([1, 2]), frame(["1.0", "2"])),
    "text for booleans": (frame([False, True]), frame(["FALSE", "true"])),
    "booleans for text": (frame(["FALSE", "TRUE"]), frame([False, True])),
    "float32": (frame([0.1, 1 / 3]), frame([0.1, 1 / 3], "f4")),
    "nullable float32": (frame([0.1, 0.2]), frame([0.1, 0.2], "Float32")),
    "float16": (frame([0.1, 0.2]), frame([0.1, 0.2], "f2")),
    "float32 in fit": (frame([0.1, 0.2], "f4"), frame([0.1, 0.2])),
    "widened float32": (frame([0.1, 0.2]), frame([0.1, 0.2], "f4").astype(float)),
    "last digit": (frame([0.1 + 0.2, 0.4]), frame([0.3, 0.4])),
    "decimals": (frame([0.1, 2]), frame([Decimal("0.10"), Decimal("2.0")])),
    "large decimals": (frame([Decimal(BIG), Decimal(BIG + 1)]), frame([BIG, BIG + 1])),
    "long decimals": (
        frame([Decimal(f"{BIG}.1"), Decimal(f"{BIG}.2")]),
        frame([Decimal(f"{BIG}.10"), Decimal(f"{BIG}.20")]),
    ),
    "dates": (frame(DAYS, "category"), frame(DAYS.date)),
    "dates as text": (frame(DAYS), frame(["2020-01-01T00:00", "2020-01-02"])),
    "durations": (
        frame(["1:00:00", "-1 day, 19:00:00"]),
        frame(pd.to_timedelta([1, -5], "h")),
    ),
    "zones": (
        frame(DAYS.tz_localize("UTC")),
        frame(DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo")),
    ),
}


@pytest.mark.parametrize("kind", RESPELLINGS)
def test_levels_are_found_in_another_type(kind):
    fitted, given = RESPELLINGS[kind]
    model = pickle.loads(pickle.dumps(memorize(fitted)))
    assert_array_equal(model.predict(given), [0, 1])
    assert [model.predict(given[row : row + 1])[0] for row in (0, 1)] == [0, 1]


def test_a_number_and_its_text_are_one_level():
    model = DL85Regressor(categorical_features=["x"]).fit(
        frame([0, "0", "3+"]), [0, 2, 5]
    )
    assert_array_equal(model.predict(frame(["0", 0, "3+"])), [1, 1, 5])


def test_large_integers_beside_floats_in_a_list_of_rows_stay_apart():
    X = [[BIG, 0.5], [BIG + 1, 0.5]]
    assert_array_equal(memorize(X, [0]).predict(X), [0, 1])


@pytest.mark.parametrize(
    ("texts", "named"),
    [
        ([*"12345678", "?"], r"numbers .* '\?'"),
        ([f"{i},5" for i in range(6)], "numbers .* '0,5'"),
        ([f"${i},000" for i in range(6)], "numbers"),
        ([f"2020-01-0{i}" for i in range(1, 7)], "dates .* '2020-01-01'"),
        ([f"{i}/02/2024 10:00" for i in range(1, 7)], "dates"),
        (["a", "NA", None], "both missing values and 'NA'"),
    ],
)
def test_text_that_was_not_parsed_gets_a_warning(texts, named):
    y = np.arange(len(texts)) % 2
    with pytest.warns(UserWarning, match=f"Column 'x' holds {named}") as caught:
        DL85Classifier(max_depth=1).fit(frame(texts), y)
    assert caught[0].filename == __file__
    DL85Classifier(max_depth=1).fit(frame(texts, "category"), y)
    DL85Classifier(max_depth=1, categorical_features=["x"]).fit(frame(texts), y)


@pytest.mark.parametrize(
    "texts", [["0", "1", "2", "3+"], [*"12345678"], [f"0{i}" for i in range(30)]]
)
def test_numerals_that_are_meant_as_categories_get_none(texts):
    model = DL85Classifier(max_depth=1).fit(frame(texts), [0] + [1] * (len(texts) - 1))
    assert model._columns.levels[0] == tuple(sorted(texts))


@pytest.mark.parametrize(
    ("known", "other"),
    [("yes", "Yes"), ("yes", "yes "), ("a", "a\u200b"), ("caf\xe9", "cafe\u0301")],
)
def test_two_spellings_get_a_warning(known, other):
    first, second = re.escape(repr(known)), re.escape(repr(other))
    with pytest.warns(UserWarning, match=f"Column 'x' .*{second}.*{first}"):
        memorize(frame([known, "no"])).predict(frame([other]))
    with pytest.warns(UserWarning, match=f"Column 'x' .*{first}.*{second}"):
        model = memorize(frame([known, other, "no"]))
    assert_array_equal(model.predict(frame([other, known])), [1, 0])


@pytest.mark.parametrize(("fitted", "given"), [("NA", None), (None, "NA"), (None, "")])
def test_missing_values_that_a_file_has_respelled_get_a_warning(fitted, given):
    with pytest.warns(UserWarning, match="Column 'x' .*missing"):
        memorize(frame(["EU", fitted])).predict(frame([given], object))


def test_forgotten_levels_are_not_mistaken_for_kept_ones():
    X = frame([f"id{i}" for i in range(100)] + ["12", "NA", "7"] + ["007"] * 5)
    model = DL85Classifier(max_depth=1).fit(X, X["x"] == "007")
    assert len(model._columns.levels[0]) < 10
    assert not model.predict(frame(["7", "NA", 12, "id3"])).any()
    with pytest.raises(ValueError, match="'007' or '7'"):
        model.predict(frame([7]))


def ordered_holders():
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    order = ["low", "mid", "high", "top"]
    X = frame(["high", None, "low"], pd.CategoricalDtype(order, ordered=True))
    arrow = pa.Table.from_pandas(X)
    enum = pl.DataFrame({"x": ["high", None, "low"]}, {"x": pl.Enum(order)})
    # As recent polars hands an Enum to Arrow; older ones drop the order.
    codes, names = pa.array([2, None, 0], pa.uint8()), pa.array(order, pa.string_view())
    views = pa.table({"x": pa.DictionaryArray.from_arrays(codes, names, ordered=True)})
    return X, arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype), enum, views


def test_an_ordered_category_keeps_all_its_levels_in_order():
    for X in ordered_holders():
        model = memorize(X, "from_dtype")
        assert model._columns.ordered == {0}
        assert model._columns.levels[0] == ("low", "mid", "high", "top")
        assert_array_equal(model.predict(frame(["low", "high"])), [2, 0])


def test_an_arrow_dictionary_of_integers_is_a_category():
    pa = pytest.importorskip("pyarrow")
    chunks = [pa.array(part).dictionary_encode() for part in ([1, 2], [3, None, 2])]
    table, y = pa.table({"x": pa.chunked_array(chunks)}), [0, 1, 0, 0, 1]
    for X in table, table.to_pandas(types_mapper=pd.ArrowDtype):
        assert_array_equal(DL85Classifier(max_depth=1).fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    "X",
    [
        np.array([[BIG], [BIG + 1]]),
        np.array([[2**63], [2**63 + 1]], np.uint64),
        [[BIG, 0.5], [BIG + 1, 0.5]],
        frame([BIG, BIG + 1]).assign(y=0.5),
        frame([BIG, BIG + 1]).assign(y="a"),
        frame([BIG, BIG + 1, None], "Int64"),
        frame([Decimal(BIG), Decimal(BIG + 1)]),
    ],
)
def test_numbers_that_float64_merges_are_reported(X):
    with pytest.warns(UserWarning, match="Column ('x'|0) .* float64"):
        model = DL85Classifier().fit(X, [0, 1, 1][: len(X)])
    assert not model.exhaustive_splits_


def test_large_numbers_that_stay_apart_are_not():
    assert memorize(frame([BIG + 1, 2 * BIG + 1]), None).exhaustive_splits_


@pytest.mark.parametrize("dtype", [object, "boolean", "bool[pyarrow]"])
def test_boolean_labels_of_any_dtype_are_scored(dtype):
    pytest.importorskip("pyarrow")
    X, y = frame([0, 1] * 4), pd.Series([False, True] * 4, dtype=dtype)
    search = GridSearchCV(DL85Classifier(), {"max_depth": [0, 1]}, cv=2).fit(X, y)
    assert search.best_score_ == search.score(X, y) == 1
    assert search.predict(X).dtype == bool


def test_weights_in_the_place_of_x_error_get_a_warning():
    X, flat = frame([0, 1, 5]), np.array([1.0, 2, 9])
    with pytest.warns(UserWarning, match="X_error.*sample_weight="):
        model = DL85Cluster().fit(X, None, flat)
    with pytest.warns(UserWarning, match="DL85Cluster.score"):
        model.score(X, None, flat)
    DL85Cluster().fit(X, X_error=flat).fit(X, None, flat[:, None])
