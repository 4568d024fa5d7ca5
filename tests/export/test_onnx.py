import pandas as pd
import pytest
from export.onnx_runner import run
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier


def assert_agrees(model, X, **options):
    found = run(model, X, **options)
    assert_array_equal(found.pop("prediction"), model.predict(X))
    assert_array_equal(found.pop("leaf"), model.apply(X))
    if hasattr(model, "predict_proba"):
        assert_array_equal(found.pop("proba"), model.predict_proba(X))
    assert not found


@pytest.mark.parametrize(
    "x",
    [
        pd.array([True, False, None, None]),
        pd.array([1.0, 1.0, 1.0 + 2**-52, 1.0 + 2**-52]),
        pd.array([1.0, 2.0, None, None]),
        pd.array(["u", "v", None, None]),
        pd.Categorical([2**60, 2**60, 2**60 + 1, 2**60 + 1]),
        pd.cut([1, 2, 8, 9], 2),
    ],
)
@pytest.mark.parametrize("y", [[False, False, True, True], [5.0, 7.0, 7.0, 7.0]])
def test_each_kind_of_test_and_label(x, y):
    X = pd.DataFrame({"t0": x})
    assert_agrees(DL85Classifier().fit(X, y), X)


def test_times_are_microseconds():
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=6)})
    model = DL85Classifier().fit(X, [0, 0, 1, 1, 0, 0])
    found = run(model, (X - pd.Timestamp(0)) / pd.Timedelta(microseconds=1))
    assert found["prediction"].tolist() == [0, 0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "texts",
    [
        ["0001-01-01", "1900-02-28", "1900-03-01", "2000-02-29", "2000-03-01T00:00"],
        ["1969-12-31 23:59:59.5", "1969-12-31T23:59:59.500001", "9999-12-30 01:02"],
        ["2024-01-01T10:00+02", "2024-01-01 08:01Z", "2024-01-01 02:32:00.5-0530"],
        ["0:00", "9:05", "09:05:01", "23:59:59.999999"],
        ["-PT36H", "-1 days +01:00:00", "PT0.5S", "0 days 09:00:00", "P1DT2H3M4S"],
    ],
)
@pytest.mark.parametrize("categorical", ["from_dtype", ["x"]])
def test_times_as_text_are_read_to_the_microsecond(texts, categorical):
    X = pd.DataFrame({"x": [*texts, None]})
    model = DL85Classifier(max_depth=4, categorical_features=categorical)
    assert model.fit(X, range(len(X))).get_n_leaves() == len(X)
    assert_agrees(model, X)
    assert run(model, X[:0])["leaf"].shape == (0,)
    with pytest.raises(Exception, match="Column x holds text that is not a time"):
        run(model, pd.DataFrame({"x": ["01/02/2024"]}))


def test_a_level_is_found_in_any_width_and_case():
    model = DL85Classifier().fit(pd.DataFrame({"x": ["cook", "ΟΔΟΣ", "vet"]}), range(3))
    wide = "".join(chr(ord(letter) + 0xFEE0) for letter in "CooK")
    X = pd.DataFrame(
        {"x": [wide, "\u2003" + "ΟΔΟΣ".lower(), "ΟΔΟΣ".title(), "VET\n", "cooks"]}
    )
    assert model.predict(X)[:4].tolist() == [0, 1, 1, 2]
    assert_agrees(model, X)


def test_a_leaf_may_predict_a_minority_class():
    model = DL85Classifier(max_depth=0, error_function=lambda counts: (counts[0], 1))
    X = pd.DataFrame({"x": [0, 0, 0]})
    assert_agrees(model.fit(X, [0, 0, 1]), X)


def test_users_text_stays_text(hostile):
    _, X, model = hostile
    assert_agrees(model, X)


def test_names_and_markers_must_not_clash():
    pytest.importorskip("onnx")
    X = pd.DataFrame({"x": pd.Categorical(["", "a", None])})
    model = DL85Classifier().fit(X, [0, 1, 2])
    with pytest.raises(ValueError, match="missing_text='' is a level of column 'x'"):
        model.to_onnx()
    assert_agrees(model, X, missing_text="?")
    with pytest.raises(ValueError, match=r"distinct names.*feature_names"):
        model.to_onnx(["leaf"])
