import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skgrove import DL85Classifier

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")


def run(model, X, missing_text=""):
    graph = model.to_onnx(missing_text=missing_text)
    onnx.checker.check_model(graph, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    feed = {}
    for wanted in session.get_inputs():
        column = X[wanted.name]
        if wanted.type == "tensor(string)":
            feed[wanted.name] = column.astype("string").to_numpy(
                object, na_value=missing_text
            )
        else:
            feed[wanted.name] = column.astype("Float64").to_numpy(
                float, na_value=np.nan
            )
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_agrees(model, X, **options):
    found = run(model, X, **options)
    assert_array_equal(found.pop("prediction"), model.predict(X))
    assert_array_equal(found.pop("leaf"), model.apply(X))
    if hasattr(model, "predict_proba"):
        assert_array_equal(found.pop("proba"), model.predict_proba(X))
    assert not found


@pytest.mark.parametrize("seed", range(5))
def test_every_output_is_that_of_the_model(fit_any, mixed_table, seed):
    rng = np.random.default_rng(seed)
    X = mixed_table(rng, 50)
    model = fit_any(X, rng.normal(size=50), max_depth=min(seed, 3), max_thresholds=3)
    assert_agrees(model, X)
    assert_agrees(model, mixed_table(rng, 200, new=True))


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


def test_a_leaf_may_predict_a_minority_class():
    model = DL85Classifier(max_depth=0, error_function=lambda counts: (counts[0], 1))
    X = pd.DataFrame({"x": [0, 0, 0]})
    assert_agrees(model.fit(X, [0, 0, 1]), X)


def test_users_text_stays_text(hostile):
    _, X, model = hostile
    assert_agrees(model, X)


def test_names_and_markers_must_not_clash():
    X = pd.DataFrame({"x": pd.Categorical(["", "a", None])})
    model = DL85Classifier().fit(X, [0, 1, 2])
    with pytest.raises(ValueError, match="missing_text='' is a level of column 'x'"):
        model.to_onnx()
    assert_agrees(model, X, missing_text="?")
    with pytest.raises(ValueError, match=r"distinct names.*feature_names"):
        model.to_onnx(["leaf"])
