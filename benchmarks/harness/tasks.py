"""The kinds of measurement. Each runs in a process of its own."""

import os
import re
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_validate

from .job import Job, Result
from .solvers import SOLVERS, build, status_of
from .timing import MOST_REPEATS, best_time

N_FOLDS = 5


def _memory(counter: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{counter}:\s*(\d+) kB", status)[0]) / 1024


def _scored(job, model, X, y, seconds: float, limit: float, **details: Any) -> Result:
    solver = SOLVERS[job.solver]
    if solver.module == "skgrove":
        shape = [model.tree_.children_left, model.tree_.feature, model.tree_.threshold]
        details |= {"tree": joblib.hash(shape), "kernel": model.statistics_["kernel"]}
        details["n_leaves"] = model.get_n_leaves()
    elif hasattr(model, "n_leaves_"):
        details["n_leaves"] = int(model.n_leaves_)
    error = solver.error(solver.predict(model, X), X, y)
    return Result(status_of(model, job, seconds, limit), seconds, error, details)


def fit(job: Job, X, y, limit: float) -> Result:
    """Time the whole `fit`."""
    weights = {}
    if job.row_weights:
        weights["sample_weight"] = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    repeats = 1 if job.budget else MOST_REPEATS
    target = SOLVERS[job.solver].target(y)
    if job.budget and job.solver == "skgrove":  # As a peer's repeated run is warm.
        build(job, min(limit, 0.05)).fit(X, target)
    seconds, model = best_time(
        lambda: build(job, limit).fit(X, target, **weights), repeats
    )
    return _scored(job, model, X, y, seconds, limit)


def size_path(job: Job, X, y, limit: float) -> Result:
    """Time `size_path`."""
    seconds, path = best_time(lambda: build(job, limit).size_path(X, y))
    status = "optimal" if set(path.status) == {"optimal"} else "time_limit"
    return Result(status, seconds, float(path.errors[-1]))


def anytime(job: Job, X, y, limit: float) -> Result:
    """Record each better tree's time and error, as the solver reports them."""
    curve = []
    model = build(job, limit)

    def record(error: float, seconds: float, status: str) -> None:
        curve.append((seconds, error))

    seconds, _ = best_time(lambda: model.fit_anytime(X, y, record), repeats=1)
    return _scored(job, model, X, y, seconds, limit, curve=curve)


def memory(job: Job, X, y, limit: float) -> Result:
    """Time one `fit`, and record how far it raises the resident memory, in MiB."""
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = _memory("VmRSS")
    seconds, model = best_time(lambda: build(job, limit).fit(X, y), repeats=1)
    peak = _memory("VmHWM") - before
    return _scored(job, model, X, y, seconds, limit, peak=peak)


def leak(job: Job, X, y, limit: float) -> Result:
    """Record how far a thousand fits raise the resident memory, after a hundred."""

    def fit_often(n_fits: int) -> Any:
        for _ in range(n_fits):
            model = build(job, limit).fit(X, y)
        return model

    fit_often(100)
    before = _memory("VmRSS")
    seconds, model = best_time(lambda: fit_often(1000), repeats=1)
    growth = _memory("VmRSS") - before
    return _scored(job, model, X, y, seconds, limit, growth=growth)


def interrupt(job: Job, X, y, limit: float) -> Result:
    """Time a `fit` that gets Ctrl-C after `limit` seconds."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    model = build(job, 2 * limit)
    ctrl_c = threading.Timer(limit, os.kill, (os.getpid(), signal.SIGINT))

    def fit_until_interrupted() -> None:
        ctrl_c.start()
        with suppress(KeyboardInterrupt):
            model.fit(X, y)
            ctrl_c.cancel()

    seconds, _ = best_time(fit_until_interrupted, repeats=1)
    return _scored(job, model, X, y, seconds, limit)


def predict(job: Job, X, y, limit: float) -> Result:
    """Fit on the first rows; time `predict` on all, in each dtype and layout."""
    model = build(job, limit).fit(X[:2000], y[:2000])
    times = {}
    for dtype in ("float64", "float32"):
        for order in "CF":
            table = X.astype(dtype, order=order)
            times[f"{dtype} {order}"], _ = best_time(lambda t=table: model.predict(t))
    return Result("done", details=times)


def held_out(job: Job, X, y, limit: float) -> Result:
    """Cross-validate: the mean time of a `fit`, and the mean held-out error rate."""
    folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=0)
    scores = cross_validate(
        build(job, limit), X, y, cv=folds, return_estimator=True, error_score="raise"
    )
    statuses = {
        status_of(model, job, seconds, limit)
        for model, seconds in zip(scores["estimator"], scores["fit_time"], strict=True)
    }
    status = "time_limit" if "time_limit" in statuses else statuses.pop()
    return Result(status, scores["fit_time"].mean(), 1 - scores["test_score"].mean())


TASKS = {
    task.__name__: task
    for task in (fit, size_path, anytime, memory, leak, interrupt, predict, held_out)
}
