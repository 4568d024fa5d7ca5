"""The limits on time, memory and threads before the search begins."""

import itertools
import re

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from skgrove import DL85Classifier, DL85Regressor
from skgrove.tree_search.fitting.parameters import thread_count
from skgrove.tree_search.solver.core import engine
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.splits import (
    binning,
    candidates,
    choosing,
    greedy,
    memory,
)
from skgrove.tree_search.table import Table
from sklearn.exceptions import ConvergenceWarning


def mixed_problem(n_rows=1500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    X["bit"], X["level"] = (
        rng.integers(2, size=n_rows),
        rng.choice([*"abcdefghi"], n_rows),
    )
    X["grade"] = pd.Categorical(rng.integers(5, size=n_rows), ordered=True)
    z = X["a"] + X["bit"] + X["level"].isin([*"adg"]) + X["grade"].cat.codes / 3
    X.loc[::7, ["b", "level"]] = None
    return X, (z + rng.normal(size=n_rows) > 1.5).to_numpy()


def fail_at(monkeypatch, owner, name, count, error):
    """The function raises the error on its call number ``count``."""
    function, calls = getattr(owner, name), itertools.count()

    def failing(*args):
        if next(calls) == count:
            raise error()
        return function(*args)

    monkeypatch.setattr(owner, name, failing)


@pytest.mark.parametrize("error", [OutOfTime, KeyboardInterrupt])
@pytest.mark.parametrize("estimator", [DL85Classifier, DL85Regressor])
def test_a_stop_in_any_phase_leaves_the_tree_so_far(estimator, error, monkeypatch):
    X, y = mixed_problem()
    errors = []
    for stop in (
        (binning, "rank_values", 1),
        (choosing, "Category", 0),
        (greedy.Grower, "_question", 1),
        (greedy.Grower, "_question", 12),
        (choosing.Spreader, "spread", 0),
        (candidates, "pack_splits", 0),
        (engine, "listening_clock", 0),
    ):
        model = estimator(max_depth=5, leaf_penalty=0.5)
        with monkeypatch.context() as patch:
            fail_at(patch, *stop, error)
            is_late = error is OutOfTime
            with pytest.warns(ConvergenceWarning) if is_late else pytest.raises(error):
                model.fit(X, y)
        assert model.status_ == ("time_limit" if is_late else "interrupted")
        assert model.lower_bound_ == 0 and not model.history_["lower_bound"].any()
        assert not model.exhaustive_splits_
        errors.append(np.square(model.predict(X) * 1.0 - y).sum())
        assert model.train_error_ == pytest.approx(errors[-1])
    assert errors[0] == errors[1] > errors[2] > errors[3] > errors[4]
    assert errors[4] == errors[5] == errors[6]


def test_the_deadline_cuts_the_greedy_tree_short_only_on_a_large_table(monkeypatch):
    X, y = mixed_problem()
    with pytest.warns(ConvergenceWarning):
        assert DL85Classifier(max_time=1e-9).fit(X, y).get_n_leaves() > 2
    monkeypatch.setattr(binning, "FREE_WORK", 0)
    model = DL85Classifier(max_depth=1, max_time=1e-9, warm_start=True)
    with pytest.warns(ConvergenceWarning):
        assert model.fit(X, y).get_n_leaves() == 1
    assert model.set_params(max_time=None).fit(X, y).status_ == "optimal"
    # A search that is resumed does not lose what it has.
    assert model.set_params(max_time=1e-9).fit(X, y).status_ == "optimal"


@pytest.mark.parametrize("max_thresholds", [32, None])
def test_the_deadline_cuts_short_the_filling_of_a_view(max_thresholds, monkeypatch):
    monkeypatch.setattr(engine, "FREE_WORK", 0)
    model = DL85Classifier(max_time=1e-9, max_thresholds=max_thresholds)
    with pytest.warns(ConvergenceWarning):
        model.fit(*mixed_problem())
    assert model.get_n_leaves() > 2
    assert (model.status_, model.exhaustive_splits_) == ("time_limit", False)


@pytest.mark.parametrize("held_as", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_refusal_needs_no_pass_over_the_table_and_its_advice_works(
    held_as, monkeypatch
):
    monkeypatch.setattr(memory, "_CELLS_WORTH_A_PREVIEW", 0)
    rng = np.random.default_rng(0)
    X, y = held_as(rng.normal(size=(20_000, 5))), rng.integers(2, size=20_000)
    model = DL85Classifier(max_depth=2, max_memory=0.5)
    with monkeypatch.context() as patch, pytest.raises(ValueError) as refusal:
        patch.setattr(binning, "ColumnReader", None)
        model.fit(X, y)
    (advice,) = re.findall(r"Raise max_memory to ([\d.]+),", str(refusal.value))
    assert "max_thresholds" in str(refusal.value)
    assert model.set_params(max_memory=float(advice)).fit(X, y).status_ == "optimal"


def test_a_sampled_long_frame_gives_the_tree_of_its_array():
    rng = np.random.default_rng(0)
    n_rows = 70_000
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n_rows).astype(np.float32),
            "b": rng.integers(-300, 300, n_rows).astype(np.int16),
            "c": rng.random(n_rows) < 0.5,
        }
    )
    y = ((X["a"] > 0.3) & (X["b"] > 17)).to_numpy()
    frame, array = (
        DL85Classifier(max_depth=2).fit(table, y) for table in (X, X.to_numpy(float))
    )
    assert frame.train_error_ == 0
    assert_array_equal(frame.tree_.threshold, array.tree_.threshold)


def test_the_reader_looks_up_few_rows_of_a_sparse_column():
    x = np.arange(200.0) * (np.arange(200) % 3 > 0)
    reader = binning.ColumnReader(Table(sparse.csc_array(np.c_[x, -x])))
    rows = np.array([199, 0, 3, 100], dtype=np.int32)
    assert_array_equal(reader.values(1, rows), -x[rows])


class ClusterBackend(joblib.parallel.ParallelBackendBase):
    """Like Dask's, it answers every question with its own size."""

    default_n_jobs = -1
    apply_async = None  # Abstract in joblib 1.4.

    def effective_n_jobs(self, n_jobs):
        return 500


def test_the_size_of_a_cluster_is_not_a_number_of_threads():
    with joblib.parallel_config(backend=ClusterBackend()):
        assert [thread_count(n) for n in (None, 3, -1)] == [1, 3, joblib.cpu_count()]
    with joblib.parallel_config(n_jobs=2):
        assert thread_count(None) == 2
    assert thread_count(None) == 1
