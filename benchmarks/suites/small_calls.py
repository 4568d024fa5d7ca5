"""Calls that take milliseconds: tiny fits, predictions and ensemble selection."""

from dataclasses import replace

from ..jobs import OURS, Call, Case, Job, Suite, load, recipe
from ..summaries import races
from .solvers import ours, streed

SELECTORS = {
    OURS: "skgrove",
    "tuiml": "tuiml.automl.ensembling",
    "AutoGluon": "autogluon.core.models.greedy_ensemble.ensemble_selection",
}
METRICS = {
    "neg_mean_squared_error": [0],
    "accuracy": [2, 10],
    "neg_log_loss": [2, 10],
    "neg_brier_score": [2, 10],
    "roc_auc": [2],
}


def tiny(full: bool) -> list[Case]:
    """Tiny fits.

    Sets of 101 to 148 rows, where checking the input takes much of the time. A time is
    the least of 50 runs.
    """
    cases = []
    for name in "zoo-1", "hepatitis", "lymph":
        for depth in 2, 3:
            problem = "Classifier", load("labelled", name), "errors", depth, 10
            jobs = {OURS: ours(*problem), "STreeD": streed(*problem)}
            jobs = {label: replace(job, repeats=50) for label, job in jobs.items()}
            cases.append(Case(f"Depth {depth}", name, jobs))
    return cases


def predict(full: bool) -> list[Case]:
    """Predictions.

    ``predict`` on 30 float32 columns, beside scikit-learn's tree, at depths 3 and 6.
    """
    cases = []
    for group, n_rows in ("One row", 1), ("A million rows", 1_000_000):
        for depth in 3, 6:
            data = load("normal", 2000, 30, "classification", n_test=n_rows)
            models = {
                OURS: Call("skgrove.DL85Classifier", max_depth=depth, max_time=0.5),
                "scikit-learn": Call(
                    "sklearn.tree.DecisionTreeClassifier", max_depth=depth
                ),
            }
            jobs = {
                label: Job(model, data, "nothing", repeats=50, timed="predict")
                for label, model in models.items()
            }
            cases.append(Case(group, f"depth {depth}", jobs))
    return cases


def selection(full: bool) -> list[Case]:
    """Ensemble selection.

    ``greedy_selection`` on 200 models, 10,000 rows and 50 rounds, with two classes and
    with ten. tuiml gets a plain NumPy scorer. AutoGluon is run only with ``--full``.
    """
    cases, labels = [], list(SELECTORS)[: 3 if full else 2]
    for scoring, class_counts in METRICS.items():
        for n_classes in class_counts:
            data, jobs = load("pool", n_classes), {}
            for label in labels:
                model = recipe("Selector", SELECTORS[label], scoring, 30)
                jobs[label] = Job(model, data, "own_error", 30, SELECTORS[label])
            cases.append(Case(f"``{scoring}``", f"{n_classes} classes", jobs))
    return cases


SUITES = [
    Suite(tiny, races, 10),
    Suite(predict, races, 15),
    Suite(selection, races, 50),
]
