"""Training errors of deep trees, given the time that LicketySPLIT takes."""

from harness import report
from harness.bench import Bench, options
from harness.job import Job

bench = Bench(options(__doc__, time_limit=60, depths=[6, 8, 10]))
table = report.Table("Errors", "peer s", "skgrove s", "peer", "skgrove")
margins = []
for data in bench.data_sets("binary"):
    for depth in bench.args.depths:
        peer = bench.run(Job("lickety", data, depth))
        if peer.error is None:
            continue
        ours = bench.run(Job("skgrove", data, depth, budget=peer.seconds))
        times = (f"{run.seconds:.3f}" for run in (peer, ours))
        table.row(
            report.case_name(data, depth), *times, *map(report.error, (peer, ours))
        )
        margins.append((peer.error - ours.error, peer.error))

print("More errors:", report.share(margin < 0 for margin, _ in margins))
print("Fewer errors:", report.share(margin > 0 for margin, _ in margins))
print(
    "Where the peer errs at all:", report.share(m > 0 for m, error in margins if error)
)
