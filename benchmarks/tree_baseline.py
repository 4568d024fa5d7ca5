"""This skgrove against another, such as the last release, on each kind of search."""

from dataclasses import replace

from harness import report
from harness.bench import Bench, options
from harness.data import read_optima
from harness.job import Job
from harness.solvers import RULES

QUICK = ["anneal", "heart-cleveland", "kr-vs-kp", "primary-tumor", "soybean", "vote"]
NUMERIC = ["bank", "bidding", "page", "raisin", "rice", "wilt"]

parser = options(__doc__, time_limit=20)
parser.add_argument("--baseline", metavar="PYTHON", required=True)
parser.add_argument("--groups", nargs="+", metavar="WORD", help="the start of a title")
bench = Bench(parser)
quick = bench.chosen([f"binary/{name}" for name in QUICK])
numeric = [data for data in bench.data_sets("numeric") if data.split("/")[1] in NUMERIC]
known = bench.chosen(
    sorted({row.data for row in read_optima(bench.args.folder) if row.depth == 5})
)

groups = {
    "proofs, depth 4": [Job("skgrove", data, 4) for data in known],
    "proofs, depth 5": [Job("skgrove", data, 5) for data in quick],
    "min_sup=10, depth 4": [Job("skgrove", data, 4, {"min_sup": 10}) for data in quick],
    "rules, depth 4": [
        Job("skgrove", data, 4, {"rule": rule})
        for data, rule in zip(quick, RULES, strict=False)
    ],
    "every threshold, depth 3": [
        Job("skgrove", data, 3, {"max_thresholds": None}) for data in numeric
    ],
    "regression on bits, depth 4": [
        Job("skgrove-regressor", data.replace("numeric", "regression"), 4)
        for data in numeric
    ],
    "default thresholds, depth 3": [
        Job(solver, "reals/3000x18", 3) for solver in ("skgrove", "skgrove-regressor")
    ],
    "smallest fits": [Job("skgrove", "binary/zoo-1", depth) for depth in (2, 3, 4)],
    "distance, depth 3": [Job("skgrove-cluster", "normal/7000x3x2", 3)],
}

for title, jobs in groups.items():
    if title.startswith(tuple(bench.args.groups or [""])):
        races = (
            report.Race(
                report.case_name(job.data, job.depth),
                bench.run(job),
                bench.run(replace(job, baseline=True)),
            )
            for job in jobs
        )
        report.summarise(title, report.race_table(title, "baseline", races))
