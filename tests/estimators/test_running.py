"""Watching a search, stopping it and resuming it."""

import copy
import pickle
import signal
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skgrove import DiscrepancyRule, DL85Classifier, DL85Cluster, DL85Regressor, Rule
from skgrove.tree_search.fitting import progress
from skgrove.tree_search.solver import Search
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

ESTIMATORS = [DL85Classifier, DL85Regressor, DL85Cluster]


def random_bits(n_rows=100, n_columns=10):
    rng = np.random.default_rng(0)
    return rng.integers(2, size=(n_rows, n_columns)), rng.integers(2, size=n_rows)


@pytest.fixture
def searches(monkeypatch):
    """Every search that an estimator starts."""
    started, start = [], Search.__init__

    def record(search, strategy):
        started.append(search)
        start(search, strategy)

    monkeypatch.setattr(Search, "__init__", record)
    return started


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_fit_anytime_reports_each_better_tree_and_the_end(estimator):
    calls = []
    model = estimator(max_depth=4, discrepancy=DiscrepancyRule())
    assert model.fit_anytime(*random_bits(), lambda *a: calls.append(a)) is model
    errors, seconds, statuses = zip(*calls, strict=True)
    assert_array_equal(errors[:-1], model.history_["error"])
    assert errors[-1] == model.train_error_ < errors[0]
    assert list(seconds) == sorted(seconds)
    assert statuses == ("budget_exhausted",) * (len(calls) - 1) + ("optimal",)


def test_running_out_of_time_warns_and_leaves_a_tree():
    X, y = random_bits(1000, 100)
    model = DL85Classifier(max_depth=7, max_time=0.05)
    with pytest.warns(
        ConvergenceWarning, match="max_time=0.05.*last improved after"
    ) as caught:
        model.fit(X, y)
    assert caught[0].filename == __file__
    assert model.status_ == "time_limit"
    assert model.lower_bound_ < model.train_error_ == np.sum(model.predict(X) != y)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_leaves_the_best_tree_fitted(estimator, n_jobs):
    X, y = random_bits(300, 60)
    calls = []

    def press_ctrl_c(error, seconds, status):
        calls.append((error, status))
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)

    model = estimator(max_depth=6, max_time=20, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        model.fit_anytime(X, y, press_ctrl_c)
    assert model.status_ == "interrupted"
    assert calls[-1] == (model.train_error_, "interrupted")
    assert model.train_error_ <= calls[1][0] * (1 + 1e-9)
    assert len(np.unique(model.apply(X))) == model.get_n_leaves() > 1


def test_ctrl_c_inside_an_error_function():
    X, y = random_bits()
    calls = []

    def errors(counts):
        calls.append(counts)
        if len(calls) == 2000:
            signal.raise_signal(signal.SIGINT)
        return min(counts), int(np.argmax(counts))

    model = DL85Classifier(max_depth=6, error_function=errors)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.status_ == "interrupted"
    assert model.train_error_ == np.sum(model.predict(X) != y)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_warm_start_resumes_to_the_same_tree(estimator, searches):
    X, y = random_bits()
    model = estimator(max_depth=4, warm_start=True, max_error=1e9).fit(X, y)
    assert model.status_ == "error_bound_reached"
    model.set_params(max_error=None, max_time=None, n_jobs=2).fit(X.astype(float), y)
    assert (model.status_, len(searches)) == ("optimal", 1)
    assert_array_equal(model.apply(X), estimator(max_depth=4).fit(X, y).apply(X))


def test_warm_start_resumes_after_ctrl_c(searches):
    def interrupt(error, seconds, status):
        if status != "interrupted":
            raise KeyboardInterrupt

    X, y = random_bits()
    model = DL85Classifier(max_depth=4, warm_start=True)
    with pytest.raises(KeyboardInterrupt):
        model.fit_anytime(X, y, interrupt)
    assert (model.fit(X, y).status_, len(searches)) == ("optimal", 1)
    assert model.train_error_ == DL85Classifier(max_depth=4).fit(X, y).train_error_


CHANGES = {
    "cell": lambda model, X, y, w: X.put(0, 1 - X[0, 0]),
    "label": lambda model, X, y, w: y.put(0, 1 - y[0]),
    "weight": lambda model, X, y, w: w.put(0, 9),
    "depth": lambda model, *_: model.set_params(max_depth=2),
    "penalty": lambda model, *_: model.set_params(leaf_penalty=2),
    "rule": lambda model, *_: model.set_params(discrepancy__limit=0),
    "class weight": lambda model, *_: model.class_weight.update({0: 3}),
    "error": lambda model, *_: model.set_params(error_function=lambda c: (c[0], 1)),
    "switched off": lambda model, *_: model.set_params(warm_start=False),
}


@pytest.mark.parametrize("change", CHANGES)
def test_warm_start_notices_changes(change, searches):
    data = *random_bits(), np.ones(100)
    model = DL85Classifier(
        warm_start=True, discrepancy=DiscrepancyRule(), class_weight={0: 1}
    )
    CHANGES[change](model.fit(*data), *data)
    model.fit(*data)
    assert len(searches) == 2
    assert model.lower_bound_ == clone(model).fit(*data).lower_bound_


@pytest.mark.parametrize(
    "duplicate",
    [clone, copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))],
)
def test_copies_do_not_share_the_search(duplicate, searches):
    data = random_bits()
    model = DL85Classifier(warm_start=True).fit(*data)
    duplicate(model).fit(*data)
    assert len(searches) == 2
    model.fit(*data)
    assert len(searches) == 2


@pytest.mark.parametrize("warm_start", [False, True])
def test_a_failed_fit_keeps_the_earlier_model(warm_start):
    X, y = random_bits()
    model = DL85Classifier(warm_start=warm_start).fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X[:, :3], ["a", "b"])
    with pytest.raises(ZeroDivisionError):
        model.fit_anytime(X[:, :3], y + 5, lambda *_: 1 / 0)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal(model.fit(X, y).predict(X), expected)


def test_verbose_shows_progress_and_silence_is_the_default(capsys):
    DL85Classifier().fit(*random_bits())
    assert capsys.readouterr() == ("", "")
    error = DL85Classifier(verbose=1).fit(*random_bits()).train_error_
    assert f"error {error:g}, gap 0%, lower bound {error:g}" in capsys.readouterr().err


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_fit_shows_a_bar_in_a_terminal_only(is_terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_SHOWING", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr("multiprocessing.parent_process", lambda: None)
    monkeypatch.setattr("threading.main_thread", threading.current_thread)
    DL85Classifier().fit(*random_bits())
    assert ("100%" in capsys.readouterr().err) == is_terminal


def test_a_budget_that_levels_off_ends_the_search():
    class Capped(Rule):
        def price(self, node, split):
            return split.rank

        def budget(self, step):
            return min(2**step, 2)

    model = DL85Classifier(max_depth=4, rules=[Capped()]).fit(*random_bits())
    assert model.status_ == "budget_exhausted"


@pytest.mark.parametrize("method", ["fit", "score"])
def test_weights_in_the_place_of_x_error_are_refused(method):
    X, weights = random_bits()
    with pytest.raises(ValueError, match="as sample_weight= or as X_error="):
        getattr(DL85Cluster(max_depth=1).fit(X), method)(X, None, weights)


def test_score_matches_labels_as_predict_matches_levels():
    model = DL85Classifier().fit([[0], [1]], ["no", "yes"])
    assert model.score([[0], [1], [1]], ["No", "yes ", "maybe"]) == 2 / 3
