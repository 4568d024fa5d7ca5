"""A fit gives its rows and its engine back at once, without the garbage collector."""

import gc

import numpy as np
import pytest
from skgrove import (
    DL85Classifier,
    DL85ClassifierCV,
    DL85Regressor,
    MinRecall,
    TreeSumClassifier,
)
from sklearn.base import clone


@pytest.mark.filterwarnings("ignore:The best size is the largest")
@pytest.mark.parametrize(
    "model",
    [
        DL85Classifier(warm_start=True, n_jobs=2),
        DL85Classifier(criterion="f1"),
        DL85Classifier(constraint=MinRecall(0.9)),
        DL85Classifier(constraint=MinRecall(0.9), forced_splits={"column": 1}),
        DL85Regressor(monotonic_cst={0: 1}),
        DL85Regressor(feature_costs={0: 0.01}, forced_splits={"column": 1}),
        DL85ClassifierCV(max_depth=2, cv=2),
        TreeSumClassifier(max_terms=4, cv=2),
    ],
    ids=repr,
)
def test_a_fit_leaves_no_reference_cycle(model):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (200, 3))
    y = X.sum(axis=1) + rng.normal(size=200) > 6
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        clone(model).fit(X, y)
        gc.collect()
        left = {type(x) for x in gc.garbage if "skgrove" in str(type(x).__module__)}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not left
