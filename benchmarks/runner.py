"""Send each job to a worker in the right environment, one job at a time."""

import atexit
import os
import pickle
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from .jobs import RELEASE, Case, Job, Result, Results

ROOT = Path(__file__).parents[1]
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1"
    for library in ("OMP", "OPENBLAS", "MKL", "RAYON", "NUMBA")
}
# A change to any of these files can change a peer's result, and so empties the cache.
RECIPES = ("data.py", "models.py", "scores.py", "requirements.txt")


class Runner:
    def __init__(
        self, data: Path, peers: str | None, release: str | None, cache: Path
    ) -> None:
        self.data, self.peers, self.release = data.resolve(), peers, release
        recipes = b"".join(
            (ROOT / "benchmarks" / name).read_bytes() for name in RECIPES
        )
        self.cache = cache / sha256(recipes).hexdigest()[:12]
        self.cache.mkdir(parents=True, exist_ok=True)
        self.workers: dict[str, subprocess.Popen] = {}

    def run(self, case: Case) -> Results:
        """Run those of a case's jobs for which there is an environment."""
        results: Results = {}
        for label, declared in case.jobs.items():
            job = declared if isinstance(declared, Job) else declared(results)
            if job is None:
                continue
            is_here = job.module.partition(".")[0] in ("skgrove", "sklearn")
            python = sys.executable if is_here else self.peers
            if python := self.release if label == RELEASE else python:
                is_cached = not job.repeats and job.module != "skgrove"
                results[label] = (self.recall if is_cached else self.ask)(python, job)
        return results

    def recall(self, python: str, job: Job) -> Result:
        file = self.cache / sha256(repr(job).encode()).hexdigest()
        if file.exists():
            return pickle.loads(file.read_bytes())
        result = self.ask(python, job)
        if result.status == "done":
            file.write_bytes(pickle.dumps(result))
        return result

    def ask(self, python: str, job: Job) -> Result:
        if python not in self.workers:
            env = os.environ | ONE_THREAD
            if python != sys.executable:
                env.pop("PYTHONPATH", None)
            self.workers[python] = subprocess.Popen(
                [python, "-m", "benchmarks.worker", self.data],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=ROOT,
                env=env,
            )
            atexit.register(self.workers[python].communicate)
        worker = self.workers[python]
        worker.stdin.write(pickle.dumps(job))
        worker.stdin.flush()
        if not worker.stdout.peek():
            sys.exit(f"The worker under {python} ended; its error is above.")
        return pickle.load(worker.stdout)
