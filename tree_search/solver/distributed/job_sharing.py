"""The client's side of a job: which worker settles which of the top node's splits."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.engine import Engine
from skgrove.tree_search.solver.core.worker import PartWorker
from skgrove.tree_search.solver.distributed.team import Member, Team
from skgrove.tree_search.solver.jobs import Job, Lead, Outcome, Part, PartialTree
from skgrove.tree_search.solver.problem import Control, Problem
from skgrove.tree_search.solver.runtime.clock import OutOfTime, Stopped

# A job that ends within this many seconds is not worth sending to the workers.
SECONDS_ALONE = 0.1
# A worker's turn lasts this long after a second of search, and then grows with the
# square root of the time.
_TURN_SECONDS = 0.15
_SECONDS_BETWEEN_POLLS = 0.05
# A worker is offered this many times the splits that it settled in its last turn.
_PART_GROWTH = 4


class _HandOver(Stopped):
    """Stops the client's own search of a job."""


@contextmanager
def sharing_jobs(engine: Engine, problem: Problem, control: Control) -> Iterator[None]:
    """Within this, ``engine.run`` uses the cluster."""
    team = Team(engine, problem, control)
    engine.record_new_entries(True)
    engine.run_shared = _JobSharing(engine, team).run
    try:
        yield
    finally:
        engine.run_shared = None
        engine.record_new_entries(False)
        team.close()


class _JobSharing:
    def __init__(self, engine: Engine, team: Team) -> None:
        self._engine, self._team = engine, team
        self._started = time.perf_counter()

    def run(
        self, job: Job, on_tree: Callable[[PartialTree], None], poll: Callable[[], None]
    ) -> Outcome:
        """Search alone at first, and whenever no worker is available."""
        engine, has_depth_two = self._engine, self._engine.config.has_depth_two
        while min(job.depth, job.leaves - 1) > (2 if has_depth_two else 1):
            if outcome := self._try_alone(job, on_tree, poll):
                return outcome
            top = PartWorker(engine.leader)
            top.clock.call_regularly(poll, 0)
            try:
                if not top.open(job):
                    break
            finally:
                top.clock.call_regularly(None, 0)
            if lead := self._share(job, top, on_tree, poll):
                return self._conclude(job, lead, on_tree, poll)
        return engine.run_here(job, on_tree, poll)

    def _try_alone(
        self, job: Job, on_tree: Callable[[PartialTree], None], poll: Callable[[], None]
    ) -> Outcome | None:
        """None once the job has proved long, and there are workers to share it."""
        alone_until = time.perf_counter() + SECONDS_ALONE

        def attend() -> None:
            poll()
            now = time.perf_counter()
            if now >= self._started + SECONDS_ALONE:
                for _ in self._team.reports(0):
                    pass  # Of earlier jobs' reports, only the entries matter.
                if self._team.available() and now >= alone_until:
                    raise _HandOver()

        try:
            return self._engine.run_here(job, on_tree, attend)
        except _HandOver:
            return None

    def _share(
        self,
        job: Job,
        top: PartWorker,
        on_tree: Callable[[PartialTree], None],
        poll: Callable[[], None],
    ) -> Lead | None:
        """Have every split settled; None if the workers are lost before that."""
        team, lead = self._team, top.lead
        job = job._replace(patience=math.inf)  # The client alone ends a pass.
        is_waiting = top.could_beat(lead)
        team.publish_own_entries()
        while is_waiting.any():
            poll()
            seconds_left = self._engine.signals.deadline - time.perf_counter()
            if seconds_left <= 0:
                raise OutOfTime()
            if not (members := team.available()):
                return None
            self._hand_out(job, top, lead, is_waiting, members, seconds_left)
            for member, report in team.reports(
                min(_SECONDS_BETWEEN_POLLS, seconds_left)
            ):
                if member.job is not job:
                    continue
                top.raise_bounds(report.bounds)
                if report.tree is not None and report.lead < lead:
                    lead = report.lead
                    on_tree(report.tree)
                is_waiting[report.settled] = False
                is_waiting &= top.could_beat(lead)
                # A worker keeps the splits that it has begun, as their nodes are open.
                unsettled = member.positions[is_waiting[member.positions]]
                member.positions = unsettled[: member.n_threads]
                member.n_settled = len(report.settled)
                top.note_progress()
        return lead

    def _hand_out(
        self,
        job: Job,
        top: PartWorker,
        lead: Lead,
        is_waiting: NDArray[np.bool_],
        members: list[Member],
        seconds_left: float,
    ) -> None:
        """Give each idle worker the first splits that nobody holds."""
        is_free = is_waiting.copy()
        for member in members:
            if member.job is job:
                is_free[member.positions] = False
        free = np.flatnonzero(is_free)
        age = time.perf_counter() - self._started
        seconds = min(_TURN_SECONDS * math.sqrt(max(age, 1)), seconds_left)
        for member in members:
            if member.pending is not None:
                continue
            own = member.positions if member.job is job else free[:0]
            size = min(
                _PART_GROWTH * member.n_settled + member.n_threads,
                math.ceil(len(free) / len(members)),
            )
            positions, free = np.append(own[is_waiting[own]], free[:size]), free[size:]
            if len(positions):
                part = Part(job, positions, lead, top.bounds())
                self._team.start(member, part, seconds)

    def _conclude(
        self,
        job: Job,
        lead: Lead,
        on_tree: Callable[[PartialTree], None],
        poll: Callable[[], None],
    ) -> Outcome:
        """Run the whole job here, on what the workers have proved."""
        engine, job = self._engine, job._replace(patience=math.inf)
        if lead.position >= 0:
            upper = min(job.upper, lead.cost + engine.config.loss.quantum)
            outcome = engine.run_here(job._replace(upper=upper), on_tree, poll)
            if outcome.partial_tree is not None:
                return outcome
        return engine.run_here(job, on_tree, poll)
