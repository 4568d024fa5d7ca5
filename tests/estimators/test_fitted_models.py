"""What a fitted estimator reports, and what its pickle holds."""

import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import skgrove
from numpy.testing import assert_allclose, assert_array_equal
from skgrove import DL85Classifier, DL85Cluster, DL85Regressor
from skgrove.tree_search import _format
from sklearn.base import clone

ESTIMATORS = [DL85Classifier, DL85Regressor, DL85Cluster]


def problem(seed=0, n_rows=60):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "bit": rng.random(n_rows) < 0.5,
            "level": rng.choice(np.array([*"abcd", None]), n_rows),
        }
    )
    return X, rng.integers(3, size=n_rows), rng.integers(4, size=n_rows)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("seed", range(8))
def test_integer_weights_equal_repeated_rows(estimator, seed):
    X, y, weights = problem(seed)
    copies = np.random.default_rng(seed).permutation(np.arange(60).repeat(weights))
    weighted = estimator(max_thresholds=4).fit(X, y, sample_weight=weights)
    repeated = estimator(max_thresholds=4).fit(X.iloc[copies], y[copies])
    assert_array_equal(weighted.tree_.threshold, repeated.tree_.threshold)
    assert_allclose(weighted.tree_.value, repeated.tree_.value, atol=1e-12)
    new, _, _ = problem(seed + 100)
    assert_array_equal(weighted.apply(new), repeated.apply(new))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_node_sizes_and_bound(estimator):
    X, y, weights = problem()
    model = estimator(leaf_penalty=0.5).fit(X, y, sample_weight=weights)
    reaches = model.decision_path(X).T
    assert_array_equal(model.tree_.n_node_samples, reaches @ (weights > 0))
    assert_array_equal(model.tree_.weighted_n_node_samples, reaches @ weights)
    assert model.status_ == "optimal"
    assert model.lower_bound_ == model.train_error_ + 0.5 * model.get_n_leaves()
    assert model.history_["error"][-1] == pytest.approx(model.train_error_)
    assert model.get_depth() == 3
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 2.5, 2: 0}])
def test_the_classifier_reports_the_error_that_it_makes(class_weight):
    X, y, weights = problem()
    model = DL85Classifier(class_weight=class_weight).fit(X, y, weights)
    if class_weight == "balanced":
        weights = weights * weights.sum() / (3 * np.bincount(y, weights)[y])
    elif class_weight:
        weights = weights * np.array([2.5, 1, 0])[y]
    assert model.train_error_ == pytest.approx(weights @ (model.predict(X) != y))
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))


def test_the_regressor_is_accurate_far_from_zero():
    X, y, weights = problem()
    near = DL85Regressor().fit(X, y, weights)
    assert near.train_error_ == pytest.approx(weights @ (near.predict(X) - y) ** 2)
    far = DL85Regressor().fit(X, y + 1e12, weights)
    assert far.train_error_ == pytest.approx(near.train_error_, rel=1e-12)
    assert_allclose(far.predict(X) - 1e12, near.predict(X), atol=2e-4)


@pytest.mark.parametrize(("min_sup", "n_leaves"), [(7, 2), (0.07, 2), (0.071, 1)])
def test_min_sup_counts_rows_of_positive_weight(min_sup, n_leaves):
    y = np.arange(200) < 7
    weights = np.repeat([3, 0], 100)
    model = DL85Classifier(min_sup=min_sup).fit(np.c_[y], y, weights)
    assert model.get_n_leaves() == n_leaves


def least_error(X, y, weights, depth, min_weight):
    """By trying every tree whose leaves are heavy enough."""
    if weights.sum() < min_weight:
        return np.inf
    best = weights.sum() - np.bincount(y, weights).max()
    for left in X.T if depth else ():
        sides = [(X[side], y[side], weights[side]) for side in (left, ~left)]
        best = min(best, sum(least_error(*s, depth - 1, min_weight) for s in sides))
    return best


@pytest.mark.parametrize("share", [0.02, 0.1, 0.25, 0.5])
@pytest.mark.parametrize("seed", range(10))
def test_the_best_tree_among_those_with_heavy_enough_leaves(share, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.random((40, 4)) < 0.5, rng.integers(3, size=40)
    weights = rng.integers(1, 2 + 3 * seed, 40)  # All equal for the first seed.
    model = DL85Classifier(min_weight_fraction_leaf=share).fit(X, y, weights)
    min_weight = share * weights.sum()
    assert model.tree_.weighted_n_node_samples.min() >= min_weight
    assert model.train_error_ == least_error(X, y, weights, 3, min_weight)

    def errors(rows):
        counts = np.bincount(y[rows], weights[rows])
        return counts.sum() - counts.max(), counts.argmax()

    own = clone(model).set_params(error_function=errors, error_function_input="indices")
    assert own.fit(X, y, weights).train_error_ == model.train_error_


def test_no_leaf_is_too_light_when_the_search_stops_early():
    X, y, weights = problem()
    model = DL85Classifier(max_depth=5, min_weight_fraction_leaf=0.1, max_error=1e9)
    tree = model.fit(X, y, weights).tree_
    assert model.status_ == "error_bound_reached"
    assert tree.weighted_n_node_samples.min() >= 0.1 * weights.sum()


@pytest.mark.parametrize(("criterion", "power"), [("distance", 1), ("squared", 2)])
def test_clusters_in_x_error(criterion, power):
    X, _, weights = problem()
    points = np.random.default_rng(1).normal(size=(60, 2))
    model = DL85Cluster(max_depth=2, criterion=criterion).fit(X, None, points, weights)
    assert_array_equal(model.labels_, model.predict(X))
    assert set(model.labels_) == set(range(model.n_clusters_))
    for cluster, center in enumerate(model.cluster_centers_):
        assert_allclose(
            center, np.average(points, 0, weights * (model.labels_ == cluster))
        )
    lengths = np.linalg.norm(points - model.cluster_centers_[model.labels_], axis=1)
    assert model.train_error_ == pytest.approx(weights @ lengths**power)
    assert model.score(X, None, points, weights) == pytest.approx(-model.train_error_)
    with pytest.raises(ValueError, match="fitted with X_error"):
        model.score(X)
    with pytest.raises(ValueError, match="X_error has 1 columns"):
        model.score(X, X_error=points[:, 0])


def test_distances_in_a_raw_table():
    X = [["b", 1.0], ["a", 4.0], [None, None], ["b", 7.0]]
    model = DL85Cluster(max_depth=0, criterion="squared").fit(X)
    assert_allclose(model.cluster_centers_, [[0.25, 0.5, 4]])
    assert model.train_error_ == pytest.approx(0.75 + 1 + 18)
    assert model.score([["new", None]]) == pytest.approx(-(0.25**2 + 0.5**2))


def test_error_function_chooses_the_prediction_from_a_list_of_counts():
    def rarest(counts):
        return min(counts), counts.index(min(counts))

    model = DL85Classifier(max_depth=0, error_function=rarest)
    model.fit(np.zeros((3, 1)), ["a", "b", "b"], sample_weight=[5, 1, 2])
    assert (model.predict([[0]]), model.train_error_) == (["b"], 3)
    assert_allclose(model.predict_proba([[0]]), [[5 / 8, 3 / 8]])


def test_without_weights_the_counts_are_integers():
    def errors(counts):
        assert {type(count) for count in counts} == {int}
        return sum(counts) - max(counts), counts.index(max(counts))

    X, y, _ = problem()
    own = DL85Classifier(max_depth=2, error_function=errors).fit(X, y)
    assert own.train_error_ == DL85Classifier(max_depth=2).fit(X, y).train_error_


@pytest.mark.parametrize(
    "model", [DL85Classifier(error_function_input="indices"), DL85Cluster()]
)
def test_error_function_gets_the_row_numbers_of_the_users_table(model):
    X, y, weights = problem(n_rows=30)
    seen = set()

    def spread(rows):
        assert rows == sorted(rows)
        seen.update(rows)
        return np.ptp(y[rows]) * len(rows), 0

    model.set_params(max_depth=2, error_function=spread).fit(
        X, y, sample_weight=weights
    )
    assert seen == set(np.flatnonzero(weights))
    leaves = np.where(weights > 0, model.apply(X), -1)
    groups = [np.flatnonzero(leaves == leaf).tolist() for leaf in set(leaves) - {-1}]
    assert model.train_error_ == sum(spread(rows)[0] for rows in groups)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_pickle_predicts_the_same_and_holds_no_rows(estimator):
    X, y, _ = problem(n_rows=5000)
    model = estimator(max_depth=2, max_thresholds=4, warm_start=True).fit(X, y)
    saved = pickle.dumps(model)
    assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))
    labels_size = model.labels_.nbytes if estimator is DL85Cluster else 0
    assert len(saved) - labels_size < len(X)
    assert b"solver" not in saved


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_model_forgets_the_identifiers_that_it_does_not_use(estimator):
    rng = np.random.default_rng(0)
    ids = [f"customer{i}" for i in range(500)] + ["shop"] * 30 + [None] * 30
    X = pd.DataFrame({"id": ids, "level": rng.choice([*"abc"], 560)})
    y = np.repeat([0, 1, 2], [500, 30, 30]) + 3 * (X["level"] == "b")
    model = estimator().fit(X, y)
    assert set(model.tree_.feature) == {0, 1, -2}
    assert_array_equal(model.tree_.n_node_samples, model.decision_path(X).sum(0).A1)
    if estimator is DL85Cluster:
        assert model.score(X) == pytest.approx(-model.train_error_)
        assert pickle.dumps(model).count(b"customer") <= 64 + model.get_n_leaves()
    else:
        assert_array_equal(model.predict(X), y)
        assert b"customer" not in pickle.dumps(model)


def test_many_levels_of_mixed_types_still_take_either_type():
    X = [[i] for i in range(100)] + [["other"]] * 5
    model = DL85Classifier(categorical_features=[0]).fit(X, [0] * 100 + [1] * 5)
    assert (model.predict([[7]]), model.predict([["other"]])) == ([0], [1])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_pickle_of_a_later_format_is_refused(estimator, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(_format, "FORMAT_VERSION", 99)
        saved = pickle.dumps(estimator())
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        pickle.loads(saved)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_docstrings_match_signatures_and_attributes(estimator):
    X, y, _ = problem()
    parameters, attributes = estimator.__doc__.split("Attributes\n")
    signature = inspect.signature(estimator).parameters
    assert sorted(re.findall(r"^(\w+) : ", parameters, re.M)) == sorted(signature)
    assert all(p.kind == p.KEYWORD_ONLY for p in signature.values())
    model = estimator(max_depth=1).fit(X, y)
    fitted = {name for name in dir(model) if re.fullmatch(r"[a-z]\w*_", name)}
    always = re.findall(r"^(\w+) : .*\n(?! +Only with)", attributes, re.M)
    assert set(always) == fitted


def test_every_rule_imports_from_the_top():
    assert set(skgrove.rules.__all__) < set(skgrove.__all__)
    assert all(hasattr(skgrove, name) for name in skgrove.__all__)
