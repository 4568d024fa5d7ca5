"""The scripts' common options, their workers and the results file."""

import argparse
import atexit
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from .data import Optimum, read_optima
from .job import Job, Result
from .report import Race, case_name
from .solvers import SOLVERS

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"),
    "1",
)


def options(
    description: str, *, time_limit: float, depths: list[int] | None = None
) -> argparse.ArgumentParser:
    """Return a parser of the common options, with a script's own defaults."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="holds binary/, numeric/ and optima.csv")
    add("--peers", metavar="PYTHON", help="a Python that has requirements.txt")
    add("--only", nargs="+", metavar="NAME", help="data sets to run, such as anneal")
    add(
        "--time-limit",
        type=float,
        default=time_limit,
        help="seconds for each fit (default: %(default)s)",
    )
    add("--ours-only", action="store_true", help="run no peer")
    add("--results", type=Path, help="append each measurement to this JSON-lines file")
    add(
        "--reuse-peers",
        action="store_true",
        help="take a peer's latest measurement from --results, where there is one",
    )
    if depths:
        add(
            "--depths", nargs="+", type=int, default=depths, help="default: %(default)s"
        )
    return parser


def _key(job: dict) -> str:
    return json.dumps(job, sort_keys=True)


class Bench:
    """Runs jobs, one at a time, as the command line says."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self.args = args = parser.parse_args()
        if not (args.folder / "optima.csv").is_file():
            parser.error(f"{args.folder} holds no optima.csv")
        if args.reuse_peers and not args.results:
            parser.error("--reuse-peers needs --results")
        self._workers: dict[tuple[str, str | None, bool], subprocess.Popen] = {}
        self._earlier: dict[str, Result] = {}
        if args.reuse_peers and args.results.exists():
            for line in args.results.read_text().splitlines():
                record = json.loads(line)
                self._earlier[_key(record["job"])] = Result(**record["result"])

    def chosen(self, names: list[str]) -> list[str]:
        """Return those of the data sets that --only allows."""
        only = self.args.only
        return [name for name in names if not only or name.split("/")[1] in only]

    def data_sets(self, kind: str) -> list[str]:
        files = sorted((self.args.folder / kind).glob("*.txt.gz"))
        return self.chosen([f"{kind}/{f.name.removesuffix('.txt.gz')}" for f in files])

    def optima(self, kind: str) -> list[Optimum]:
        """Return the known optima that --only and --depths allow."""
        return [
            row
            for row in read_optima(self.args.folder)
            if row.data.startswith(f"{kind}/")
            and self.chosen([row.data])
            and row.depth in self.args.depths
        ]

    def run(self, job: Job) -> Result:
        if SOLVERS[job.solver].is_peer:
            if earlier := self._earlier.get(_key(asdict(job))):
                return earlier
            if self.args.ours_only:
                return Result("skipped")
        limit = job.budget or self.args.time_limit
        worker = self._worker(job)
        print(json.dumps([asdict(job), limit]), file=worker.stdin, flush=True)
        answer = worker.stdout.readline()
        if not answer:
            sys.exit(f"The worker for {job.solver} ended; its error is above.")
        result = Result(**json.loads(answer))
        if result.status == "crashed":
            print(f"{job} crashed: {result.details['cause']}", file=sys.stderr)
        if self.args.results:
            record = {"job": asdict(job), "limit": limit, "result": asdict(result)}
            with self.args.results.open("a") as file:
                file.write(json.dumps(record) + "\n")
        return result

    def races(
        self, ours: str, peer: str, cases: list[tuple[str, int]], **params: object
    ) -> Iterator[Race]:
        """Run two solvers on each (data set, depth), with the same parameters."""
        for data, depth in cases:
            results = (self.run(Job(s, data, depth, params)) for s in (ours, peer))
            yield Race(case_name(data, depth), *results)

    def _worker(self, job: Job) -> subprocess.Popen:
        solver = SOLVERS[job.solver]
        key = solver.module, job.kernel, job.baseline
        if key not in self._workers:
            python = self.args.peers if solver.is_peer else sys.executable
            if not python:
                sys.exit(f"{job.solver} needs --peers PYTHON; or pass --ours-only.")
            paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]
            if job.baseline:
                python, paths = self.args.baseline, paths[:1]
            env = os.environ | ONE_THREAD
            env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            if job.kernel:
                env["SKGROVE_KERNEL"] = job.kernel
            self._workers[key] = worker = subprocess.Popen(
                [python, "-m", "harness.worker", solver.module, self.args.folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=env,
            )
            atexit.register(worker.communicate)
        return self._workers[key]
