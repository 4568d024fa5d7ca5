"""Time and peak memory at 1, 10 and 100 times the rows, the columns and the classes.

With --peers, also on long and wide tables of bits beside STreeD.
"""

import sys

from harness import report
from harness.bench import Bench, options
from harness.job import Job, Result

parser = options(__doc__, time_limit=120)
parser.add_argument("--rows", nargs=2, type=int, default=[100_000, 1_000_000])
parser.add_argument("--columns", type=int, default=5000, help="of the wide table")
bench = Bench(parser)
few, many = bench.args.rows
small, large = f"bits/{few}x100x2", f"bits/{many}x100x2"
depths = {small: 3, large: 3, f"bits/2000x{bench.args.columns}x2": 2}


def cells(result: Result) -> list[str]:
    peak = f"{result.details['peak']:.0f}" if "peak" in result.details else "-"
    return [report.seconds(result), peak, report.error(result)]


def growth(title: str, names: list[str]) -> None:
    """Each fit is of depth 2, whose work is rows x splits squared x classes at most."""
    table = report.Table(title, "seconds", "MiB", "error", "time grew", "memory grew")
    last = None
    for data in bench.chosen(names):
        result = bench.run(Job("skgrove", data, 2, task="memory", budget=10))
        factors = ["-", "-"]
        if last and last.proven and result.proven:
            factors[0] = f"{result.seconds / last.seconds:.1f}x"
            factors[1] = f"{result.details['peak'] / max(last.details['peak'], 1):.1f}x"
        table.row(data, *cells(result), *factors)
        last = result


print("Rows x columns x classes; MiB is the peak above the loaded data")
for kind, n_rows, n_columns in ("normal", 10_000, 5), ("bits", 10_000, 50):
    usual = n_rows, n_columns, 2
    for axis, name in enumerate(("rows", "columns", "classes")):
        shapes = (
            [size * factor if k == axis else size for k, size in enumerate(usual)]
            for factor in (1, 10, 100)
        )
        growth(f"More {name}", [f"{kind}/{'x'.join(map(str, s))}" for s in shapes])

if not bench.args.peers:
    sys.exit()
table = report.Table(
    "Rows x columns x classes; MiB is the peak above the loaded data",
    *("depth", "skgrove s", "MiB", "error", "STreeD s", "MiB", "error"),
)
ours = {}
for data in bench.chosen(list(depths)):
    ours[data] = bench.run(Job("skgrove", data, depths[data], task="memory"))
    streed = bench.run(Job("streed", data, depths[data], task="memory"))
    table.row(data, depths[data], *cells(ours[data]), *cells(streed))

if all(data in ours and ours[data].proven for data in (small, large)):
    time = ours[large].seconds / ours[small].seconds
    memory = ours[large].details["peak"] / ours[small].details["peak"]
    print(
        f"{many / few:g} times the rows: {time:.1f} the time, {memory:.1f} the memory"
    )
