"""What each criterion and each least size of a leaf costs, with two classes."""

from harness import report
from harness.bench import Bench, options
from harness.data import load
from harness.job import Job

bench = Bench(options(__doc__, time_limit=60, depths=[3]))
JOBS = {
    "regressor": ("skgrove-regressor", {}, False),
    "gini": ("skgrove", {"criterion": "gini"}, False),
    "log loss": ("skgrove", {"criterion": "log_loss"}, False),
    "min_sup": ("skgrove", {"min_sup": 0.02}, True),
    "min_weight": ("skgrove", {"min_weight_fraction_leaf": 0.02}, True),
}
table = report.Table("Seconds; the last two with a real weight on each row", *JOBS)
results = {}
for data in bench.data_sets("binary"):
    if load(bench.args.folder, data)[1].max() > 1:
        continue
    for depth in bench.args.depths:
        row = results[report.case_name(data, depth)] = {
            name: bench.run(Job(solver, data, depth, params, row_weights=is_weighted))
            for name, (solver, params, is_weighted) in JOBS.items()
        }
        table.row(report.case_name(data, depth), *map(report.seconds, row.values()))

for ours, other in (
    ("gini", "regressor"),
    ("log loss", "gini"),
    ("min_weight", "min_sup"),
):
    races = [report.Race(name, row[ours], row[other]) for name, row in results.items()]
    report.summarise(f"{ours} against {other}", races)
