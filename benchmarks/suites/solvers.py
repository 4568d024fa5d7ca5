"""Proofs and deep trees, beside other exact and near-exact solvers."""

from functools import partial
from pathlib import Path
from typing import Any

from ..data import labelled, listed
from ..jobs import OURS, Call, Case, Job, Results, Row, Suite, Table, load, recipe
from ..scores import FAIRNESS_LIMIT
from ..summaries import by_group, compare, pairs, races

# These sets take STreeD from a tenth of a second to a few seconds at depth 4.
MEDIUM = ["anneal", "heart-cleveland", "kr-vs-kp", "yeast", "german-credit"]
RULES = {"discrepancy": "DiscrepancyRule", "topk": "TopKRule", "gain": "GainRule"}
PENALTIES = [
    ("tic-tac-toe", 0.01), ("kr-vs-kp", 0.02), ("kr-vs-kp", 0.01), ("vote", 0.005),
    ("hypothyroid", 0.005), ("australian-credit", 0.02), ("lymph", 0.02),
    ("primary-tumor", 0.015), ("diabetes", 0.03), ("heart-cleveland", 0.03),
    ("heart-cleveland", 0.02), ("soybean", 0.01), ("anneal", 0.015),
    ("german-credit", 0.03),
]  # fmt: skip
# The data, the number of trees, and the depth, penalty, optimum and bound.
TREE_SETS = [
    ("tic-tac-toe", 157_725, (3, 10, 280, 308)),
    ("tic-tac-toe", 1_074_744, (4, 10, 250, 275)),
    ("tic-tac-toe", 6_841_440, (5, 10, 244, 268)),
    ("vote", 11_621, (4, 4, 27, 35)),
    ("heart-cleveland", 23_917_644, (4, 3, 60, 66)),
    ("anneal", 17_996, (4, 8, 162, 170)),
    ("kr-vs-kp", 17_056, (4, 30, 339, 373)),
    ("german-credit", 876, (4, 10, 299, 305)),
    ("yeast", 10_635, (4, 15, 472, 486)),
    ("soybean", 1_264, (5, 6, 70, 74)),
]


def names(kind: str) -> list[str]:
    return sorted(file.name.removesuffix(".txt.gz") for file in Path(kind).glob("*.gz"))


def ours(
    kind: str, data: Call, score: str, depth: int | None, limit: float, **options: Any
) -> Job:
    model = Call(f"skgrove.DL85{kind}", max_depth=depth, max_time=limit, **options)
    return Job(model, data, score, limit)


def streed(
    kind: str, data: Call, score: str, depth: int, limit: float, **options: Any
) -> Job:
    if kind in ("Classifier", "Regressor"):
        options["cost_complexity"] = 0.0
    path = f"pystreed.STreeD{kind}"
    if kind == "SurvivalAnalysis":
        path = "benchmarks.models.streed_survival"
    model = Call(path, max_depth=depth, time_limit=limit, **options)
    return Job(model, data, score, limit, "pystreed")


def optima(full: bool) -> list[Case]:
    """Every row of optima.csv, with a proof."""
    cases = []
    for row in listed("optima"):
        data, depth = load("labelled", row["data"], row["kind"]), int(row["depth"])
        options = {"min_sup": int(row["min_sup"]), "max_thresholds": None}
        job = ours("Classifier", data, "errors", depth, 600, **options)
        name = f"{row['data']}, depth {depth}, min_sup {row['min_sup']}"
        cases.append(Case(row["kind"], name, {OURS: job}, int(row["errors"])))
    return cases


def count_optima(rows: list[Row]) -> Table:
    found = [(r[OURS].status, r[OURS]["error"]) == ("done", c.optimum) for c, r in rows]
    return [{"Passed": sum(found), "Failed": len(found) - sum(found)}]


def proofs(full: bool) -> list[Case]:
    """Proofs on binary columns.

    The fewest errors at a fixed depth, on the sets whose optimum is known. A fit is
    stopped after 3 s, or 120 s with ``--full``.
    """
    cases, limit = [], 120 if full else 3
    for row in listed("optima"):
        depth = int(row["depth"])
        if (row["kind"], row["min_sup"]) == ("binary", "1") and depth > 3:
            problem = (
                "Classifier",
                load("labelled", row["data"]),
                "errors",
                depth,
                limit,
            )
            jobs = {OURS: ours(*problem), "STreeD": streed(*problem)}
            cases.append(Case(f"Depth {depth}", row["data"], jobs))
    return cases


def plot_times(rows: list[Row], ax: Any) -> None:
    for group, own in by_group(rows).items():
        both = pairs(own, "STreeD")
        ax.scatter(
            [b.seconds for _, b in both], [a.seconds for a, _ in both], label=group
        )
    for ratio, style in (1, "-"), (10, "--"), (100, ":"):
        label = f"{ratio} times as fast" if ratio > 1 else "As fast"
        ax.axline(
            (1, 1 / ratio), (0.1, 0.1 / ratio), color="grey", ls=style, label=label
        )
    ax.set(xscale="log", yscale="log", ylabel="skgrove, seconds")
    ax.set_xlabel("STreeD, seconds to its proof or its time limit")
    ax.legend()


def objectives(full: bool) -> list[Case]:
    """Proofs for other objectives.

    Both solvers get the same binary columns, at depths 2 to 4, and 2 s (60 s with
    ``--full``). Gini races STreeD's regressor on a 0/1 target, which has the same best
    trees. For real weights, STreeD has none. maxsat has real costs and acath real
    lifetimes; the other costs and lifetimes are simulated from labels. STreeD has no
    trees for several targets.
    """
    cases, limit = [], 60 if full else 2

    def add(group: str, name: str, depth: int, own: tuple, peer: tuple) -> None:
        """Each side is an estimator's name, its data, its score and its options."""
        jobs = {
            label: make(*side[:3], depth, limit, **side[3])
            for label, make, side in ((OURS, ours, own), ("STreeD", streed, peer))
        }
        cases.append(Case(group, f"{name}, depth {depth}", jobs))

    for name in MEDIUM:
        data, weighted = load("labelled", name), load("labelled", name, weighted=True)
        for depth in 3, 4:
            own = "Classifier", data, "gini", {"criterion": "gini"}
            add(
                f"Gini, depth {depth}",
                name,
                depth,
                own,
                ("Regressor", data, "squared_error", {}),
            )
        own = "Classifier", weighted, "nothing", {}
        add("Real weights", name, 4, own, ("Classifier", data, "nothing", {}))
        own = "Classifier", data, "errors", {"max_leaf_nodes": 8}
        add("Eight leaves", name, 4, own, (*own[:3], {"max_num_nodes": 7}))
        own = "Classifier", data, "f1", {"criterion": "f1"}
        add("F1", name, 3, own, (*own[:3], {"optimization_task": "f1-score"}))
    for name in names("numeric") if full else ["bank", "raisin", "rice", "wilt"]:
        for depth in 3, 4:
            side = "Regressor", load("regression", name), "squared_error", {}
            add(f"Squared error, depth {depth}", name, depth, side, side)
    for name, depth in [("real", 3), ("real", 4), *((name, 3) for name in MEDIUM)]:
        source = name.replace("real", "maxsat")
        own = "Policy", load("costs", source, "rewards"), "total_cost", {}
        peer = "InstanceCostSensitiveClassifier", load("costs", source, "costs")
        add("Costs by row", source, depth, own, (*peer, "total_cost", {}))
        peer = "PrescriptivePolicyGenerator", load("costs", source, "history")
        add(
            "Policy",
            source,
            depth,
            own,
            (*peer, "total_cost", {"teacher_method": "DM"}),
        )
        source = name.replace("real", "acath")
        own = "Survival", load("lifetimes", source), "deviance", {}
        add("Survival", source, depth, own, ("SurvivalAnalysis", *own[1:]))
    for depth in 2, 3:
        for constraint, task, score in (
            ("DemographicParity", "group-fairness", "parity"),
            ("EqualOpportunity", "equality-of-opportunity", "opportunity"),
        ):
            options = {"constraint": Call(f"skgrove.{constraint}", FAIRNESS_LIMIT)}
            own = "Classifier", load("adult", False), score, options
            options = {
                "optimization_task": task,
                "discrimination_limit": FAIRNESS_LIMIT,
            }
            peer = "GroupFairnessClassifier", load("adult", True), score, options
            add("Fairness", f"adult, {score}", depth, own, peer)
    return cases


def numeric(full: bool) -> list[Case]:
    """Every threshold of numeric columns.

    The fewest errors with ``max_thresholds=None``. A fit is stopped after 4 s, or 120 s
    with ``--full``.
    """
    cases, limit = [], 120 if full else 4
    for name in names("numeric"):
        for depth in 2, 3:
            data = load("labelled", name, "numeric")
            peer = Call("pycontree.ConTree", max_depth=depth, time_limit=limit)
            jobs = {
                OURS: ours(
                    "Classifier", data, "errors", depth, limit, max_thresholds=None
                ),
                "ConTree": Job(peer, data, "errors", limit),
            }
            cases.append(Case(f"Depth {depth}", name, jobs))
    return cases


def penalties(full: bool) -> list[Case]:
    """A penalty for each leaf, and no depth limit.

    The penalty is 0.5% to 3% of the rows. A fit is stopped after 3 s, or 60 s with
    ``--full``.
    """
    cases, limit = [], 60 if full else 3
    for name, share in PENALTIES:
        data, penalty = load("labelled", name), share * len(labelled(name).y)
        peer = Call(
            "imodels.FastSmallTreeClassifier", regularization=share, time_limit=limit
        )
        jobs = {
            OURS: ours(
                "Classifier", data, "penalised", None, limit, leaf_penalty=penalty
            ),
            "FastSmallTree": Job(peer, data, "penalised", limit),
        }
        cases.append(Case("Binary sets", f"{name}, {share}", jobs))
    return cases


def rules(full: bool) -> list[Case]:
    """Proofs under search rules.

    Depth 4, with each rule at its defaults in both packages. A fit is stopped after
    2 s, or 60 s with ``--full``.
    """
    cases, limit = [], 60 if full else 2
    for name in ["vote", "tic-tac-toe", *MEDIUM[: 5 if full else 2]]:
        for keyword, rule in RULES.items():
            jobs = {}
            for label, package in (OURS, "skgrove"), ("pytrees-rs", "pytrees"):
                options = {
                    "max_depth": 4,
                    "max_time": limit,
                    "heuristic": "information_gain",
                }
                options[keyword] = Call(f"{package}.rules.{rule}")
                model = Call(f"{package}.DL85Classifier", **options)
                jobs[label] = Job(model, load("labelled", name), "errors", limit)
            cases.append(Case(f"``{rule}``", name, jobs))
    return cases


def deep(full: bool) -> list[Case]:
    """Deep trees in little time.

    Training errors on the binary sets, when ``max_time`` is the time that LicketySPLIT
    takes.
    """

    def in_its_time(data: Call, depth: int, results: Results) -> Job | None:
        peer = results.get("LicketySPLIT")
        if peer is None or peer.status != "done":
            return None
        return ours("Classifier", data, "errors", depth, peer.seconds)

    cases = []
    for name in names("binary"):
        for depth in 6, 8, 10:
            data, options = load("labelled", name), {"lambda_leaf": 0, "lookahead_k": 1}
            peer = Call(
                "licketysplit.LicketySPLITClassifier", depth_budget=depth, **options
            )
            jobs = {
                "LicketySPLIT": Job(peer, data, "errors", 60 if full else 3),
                OURS: partial(in_its_time, data, depth),
            }
            cases.append(Case(f"Depth {depth}", name, jobs))
    return cases


def count_wins(rows: list[Row]) -> Table:
    table = []
    for group, own in by_group(rows).items():
        if both := pairs(own, "LicketySPLIT"):
            signs = [compare(*pair) for pair in both]
            line = {"Problem": group, "Fewer errors": signs.count(-1)}
            line |= {"As many": signs.count(0), "More": signs.count(1)}
            late = sum(a.seconds > 1.2 * b.seconds for a, b in both)
            table.append(line | {"Over its time by a fifth": late})
    return table


def tree_sets(full: bool) -> list[Case]:
    """Sets of near-optimal trees.

    Finding and counting all trees within a bound, redundant ones included, beside
    PRAXIS in its exact mode. The sets hold from 876 to 24 million trees, and our counts
    are checked.
    """
    cases = []
    for name, count, problem in TREE_SETS:
        data = load("labelled", name)
        jobs = {
            label: Job(
                recipe("TreeCounter", package, *problem), data, "own_error", 30, package
            )
            for label, package in ((OURS, "skgrove"), ("PRAXIS", "praxis"))
        }
        cases.append(Case("Binary sets", f"{name}, depth {problem[0]}", jobs, count))
    return cases


SUITES = [
    Suite(proofs, races, 70, plot_times),
    Suite(objectives, races, 90),
    Suite(numeric, races, 55),
    Suite(penalties, races, 70),
    Suite(rules, races, 25),
    Suite(deep, count_wins, 60),
    Suite(tree_sets, races, 30),
    Suite(optima, count_optima, None),
]
