"""Squared error and Gini against STreeDRegressor, on the same binary columns.

Each numeric set's first column is the target; the others are cut at their quantiles.
"""

from harness import report
from harness.bench import Bench, options
from harness.job import Job

TWO_CLASSES = ["anneal", "heart-cleveland", "kr-vs-kp", "soybean", "vote", "yeast"]

bench = Bench(options(__doc__, time_limit=60, depths=[3, 4]))
names = [data.replace("numeric/", "regression/") for data in bench.data_sets("numeric")]

for depth in bench.args.depths:
    cases = [(data, depth) for data in names]
    races = bench.races("skgrove-regressor", "streed-regressor", cases)
    title = f"Regression at depth {depth}"
    report.summarise(title, report.race_table(title, "STreeD", races))

# Gini impurity is twice the squared error of a 0/1 target.
two_classes = bench.chosen([f"binary/{name}" for name in TWO_CLASSES])
for depth in bench.args.depths:
    races = [
        report.Race(
            report.case_name(data, depth),
            bench.run(Job("skgrove-gini", data, depth)),
            bench.run(Job("streed-regressor", data, depth)),
        )
        for data in two_classes
    ]
    title = f"Gini at depth {depth}"
    report.summarise(title, report.race_table(title, "STreeD", races))
