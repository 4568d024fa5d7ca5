"""The one driver. It runs a strategy, and keeps its history and why it ended."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from skgrove.tree_search.solver.driver.strategy import Run, Strategy
from skgrove.tree_search.solver.kernels import active_kernel
from skgrove.tree_search.solver.problem import (
    Control,
    Found,
    Problem,
    Progress,
    Solution,
)
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.runtime.memory import OverBudget

_SECONDS_BETWEEN_REPORTS = 0.05
_SECONDS_OF_GRACE = 0.1
"""For this long after the deadline, each further size still gets its starting tree."""

_COUNTERS = (
    "nodes",
    "cache_hits",
    "depth_two_solves",
    "bound_prunes",
    "cache_size",
    "evictions",
)


def solve(problem: Problem, control: Control | None = None) -> Solution:
    """Find the tree of least cost. ``Search`` can also be stopped and resumed."""
    with closing(Search.of(problem)) as search:
        return search.run(control or Control())


def solve_sizes(problem: Problem, control: Control) -> Iterator[tuple[int, Solution]]:
    """Yield each number of leaves that the problem allows, with its best tree.

    A size comes a second time if it needs more than its share of the time, and some is
    left. The caller's own time counts too: once all has gone, only the largest size
    follows. The sizes also end at a tree that reaches ``max_error``.
    """
    largest = problem.settings.max_leaves or 2**problem.settings.max_depth
    least = problem.least_leaves
    settings = replace(problem.settings, max_leaves=largest, all_sizes=True)
    whole = problem.strategy(replace(problem, settings=settings), math.inf)
    best: dict[int, Solution] = {}
    unfinished: dict[int, Search] = {}

    def advance(size: int, search: Search, control: Control) -> Solution:
        if smaller := [each for each in best if each < size]:
            search.offer(best[smaller[-1]].found)
        with closing(search):
            best[size] = search.run(control)
        return best[size]

    with closing(whole):
        for size in range(least, largest + 1):
            if control.seconds_left <= -_SECONDS_OF_GRACE and least < size < largest:
                continue
            search = Search(whole.with_max_leaves(size))
            share = control.with_share_of_time(1 / (largest + 1 - size))
            yield size, advance(size, search, share)
            if best[size].status == "time_limit":
                unfinished[size] = search
            elif best[size].status == "error_bound_reached":
                break
        for size, search in unfinished.items():
            if control.seconds_left > 0:
                yield size, advance(size, search, control)


class _GoodEnough(Exception):
    """The best tree has reached ``max_error``."""


class Search:
    """Looks for the tree of least cost. After a stop, ``run`` takes it up again."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy = strategy
        self._status, self._lacks_memory = "budget_exhausted", False
        self._history: dict[str, list[float]] = {
            name: [] for name in ("seconds", "error", "lower_bound", "pass")
        }
        self._noted: Found | None = None
        self._retired_counters = Counter(dict.fromkeys(_COUNTERS, 0))
        self._duration = self._next_report = 0.0
        self._control = Control()

    @classmethod
    def of(cls, problem: Problem, deadline: float = math.inf) -> "Search":
        """Set a search up. If that is slow, it raises ``OutOfTime`` at the deadline."""
        return cls(problem.strategy(problem, deadline))

    def offer(self, found: Found) -> None:
        """Go on from a tree of an earlier search, if that is better."""
        self._strategy.offer(found)

    @property
    def solution(self) -> Solution:
        """What is known now, also while it runs and after Ctrl-C."""
        statistics = {"duration": self._duration, "kernel": active_kernel()}
        return Solution(
            *self._strategy.best,
            self._status,
            self._lower_bound,
            self._lacks_memory,
            {name: column.copy() for name, column in self._history.items()},
            {**self._counters(), **statistics},
        )

    def run(self, control: Control) -> Solution:
        """Search until there is a status."""
        self._control, self._next_report = control, _SECONDS_BETWEEN_REPORTS
        self._status, self._lacks_memory = "budget_exhausted", False
        try:
            self._search(Run(control, self._note_best, self._report))
        except OutOfTime:
            self._status = "time_limit"
        except _GoodEnough:
            self._status = "error_bound_reached"
        except OverBudget:
            self._lacks_memory = True
        except KeyboardInterrupt:
            self._status = "interrupted"
            raise
        finally:
            self._duration += control.seconds
            # The callbacks may refer to the estimator that keeps this search.
            self._control = Control(control.started)
        if self._strategy.is_proven or self._is_perfect:
            self._status = "optimal"
        if control.on_progress is not None:
            control.on_progress(self._progress())
        return self.solution

    def close(self) -> None:
        """Give the memory back. The search can still go on, but must repeat work."""
        self._strategy.close()

    def _search(self, run: Run) -> None:
        while True:
            self._note_best()
            self._strategy.search(run)
            if not self._strategy.needs_finer_grid or self._is_perfect:
                break
            run.check_clock()
            self._rescale()
        self._strategy.finish(run)

    @property
    def _unforced_cost(self) -> float:
        strategy = self._strategy
        return strategy.best.objective - strategy.problem.settings.forced_error

    @property
    def _is_perfect(self) -> bool:
        """Whether the rows show no error at all, which no grid is needed to prove."""
        return self._strategy.needs_finer_grid and self._unforced_cost == 0

    def _rescale(self) -> None:
        """Go on from the best tree, on a grid that is made for its true cost."""
        problem, best = self._strategy.problem, self._strategy.best
        rescalings = (*problem.rescalings, self._unforced_cost)
        problem = replace(problem, start=best.tree, coarse=None, rescalings=rescalings)
        self._retired_counters = self._counters()
        self._retired_counters["cache_size"] = 0
        # The old engine must go first, to make room for the new one.
        self._strategy.close()
        self._strategy = _Unproven(problem, best)
        self._strategy = problem.strategy(problem, math.inf)
        self._strategy.offer(best)

    @property
    def _lower_bound(self) -> float:
        objective = self._strategy.best.objective
        if self._status == "optimal":
            return objective
        return min(self._strategy.lower_bound, objective)

    def _counters(self) -> Counter[str]:
        counters = self._retired_counters.copy()
        counters.update(self._strategy.counters())
        counters["passes"] = max(counters["passes"], 1)
        return counters

    def _progress(self) -> Progress:
        best = self._strategy.best
        return Progress(
            self._control.seconds,
            best.error,
            best.objective,
            self._lower_bound,
            1.0 if self._status == "optimal" else self._strategy.share_done,
        )

    def _note_best(self) -> None:
        best, last, control = self._strategy.best, self._noted, self._control
        self._noted = best
        if last is None or (best.objective < last.objective and _differ(best, last)):
            seconds, n_passes = control.seconds, self._counters()["passes"]
            entry = self._duration + seconds, best.error, self._lower_bound, n_passes
            for column, value in zip(self._history.values(), entry, strict=True):
                column.append(value)
            if control.on_improvement is not None:
                control.on_improvement(best.error, seconds)
        # A later tree of equal cost takes the place of the earlier one.
        self._history["error"][-1] = best.error
        if best.error <= control.max_error * (1 + 1e-12):
            raise _GoodEnough()

    def _report(self) -> None:
        control = self._control
        if control.on_progress is not None and control.seconds >= self._next_report:
            self._next_report = control.seconds + _SECONDS_BETWEEN_REPORTS
            control.on_progress(self._progress())


def _differ(first: Found, second: Found) -> bool:
    """A rescaled loss may give the same tree a slightly lower cost."""
    return first.labels is not None or first.tree.tobytes() != second.tree.tobytes()


class _Unproven(Strategy):
    """Only holds the best tree, in case the next strategy does not fit in memory."""

    is_proven = False

    def __init__(self, problem: Problem, best: Found) -> None:
        self.problem, self.best = problem, best

    @property
    def lower_bound(self) -> float:
        return self.problem.settings.leaf_penalty

    def counters(self) -> Counter[str]:
        return Counter()

    def search(self, run: Run) -> None:
        raise OverBudget(0)

    def offer(self, found: Found) -> None:
        pass

    def close(self) -> None:
        pass
