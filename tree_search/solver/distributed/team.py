"""The Dask workers that serve one engine, as they come and go."""

import math
import pickle
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import suppress
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
from skgrove.tree_search.solver.distributed.recipe import Recipe, Variant, fingerprint
from skgrove.tree_search.solver.distributed.remote import (
    Report,
    Turn,
    open_engine,
    take_turn_on_dask,
)
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.problem import Job, Part, Settings
from skgrove.tree_search.solver.splits import Splits

_SECONDS_BETWEEN_ROLL_CALLS = 0.5
# A turn that is this late may be waiting behind other people's tasks, or on a worker
# that hangs. Its splits are then free for others.
_LATE_TURNS = 4
_LATE_SECONDS = 3.0
# All cache entries pass through the client, which relays about this much.
_RELAYED_BYTES_PER_SECOND = 2**27
_LEAST_BYTES_PER_REPORT = 2**14
_MOST_UNSENT_BYTES = 2**25


class Cluster:
    """A client, and the problem of one search, which goes to each worker once.

    ``n_threads`` is for each worker: None for all of its own, and below zero as for
    ``n_jobs``.
    """

    def __init__(
        self,
        client: Any,
        n_threads: int | None,
        splits: Splits,
        settings: Settings,
        recipe: Recipe,
    ) -> None:
        import cloudpickle

        self.client, self._n_threads = client, n_threads or -1
        try:
            self._problem = splits, settings, cloudpickle.dumps(recipe)
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(
                "With 'client', the error_function and the rules go to the workers, "
                f"so they must pickle: {error}"
            ) from error

    @cached_property
    def problem(self) -> Any:
        """A task and not scattered data, which would die with its worker."""
        with _large_tasks():
            return self.client.submit(
                bytes, pickle.dumps(self._problem), key=_new_key("problem")
            )

    def threads_by_worker(self) -> dict[str, int]:
        """Empty if the scheduler is lost; the client can still finish alone."""
        wanted = self._n_threads
        if self.client.status == "running":
            with suppress(OSError):
                return {
                    address: wanted if wanted > 0 else max(own + 1 + wanted, 1)
                    for address, own in self.client.nthreads().items()
                }
        return {}

    def close(self) -> None:
        if "problem" in vars(self):
            vars(self).pop("problem").release()


class Member:
    """One worker: its engine, and the turn that it is taking."""

    def __init__(self, client: Any, address: str, n_threads: int, engine: Any) -> None:
        self.n_threads, self.engine = n_threads, engine
        self._executor = client.get_executor(workers=[address], pure=False)
        self.unsent: list[bytes] = []
        self.pending: futures.Future[Report] | None = None
        self._late_at = math.inf
        self.job: Job | None = None
        self.positions = np.empty(0, dtype=np.intp)
        """The splits of that job that it holds."""
        self.n_settled = 0
        """In its last turn."""

    @property
    def is_available(self) -> bool:
        """Whether it can take a turn now, or is expected to soon."""
        if self.pending is None:
            return bool(self.engine.status == "finished")
        return time.perf_counter() < self._late_at

    def start(self, part: Part, seconds: float, most_bytes: float) -> None:
        turn = Turn(part, seconds, self.n_threads, self.unsent, most_bytes)
        with _large_tasks():
            self.pending = self._executor.submit(take_turn_on_dask, self.engine, turn)
        self.job, self.positions, self.unsent = part.job, part.positions, []
        self._late_at = time.perf_counter() + _LATE_TURNS * seconds + _LATE_SECONDS

    def dismiss(self) -> None:
        """Dask then cancels the turn and frees the engine."""
        if self.pending is not None:
            self.pending.cancel()
        self.engine.release()


class Team:
    """Gives each worker an engine like the client's, and relays their cache entries."""

    def __init__(self, cluster: Cluster, engine: Engine, variant: Variant) -> None:
        self._cluster, self._engine, self._variant = cluster, engine, variant
        self._members: dict[str, Member] = {}
        self._next_roll_call = 0.0

    def available(self) -> list[Member]:
        is_connected = self._cluster.client.status == "running"
        if time.perf_counter() >= self._next_roll_call or not is_connected:
            self._call_roll()
            self._next_roll_call = time.perf_counter() + _SECONDS_BETWEEN_ROLL_CALLS
        return [member for member in self._members.values() if member.is_available]

    def start(self, member: Member, part: Part, seconds: float) -> None:
        share = _RELAYED_BYTES_PER_SECOND * seconds / len(self._members) ** 2
        member.start(part, seconds, max(share, _LEAST_BYTES_PER_REPORT))

    def publish_own_entries(self) -> None:
        """Pass on what the client has solved alone."""
        most_bytes = _RELAYED_BYTES_PER_SECOND / 4 / max(len(self._members), 1)
        self._relay(self._engine.cache.take_new_entries(most_bytes), None)

    def reports(self, timeout: float) -> Iterator[tuple[Member, Report]]:
        """Wait for turns to end. A worker's exception is raised; its death is not."""
        turns = {m.pending: m for m in self._members.values() if m.pending is not None}
        for turn in futures.wait(turns, timeout, futures.FIRST_COMPLETED).done:
            member = turns[turn]
            if turn.cancelled() or _is_death(turn.exception()) or turn.result() is None:
                self._dismiss(member)
                continue
            report, member.pending = turn.result(), None
            # Those of the last levels are nearly all, and the client needs few of them.
            least_reach = self._engine.config.free_levels + 1
            self._engine.cache.add_entries(report.entries, least_reach)
            self._engine.remote_counters.update(report.counters)
            self._engine.remote_counters["remote_nodes"] += report.counters["nodes"]
            self._relay(report.entries, member)
            yield member, report

    def close(self) -> None:
        for member in list(self._members.values()):
            self._dismiss(member)

    def _relay(self, entries: bytes, source: Member | None) -> None:
        for member in self._members.values():
            if member is not source and entries:
                member.unsent.append(entries)
                while sum(map(len, member.unsent[:-1])) > _MOST_UNSENT_BYTES:
                    del member.unsent[0]

    def _dismiss(self, member: Member) -> None:
        self._members = {a: m for a, m in self._members.items() if m is not member}
        member.dismiss()

    def _call_roll(self) -> None:
        cluster, client = self._cluster, self._cluster.client
        present = cluster.threads_by_worker()
        for address, member in list(self._members.items()):
            status = member.engine.status
            error = member.engine.exception() if status == "error" else None
            if address not in present or status == "cancelled" or _is_death(error):
                self._dismiss(member)
            elif error is not None:
                raise error
        for address in present.keys() - self._members.keys():
            engine = client.submit(
                open_engine,
                cluster.problem,
                self._variant,
                fingerprint(self._engine),
                key=_new_key("engine"),
                workers=[address],
            )
            self._members[address] = Member(client, address, present[address], engine)


def _new_key(name: str) -> str:
    return f"skgrove-{name}-{uuid4().hex}"


def _is_death(error: BaseException | None) -> bool:
    from distributed import KilledWorker

    return isinstance(error, KilledWorker)


def _large_tasks() -> Any:
    """Dask warns of them, and advises what does not apply here."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
