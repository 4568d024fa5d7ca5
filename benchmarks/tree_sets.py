"""Counting all near-optimal trees, beside PRAXIS in its exact mode.

Each run has a process of its own. Memory is what the run adds to that process's peak.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

# Data set, depth, penalty per leaf, optimum, bound, and trees with the redundant ones.
CASES = [
    ("tic-tac-toe", 3, 10, 280, 308, 157_725),
    ("tic-tac-toe", 4, 10, 250, 275, 1_074_744),
    ("tic-tac-toe", 5, 10, 244, 268, 6_841_440),
    ("vote", 4, 4, 27, 35, 11_621),
    ("heart-cleveland", 4, 3, 60, 66, 23_917_644),
    ("anneal", 4, 8, 162, 170, 17_996),
    ("kr-vs-kp", 4, 30, 339, 373, 17_056),
    ("german-credit", 4, 10, 299, 305, 876),
    ("yeast", 4, 15, 472, 486, 10_635),
    ("soybean", 5, 6, 70, 74, 1_264),
]


def run_here(solver: str, folder: Path, case: int) -> tuple[int, float, float]:
    """Return the count, the CPU seconds and the MiB."""
    name, depth, penalty, optimum, bound, _ = CASES[case]
    table = np.loadtxt(folder / f"binary/{name}.txt.gz", dtype=np.uint8)
    X, y = table[:, 1:].copy(), table[:, 0].astype(np.int32)
    if solver == "skgrove":
        from skgrove import DL85Classifier

        def count(X: np.ndarray, y: np.ndarray, depth: int) -> int:
            model = DL85Classifier(max_depth=depth, leaf_penalty=penalty)
            return len(
                model.near_optimal_trees(X, y, max_objective=bound, redundant=True)
            )
    else:
        from praxis import PRAXIS

        def count(X: np.ndarray, y: np.ndarray, depth: int) -> int:
            model = PRAXIS()
            model.fit(
                X,
                y,
                lambda_reg=penalty / len(y),
                depth_budget=depth,
                rashomon_mult=bound / optimum - 1,
                lookahead_k=depth - 1,
                majority_leaf_only=True,
            )
            return int(model.count_trees())

    count(X[:, :3].copy(), y, 2)  # This loads the code.
    before, start = peak_mib(), time.process_time()
    return count(X, y, depth), time.process_time() - start, peak_mib() - before


def peak_mib() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def run(python: str, solver: str, folder: Path, case: int) -> tuple[int, float, float]:
    command = [python, __file__, str(folder), "--run", solver, "--cases", str(case)]
    return tuple(json.loads(subprocess.check_output(command).splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds binary/")
    parser.add_argument("--peers", help="a Python that has tree-praxis")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)))
    parser.add_argument("--run", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.run:
        print(json.dumps(run_here(args.run, args.data, args.cases[0])))
        return

    pythons = {"skgrove": sys.executable} | (
        {"PRAXIS": args.peers} if args.peers else {}
    )
    titles = "".join(f"{solver + ' s':>11}{'MiB':>7}" for solver in pythons)
    print(f"{'data':16}{'depth':>6}{'trees':>12}{titles}")
    ratios = []
    for case in args.cases:
        name, depth, *_, expected = CASES[case]
        results = [
            run(path, solver, args.data, case) for solver, path in pythons.items()
        ]
        counts = [count for count, _, _ in results]
        if set(counts) != {expected}:
            sys.exit(f"{name}: counted {counts}, not {expected}.")
        cells = "".join(f"{seconds:11.3f}{mib:7.1f}" for _, seconds, mib in results)
        print(f"{name:16}{depth:6}{expected:12,}{cells}", flush=True)
        ratios.append(results[-1][1] / results[0][1])
    if args.peers:
        mean, least = geometric_mean(ratios), min(ratios)
        print(f"Times as fast: {mean:.1f} (geometric mean), {least:.1f} at least")


if __name__ == "__main__":
    main()
