"""Time and memory on large tables."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..data import listed
from ..jobs import (
    OURS,
    RELEASE,
    Call,
    Case,
    Job,
    Results,
    Row,
    Suite,
    Table,
    load,
    recipe,
)
from ..summaries import fixed, races, rounded, seconds
from .held_out import SEEDS, kind_of

MILLION = 1_000_000
TASKS = {"Regressor": "regression", "Classifier": "classification"}
HUGE = [
    (MILLION, 100, False),
    (2 * MILLION, 30, True),
    (50_000, 2000, False),
    (10 * MILLION, 20, False),
]


def proof(kind: str, data: Call, depth: int, limit: float, **options: Any) -> Job:
    """Squared error or Gini, with the default thresholds."""
    if kind == "Classifier":
        options["criterion"] = "gini"
    model = Call(f"skgrove.DL85{kind}", max_depth=depth, max_time=limit, **options)
    return Job(model, data, "nothing", limit)


def on_release(job: Job, full: bool, results: Results) -> Job | None:
    """A short run gives the release ten times our time, which is enough for a bound."""
    if not full and results[OURS].status != "done":
        return None
    limit = job.limit if full else min(max(10 * results[OURS].seconds, 1), 12)
    model = Call(job.model.path, **job.model.keywords | {"max_time": limit})
    return replace(job, model=model, limit=limit)


def large(full: bool) -> list[Case]:
    """Proofs on large raw tables.

    Seconds to the optimal tree for squared error or Gini, with default thresholds. The
    tables have 20,000 to 330,000 rows, with text and missing values.
    """
    cases = []
    for table in reversed(listed("large_tables")):
        for depth in 3, 4:
            job = proof(
                kind_of(table), load("raw", **table), depth, 100 if full else 10
            )
            jobs = {OURS: job, RELEASE: partial(on_release, job, full)}
            loss = "Gini" if kind_of(table) == "Classifier" else "Squared error"
            cases.append(Case(f"{loss}, depth {depth}", table["item"], jobs))
    return cases


def list_depths(rows: list[Row]) -> Table:
    lines: dict[str, dict[str, str]] = {}
    for case, found in rows:
        loss, depth = case.group.split(", ")
        empty = {"Table": case.name, "Loss": loss, "Depth 3": "n/a", "Depth 4": "n/a"}
        lines.setdefault(case.name, empty)[depth.capitalize()] = seconds(found[OURS])
    return list(lines.values())


def large_cv(full: bool) -> list[Case]:
    """The cross-validated tree on large raw tables.

    The default model on two thirds of the rows, and its skill on the rest, beside
    scikit-learn's tree of depth 4.
    """
    cases, limit = [], 600 if full else 20
    for table in reversed(listed("large_tables")):
        data, kind = load("split", table, SEEDS[0], MILLION), kind_of(table)
        job = Job(Call(f"skgrove.DL85{kind}CV", max_time=limit), data, "skill", limit)
        cart = Job(
            recipe("cart", kind, False), data, "skill", 600, "sklearn", repeats=0
        )
        jobs = {OURS: job, "CART": cart, RELEASE: partial(on_release, job, full)}
        cases.append(Case("Cross-validated tree", table["item"], jobs))
    return cases


def list_trees(rows: list[Row]) -> Table:
    table = []
    for case, found in rows:
        line = {"Table": case.name, "Seconds": seconds(found[OURS])}
        for label in OURS, "CART":
            line[f"{label}: skill"] = fixed(found[label]["skill"])
            line[f"{label}: leaves"] = fixed(found[label]["terms"] + 1, 0)
        table.append(line)
    return table


def scale(full: bool) -> list[Case]:
    """Millions of rows.

    Proofs at depth 3 on normal float32 columns, beside scikit-learn's greedy tree of
    that depth. A fit returns its best tree after 10 s, or 600 s with ``--full``. Memory
    is the peak that ``fit`` adds to the table's own.
    """
    cases = []
    shapes = [(kind, MILLION, 20, False) for kind in TASKS]
    for kind, n_rows, width, gaps in shapes + [("Regressor", *shape) for shape in HUGE]:
        data = load("normal", n_rows, width, TASKS[kind], gaps)
        jobs = {OURS: proof(kind, data, 3, 600 if full else 10)}
        if (n_rows, width) == (MILLION, 20):
            greedy = Call(f"sklearn.tree.DecisionTree{kind}", max_depth=3)
            jobs["Greedy"] = Job(greedy, data, "nothing", 600)
        name = f"{n_rows:,} x {width:,}{' with gaps' * gaps}, {TASKS[kind]}"
        cases.append(Case("Normal columns", name, jobs))
    return cases


def list_sizes(rows: list[Row]) -> Table:
    table = []
    for case, found in rows:
        n_rows, width = case.jobs[OURS].data.args[:2]
        line = {"Table": case.name, "Seconds": seconds(found[OURS])}
        line["Greedy tree's seconds"] = seconds(found.get("Greedy"))
        table.append(
            line | {"Bytes a cell": rounded(found[OURS]["peak"] / n_rows / width)}
        )
    return table


def default_fits(full: bool) -> list[Case]:
    """The time of a default fit.

    Whole fits with their folds, on normal columns, beside the default fit of
    scikit-learn's histogram boosting. A speed-up below 1 means that ours takes longer.
    """
    cases = []
    for n_rows, width, name, path in (
        (5000, 30, "Tree", "DL85{}CV"),
        (5000, 30, "Sum", "TreeSum{}"),
        (MILLION, 20, "Sum", "TreeSum{}"),
    ):
        for kind, task in TASKS.items():
            data, limit = load("normal", n_rows, width, task), 600 if full else 30
            model = Call(f"skgrove.{path.format(kind)}", max_time=limit)
            peer = Call(f"sklearn.ensemble.HistGradientBoosting{kind}")
            jobs = {
                OURS: Job(model, data, "nothing", limit),
                "Boosting": Job(peer, data, "nothing", 600),
            }
            cases.append(Case(f"{name}, {n_rows:,} x {width}", task, jobs))
    return cases


def threads(full: bool) -> list[Case]:
    """Two threads.

    The same proof with ``n_jobs=2`` and with one thread.
    """
    cases, limit = [], 120 if full else 6
    rule = {"discrepancy": Call("skgrove.DiscrepancyRule")}
    problems = [
        (group, name, "Classifier", load("labelled", name), 5, options)
        for name in ("australian-credit", "diabetes", "yeast")
        for group, options in (("Binary, depth 5", {}), ("The same with a rule", rule))
    ]
    for n_rows, width, depth in (MILLION, 20, 3), (100_000, 10, 4):
        data, name = load("normal", n_rows, width), f"{n_rows:,} x {width}"
        problems.append((f"{name}, depth {depth}", name, "Regressor", data, depth, {}))
    for group, name, kind, data, depth, options in problems:
        options = options | {"max_depth": depth, "max_time": limit}
        score = "errors" if kind == "Classifier" else "squared_error"
        jobs = {
            label: Job(
                Call(f"skgrove.DL85{kind}", n_jobs=n, **options), data, score, limit
            )
            for label, n in ((OURS, 2), ("One thread", 1))
        }
        cases.append(Case(group, name, jobs))
    return cases


SUITES = [
    Suite(large, list_depths, 150),
    Suite(large_cv, list_trees, 110),
    Suite(scale, list_sizes, 90),
    Suite(default_fits, races, 60),
    Suite(threads, races, 40),
]
