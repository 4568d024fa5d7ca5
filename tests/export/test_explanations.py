import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from skgrove import DL85Classifier, DL85Cluster, DL85Policy, DL85Regressor


def totals(model, X):
    reasons = pd.DataFrame(model.explain(X))
    for _, block in reasons.groupby(["row", "output"]):
        assert block["rank"].tolist() == list(range(len(block)))
        assert block["points"][1:].abs().is_monotonic_decreasing
    return reasons.pivot_table("points", "row", "output", "sum")


@pytest.mark.parametrize("shrinkage", [0, 10])
def test_the_points_add_up_to_the_prediction(mixed_table, shrinkage):
    rng = np.random.default_rng(0)
    X, new, y = (
        mixed_table(rng, 60),
        mixed_table(rng, 30, True),
        rng.normal(size=(60, 3)),
    )
    small = {"max_thresholds": 3, "shrinkage": shrinkage}
    two = DL85Classifier(**small).fit(X, y[:, 0] > 0)
    assert_allclose(totals(two, new)[True], two.predict_proba(new)[:, 1], atol=1e-12)
    three = DL85Classifier(**small).fit(X, y.argmax(axis=1))
    assert_allclose(totals(three, new), three.predict_proba(new), atol=1e-12)
    several = DL85Regressor(**small).fit(X, y)
    assert_allclose(totals(several, new)[["y0", "y1", "y2"]], several.predict(new))
    policy = DL85Policy(**small).fit(X, y)
    assert totals(policy, new).idxmax(axis=1).tolist() == policy.predict(new).tolist()
    clusters = DL85Cluster(max_thresholds=3).fit(X, X_error=y)
    memberships = totals(clusters, new)
    assert memberships.idxmax(axis=1).tolist() == clusters.predict(new).tolist()
    assert_allclose(memberships.sum(axis=1), 1)


def test_tests_on_one_column_make_one_reason():
    X = pd.DataFrame({"age": [1, 2, 3, 3]})
    model = DL85Regressor().fit(X, [0, 8, 2, 2])
    reasons = pd.DataFrame(model.explain(pd.DataFrame({"age": [2, None]})))
    assert reasons.to_numpy().tolist() == [
        [0, "prediction", 0, "base value", 3],
        [0, "prediction", 1, "1.5 < age <= 2.5", 5],
        [1, "prediction", 0, "base value", 3],
        [1, "prediction", 1, "age > 2.5 or missing", -1],
    ]
    assert model.explain(X, {"age": "years"})["reason"][1] == "years <= 1.5"


def test_a_single_leaf_has_only_its_base_value():
    reasons = DL85Regressor(max_depth=0).fit([[0], [1]], [0, 1]).explain([[5]])
    assert (reasons["reason"].tolist(), reasons["points"].tolist()) == (
        ["base value"],
        [0.5],
    )
