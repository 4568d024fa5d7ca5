"""Limits that hold in the population, with a stated confidence."""

import itertools
import pickle

import numpy as np
import pytest
from goals import holds, rate
from numpy.testing import assert_array_equal
from scipy.special import expit
from scipy.stats import binom
from skgrove import (
    DemographicParity,
    DL85Classifier,
    DL85ClassifierCV,
    EqualOpportunity,
    MinRecall,
)
from skgrove.tree_search.fitting.rate_tests import lead_p_value
from sklearn.base import clone

pytestmark = pytest.mark.filterwarnings("ignore:No tree that beats a single leaf")

LIMITS = [(MinRecall, 0.85), (DemographicParity, 0.15), (EqualOpportunity, 0.15)]

# The population is a list of cells with known chances, so its rates are exact.
CELLS = np.array(list(itertools.product(*[range(3)] * 4, range(2), range(2))))
ALL_X, ALL_GROUPS, ALL_Y = CELLS[:, :4], CELLS[:, 4], CELLS[:, 5]
CHANCES = np.exp((ALL_X[:, 0] - 1) * (ALL_GROUPS - 0.5) * 1.5) * expit(
    (2 * ALL_Y - 1) * ((ALL_X - 1) @ [1.5, 1.2, 0.8, 0.3] - 0.3)
)
CHANCES /= CHANCES.sum()


def sample(n_rows, seed=0):
    rows = np.random.default_rng(seed).choice(len(CELLS), n_rows, p=CHANCES)
    return ALL_X[rows], ALL_Y[rows], ALL_GROUPS[rows]


def given(constraint, groups):
    return {"sensitive_features": groups if constraint.compares_groups else None}


def fit(constraint, X, y, groups, kind=DL85Classifier, **options):
    model = kind(max_depth=3, constraint=constraint, **options)
    return model.fit(X, y, **given(constraint, groups))


@pytest.mark.parametrize(("kind", "limit"), LIMITS)
def test_coverage_and_its_cost(kind, limit):
    coverage, error = {}, {}
    for confidence in None, 0.9:
        constraint = kind(limit, confidence=confidence)
        models = [fit(constraint, *sample(1500, seed)) for seed in range(20)]
        predicted = np.array([model.predict(ALL_X) for model in models])
        rates = rate(constraint, predicted, ALL_Y, ALL_GROUPS, CHANCES)
        coverage[confidence] = holds(constraint, rates).mean()
        error[confidence] = ((predicted != ALL_Y) @ CHANCES).mean()
    assert coverage[None] < 0.9 <= coverage[0.9]
    assert error[0.9] < error[None] + 0.1 < ALL_Y @ CHANCES - 0.05


@pytest.mark.parametrize(("m", "n", "limit"), [(12, 12, 0.3), (25, 9, 0.2)])
def test_the_gap_test_is_exact(m, n, limit):
    """Every sample, and many populations that just break the limit."""
    passes = np.array(
        [
            [lead_p_value((k, m), (j, n), limit, 0.1) <= 0.1 for j in range(n + 1)]
            for k in range(m + 1)
        ]
    )
    risks = [
        binom.pmf(range(m + 1), m, p + limit) @ passes @ binom.pmf(range(n + 1), n, p)
        for p in np.linspace(0, 0.999 - limit, 100)
    ]
    assert 0.05 < max(risks) <= 0.1


@pytest.mark.parametrize(("kind", "limit"), LIMITS)
@pytest.mark.parametrize("estimator", [DL85Classifier, DL85ClassifierCV])
def test_held_out_rows_choose_neither_tests_nor_size(kind, limit, estimator):
    X, y, groups = sample(1500)
    constraint = kind(limit, confidence=0.9)
    reader = DL85Classifier(constraint=constraint).fit(
        X, y, **given(constraint, groups)
    )
    weights, table = np.ones(len(y)), type("Table", (), {"n_rows": len(y)})
    make_target = reader._read_target(
        table, y, weights, False, **given(constraint, groups)
    )
    searched = make_target(weights).kept
    assert len(searched) < 0.8 * len(y)
    other = 2 - X
    other[searched] = X[searched]
    first, second = (fit(constraint, x, y, groups, estimator) for x in (X, other))
    assert first.get_n_leaves() > 1
    assert_array_equal(first.apply(ALL_X), second.apply(ALL_X))
    assert_array_equal(first.tree_.threshold, second.tree_.threshold)


@pytest.mark.parametrize(("kind", "limit"), LIMITS)
def test_the_model_reports_on_all_rows(kind, limit):
    X, y, groups = data = sample(3000)
    constraint = kind(limit, confidence=0.9)
    model = fit(constraint, *data, pos_label=1, shrinkage=20)
    assert (model.status_, model.lower_bound_) == ("certified", 0)
    assert fit(constraint, *data, shrinkage=20).to_text() == model.to_text()
    assert pickle.loads(pickle.dumps(model)).to_text() == model.to_text()
    mirror = fit(constraint, X, 1 - y, groups, pos_label=0)
    assert_array_equal(mirror.predict(X), 1 - model.predict(X))

    new = sample(2000, 1)
    refitted = model.refit_leaves(*new[:2], **given(constraint, new[2]))
    assert refitted.status_ == "refitted"
    for each, (X, y, groups) in (model, data), (refitted, new):
        predicted = each.predict(X)
        assert 0 < predicted.mean() < 1
        assert each.tree_.n_node_samples[0] == each.statistics_["n_samples"] == len(y)
        assert each.train_error_ == np.sum(predicted != y)
        reached = rate(constraint, predicted, y, groups, np.ones(len(y)))
        assert each.train_rate_ == pytest.approx(reached)


def test_the_sizes_of_a_path_share_the_risk():
    model = DL85Classifier(max_leaf_nodes=5, constraint=MinRecall(0.8, confidence=0.9))
    path = model.size_path(*sample(2000)[:2])
    assert len(path.estimators) > 1
    assert set(path.status) == {"certified"}
    for each in path.estimators:
        assert each.constraint.confidence == pytest.approx(0.975)
    assert model.constraint.confidence == 0.9


def test_the_error_names_just_enough_rows():
    # 0.9 ** 22 is the first power below 0.1, and half of the rows are held out.
    model, y = DL85Classifier(constraint=MinRecall(0.9, confidence=0.9)), np.arange(99)
    with pytest.raises(ValueError, match=r"at least 44 rows of the positive .* has 43"):
        model.fit(y[:, None] < 43, y < 43)
    assert model.fit(y[:, None] < 44, y < 44).train_error_ == 0


def test_labels_that_fail_draw_a_warning():
    X, y = np.arange(200)[:, None] % 2, np.arange(200) % 2
    y[:10:2] = 1
    model = DL85Classifier(constraint=MinRecall(0.95, confidence=0.9))
    with pytest.warns(UserWarning, match="all rows get the same class"):
        assert model.fit(X, y).predict(X).all()


def test_weights_by_class_are_allowed():
    X, y, _ = sample(600)
    model = DL85Classifier(constraint=MinRecall(0.8, confidence=0.9))
    by_class = clone(model).set_params(class_weight={1: 3}).fit(X, y)
    assert_array_equal(model.fit(X, y, 1 + 2 * y).predict(X), by_class.predict(X))


X, Y, GROUPS = sample(300)
SURE = MinRecall(0.8, confidence=0.9)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        *(
            ({"constraint": MinRecall(0.8, confidence=x)}, {}, "'confidence' parameter")
            for x in (0, 1.0, 90, np.nan, "0.9", True)
        ),
        ({"constraint": MinRecall("0.8", confidence=0.9)}, {}, "'limit' parameter"),
        ({"constraint": MinRecall(1, confidence=0.9)}, {}, "No number of rows"),
        (
            {"constraint": DemographicParity(0, confidence=0.9)},
            {"sensitive_features": GROUPS},
            "No number of rows",
        ),
        (
            {"constraint": EqualOpportunity(0.01, confidence=0.9)},
            {"sensitive_features": np.where(np.arange(300) < 99, "few", "many")},
            r"at least \d+ rows of the positive class in each group, .* 'few' has",
        ),
        ({"constraint": SURE}, {"sample_weight": X[:, 0] + 1}, "with a sample_weight"),
        ({"constraint": SURE, "max_error": 9}, {}, "confidence .* with max_error"),
    ],
)
def test_bad_input(options, arguments, message):
    with pytest.raises(ValueError, match=message):
        DL85Classifier(**options).fit(X, Y, **arguments)


def test_rows_in_groups_are_refused():
    with pytest.raises(ValueError, match="confidence cannot be used with groups"):
        DL85ClassifierCV(constraint=SURE).fit(X, Y, groups=np.arange(300) % 9)


def test_a_cross_validated_tree_says_that_it_is_certified():
    X, y, _ = sample(1500)
    model = DL85ClassifierCV(constraint=SURE, max_leaf_nodes=2, search="narrow")
    assert model.fit(X, y).status_ == "certified"
    assert model.train_rate_ == pytest.approx(model.predict(X)[y == 1].mean())
