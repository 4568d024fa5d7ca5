"""What runs on a Dask worker: one engine, and short turns of work on it."""

import pickle
import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.costs import MIB
from skgrove.tree_search.solver.jobs import LEAF, Lead, Part, PartialTree
from skgrove.tree_search.solver.problem import Problem
from skgrove.tree_search.solver.runtime.clock import Stopped


class Turn(NamedTuple):
    """What a worker is asked to do."""

    part: Part
    seconds: float
    n_threads: int
    entries: list[bytes]
    """What the other machines have added to their caches."""
    most_bytes: float
    """Of the entries to send back."""


class Report(NamedTuple):
    """What came of a ``Turn``."""

    settled: NDArray[np.intp]
    """The positions that are finished."""
    lead: Lead
    tree: PartialTree | None
    """The lead's, if it is new."""
    bounds: NDArray[np.float64]
    entries: bytes
    counters: Counter[str]


class _TurnOver(Stopped):
    """Finished nodes are in the cache, so the next turn goes on from here."""


class HostedEngine:
    """An engine as a task's result, so that Dask frees it with the client's future.

    Dask pickles results, to spill them or to retire a worker. That drops the cache.
    """

    def __init__(self, problem: bytes, expected: dict[str, object]) -> None:
        self._arguments = problem, expected

    def __reduce__(self) -> tuple[Any, ...]:
        return HostedEngine, self._arguments

    @cached_property
    def engine(self) -> Engine:
        pickled, expected = self._arguments
        problem: Problem = pickle.loads(pickled)
        settings, loss, rules = problem.settings, problem.new_loss(), problem.rules()
        room = settings.max_memory * MIB
        engine = Engine(problem.splits, loss, settings, rules, room)
        for what, found in fingerprint(engine).items():
            if found != expected[what]:
                raise ValueError(
                    f"A worker of 'client' has another {what} ({found}) than this "
                    f"process ({expected[what]}). Install the same versions on both."
                )
        engine.record_new_entries(True)
        return engine


def fingerprint(engine: Engine) -> dict[str, object]:
    """What two engines must agree on, to read each other's cache entries."""
    config, loss = engine.config, engine.config.loss
    leaf = engine.builder.complete(np.array([LEAF], dtype=np.int32), 0)
    order = np.asarray(loss.statistics.order, dtype="<i8")
    return {
        "version of skgrove": import_module("skgrove").__version__,
        "order of rows": crc32(order.tobytes()),
        "scale of costs": (loss.unit, loss.quantum, config.penalty),
        "cost of one leaf": leaf.cost,
    }


def open_engine(problem: bytes, expected: dict[str, object]) -> HostedEngine:
    hosted = HostedEngine(problem, expected)
    _ = hosted.engine  # The engine is built while the client still searches alone.
    return hosted


def take_turn_on_dask(hosted: HostedEngine, turn: Turn) -> Report | None:
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return take_turn(hosted.engine, turn, lambda: task.state == "cancelled")


def take_turn(
    engine: Engine, turn: Turn, is_cancelled: Callable[[], bool]
) -> Report | None:
    """Work until the part is settled, the time is up, or there is a better tree."""
    part, before = turn.part, Counter(engine.counters())
    end, n_nodes = time.perf_counter() + turn.seconds, 0

    def on_tree(_: PartialTree) -> None:
        nonlocal end
        end = 0

    def poll() -> None:
        nonlocal n_nodes
        # A turn ends just after a node does: one node may take longer than any turn.
        earlier, n_nodes = n_nodes, engine.leader.nodes
        if is_cancelled() or (time.perf_counter() >= end and 0 < earlier < n_nodes):
            raise _TurnOver()

    engine.start_threads(turn.n_threads)
    workers = engine.part_workers()
    try:
        for entries in turn.entries:
            engine.cache.add_entries(entries)
        engine.run_on(workers, part, on_tree, poll)
    except _TurnOver:
        if is_cancelled():
            return None
    finally:
        engine.stop_threads()

    is_settled = np.zeros(len(part.positions), dtype=bool)
    bounds, lead, tree = part.bounds, part.lead, None
    for worker in workers:
        if worker.is_open:
            is_settled |= worker.is_settled
            bounds = np.maximum(bounds, worker.bounds())
            if worker.lead < lead:
                lead, tree = worker.lead, worker.tree
    entries = engine.cache.take_new_entries(turn.most_bytes)
    counters = Counter(engine.counters()) - before
    del counters["cache_size"]
    return Report(part.positions[is_settled], lead, tree, bounds, entries, counters)
