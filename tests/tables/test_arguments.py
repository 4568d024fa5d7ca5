"""Headers, labels, groups and the arguments that refer to them."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier, DL85Survival
from skgrove.tree_search.table import (
    check_weights,
    column_index,
    encode_labels,
    find_level,
    per_column,
    read_groups,
    read_table,
)

pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

Y = [0, 0, 1, 1]
X = np.array(Y)[:, None]
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]
VECTORS = [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array]


def with_headers(*headers):
    return pd.DataFrame(np.tile(X, len(headers)), columns=list(headers))


def columns_of(*headers):
    return read_table(DL85Classifier(), with_headers(*headers), None)[1]


@pytest.mark.parametrize("fitted", FRAMES)
def test_names_are_kept_and_checked(fitted):
    model = DL85Classifier().fit(fitted({"a": Y, "b": [5] * 4}), Y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    for given in FRAMES:
        assert_array_equal(model.predict(given({"a": Y, "b": Y})), Y)
        with pytest.raises(ValueError, match="Found 'b' where fit had 'a'"):
            model.predict(given({"b": Y, "a": Y}))
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


@pytest.mark.parametrize("header", [2024, 0.5, date(2024, 1, 1), np.str_("b")])
def test_headers_of_several_types_become_text(header):
    model = DL85Classifier().fit(with_headers("town", header), Y)
    assert model.feature_names_in_.tolist() == ["town", str(header)]
    for spelled in header, str(header):
        assert_array_equal(model.predict(with_headers("town", spelled)), Y)
    with pytest.raises(ValueError, match="same order"):
        model.predict(with_headers(header, "town"))


def test_headers_that_are_all_numbers_are_checked_unless_they_are_positions():
    model = DL85Classifier().fit(with_headers(2023, 2024), Y)
    for headers in (0, 1), ("2023", "2024"):
        assert_array_equal(model.predict(with_headers(*headers)), Y)
    with pytest.raises(ValueError, match="missing:\n- 2023"):
        model.predict(with_headers(2024, 2025))
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict(with_headers(0, 1, 2))


def test_repeated_headers():
    with pytest.raises(ValueError, match="several columns named '1'"):
        DL85Classifier().fit(with_headers("1", 1), Y)


def test_a_column_by_name_or_position():
    columns = columns_of("town", 2024)
    keys = ["town", 0, np.int64(1), 2024, "2024"]
    assert [column_index(key, columns, "it") for key in keys] == [0, 0, 1, 1, 1]
    for key in "city", 2, -1, True:
        with pytest.raises(ValueError, match=f"it refers to the column {key!r}"):
            column_index(key, columns, "it")


@pytest.mark.parametrize(
    ("headers", "values"),
    [
        ("ab", [-1, 0]),
        ("ab", pl.Series([-1, 0])),
        ("ab", pa.array([-1, 0])),
        ("ab", {"a": -1}),
        ("ab", {0: -1}),
        ("ab", pd.Series({"b": 0, "a": -1})),
        ("ab", pd.Series([-1, 0])),
        ((1, 0), pd.Series({0: 0, 1: -1})),
    ],
)
def test_an_entry_for_each_column(headers, values):
    assert per_column(values, columns_of(*headers), "it", 0) == [-1, 0]


@pytest.mark.parametrize("values", [[1], "ab", 1, {"c": 1}, {"a": 1, 0: 1}, {0, 1}])
def test_entries_that_do_not_fit_the_columns(values):
    with pytest.raises(ValueError, match=r"^it "):
        per_column(values, columns_of(*"ab"), "it", 0)


@pytest.mark.parametrize(
    "listed",
    [pd.Series({"b": True, "a": False}), {"b": True, "a": False}, pd.Series(["b"])],
)
def test_a_labelled_mask_of_categorical_features(listed):
    model = DL85Classifier(categorical_features=listed).fit(with_headers(*"ab"), Y)
    assert list(model._columns.levels) == [1]


@pytest.mark.parametrize("vector", VECTORS)
def test_labels_and_groups_in_two_spellings(vector):
    values = vector(["no", "no ", "yes", "Yes"])
    with pytest.raises(ValueError, match="y holds 'no', 'no ', 'Yes', 'yes'"):
        DL85Classifier().fit(X, values)
    with pytest.raises(ValueError, match="sex holds 'no', 'no ', 'Yes', 'yes'"):
        read_groups(values, "sex", 4)
    with pytest.raises(ValueError, match="y holds blank text"):
        DL85Classifier().fit(X, vector(["no", "", "yes", "yes"]))


@pytest.mark.parametrize("vector", VECTORS)
def test_held_out_labels_in_another_spelling(vector):
    y, classes = vector(["Yes", "no ", "maybe"]), np.array(["no", "yes"])
    assert encode_labels(y, classes, allow_new=True).tolist() == [1, 0, 2]
    with pytest.raises(ValueError, match="y holds 'maybe'"):
        encode_labels(y, classes)
    with pytest.raises(ValueError, match="y holds missing values"):
        encode_labels(vector(["no", ""]), classes, allow_new=True)
    assert encode_labels(vector([1.0, 0.0]), np.array([False, True])).tolist() == [1, 0]


def test_a_level_that_an_argument_names():
    assert find_level("Vet ", ("cook", "vet"), "it") == 1
    assert find_level(np.float32(0.1), np.array([0, 0.1]), "it") == 1
    assert find_level(pd.Interval(0, 18), ("(0.0, 18.0]",), "it") == 0
    for value in "pilot", None:
        with pytest.raises(ValueError, match=f"it holds {value!r}"):
            find_level(value, ("cook", "vet"), "it")


AGES = pd.cut([30, 5, 30], [0, 1, 9, 65])


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        (AGES, ["(1, 9]", "(9, 65]"]),
        (pd.DataFrame({"age": AGES}), ["(1, 9]", "(9, 65]"]),
        (pd.to_datetime(["2021", "2020", "2021"]), ["2020-01-01", "2021-01-01"]),
        (pl.DataFrame({"sex": [*"mfm"]}), ["f", "m"]),
        ([[True], [False], [True]], [False, True]),
    ],
)
def test_groups(values, groups):
    found, codes = read_groups(values, "it", 3)
    assert (found.tolist(), codes.tolist()) == (groups, [1, 0, 1])


@pytest.mark.parametrize("values", [["a", None], [1, np.nan], [1], "ab", np.eye(2)])
def test_bad_groups(values):
    with pytest.raises(ValueError, match=r"\bit "):
        read_groups(values, "it", 2)


@pytest.mark.parametrize(
    "weights",
    [[1], [0, 0], [1, -1], [1, None], [1, np.inf], [1e308] * 2, ["a", "b"], [1j, 1]],
)
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        check_weights(weights, 2)


EVENTS, DAYS = [True, False, True, True], [1.0, 2.0, 8.5, 9.0]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("name", ["censored", "is_Censored", "CNSR", "cens", "alive"])
def test_an_event_column_with_two_readings(frame, name):
    with pytest.raises(ValueError, match=f"called '{name}'"):
        DL85Survival().fit(X, frame({name: EVENTS, "time": DAYS}))


def test_event_fields():
    rows = list(zip(EVENTS, DAYS, strict=True))
    for name in "cens", "uncensored", "license_lost":
        DL85Survival().fit(X, np.array(rows, [(name, "?"), ("time", "f8")]))
    with pytest.raises(ValueError, match="called 'censored'"):
        DL85Survival().fit(X, np.array(rows, [("censored", "?"), ("time", "f8")]))


def test_survival_times_as_durations_are_days():
    spans = [timedelta(days) for days in DAYS]
    rows = list(zip(EVENTS, spans, strict=True))
    expected = DL85Survival().fit(X, np.c_[EVENTS, DAYS])
    for y in [
        *(frame({"event": EVENTS, "time": spans}) for frame in FRAMES),
        pd.DataFrame({"event": EVENTS, "time": ["P1D", "PT48H", "P8DT12H", "P9D"]}),
        np.array(rows, [("event", "?"), ("time", "m8[s]")]),
        rows,
    ]:
        model = DL85Survival().fit(X, y)
        assert_array_equal(model.unique_times_, expected.unique_times_)
        assert model.score(X, y) == expected.score(X, np.c_[EVENTS, DAYS])
