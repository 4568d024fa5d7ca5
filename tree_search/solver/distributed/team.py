"""The Dask workers that serve one engine, as they come and go."""

import math
import pickle
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

import numpy as np
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.distributed.remote import (
    Report,
    Turn,
    fingerprint,
    open_engine,
    take_turn_on_dask,
)
from skgrove.tree_search.solver.distributed.waiting import within
from skgrove.tree_search.solver.jobs import Job, Part
from skgrove.tree_search.solver.problem import Control, Problem

_SECONDS_BETWEEN_ROLL_CALLS = 0.5
# The search waits this long for the scheduler's answer, and then goes on without it.
_SECONDS_TO_WAIT = 0.1
# A turn that is this late may be waiting behind other people's tasks, or on a worker
# that hangs. Its splits are then free for others.
_LATE_TURNS = 4
_LATE_SECONDS = 3.0
# All cache entries pass through the client, which relays about this much.
_RELAYED_BYTES_PER_SECOND = 2**27
_LEAST_BYTES_PER_REPORT = 2**14
_MOST_UNSENT_BYTES = 2**25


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

    def __init__(self, engine: Engine, problem: Problem, control: Control) -> None:
        import cloudpickle

        self._engine, self._client = engine, control.client
        self._n_threads = control.n_remote_threads or -1
        # A worker runs single jobs, so it needs no strategy.
        problem = replace(problem, strategy=object)
        try:
            self._pickled = cloudpickle.dumps(problem)
        except (pickle.PicklingError, TypeError) as error:
            raise ValueError(
                "With 'client', the error_function and the rules go to the workers, "
                f"so they must pickle: {error}"
            ) from error
        self._sent_problem: Any = None
        self._members: dict[str, Member] = {}
        self._roll_call: futures.Future[dict[str, int]] | None = None
        self._next_roll_call = 0.0

    def available(self) -> list[Member]:
        is_due = time.perf_counter() >= self._next_roll_call
        if self._roll_call is None and (is_due or self._client.status != "running"):
            self._roll_call = within(_SECONDS_TO_WAIT, self._threads_by_worker)
        if self._roll_call is not None and self._roll_call.done():
            present, self._roll_call = self._roll_call.result(), None
            self._update_members(present)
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
            # Most entries are of the last levels, and the client needs few of those.
            least_height = self._engine.config.free_levels + 1
            self._engine.cache.add_entries(report.entries, least_height)
            self._engine.remote_counters.update(report.counters)
            self._engine.remote_counters["remote_nodes"] += report.counters["nodes"]
            self._relay(report.entries, member)
            yield member, report

    def close(self) -> None:
        for member in list(self._members.values()):
            self._dismiss(member)
        if self._sent_problem is not None:
            self._sent_problem.release()

    def _relay(self, entries: bytes, source: Member | None) -> None:
        for member in self._members.values():
            if member is not source and entries:
                member.unsent.append(entries)
                while sum(map(len, member.unsent[:-1])) > _MOST_UNSENT_BYTES:
                    del member.unsent[0]

    def _dismiss(self, member: Member) -> None:
        self._members = {a: m for a, m in self._members.items() if m is not member}
        within(_SECONDS_TO_WAIT / (len(self._members) + 1), member.dismiss)

    def _threads_by_worker(self) -> dict[str, int]:
        """Empty if the scheduler is lost; the client can still finish alone."""
        wanted = self._n_threads
        if self._client.status == "running":
            with suppress(OSError):
                return {
                    address: wanted if wanted > 0 else max(own + 1 + wanted, 1)
                    for address, own in self._client.nthreads().items()
                }
        return {}

    def _send_problem(self) -> Any:
        """The problem goes as a task, as scattered data would die with its worker."""
        if self._sent_problem is None:
            with _large_tasks():
                key = _new_key("problem")
                self._sent_problem = self._client.submit(bytes, self._pickled, key=key)
        return self._sent_problem

    def _update_members(self, present: dict[str, int]) -> None:
        client = self._client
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
                self._send_problem(),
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
    """Silence Dask's warning of large tasks, whose advice does not apply here."""
    import dask

    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})
