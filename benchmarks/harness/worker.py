"""Serve one package's jobs: ``python -m harness.worker MODULE FOLDER``.

The package is imported once. Each job then runs in a forked child, so a crash or an
overrun costs neither the run nor another start-up, and no fit inherits another's heap.
"""

import json
import multiprocessing
import os
import sys
import warnings
from dataclasses import asdict
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from .data import load
from .job import Job, Result
from .solvers import SOLVERS
from .tasks import N_FOLDS, TASKS


def _child(answer: Connection, job: Job, X, y, limit: float) -> None:
    try:
        answer.send(TASKS[job.task](job, X, y, limit))
    except BaseException as error:  # A panic in Rust is no Exception.
        answer.send(Result("crashed", details={"cause": repr(error)}))


def measure(folder: Path, job: Job, limit: float) -> Result:
    X, y = load(folder, job.data)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_child, args=(sender, job, X, y, limit))
    child.start()
    sender.close()
    n_fits = N_FOLDS if job.task == "held_out" else 1
    # Only our own jobs do much besides fitting.
    grace = 5 if SOLVERS[job.solver].is_peer else 60
    try:
        if receiver.poll(n_fits * 1.2 * limit + grace):
            return receiver.recv()
        return Result("killed", seconds=limit)
    except EOFError:
        child.join()
        return Result("crashed", details={"cause": f"exit code {child.exitcode}"})
    finally:
        child.kill()
        child.join()


def main() -> None:
    module, folder = sys.argv[1:]
    # Whatever a solver prints must not mix with the answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    package = import_module(module)
    if module == "imodels":  # Its first fit compiles, which no child should repeat.
        package.FastSmallTreeClassifier().fit(np.eye(4, dtype=np.int32), [0, 1, 0, 1])
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        job, limit = json.loads(line)
        result = measure(Path(folder), Job(**job), limit)
        print(json.dumps(asdict(result)), file=answers, flush=True)


if __name__ == "__main__":
    main()
