"""An estimator's time limit, threads, cluster and progress bar, as one ``Control``."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from skgrove.tree_search._messages import warn
from skgrove.tree_search.fitting.client import connected
from skgrove.tree_search.fitting.parameters import thread_count
from skgrove.tree_search.fitting.progress import ProgressBar
from skgrove.tree_search.solver import Control, Progress, Solution
from skgrove.tree_search.solver.costs import default_max_memory
from sklearn.exceptions import ConvergenceWarning


@contextmanager
def controlled(estimator: Any, bar: ProgressBar | None = None) -> Iterator[Control]:
    """The clock of a fit starts here. Its parameters must have been checked.

    Unless the caller has a ``bar`` of its own, one shows the progress of each search.
    """

    def show(now: Progress) -> None:
        if own_bar.is_shown:
            gap = describe_gap(now.objective, now.lower_bound)
            details = f"error {now.error:.6g}, {gap}"
            own_bar.show(now.share_done, details)

    started = time.perf_counter()
    deadline = started + (estimator.max_time or math.inf)
    max_error = getattr(estimator, "max_error", None)
    with (
        connected(estimator.client, deadline) as client,
        ProgressBar(type(estimator).__name__, estimator.verbose) as own_bar,
    ):
        yield Control(
            started,
            deadline,
            -math.inf if max_error is None else max_error,
            thread_count(estimator.n_jobs),
            on_progress=show if bar is None else None,
            client=client,
            n_remote_threads=estimator.n_jobs,
        )


def describe_limit(estimator: Any, lacks_memory: bool) -> tuple[str, str]:
    """The name of the limit that ran out, and that name with its value."""
    if lacks_memory:
        mebibytes = estimator.max_memory or default_max_memory()
        return "max_memory", f"max_memory={mebibytes:g}"
    return "max_time", f"max_time={estimator.max_time or math.inf:g}"


def report_status(estimator: Any, solution: Solution, leaf_limit: str) -> None:
    """Pass Ctrl-C on, or warn of a proof that a limit cut short."""
    if solution.status == "interrupted":
        raise KeyboardInterrupt
    if solution.status != "time_limit" and not solution.lacks_memory:
        return
    name, limit = describe_limit(estimator, solution.lacks_memory)
    what = "error with penalties" if estimator.leaf_penalty else "error"
    found_at, duration = (
        solution.history["seconds"][-1],
        solution.statistics["duration"],
    )
    warn(
        f"{limit} ran out before the tree was proven optimal: its {what} is "
        f"{solution.objective:.6g} "
        f"({describe_gap(solution.objective, solution.lower_bound)}), and it last "
        f"improved after {found_at:.2g} of {duration:.2g} seconds. For a proof, raise "
        f"{name}, or lower max_depth or {leaf_limit}.",
        ConvergenceWarning,
    )


def describe_gap(objective: float, lower_bound: float) -> str:
    """How far from the optimum an unproven tree may be."""
    gap = (objective - lower_bound) / objective if objective else 0.0
    return f"gap {math.ceil(1000 * max(gap, 0)) / 10:g}%, lower bound {lower_bound:.6g}"
