"""Grid searches and ensemble pools give on Dask what they give locally."""

import os
import runpy
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skgrove import (
    DiscrepancyRule,
    DL85Classifier,
    DL85Regressor,
    EnsembleSelectionClassifier,
    EnsembleSelectionRegressor,
)
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

distributed = pytest.importorskip("distributed")

GUIDE = Path(__file__).parents[2] / "doc" / "guide"
CALLS_BEFORE_LOSS = 10


def witness(folder, lose_worker):
    """Return a pipeline step that logs the workers it runs in, and may end one."""
    test_process = os.getpid()

    # A closure travels by value; the workers cannot import this file.
    def log(X):
        if os.getpid() != test_process:
            with open(folder / "calls", "a") as calls:
                print(os.getpid(), file=calls)
            n_calls = len((folder / "calls").read_text().split())
            if lose_worker and n_calls > CALLS_BEFORE_LOSS:
                try:
                    (folder / "lost").touch(exist_ok=False)
                except FileExistsError:
                    return X
                os._exit(1)
        return X

    return FunctionTransformer(log)


def grid_search(tree, step):
    grid = {
        "tree__max_depth": [1, 2],
        "tree__min_sup": [1, 20],
        "tree__discrepancy": [None, DiscrepancyRule(limit=1)],
    }
    pipeline = Pipeline([("witness", step), ("tree", tree)])
    return GridSearchCV(pipeline, grid, cv=3, error_score="raise")


def classifier_search(step):
    return grid_search(DL85Classifier(), step), load_wine(return_X_y=True)


def classifier_ensemble(step):
    search, data = classifier_search(step)
    return EnsembleSelectionClassifier(search, cv=3), data


def regressor_ensemble(step):
    search = grid_search(DL85Regressor(), step)
    return EnsembleSelectionRegressor(search, cv=3), load_diabetes(return_X_y=True)


def draws(step):
    pipeline = Pipeline([("witness", step), ("tree", DL85Regressor(max_depth=2))])
    model = EnsembleSelectionRegressor(
        pipeline, n_draws=24, max_members=4, random_state=0, verbose=1
    )
    return model, load_diabetes(return_X_y=True, as_frame=True)


def outcome(model, X):
    if isinstance(model, GridSearchCV):
        choice = model.cv_results_["mean_test_score"]
    else:
        choice = model.weights_
    return np.concatenate([choice, [model.best_score_], model.predict(X)])


@pytest.mark.parametrize("lose_worker", [False, True])
@pytest.mark.parametrize(
    "problem", [classifier_search, classifier_ensemble, regressor_ensemble, draws]
)
def test_same_result_as_a_local_run(cluster, problem, lose_worker, tmp_path):
    model, (X, y) = problem(witness(tmp_path, lose_worker))
    local = clone(model).fit(X, y)
    assert not (tmp_path / "calls").exists()

    Client = distributed.Client
    if lose_worker:
        Client = runpy.run_path(GUIDE / "recoverable_client.py")["RecoverableClient"]
    with Client(cluster, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
        with joblib.parallel_config(backend="dask"):
            remote = clone(model).set_params(n_jobs=-1).fit(X, y)

    assert len(set((tmp_path / "calls").read_text().split())) >= 2
    assert (tmp_path / "lost").exists() == lose_worker
    assert_array_equal(outcome(remote, X), outcome(local, X))
