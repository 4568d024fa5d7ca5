"""``leaf_report``, and the figures that it adds to text and pictures."""

import pickle

import numpy as np
import pandas as pd
import pytest
import skgrove
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from skgrove import DL85Classifier, DL85Cluster, DL85Policy, DL85Regressor, DL85Survival

pytestmark = pytest.mark.filterwarnings("ignore:The best size")


def draw_target(kind, rng, x):
    """A target whose level follows ``x``, which is 0 or 1."""
    noise = rng.normal(size=len(x))
    if kind == "lifetimes":
        time, end = rng.exponential(1 / (1 + 3 * x)), rng.exponential(2, len(x))
        return np.column_stack([time <= end, np.minimum(time, end)])
    return {
        "two": np.where(rng.random(len(x)) < 0.05 + 0.6 * x, "yes", "no"),
        "three": np.where(rng.random(len(x)) < 0.6, x, 2),
        "numbers": 3 * x + noise,
        "counts": rng.poisson((0.5 + 3 * x) * rng.gamma(4, 1 / 4, len(x))),
        "columns": pd.DataFrame({"a": noise, "b": 2 * x - 1, "c": noise * 0 - 5}),
    }[kind]


ESTIMATORS = [
    (DL85Classifier(), "two"),
    (DL85Classifier(shrinkage=9), "three"),
    (DL85Regressor(), "numbers"),
    (DL85Regressor(), "columns"),
    (DL85Regressor(criterion="absolute_error"), "numbers"),
    (DL85Regressor(criterion="poisson", shrinkage=9), "counts"),
    (DL85Policy(), "columns"),
    (DL85Survival(), "lifetimes"),
    (DL85Cluster(), "numbers"),
    (skgrove.DL85ClassifierCV(cv=2), "two"),
    (skgrove.DL85RegressorCV(cv=2), "columns"),
    (skgrove.DL85PolicyCV(cv=2), "columns"),
    (skgrove.DL85SurvivalCV(cv=2), "lifetimes"),
]


@pytest.mark.parametrize("model, kind", ESTIMATORS)
def test_every_tree_reports_and_shows_an_empty_leaf(model, kind):
    rng = np.random.default_rng(0)
    x = np.arange(200) % 2
    X, y = pd.DataFrame({"x": x}), draw_target(kind, rng, x)
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    report = pd.DataFrame(model.leaf_report(X, y, sample_weight=x))
    cut = 0 if model.thresholds == "round" else 0.5
    assert report["conditions"].tolist() == [f"x <= {cut}", f"x > {cut}"]
    assert report["leaf"].tolist() == model.apply(X[:2]).tolist()
    assert report["rows"].tolist() == [0, 100]
    assert report[["share", "training_share"]].to_numpy().tolist() == [
        [0, 0.5],
        [1, 0.5],
    ]
    low, observed, high = (report.filter(regex=f"^{k}") for k in ("low", "obs", "high"))
    assert np.isnan([low.loc[0], observed.loc[0], high.loc[0]]).all()
    assert (np.diff([low.loc[1], observed.loc[1], high.loc[1]], axis=0) >= 0).all()
    if not getattr(getattr(model, "best_estimator_", model), "shrinkage", 0):
        predicted = report.filter(regex="^predicted")
        assert_allclose(observed.loc[1], predicted.loc[1])

    empty, full = model.to_text(report=report[::-1]).splitlines()
    assert empty.endswith("held out: 0 rows = 0%")
    assert "held out: 100 rows = 100%; " in full
    ax = model.plot(report=report, ax=Figure().subplots())
    assert any("[" in text.get_text() for text in ax.texts)


def test_rates_are_of_the_second_class_with_the_exact_interval():
    model = DL85Classifier().fit([[0], [0], [0], [1]], ["bad", "good", "good", "bad"])
    X, y = [[0]] * 10 + [[1]] * 5, ["good"] * 7 + ["bad"] * 8
    report = model.leaf_report(X, y, confidence=0.9)
    assert report["predicted"].tolist() == [2 / 3, 0]
    assert_allclose(report["observed"], [0.7, 0])
    for leaf, (hits, rows) in enumerate([(7, 10), (0, 5)]):
        expected = stats.binomtest(hits, rows).proportion_ci(0.9)
        assert_allclose([report["low"][leaf], report["high"][leaf]], expected)
    text = model.to_text(class_names={"good": "paid"}, report=report)
    assert "held out: 10 rows = 67%; 70% paid [39%, 91.3%]" in text
    for name, scaled in model.leaf_report(X, y, [1e-3] * 15, 0.9).items():
        assert scaled == pytest.approx(report[name])


def test_more_classes_have_columns_by_class():
    model = DL85Classifier(max_depth=0).fit([[0]] * 4, list("abcc"))
    report = model.leaf_report([[0]] * 4, list("aaab"))
    assert [report[f"observed_{k}"][0] for k in "abc"] == [0.75, 0.25, 0]
    assert (report["prediction"][0], report["predicted"][0]) == ("c", 0.5)


def test_means_have_students_interval():
    y = np.random.default_rng(0).normal(size=9)
    model = DL85Regressor().fit([[0], [1]], [0, 1])
    report = model.leaf_report([[0]] * 9 + [[1]], [*y, 5])
    expected = stats.ttest_1samp(y, 0).confidence_interval()
    assert_allclose(
        [report["low"], report["high"]], [[expected[0], -np.inf], [expected[1], np.inf]]
    )


def test_a_clusterer_takes_its_points_as_y():
    model = DL85Cluster().fit([[0], [0], [1]], X_error=[0.0, 2.0, 9.0])
    report = model.leaf_report([[0], [1]], [4.0, 9.5])
    assert [report["predicted"].tolist(), report["observed"].tolist()] == [
        [1, 0],
        [3, 0.5],
    ]
    with pytest.raises(ValueError, match="X_error: pass that as y"):
        model.leaf_report([[0]])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "model, kind, truth",
    [
        (DL85Classifier(), "two", [0.05, 0.65]),
        (DL85Regressor(), "numbers", [0, 3]),
        (
            DL85Regressor(criterion="quantile", quantile=0.8),
            "numbers",
            stats.norm.ppf(0.8, [0, 3]),
        ),
        (DL85Regressor(criterion="poisson"), "counts", [0.5, 3.5]),
        (DL85Policy(), "columns", [1, 1]),
        (DL85Survival(), "lifetimes", None),
    ],
)
def test_held_out_intervals_cover_the_truth(model, kind, truth, weighted):
    rng = np.random.default_rng(0)

    def rows(count):
        x = np.arange(count) % 2
        return x[:, None], draw_target(kind, rng, x)

    model.fit(*rows(200))
    if truth is None:  # The risk is relative to the baseline that was fitted.
        truth = model.leaf_report(*rows(200_000))["observed"]
    covered = []
    for _ in range(150):
        weights = rng.lognormal(0, 0.7, 160) if weighted else None
        report = model.leaf_report(*rows(160), weights, confidence=0.8)
        covered += list((report["low"] <= truth) & (truth <= report["high"]))
    # The standard error is 0.023. Intervals for counts cover more than they must.
    assert 0.74 < np.mean(covered) < (0.87 if type(model) is DL85Policy else 0.95)


def test_a_policy_gains_over_the_action_that_was_next_best_in_training():
    rewards = pd.DataFrame({"call": [3.0], "mail": [2.0], "wait": [0.0]})
    policy = DL85Policy().fit([[0]], rewards)
    new = pd.DataFrame({"wait": [9, 9], "mail": [1, 0], "call": [1, 1]})
    report = pd.DataFrame(policy.leaf_report([[0], [0]], new)).loc[0]
    assert report[["prediction", "next_best"]].tolist() == ["call", "mail"]
    assert report[["predicted", "observed"]].tolist() == [1, 0.5]


def test_bad_arguments_are_named():
    X, y = [[0], [1]], ["a", "b"]
    model = DL85Classifier().fit(X, y)
    for arguments, cause in [
        ((X, ["a", "c"]), "'c'"),
        ((X, ["a"]), "y"),
        ((X,), "requires y"),
        ((X, y, None, 95), "confidence"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.leaf_report(*arguments)
    with pytest.raises(ValueError, match="needs y >= 0"):
        DL85Regressor(criterion="poisson").fit(X, [1, 2]).leaf_report(X, [-1, 2])
    with pytest.raises(ValueError, match="leaves and predictions of this tree"):
        model.to_text(report=DL85Classifier().fit(X, y[::-1]).leaf_report(X, y))
    with pytest.raises(ValueError, match="what leaf_report returns"):
        model.to_text(report={"leaf": [1, 2]})
