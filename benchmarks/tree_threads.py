"""Speed-up of --n-jobs threads over one, with and without rules, and the same tree.

Searches that one thread ends between --at-least and --time-limit count.
"""

from harness import report
from harness.bench import Bench, options
from harness.job import Job, Result
from harness.solvers import RULES

parser = options(__doc__, time_limit=4, depths=[5])
parser.add_argument("--n-jobs", type=int, default=2)
parser.add_argument(
    "--rules", nargs="+", choices=["none", *RULES], default=["none", "discrepancy"]
)
parser.add_argument(
    "--at-least", type=float, default=0.5, help="seconds on one thread, to count"
)
parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
bench = Bench(parser)
n_jobs = bench.args.n_jobs


def medians(*jobs: Job) -> list[Result]:
    """Each job's middle run. They take turns, since a shared host's speed drifts."""
    rounds = [[bench.run(job) for job in jobs] for _ in range(bench.args.repeats)]
    return [
        sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
        for runs in zip(*rounds, strict=True)
    ]


for rule in bench.args.rules:
    params = {} if rule == "none" else {"rule": rule}
    table = report.Table(
        f"Rule: {rule}", "1 thread s", f"{n_jobs} threads s", "speed-up", "same tree"
    )
    races, same = [], []
    for data in bench.data_sets("binary"):
        for depth in bench.args.depths:
            name = report.case_name(data, depth)
            alone = Job("skgrove", data, depth, params)
            trial = bench.run(alone)
            if not trial.proven:
                table.row(name, report.seconds(trial), "-", "-", "-")
                continue
            if trial.seconds < bench.args.at_least:
                continue
            shared = Job("skgrove", data, depth, params | {"n_jobs": n_jobs})
            one, many = medians(alone, shared)
            race = report.Race(name, many, one)
            races.append(race)
            verdict = "-"
            if one.proven and many.proven:
                same.append(one.details["tree"] == many.details["tree"])
                verdict = "yes" if same[-1] else "NO"
            table.row(name, *map(report.seconds, (one, many)), race, verdict)
    report.summarise(f"n_jobs={n_jobs}", races)
    print("The same tree:", report.share(same))
