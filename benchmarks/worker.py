"""Serve jobs from standard input: ``python -m benchmarks.worker DATA``.

Each job runs in a forked child, so a crash or an overrun costs neither the run nor
another start-up, and no fit inherits another's heap.
"""

import gc
import multiprocessing
import os
import pickle
import re
import sys
import warnings
from functools import cache
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from . import models, scores  # noqa: F401 (No child should have to import `models`.)
from .data import Data
from .jobs import Job, Result

REPEAT_SECONDS = 0.6


def resident_bytes(counter: str) -> int:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{counter}:\s*(\d+) kB", status)[0]) * 1024


def measure(job: Job, data: Data) -> Result:
    """The time is the least of a few quick runs, or that of one long run."""
    model, times = job.model(), []
    if job.timed == "predict":
        model.fit(data.X, data.y)
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak, VmHWM.
    before = resident_bytes("RssAnon")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        while len(times) < max(job.repeats, 1) and sum(times) < REPEAT_SECONDS:
            model = job.model() if job.timed == "fit" else model
            caught.clear()
            start = perf_counter()
            if job.timed == "fit":
                model.fit(data.X, data.y, **data.fit_params)
            else:
                model.predict(data.test.X)
            times.append(perf_counter() - start)
    # The pages of libraries, which a forked child maps anew, do not count.
    peak = resident_bytes("VmHWM") - resident_bytes("RssFile") - before
    # Most peers have no status: they search until they have a proof or no time.
    is_stopped = min(times) >= job.limit or not getattr(model, "optimal_", True)
    if job.module == "skgrove":
        is_stopped = any(w.category is ConvergenceWarning for w in caught)
    is_stopped |= getattr(model, "status_", None) == "time_limit"
    is_stopped &= job.timed == "fit"
    try:
        figures = getattr(scores, job.score)(model, data)
    except Exception:
        if not is_stopped or job.module == "skgrove":
            raise
        figures = {}  # A stopped peer may have no tree.
    figures = {name: float(value) for name, value in figures.items()} | {"peak": peak}
    return Result("stopped" if is_stopped else "done", min(times), figures)


def child(job: Job, pipe: Connection) -> None:
    try:
        data = job.data()
        pipe.send(None)  # The clock for killing this process starts now.
        pipe.send(measure(job, data))
    except BaseException as error:  # A panic in Rust is no Exception.
        pipe.send(Result(f"failed: {error!r}"))


@cache
def warm_up(module: str, path: str) -> None:
    package = import_module(module)
    if "FastSmallTree" in path:  # Its first fit compiles, which must not be timed.
        package.FastSmallTreeClassifier().fit(np.eye(4, dtype=np.int32), [0, 1, 0, 1])
    gc.freeze()  # A collection in a child would copy every page that it visits.


def run(job: Job) -> Result:
    try:
        warm_up(job.module, job.model.path)
    except ImportError as error:
        return Result(f"failed: {error!r}")
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=child, args=(job, sender))
    process.start()
    sender.close()
    patience = 1.2 * job.limit + (30 if job.module == "skgrove" else 2)
    try:
        if failure := receiver.recv():
            return failure
        return (
            receiver.recv() if receiver.poll(patience) else Result("stopped", job.limit)
        )
    except EOFError:
        return Result("failed: the process crashed")
    finally:
        process.kill()
        process.join()


def main() -> None:
    os.chdir(sys.argv[1])
    answers = os.fdopen(os.dup(1), "wb")
    # What a solver prints must not mix with the answers.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    warnings.simplefilter("ignore")
    while sys.stdin.buffer.peek():
        pickle.dump(run(pickle.load(sys.stdin.buffer)), answers)
        answers.flush()


if __name__ == "__main__":
    main()
