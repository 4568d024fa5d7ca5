"""The compiled parts of a search over one set of splits, and its threads."""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver import costs
from skgrove.tree_search.solver.core.cache import Cache
from skgrove.tree_search.solver.core.equal_rows import group_equal_rows
from skgrove.tree_search.solver.core.tree_builder import TreeBuilder
from skgrove.tree_search.solver.core.worker import PartWorker, Worker
from skgrove.tree_search.solver.jobs import (
    ANY,
    FREE_WORK,
    Job,
    Outcome,
    Part,
    PartialTree,
    Settings,
)
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.runtime.clock import (
    Clock,
    Signals,
    Stopped,
    listening_clock,
)
from skgrove.tree_search.solver.runtime.memory import Memory, OverBudget
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.splits import Splits
from skgrove.tree_search.solver.views.bit_view import BitView
from skgrove.tree_search.solver.views.histogram_view import HistogramView
from skgrove.tree_search.solver.views.screen import Bundles, Screening
from skgrove.tree_search.solver.views.sorted_view import SortedView
from skgrove.tree_search.solver.views.view import View

_COUNTERS = ("nodes", "cache_hits", "depth_two_solves", "bound_prunes")
# The screen holds a row's class in one byte.
_MOST_CHANNELS_TO_SCREEN = 250


class Engine:
    """Runs jobs. It checks that the first levels fit in memory before it fills any.

    Filling hears Ctrl-C, and raises ``OutOfTime`` after the deadline.
    """

    def __init__(
        self,
        splits: Splits,
        loss: Loss,
        settings: Settings,
        rules: Sequence[SearchRule],
        room: float,
        deadline: float = math.inf,
    ) -> None:
        self.memory = Memory(room)
        self.config = SearchConfig(splits, loss, settings, bool(rules), self.memory)
        self.signals = Signals()
        self.n_splits = splits.n_splits
        self.width = int(np.minimum(splits.n_cuts, costs.CUTS_TRIED).sum())
        """About how many splits a node has to try."""
        self.least_cost = self.config.penalty
        self.n_distinct_rows: int | None = None
        """Rows that no split tells apart count once. None until they are grouped."""
        self._rules = rules
        self._is_serial = loss.needs_gil or any(rule.needs_gil for rule in rules)
        clock = listening_clock()
        clock.set_deadline(deadline, FREE_WORK)
        self._screening: Screening | None = None
        self._source = self._new_source(splits, clock)
        self._source.become_source()
        before = self.memory.taken
        self.builder = TreeBuilder(self._source)
        builder_bytes = self.memory.taken - before
        self.cache = Cache(self.config, len(rules) + 1)
        before = self.memory.taken
        self._workers = [self._new_worker()]
        self._worker_bytes = self.memory.taken - before
        # A level takes its memory when it is first reached, as deep ones may not be.
        frame_bytes = self._workers[0].frame_bytes
        n_more = self._count_frames() - bool(frame_bytes)
        frame_bytes = frame_bytes or 2 * builder_bytes
        # Searches that list trees also open frames at the last two levels.
        self._deeper_bytes = (n_more + self.config.free_levels) * frame_bytes
        needed = costs.frames_always_needed(n_more) * frame_bytes
        if needed > (1 - costs.LEAST_CACHE_SHARE) * self.memory.left:
            raise OverBudget(self.memory.taken + needed)

        self._ungrouped: Splits | None = None
        is_quick = costs.seconds_to_group(splits) <= costs.MOST_SECONDS_TO_GROUP
        if loss.laws["is_superadditive"] and self.width and is_quick:
            self._ungrouped = splits
        if (
            self._ungrouped is not None
            and self.config.max_depth >= costs.DEPTH_FOR_EQUAL_ROWS
        ):
            self.config.keep_forced_errors(self._find_forced_errors(self._ungrouped))
        self.cache.lay_out()
        self._least_cache = self.memory.left / 2

        self._source.fill(splits, clock)
        if not settings.always_sort:
            self.builder.keep_root_scores()
        self._pool: ThreadPoolExecutor | None = None
        self._n_threads = 1
        self.run_shared: Callable[..., Outcome] | None = None
        """Takes the place of ``run_here`` while other machines share the jobs."""
        self.remote_counters: Counter[str] = Counter()
        self._counters_when_alone: dict[str, int] = {}

    @property
    def leader(self) -> Worker:
        """The calling thread's worker."""
        return self._workers[0]

    def _count_frames(self) -> int:
        """The most nodes that a worker can have open."""
        config = self.config
        return costs.count_frames(
            config.max_depth,
            config.max_leaves != ANY,
            config.penalty > 0,
            config.free_levels * config.has_depth_two,
        )

    def _measure(self, splits: Splits) -> costs.Shape:
        bins = [int(merged.max()) + 1 for merged in splits.merged_bins.values()]
        shape = costs.Shape(
            splits.n_rows,
            self.n_splits,
            len(splits.n_cuts),
            *costs.count_bundles(bins + [2] * splits.n_bits, splits.n_rows),
            max(bins, default=2),
            self.config.max_depth,
            self._count_frames(),
            **self.config.describe_tables(),
        )
        can_screen = shape.is_from_sums and shape.n_sums <= _MOST_CHANNELS_TO_SCREEN
        return shape if can_screen else shape._replace(formula=None)

    def _new_source(self, splits: Splits, clock: Clock) -> View:
        """The fastest view of the table, and with it any screen."""
        config, shape, room = self.config, self._measure(splits), self.memory.left

        def choose() -> tuple[costs.ViewName, bool]:
            view = costs.choose_view(shape, room)
            return view, config.has_depth_two and costs.screens_depth_three(view, shape)

        view, has_triples = choose()
        if view == "histogram" or has_triples:
            # The estimate of the bundles was hopeful, so their number decides again.
            most_bins = costs.most_joint_bins(splits.n_rows)
            bundles = Bundles(config, splits, most_bins, clock)
            shape = shape._replace(n_bundles=bundles.size, n_bins=bundles.n_merged_bins)
            view, has_triples = choose()
        self.view, self.shape = view, shape
        if view != "histogram" and not has_triples:
            return SortedView(config) if view == "sorted" else BitView(config)

        config.keeps_left_sums = True
        if shape.formula is not None and config.has_depth_two and config.max_depth > 1:
            self._screening = Screening(
                bundles,
                costs.screen_work(shape) if has_triples else None,
                costs.split_work(view, shape),
                costs.SCREEN_SHARE * self.memory.left,
            )
        return HistogramView(bundles) if view == "histogram" else BitView(config)

    def _new_worker(self) -> Worker:
        return Worker(
            self._source, self._screening, self.cache, self.signals, self._rules
        )

    def _find_forced_errors(self, splits: Splits) -> NDArray[np.float64]:
        self._ungrouped = None
        rows, starts = group_equal_rows(splits, self.config.loss.statistics.order)
        self.n_distinct_rows = splits.n_rows - len(rows) + len(starts) - 1
        errors, slack = self.config.price_groups(rows, starts), self.config.loss.slack
        # A tree that comes this near is as good as any, as no job looks for less.
        tolerance = slack if errors.any() and not self.config.penalty else 0
        self.least_cost = self.config.penalty + float(errors.sum()) + tolerance
        errors = np.maximum(errors - slack, 0)
        return errors

    def bound_by_equal_rows(self, seconds_searched: float) -> None:
        """Raise ``least_cost``, if that is now cheap beside the search."""
        splits = self._ungrouped
        if (
            splits
            and seconds_searched
            > costs.SEARCH_PER_GROUPING * costs.seconds_to_group(splits)
        ):
            self._find_forced_errors(splits)

    def start_threads(self, n_threads: int) -> None:
        """Use up to this many threads: as many as leave the cache half of its room."""
        memory, wanted = self.memory, 1 if self._is_serial else n_threads
        memory.set_aside = 0
        deeper = self._deeper_bytes
        while len(self._workers) < wanted and (
            memory.left - self._worker_bytes - deeper * (len(self._workers) + 1)
            >= self._least_cache
        ):
            self._workers.append(self._new_worker())
        screening = self._screening
        if (
            screening
            and len(self._workers) > 1
            and screening.shared_bytes < memory.left / 4
        ):
            screening.share()
        room = max(
            memory.left - deeper * len(self._workers),
            memory.left * costs.LEAST_CACHE_SHARE,
        )
        self.cache.set_room(room)
        memory.set_aside = room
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
        return (self.run_shared or self.run_here)(job, on_tree, poll)

    def run_here(
        self, job: Job, on_tree: Callable[[PartialTree], None], poll: Callable[[], None]
    ) -> Outcome:
        outcome: Outcome = self.run_on(
            self._workers[: self._n_threads], job, on_tree, poll
        )
        return outcome

    def part_workers(self) -> list[PartWorker]:
        return [PartWorker(worker) for worker in self._workers[: self._n_threads]]

    def record_new_entries(self, is_on: bool) -> None:
        """Of the cache, for other machines. Call ``start_threads`` after this."""
        self.memory.set_aside = 0
        self.cache.record_new_entries(is_on)

    def run_on(
        self,
        workers: Sequence[Any],
        job: Job | Part,
        on_tree: Callable[[PartialTree], None],
        poll: Callable[[], None],
    ) -> Any:
        """Give each thread's ``Worker`` a job, or its ``PartWorker`` a part."""
        leader, *others = workers
        helping: list[Future[Any]] = []
        found: deque[PartialTree] = deque(maxlen=len(others))

        def help_with(worker: Any) -> Any:
            try:
                return worker.run(job, found.append)
            finally:
                self.signals.end_job()

        def attend() -> None:
            if self._pool is not None and not helping:
                self._counters_when_alone = self.counters()
                self.cache.is_shared = True
                helping.extend(self._pool.submit(help_with, other) for other in others)
            while found:
                on_tree(found.popleft())
            poll()

        if self._screening is not None:
            self._screening.begin_job(bool(others))
        leader.clock.call_regularly(attend, costs.SECONDS_ALONE)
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

    def _join(self, helping: list[Future[Any]]) -> None:
        if helping:
            self.signals.end_job()
            wait(helping)
            self.cache.is_shared = False
            self.signals.reset()

    def bound_on_splitting(self, depth: int, leaves: int) -> float:
        return self._workers[0].bound_on_splitting(depth, leaves)

    def share_done(self, depth: int, leaves: int) -> float:
        """How much of the proof for these limits is done, from 0 to 1."""
        return self.leader.share_done(depth, leaves)

    def counters(self) -> dict[str, int]:
        """While other threads are counting, these are from before they joined."""
        if self.cache.is_shared:
            return self._counters_when_alone
        counters = {
            name: sum(getattr(worker, name) for worker in self._workers)
            for name in _COUNTERS
        }
        counters["cache_size"], counters["evictions"], _ = self.cache.counters()
        for name, count in self.remote_counters.items():
            counters[name] = counters.get(name, 0) + count
        return counters

    def close(self) -> None:
        self.stop_threads()
        self.cache.clear()
