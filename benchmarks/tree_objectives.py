"""DL85Policy and DL85Survival against STreeD, on the same binary columns.

maxsat has real costs and acath real survival times. The other sets keep their columns,
with costs and times that are simulated from their labels.
"""

from harness import report
from harness.bench import Bench, options

SIMULATED = [("anneal", 3), ("german-credit", 3), ("kr-vs-kp", 3), ("vote", 4)]

bench = Bench(options(__doc__, time_limit=10))
for kind, real in ("costs", "maxsat"), ("survival", "acath"):
    cases = [
        (f"{kind}/{name}", depth)
        for name, depth in [(real, 3), (real, 4), (real, 5), *SIMULATED]
        if bench.chosen([f"{kind}/{name}"])
    ]
    races = bench.races(f"skgrove-{kind}", f"streed-{kind}", cases)
    title = kind.capitalize()
    report.summarise(title, report.race_table(title, "STreeD", races))
