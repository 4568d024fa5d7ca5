"""Limits on leaves at depth 4, against STreeD; and size_path against single sizes."""

from harness import report
from harness.bench import Bench, options
from harness.job import Job

DATA = ["german-credit", "anneal", "yeast", "tic-tac-toe"]
SIZES = [3, 5, 8, 12]
DEPTH = 4

bench = Bench(options(__doc__, time_limit=60))
names = bench.chosen([f"binary/{name}" for name in DATA])


def run(solver, data, size):
    return bench.run(Job(solver, data, DEPTH, {"max_leaf_nodes": size}))


races = (
    report.Race(
        f"{data.split('/')[1]} {k}", run("skgrove", data, k), run("streed", data, k)
    )
    for data in names
    for k in SIZES
)
report.summarise("Leaf limits", report.race_table("Leaf limits", "STreeD", races))

table = report.Table("Every size", "path s", "slowest size s", "ratio")
for data in names:
    path = bench.run(Job("skgrove", data, DEPTH, task="size_path"))
    slowest = max(run("skgrove", data, k).seconds for k in range(6, 2**DEPTH + 1, 2))
    ratio = f"{path.seconds / slowest:.2f}"
    table.row(data.split("/")[1], report.seconds(path), f"{slowest:.3f}", ratio)
