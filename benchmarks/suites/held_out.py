"""How well the models predict rows that they have not seen."""

from typing import Any

import numpy as np

from ..data import listed
from ..jobs import OURS, Call, Case, Job, Row, Suite, Table, load, recipe
from ..summaries import by_group, fixed, mean_by_case, qualities

SUM, TREE, BOOSTING = "skgrove sum", "skgrove tree", "Boosting"
SEEDS = range(100, 105)
N_TERMS = (5, 10, 20, 40)
MIN_RECALL = 0.9

# The package, the item, the targets and the columns to drop.
SEVERAL_TARGETS = [
    ("ISLR", "College", "Outstate Expend Grad.Rate", ""),
    ("carData", "BEPS", "Blair Hague Kennedy", ""),
    ("mosaicData", "SaratogaHouses", "price landValue livingArea", ""),
    ("Ecdat", "Computers", "price speed hd", ""),
]
LIFETIMES = [
    ("survival", "gbsg", "status rfstime", "pid"),
    ("survival", "rotterdam", "death dtime", "pid rtime recur"),
    ("survival", "nwtco", "rel edrel", "seqno in.subcohort"),
    ("survival", "mgus2", "death futime", "id ptime pstat"),
]


def kind_of(table: dict[str, str]) -> str:
    return "Classifier" if table["task"] == "classification" else "Regressor"


def untimed(model: Call, data: Call, package: str = "", score: str = "skill") -> Job:
    return Job(model, data, score, 600, package, repeats=0)


def quality(full: bool) -> list[Case]:
    """Skill on new rows.

    Default models on 28 raw tables, with at most 2,000 training rows. The score is the
    mean skill, and a term is a split or a slope. CART (depth 4), the linear model and
    FIGS (up to 20 splits) are tuned by cross-validation. Boosting is scikit-learn's
    histogram kind with early stopping. Text is one-hot for the peers, except for EBM,
    which has one outer bag in place of its default 14. Half of the tables helped to
    choose our defaults, so the other half is listed apart. A table is split up to five
    times. FIGS gives clipped probabilities, in place of its default softmax. The greedy
    sum has ``exact=False``.
    """
    cases = []
    for seed in SEEDS:
        for number, table in enumerate(listed("tables")):
            data, kind = load("split", table, seed), kind_of(table)
            jobs = {
                SUM: untimed(Call(f"skgrove.TreeSum{kind}"), data),
                "Greedy sum": untimed(
                    Call(f"skgrove.TreeSum{kind}", exact=False), data
                ),
                TREE: untimed(Call(f"skgrove.DL85{kind}CV"), data),
                "CART": untimed(recipe("cart", kind), data, "sklearn"),
                "FIGS": untimed(recipe("figs", kind), data, "imodels"),
                "Linear": untimed(recipe("linear", kind), data, "sklearn"),
                "EBM": untimed(recipe("ebm", kind, 1), data, "interpret.glassbox"),
                BOOSTING: untimed(recipe("boosting", kind), data, "sklearn"),
                "Forest": untimed(recipe("forest", kind), data, "sklearn"),
            }
            group = "Not tuned on" if number % 2 else "Tuned on"
            cases.append(Case(group, table["item"], jobs))
    return cases


def summarise_quality(rows: list[Row]) -> Table:
    together = [(Case("All", case.name, case.jobs), found) for case, found in rows]
    return qualities(together + by_group(rows).get("Not tuned on", []), (SUM, TREE))


def plot_skills(rows: list[Row], ax: Any) -> None:
    base, labels = mean_by_case(rows, BOOSTING, "skill"), list(rows[0][0].jobs)
    labels.remove(BOOSTING)
    for place, label in enumerate(labels):
        skills = mean_by_case(rows, label, "skill")
        if gaps := [
            skill - base[name] for name, skill in skills.items() if name in base
        ]:
            colour = "C0" if label in (SUM, TREE) else "grey"
            ax.scatter(gaps, [place] * len(gaps), color=colour, alpha=0.4)
            ax.scatter(np.mean(gaps), place, color="black", marker="|", s=500)
    ax.axvline(0, color="grey", linewidth=1)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_xlabel("Skill less that of boosting: a dot for each table, and their mean")


def terms(full: bool) -> list[Case]:
    """Skill by the size of a sum.

    Sums of a fixed size (``cv=None``) on the large raw tables, with up to 20,000
    training rows, or 200,000 with ``--full``.
    """
    cases = []
    for table in listed("large_tables"):
        data, kind = (
            load("split", table, SEEDS[0], 200_000 if full else 20_000),
            kind_of(table),
        )
        jobs = {
            f"{OURS} {n}": untimed(
                Call(f"skgrove.TreeSum{kind}", max_terms=n, cv=None), data
            )
            for n in N_TERMS
        }
        jobs[BOOSTING] = untimed(recipe("boosting", kind), data, "sklearn")
        cases.append(Case("Large tables", table["item"], jobs))
    return cases


def list_skills(rows: list[Row]) -> Table:
    titles = {f"{OURS} {n}": f"{n} terms" for n in N_TERMS}
    return [
        {"Table": case.name}
        | {titles.get(n, n): fixed(r["skill"]) for n, r in found.items()}
        for case, found in rows
    ]


def plot_terms(rows: list[Row], ax: Any) -> None:
    for case, found in rows:
        gaps = [
            found[f"{OURS} {n}"]["skill"] - found[BOOSTING]["skill"] for n in N_TERMS
        ]
        ax.plot(N_TERMS, gaps, "o-", label=case.name)
    ax.axhline(0, color="grey", linewidth=1)
    ax.set(xticks=N_TERMS, xlabel="Terms", ylabel="Skill less that of boosting")
    ax.legend()


def tasks(full: bool) -> list[Case]:
    """Several targets, survival and policies on new rows.

    Our cross-validated trees beside other trees of depth 4. scikit-learn's and
    scikit-survival's have their size tuned. The scores are R² over standardised targets
    and Harrell's concordance, on raw tables; and, on simulated experiments of 2,000
    rows, the share of the best policy's gain over a single action.
    """
    cases, keys = [], ("package", "item", "target", "drop", "task")
    for seed in SEEDS:
        for table in SEVERAL_TARGETS:
            data = load(
                "split", dict(zip(keys, (*table, "targets"), strict=True)), seed
            )
            jobs = {
                OURS: untimed(Call("skgrove.DL85RegressorCV"), data),
                "scikit-learn": untimed(recipe("cart", "Regressor"), data, "sklearn"),
            }
            cases.append(Case("Several targets", table[1], jobs))
        for table in LIFETIMES:
            data = load(
                "split", dict(zip(keys, (*table, "survival"), strict=True)), seed
            )
            jobs = {
                OURS: untimed(Call("skgrove.DL85SurvivalCV"), data, "", "concordance"),
                "scikit-survival": untimed(
                    recipe("survival_tree"), data, "sksurv.tree", "concordance"
                ),
            }
            cases.append(Case("Survival", table[1], jobs))
        for effect in "steps", "slopes", "crossed":
            data = load("experiment", effect, seed)
            jobs = {
                label: untimed(recipe("Policy", package), data, package, "policy_gain")
                for label, package in ((OURS, "skgrove"), ("EconML", "econml.policy"))
            }
            cases.append(Case("Policy", effect, jobs))
    return cases


def coverage(full: bool) -> list[Case]:
    """A limit on recall, on new rows.

    Trees of depth 2 with ``MinRecall(0.9)`` are fitted on simulated samples. Each is
    tested on 100,000 new rows.
    """
    cases = []
    for seed in range(1000 if full else 100):
        for n_rows in 500, 5000:
            data = load(
                "normal", n_rows, 4, "classification", n_test=100_000, seed=seed
            )
            jobs = {}
            for options in {}, {"confidence": 0.9}:
                limit = Call("skgrove.MinRecall", MIN_RECALL, **options)
                model = Call("skgrove.DL85Classifier", max_depth=2, constraint=limit)
                jobs[f"{OURS} {options.get('confidence')}"] = untimed(
                    model, data, "", "recall"
                )
            cases.append(Case(f"{n_rows:,}", f"sample {seed}", jobs))
    return cases


def count_covered(rows: list[Row]) -> Table:
    table = []
    for group, own in by_group(rows).items():
        for label in own[0][0].jobs:
            if recalls := list(mean_by_case(own, label, "recall").values()):
                accuracies = list(mean_by_case(own, label, "accuracy").values())
                line = {"Training rows": group, "``confidence``": label.split()[1]}
                line["Fits"] = len(recalls)
                line["Recall of 0.9 in"] = (
                    f"{np.mean(np.array(recalls) >= MIN_RECALL):.0%}"
                )
                table.append(line | {"Mean accuracy": fixed(np.mean(accuracies))})
    return table


SUITES = [
    Suite(quality, summarise_quality, 200, plot_skills),
    Suite(terms, list_skills, 60, plot_terms),
    Suite(tasks, qualities, 60),
    Suite(coverage, count_covered, 40),
]
