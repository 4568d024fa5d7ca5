import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import DL85Classifier, DL85Regressor
from sklearn.base import is_classifier, is_regressor
from sklearn.tree import plot_tree


@pytest.fixture(params=[0.0, 0.2], ids=["complete", "missing"])
def fitted(request, fit_any):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    X = X.mask(rng.random(X.shape) < request.param)
    target = X["a"].fillna(2) * X["b"].fillna(-1) + 3 * X["c"].isna()
    return fit_any(X[:100], target[:100].to_numpy(), max_thresholds=4), X


def test_converted_tree_behaves_the_same(fitted):
    model, X = fitted
    converted = pickle.loads(pickle.dumps(model.to_sklearn()))
    assert_array_equal(converted.predict(X), model.predict(X))
    assert_array_equal(converted.apply(X), model.apply(X))
    rows = X.dropna()  # scikit-learn 1.6's decision_path sends all NaNs right.
    assert (converted.decision_path(rows) != model.decision_path(rows)).nnz == 0
    assert converted.get_depth() == model.get_depth() == 3
    assert converted.get_n_leaves() == model.get_n_leaves()
    if is_classifier(model):
        assert_allclose(converted.predict_proba(X), model.predict_proba(X))
    if is_classifier(model) or is_regressor(model):
        assert_allclose(converted.feature_importances_, model.feature_importances_)


def test_plot_tree(fitted):
    model, _ = fitted
    ax = FigureCanvasAgg(Figure()).figure.subplots()
    drawn = plot_tree(model.to_sklearn(), filled=True, ax=ax)
    assert sum("samples" in a.get_text() for a in drawn) == model.tree_.node_count


def test_shap_values_add_up(fitted):
    shap = pytest.importorskip("shap")
    model, X = fitted
    converted = model.to_sklearn()
    explanation = shap.TreeExplainer(converted)(X)
    output = model.predict(X) if is_regressor(model) else converted.predict_proba(X)
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, output, atol=1e-9)


def test_onnx_predicts_the_same(fitted):
    skl2onnx = pytest.importorskip("skl2onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    model, X = fitted
    X = X.dropna()  # skl2onnx drops the side of missing values, for any tree.
    rows = X.to_numpy(np.float32)
    graph = skl2onnx.to_onnx(model.to_sklearn(), rows[:1]).SerializeToString()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    found = session.run(None, {"X": rows})[0].ravel()
    if is_regressor(model):
        assert_allclose(found, model.predict(X), rtol=1e-5)
    else:
        assert found.tolist() == model.predict(X).tolist()


def test_single_leaf_and_single_class():
    converted = DL85Classifier().fit([[0], [1]], ["a", "a"]).to_sklearn()
    assert converted.predict([[5]]).tolist() == ["a"]
    assert (
        DL85Regressor(max_depth=0).fit([[0], [1]], [1, 3]).to_sklearn().predict([[5]])
        == 2
    )


@pytest.mark.parametrize("seed", range(40))
def test_close_values_are_kept_apart_or_refused(seed):
    rng = np.random.default_rng(seed)
    low = rng.normal() * 10.0 ** rng.integers(-20, 20)
    X = np.array([[low], [low + abs(low) * 2.0 ** rng.uniform(-27, -22)]])
    model = DL85Classifier().fit(X, [0, 1])
    if np.float32(X[0, 0]) == np.float32(X[1, 0]):
        with pytest.raises(ValueError, match=r"float32.*'x0'"):
            model.to_sklearn()
    else:
        assert model.to_sklearn().predict(X).tolist() == [0, 1]


def test_a_value_on_the_threshold_goes_left():
    model = DL85Classifier().fit([[0.0], [0.2]], [0, 1])
    threshold = model.tree_.threshold[0]
    assert float(np.float32(threshold)) > threshold
    assert (
        model.to_sklearn().predict([[threshold]]) == model.predict([[threshold]]) == 0
    )


def test_skl2onnx_converts_a_test_for_missing_values():
    skl2onnx = pytest.importorskip("skl2onnx")
    onnxruntime = pytest.importorskip("onnxruntime")
    X = np.float32([[-3e38], [3e38], [np.nan]])
    converted = DL85Classifier().fit(X, [0, 0, 1]).to_sklearn()
    assert np.isfinite(converted.tree_.threshold).all()  # Or the next line never ends.
    graph = skl2onnx.to_onnx(converted, X[:1]).SerializeToString()
    found = onnxruntime.InferenceSession(graph).run(None, {"X": X})[0]
    assert found.tolist() == converted.predict(X).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "x, words",
    [
        (["cat", "dog"], "categorical column 'x'"),
        (pd.date_range("2024-01-01", periods=2), "temporal column 'x'"),
        ([1.0, 1.0 + 2**-52], "column 'x' around"),
    ],
)
def test_what_needs_encoding_says_so(x, words):
    X = pd.DataFrame({"x": x})
    model = DL85Classifier().fit(X, [0, 1])
    with pytest.raises(ValueError, match=f"{words}.*encode=True"):
        model.to_sklearn()
    assert model.to_sklearn(encode=True).predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_the_pipeline_takes_any_table(fit_any, mixed_table, seed):
    rng = np.random.default_rng(seed)
    X, new = mixed_table(rng, 50), mixed_table(rng, 200, new=True)
    model = fit_any(X, rng.normal(size=50), max_depth=seed, max_thresholds=3)
    pipeline, expected = model.to_sklearn(encode=True), model.predict(new)
    model.fit(X[["size"]].fillna(0), np.arange(50) % 2)
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(new), expected)


def shapley_values(model, X):
    """By the definition. An unknown column follows both branches, by their weight."""
    tree, n_columns = model.tree_, X.shape[1]

    def expected(node, row, known):
        if tree.is_leaf[node]:
            return tree.value[node, 0, 0]
        children = [tree.children_left[node], tree.children_right[node]]
        values = [expected(child, row, known) for child in children]
        if tree.feature[node] not in known:
            return np.average(values, weights=tree.weighted_n_node_samples[children])
        level = model._columns.levels[tree.feature[node]].index(row[tree.feature[node]])
        return values[not tree.level_goes_left[tree.level_offsets[node] + level]]

    values = np.zeros(X.shape)
    for i, row in enumerate(X.to_numpy()):
        for order in itertools.permutations(range(n_columns)):
            path = [expected(0, row, order[:k]) for k in range(n_columns + 1)]
            values[i, list(order)] += np.diff(path) / math.factorial(n_columns)
    return values


def test_shap_values_are_those_of_the_original_columns():
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("uvwxyz"), 150) for name in "abc"})
    model = DL85Regressor(shrinkage=5).fit(X, rng.normal(size=150))
    pipeline = model.to_sklearn(encode=True)
    assert pipeline["tree"].tree_.node_count > model.tree_.node_count
    assert_allclose(pipeline["tree"].feature_importances_, model.feature_importances_)
    explained = shap.TreeExplainer(pipeline["tree"])(
        pipeline["encode"].transform(X[:9])
    )
    assert_allclose(explained.values, shapley_values(model, X[:9]), atol=1e-9)
    total = explained.base_values.ravel() + explained.values.sum(axis=1)
    assert_allclose(total, model.predict(X[:9]))


def test_minority_predictions_convert_as_probabilities_only():
    X = [[0], [0], [0], [1]]
    model = DL85Classifier(error_function=lambda counts: (counts[0] * counts[1], 1))
    model.fit(X, [0, 0, 1, 1])
    with pytest.raises(ValueError, match=r"most frequent class.*output='proba'"):
        model.to_sklearn()
    for encode in False, True:
        converted = model.to_sklearn(encode=encode, output="proba")
        assert_array_equal(converted.predict(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="output must be"):
        model.to_sklearn(output="leaf")


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="too old")
@pytest.mark.parametrize("interface", ["sparray", "spmatrix"])
def test_decision_path_follows_the_sparse_interface(interface):
    model = DL85Classifier().fit([[0], [1]], [0, 1])
    with sklearn.config_context(sparse_interface=interface):
        path, theirs = (
            model.decision_path([[1]]),
            model.to_sklearn().decision_path([[1]]),
        )
    assert type(path) is type(theirs)
    assert path.toarray().tolist() == [[1, 0, 1]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("converted_under", ["default", "pandas"])
def test_the_pipeline_keeps_names_under_pandas_output(converted_under):
    X, y = (
        pd.DataFrame({"job": list("aabb"), "age": range(4)}, list("wxyz")),
        [0, 0, 1, 1],
    )
    with sklearn.config_context(transform_output=converted_under):
        pipeline = DL85Classifier().fit(X, y).to_sklearn(encode=True)
        assert pipeline["tree"].predict(pipeline["encode"].transform(X)).tolist() == y
    assert pipeline.score(X, y) == 1
    with sklearn.config_context(transform_output="pandas"):
        encoded = pipeline["encode"].transform(X)
        assert pipeline.predict(X).tolist() == y
    assert list(encoded) == list(X)
    assert list(encoded.index) == list(X.index)
