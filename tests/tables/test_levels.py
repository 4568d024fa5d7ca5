"""A level is the same level whatever its batch, its dtype or its spelling."""

import pickle
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85Regressor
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


SPELLINGS = [
    ("cook", "Cook"),
    ("cook", " cook\t"),
    ("Cook ", "COOK\xa0"),
    ("caf\xe9", "CAFE\u0301"),
    ("cook", "\uff43ook"),
    ("Cooper's", "Cooper\u2019s"),
    ("007", "007 "),
    ("TRUE", "true"),
]


@pytest.mark.parametrize(("known", "other"), SPELLINGS)
def test_another_spelling_is_that_level_unless_fit_saw_both(known, other):
    model = memorize(frame([known, "no", "vet"]))
    assert_array_equal(model.predict(frame([other, "No", " vet"])), [0, 1, 2])
    with pytest.warns(UserWarning, match="Column 'x' .*different categories"):
        model = memorize(frame([known, other, "no"]))
    assert_array_equal(model.predict(frame([other, known])), [1, 0])
    with pytest.raises(ValueError, match=r"Column 'x' .*could be the category"):
        model.predict(frame([f"  {known}"]))


@pytest.mark.parametrize(
    ("known", "other"),
    [("a b", "a  b"), ("a", "a\u200b"), ("1-5", "1\u20135"), ("007", "7")],
)
def test_a_looser_likeness_is_an_error_that_names_both(known, other):
    with pytest.raises(ValueError, match=f"Column 'x' .*new category or '{known}'"):
        memorize(frame([known, "no"])).predict(frame([other]))


@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize(("fitted", "given"), [("NA", None), (None, "NA"), (None, " ")])
def test_missing_values_that_a_file_has_respelled(fitted, given, position):
    cells = ["EU", "US"]
    cells.insert(position, fitted)
    assert memorize(frame(cells)).predict(frame([given], object)) == [position]


@pytest.mark.parametrize("common", ["a", "b"])
def test_blank_text_is_missing_also_where_fit_had_none(common):
    X = frame(["a", "b", "c", "d"] + [common] * 9)
    model = DL85Classifier().fit(X, X["x"] == common)
    assert_array_equal(model.predict(frame([" ", None, "new"])), [True, True, False])


def test_a_level_named_like_a_missing_value_stays_apart_from_those():
    X = frame(["None", None, "brick"])
    assert_array_equal(memorize(X).predict(X), [0, 1, 2])


def test_a_forgotten_spelling_is_not_taken_for_a_kept_one():
    X = frame([f"id{i}" for i in range(100)] + ["Cook"] + ["cook"] * 5)
    with pytest.warns(UserWarning, match="'Cook', 'cook'"):
        model = DL85Classifier(max_depth=1).fit(X, X["x"] == "cook")
    assert_array_equal(model.predict(frame(["Cook", "cook"])), [False, True])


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
def test_numbers_that_float64_merges_are_refused(X):
    with pytest.raises(ValueError, match=r"Column ('x'|0) .* float64"):
        DL85Classifier().fit(X, [0, 1, 1][: len(X)])


def test_large_numbers_that_stay_apart_are_not():
    assert memorize(frame([BIG + 1, 2 * BIG + 1]), None).exhaustive_splits_


@pytest.mark.parametrize("dtype", [object, "boolean", "bool[pyarrow]"])
def test_boolean_labels_of_any_dtype_are_scored(dtype):
    pytest.importorskip("pyarrow")
    X, y = frame([0, 1] * 4), pd.Series([False, True] * 4, dtype=dtype)
    search = GridSearchCV(DL85Classifier(), {"max_depth": [0, 1]}, cv=2).fit(X, y)
    assert search.best_score_ == search.score(X, y) == 1
    assert search.predict(X).dtype == bool
