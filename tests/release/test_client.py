"""One search on a real cluster of processes."""

import _thread
import os
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import skgrove
from search.problems import noise, shape_of
from skgrove import DL85Classifier, DL85Regressor
from skgrove.tree_search.fitting.base import BaseOptimalTree
from skgrove.tree_search.solver.distributed import job_sharing
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

distributed = pytest.importorskip("distributed")

PATIENCE = 120
TREES = [
    value
    for _, value in sorted(vars(skgrove).items())
    if isinstance(value, type) and issubclass(value, BaseOptimalTree)
]


@pytest.fixture
def client(cluster):
    """Afterwards, nothing of the search may be left on the cluster."""

    # A closure travels by value; the workers cannot import this file.
    def leftovers(dask_worker):
        import gc

        engines = [x for x in gc.get_objects() if type(x).__name__ == "Engine"]
        return len(engines) + len(dask_worker.state.tasks)

    with distributed.Client(cluster, timeout=PATIENCE, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=PATIENCE)
        yield client
        wait_until(lambda: not cluster.scheduler.tasks)
        wait_until(lambda: not any(client.run(leftovers).values()))


@pytest.fixture
def eager(monkeypatch):
    """The client waits for the workers, and leaves them each job at the root."""

    def try_alone(self, job, on_tree, poll):
        if job.path or job.budgets[0] < float("inf"):
            return self._engine.run_here(job, on_tree, poll)
        wait_until(self._team.available)
        return None

    monkeypatch.setattr(job_sharing._JobSharing, "_try_alone", try_alone)


def wait_until(condition):
    end = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.05)


def interrupt_when(condition):
    def watch():
        wait_until(condition)
        _thread.interrupt_main()

    threading.Thread(target=watch, daemon=True).start()


def is_taking_turns(cluster):
    return any("take_turn" in str(key) for key in list(cluster.scheduler.tasks))


@pytest.mark.parametrize("by_address", [False, True])
def test_the_tree_of_one_machine(by_address, client, eager, capsys):
    X, y = noise(300, 30)
    alone = DL85Regressor(max_depth=4).fit(X, y)
    given = client.scheduler.address if by_address else client
    model = DL85Regressor(max_depth=4, client=given, n_jobs=1 + by_address, verbose=1)
    model.fit(X, y)
    assert (model.status_, shape_of(model)) == ("optimal", shape_of(alone))
    assert model.statistics_["remote_nodes"] > 0
    assert "gap 0%" in capsys.readouterr().err
    assert client.status == "running"


@pytest.mark.parametrize(
    ("model", "make_target"),
    [
        (DL85Classifier(criterion="log_loss", max_leaf_nodes=6), lambda y: y),
        (DL85Regressor(criterion="poisson"), lambda y: y),
        (DL85Regressor(criterion="quantile", quantile=0.7), lambda y: y),
        (skgrove.DL85Policy(), lambda y: np.c_[y, 1 - 2.5 * y]),
        (skgrove.DL85Survival(), lambda y: np.c_[y > 0, np.arange(len(y)) % 7 + 1]),
    ],
    ids=["leaves", "poisson", "quantile", "policy", "survival"],
)
def test_each_kind_of_target(model, make_target, client, eager):
    X, y = noise(200, 14)
    alone = clone(model).fit(X, make_target(y))
    shared = clone(model).set_params(client=client).fit(X, make_target(y))
    assert (shared.status_, shape_of(shared)) == ("optimal", shape_of(alone))
    assert shared.statistics_["remote_nodes"] > 0


def test_ctrl_c_and_warm_start(cluster, client):
    X, y = noise(1000, 100)
    model = DL85Classifier(max_depth=6, max_time=60, client=client, warm_start=True)
    interrupt_when(lambda: is_taking_turns(cluster))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.status_ == "interrupted"
    error = model.train_error_
    assert error == (model.predict(X) != y).sum()

    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.set_params(max_time=1).fit(X, y)
    assert model.status_ == "time_limit"
    assert model.lower_bound_ < model.train_error_ <= error


def test_a_scheduler_that_stalls_does_not_hold_the_fit_up(cluster, client):
    """The scheduler stays stalled until the fit has returned."""
    has_returned, timed_out = threading.Event(), []

    def stall():
        timed_out.append(not has_returned.wait(PATIENCE / 4))

    def stall_once(error, seconds, status):
        if not is_stalled.is_set():
            is_stalled.set()
            cluster.loop.add_callback(stall)

    is_stalled = threading.Event()
    model = DL85Classifier(max_depth=6, max_time=1, client=client)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model.fit_anytime(*noise(1000, 100), stall_once)
    has_returned.set()
    wait_until(lambda: timed_out)
    assert timed_out == [False]


def test_max_error(client, eager):
    X, y = noise(300, 30, seed=1)
    best = DL85Classifier(max_depth=4).fit(X, y).train_error_
    model = DL85Classifier(max_depth=4, max_error=best, client=client).fit(X, y)
    assert (model.status_, model.train_error_) == ("error_bound_reached", best)


def test_an_exception_on_a_worker_comes_through(client, eager):
    test_process = os.getpid()

    def error(counts):
        if os.getpid() != test_process:
            raise KeyError("on a worker")
        return sum(counts) - max(counts), 0

    with pytest.raises(KeyError, match="on a worker"):
        DL85Classifier(error_function=error, client=client).fit(*noise(100, 8))


def test_workers_that_are_busy_do_not_stall_the_search(client):
    X, y = noise(300, 70)
    release = distributed.Event("release", client)
    tasks = [
        client.submit(release.wait, workers=[address], pure=False, priority=1)
        for address in client.nthreads()
    ]
    wait_until(lambda: all(client.processing().values()))
    model = DL85Classifier(max_depth=4, client=client).fit(X, y)
    release.set()
    client.gather(tasks)
    assert model.status_ == "optimal"
    assert "remote_nodes" not in model.statistics_


def test_clones_share_the_client_and_pickles_drop_it(client):
    X, y = noise(40, 5)
    for tree in TREES:
        model = tree(client=client)
        assert clone(model).client is client
        assert pickle.loads(pickle.dumps(model)).client is None
        assert model.client is client
    search = GridSearchCV(DL85Classifier(client=client), {"max_depth": [1, 2]}, cv=2)
    assert search.fit(X, y).best_estimator_.client is client
    loaded = pickle.loads(pickle.dumps(search))
    assert loaded.predict(X).tolist() == search.predict(X).tolist()


def test_what_cannot_work_is_refused(cluster, client):
    X, y = noise(40, 5)
    with pytest.raises(ValueError, match="'client' parameter"):
        DL85Classifier(client=cluster).fit(X, y)

    lock = threading.Lock()
    model = DL85Classifier(client=client, error_function=lambda _: (lock.locked(), 0))
    with pytest.raises(ValueError, match=r"'client'.*must pickle"):
        model.fit(X, y)

    closed = distributed.Client(cluster, timeout=PATIENCE, set_as_default=False)
    closed.close()
    with pytest.raises(ValueError, match=r"'client'.*is closed"):
        DL85Classifier(client=closed).fit(X, y)


def test_dask_is_not_imported_without_a_client():
    program = (
        "import sys, skgrove; skgrove.DL85Classifier().fit([[0], [1]], [0, 1]);"
        "sys.exit('distributed' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_worker_that_dies_loses_only_time(client, eager, tmp_path):
    test_process, calls = os.getpid(), []

    def error(counts):
        if os.getpid() != test_process:
            calls.append(None)
            if len(calls) == 200:
                try:
                    (tmp_path / "lost").touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
        return sum(counts) - max(counts), counts.index(max(counts))

    X, y = noise(200, 14)
    alone = DL85Classifier(error_function=error).fit(X, y)
    model = DL85Classifier(error_function=error, client=client).fit(X, y)
    assert (tmp_path / "lost").exists()
    assert (model.status_, shape_of(model)) == ("optimal", shape_of(alone))
    client.wait_for_workers(2, timeout=PATIENCE)
