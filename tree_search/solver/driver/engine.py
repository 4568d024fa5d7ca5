"""The compiled parts of a search over one set of splits, and its threads."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.cache import Cache
from skgrove.tree_search.solver.core.tree_builder import TreeBuilder
from skgrove.tree_search.solver.core.worker import Worker
from skgrove.tree_search.solver.objectives.objective import Objective
from skgrove.tree_search.solver.problem import Job, Outcome, Settings, Splits
from skgrove.tree_search.solver.runtime.clock import Signals, Stopped
from skgrove.tree_search.solver.runtime.memory import Memory
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.views.bit_view import BitView
from skgrove.tree_search.solver.views.pair_table import PairTable
from skgrove.tree_search.solver.views.sorted_view import SortedView
from skgrove.tree_search.solver.views.sweep import Sweep

PartialTree = NDArray[np.int32]

_COUNTERS = ("nodes", "cache_hits", "depth_two_solves", "bound_prunes")
# A job that ends sooner is not worth waking a thread for.
_SECONDS_ALONE = 3e-4
# Giving back more than this takes long enough to break the promise of max_time.
_BYTES_FREED_AT_ONCE = 2**26


class Engine:
    """Runs jobs. It takes all its memory, but for the cache's, before it fills any."""

    def __init__(
        self,
        splits: Splits,
        objective: Objective,
        settings: Settings,
        rules: Sequence[SearchRule],
        room: float,
    ) -> None:
        self.memory = Memory(room)
        self.config = SearchConfig(
            splits, objective, settings, bool(rules), self.memory
        )
        self.signals = Signals()
        self._rules = rules
        self._is_serial = objective.needs_gil or any(rule.needs_gil for rule in rules)
        view_type: type[SortedView | BitView]
        self._depth_two_type: type[Sweep | PairTable]
        view_type, self._depth_two_type = (
            (SortedView, Sweep)
            if splits.n_splits > objective.cuts_for_bits * len(splits.n_cuts)
            else (BitView, PairTable)
        )
        self._source = view_type(self.config)
        self._source.become_source()
        self.builder = TreeBuilder(self._source)
        sums, self._root_error = self.builder.measure_root()
        self._source.set_sums(sums)
        self._cache = Cache(self.config, len(rules) + 1)
        before = self.memory.taken
        self._workers = [self._new_worker()]
        self._worker_bytes = self.memory.taken - before
        self.config.find_equal_rows(splits)
        self._cache.lay_out()
        self._least_cache = self.memory.left / 2

        self._source.fill(splits)
        if not settings.always_sort:
            self.builder.keep_root_scores()
        self._pool: ThreadPoolExecutor | None = None
        self._n_threads = 1

    def _new_worker(self) -> Worker:
        return Worker(
            self._source,
            self._depth_two_type,
            self._cache,
            self.signals,
            self._rules,
            self._root_error,
        )

    def start_threads(self, n_threads: int) -> None:
        """Use up to this many threads: as many as leave the cache half of its room."""
        wanted = 1 if self._is_serial else n_threads
        while (
            len(self._workers) < wanted
            and self.memory.left - self._worker_bytes >= self._least_cache
        ):
            self._workers.append(self._new_worker())
        self._cache.set_room(self.memory.left)
        self.signals.reset()
        self._n_threads = min(wanted, len(self._workers))
        if self._n_threads > 1 and self._pool is None:
            self._pool = ThreadPoolExecutor(self._n_threads - 1, "skgrove")

    def stop_threads(self) -> None:
        """No thread outlives a run, so a later fork is safe."""
        if self._pool is not None:
            # Ctrl-C may have cut the last job's own tidying short.
            self.signals.end_job()
            self._pool.shutdown()
            self._pool = None

    def run(
        self, job: Job, on_tree: Callable[[PartialTree], None], poll: Callable[[], None]
    ) -> Outcome:
        """Do a job. The two functions are only ever called on this thread."""
        leader, *others = self._workers[: self._n_threads]
        helping: list[Future[Outcome]] = []
        found: deque[PartialTree] = deque(maxlen=len(others))

        def help_with(worker: Worker) -> Outcome:
            try:
                return worker.run(job, found.append)
            finally:
                self.signals.end_job()

        def attend() -> None:
            if self._pool is not None and not helping:
                self._cache.is_shared = True
                helping.extend(self._pool.submit(help_with, other) for other in others)
            while found:
                on_tree(found.popleft())
            poll()

        leader.clock.call_regularly(attend, _SECONDS_ALONE)
        try:
            return leader.run(job, on_tree)
        except Stopped as stop:
            if type(stop) is not Stopped:
                raise
        finally:
            leader.clock.call_regularly(None, 0)
            self._join(helping)
        # A helper ended the job, by its answer or by its exception.
        return next(f for f in helping if type(f.exception()) is not Stopped).result()

    def _join(self, helping: list[Future[Outcome]]) -> None:
        if helping:
            self.signals.end_job()
            wait(helping)
            self._cache.is_shared = False
            self.signals.reset()

    def bound_on_splitting(self) -> float:
        return self._workers[0].bound_on_splitting()

    def counters(self) -> dict[str, int]:
        counters = {
            name: sum(getattr(worker, name) for worker in self._workers)
            for name in _COUNTERS
        }
        counters["cache_size"], counters["evictions"], _ = self._cache.counters()
        return counters

    def close(self, in_a_hurry: bool = False) -> None:
        self.stop_threads()
        if in_a_hurry and self._cache.counters()[2] > _BYTES_FREED_AT_ONCE:
            threading.Thread(target=self._cache.clear, name="skgrove").start()
        else:
            self._cache.clear()
