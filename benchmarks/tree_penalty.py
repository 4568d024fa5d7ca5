"""Proofs with a penalty and no depth limit, against FastSmallTreeClassifier.

The penalty of a leaf is r times the rows.
"""

from harness import report
from harness.bench import Bench, options
from harness.data import load
from harness.job import Job

CASES = {
    "tic-tac-toe": [0.01],
    "kr-vs-kp": [0.02, 0.01],
    "vote": [0.005],
    "hypothyroid": [0.005],
    "australian-credit": [0.02],
    "lymph": [0.02],
    "primary-tumor": [0.015],
    "diabetes": [0.03],
    "heart-cleveland": [0.03, 0.02],
    "soybean": [0.01],
    "anneal": [0.015],
    "german-credit": [0.03],
}

bench = Bench(options(__doc__, time_limit=6))
table = report.Table("Seconds", "skgrove", "peer", "speed-up", "ours", "the peer's")
races = []
for data in bench.chosen([f"binary/{name}" for name in CASES]):
    name = data.removeprefix("binary/")
    for r in CASES[name]:
        penalty = r * len(load(bench.args.folder, data)[1])
        pair = (
            bench.run(Job("skgrove", data, None, {"leaf_penalty": penalty})),
            bench.run(Job("fast-small", data, None, {"regularization": r})),
        )
        races.append(report.Race(f"{name} {r}", *pair))
        objectives = (
            f"{run.error + penalty * run.details['n_leaves']:.2f}"
            if run.details
            else "-"
            for run in pair
        )
        table.row(races[-1].name, *map(report.seconds, pair), races[-1], *objectives)

report.summarise("Where the peer has a proof", [r for r in races if r.other.proven])
unproven = [race for race in races if not race.other.proven]
print("Of the others, we prove", report.share(race.ours.proven for race in unproven))
