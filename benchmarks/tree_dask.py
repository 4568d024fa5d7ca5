"""One proof on a Dask cluster: two workers against one, and an estimate for many.

The workers are single-threaded processes on this machine, which also runs the client
and the scheduler.

The estimate comes from one process that times each part (a split of a shared job's top
node), deals the parts in order to the least loaded worker, and adds the time that the
client works alone. Its two figures are for no repeated work, and for workers that learn
nothing from each other, by a sample of parts on fresh engines. Messages count as free.
"""

import argparse
import heapq
import math
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster
from harness import report
from harness.data import load
from harness.timing import best_time
from skgrove import DL85Classifier
from skgrove.tree_search.solver.core.worker import PartWorker
from skgrove.tree_search.solver.distributed.job_sharing import SECONDS_ALONE
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.problem import Job, Lead, Part
from skgrove.tree_search.solver.runtime.clock import Stopped

SAMPLED_PARTS = 6


class TooLong(Stopped):
    """The client would now share the job."""


@dataclass
class SharedJob:
    job: Job
    positions: list[int] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    repetition: float = 1.0
    """A part's mean time on a fresh engine, over its mean time in order."""


def time_part(top: PartWorker, job: Job, position: int, lead: Lead) -> float:
    part = Part(job, np.array([position]), lead, top.bounds())
    return best_time(lambda: top.run(part, lambda tree: None), repeats=1)[0]


def time_parts(engine: Engine, job: Job) -> SharedJob:
    shared, top = SharedJob(job), PartWorker(engine.leader)
    if top.open(job):
        for position in range(len(top.could_beat(top.lead))):
            if top.could_beat(top.lead)[position]:
                shared.positions.append(position)
                shared.seconds.append(time_part(top, job, position, top.lead))
    return shared


def measure_parts(model: DL85Classifier, X: np.ndarray, y: np.ndarray):
    """Return the seconds of the whole search, and its shared jobs."""
    training = model._prepare(X, y)
    search, jobs = training.new_search(), []
    engine = search.engine

    def run(job, on_tree, poll):
        end = time.perf_counter() + SECONDS_ALONE

        def check_clock() -> None:
            if time.perf_counter() > end:
                raise TooLong()

        try:
            return engine.run_here(job, on_tree, check_clock)
        except TooLong:
            jobs.append(time_parts(engine, job))
        return engine.run_here(job, on_tree, poll)

    engine.run_shared = run
    seconds, _ = best_time(search.run, repeats=1)
    jobs = [shared for shared in jobs if shared.positions]
    for shared in jobs:
        stride = math.ceil(len(shared.positions) / SAMPLED_PARTS)
        fresh = []
        for position in shared.positions[stride // 2 :: stride]:
            other = training.new_search().engine
            other.start_threads(1)
            top = PartWorker(other.leader)
            top.open(shared.job)
            fresh.append(time_part(top, shared.job, position, top.lead))
        shared.repetition = max(np.mean(fresh) / np.mean(shared.seconds), 1)
    return seconds, jobs


def finishing_time(parts: list[float], n_workers: int) -> float:
    loads = [0.0] * n_workers
    for seconds in parts:
        heapq.heapreplace(loads, loads[0] + seconds)
    return max(loads)


def print_estimate(seconds: float, jobs: list[SharedJob]) -> None:
    alone = seconds - sum(sum(job.seconds) for job in jobs)
    print(f"\nOne process: {seconds:.2f} s, of which {alone:.2f} s are not shared.")
    for job in jobs:
        print(
            f"A job of {len(job.seconds)} parts: {sum(job.seconds):.2f} s, the largest "
            f"{max(job.seconds):.2f} s; {job.repetition:.1f} times that afresh."
        )
    table = report.Table("ESTIMATED speed-up", "nothing repeated", "nothing shared")
    for n in 2, 16, 128:
        least = sum(finishing_time(job.seconds, n) for job in jobs)
        most = sum(
            max(
                finishing_time(job.seconds, n),
                finishing_time(
                    [job.repetition * np.mean(job.seconds)] * len(job.seconds), n
                ),
            )
            for job in jobs
        )
        table.row(
            f"{n} workers", *(f"{seconds / (alone + t):.1f}" for t in (least, most))
        )


def race(model: DL85Classifier, X: np.ndarray, y: np.ndarray, title: str) -> None:
    columns = "seconds", "speed-up", "status", "error", "depth-two solves"
    table, times = report.Table(title, *columns), []
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        for n_workers in 1, 2:
            cluster.scale(n_workers)
            client.wait_for_workers(n_workers)
            client.run(exec, "import skgrove")
            model.set_params(client=client)
            times.append(best_time(lambda: model.fit(X, y), repeats=1)[0])
            table.row(
                f"{n_workers} workers",
                f"{times[-1]:.2f}",
                f"{times[0] / times[-1]:.2f}",
                model.status_,
                model.train_error_,
                model.statistics_["depth_two_solves"],
            )
    model.set_params(client=None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds binary/ and numeric/")
    parser.add_argument("--data", default="bits/1000x120x2", help="see harness/data.py")
    parser.add_argument("--depth", type=int, default=5)
    parser.add_argument("--only", choices=["race", "estimate"])
    args = parser.parse_args()
    X, y = load(args.folder, args.data)
    model = DL85Classifier(max_depth=args.depth)
    if args.only != "estimate":
        race(model, X, y, report.case_name(args.data, args.depth))
    if args.only != "race":
        print_estimate(*measure_parts(model, X, y))
