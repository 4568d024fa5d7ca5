"""The held-out scores of a fold's trees, at each amount of shrinkage."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.assembly import find_leaves
from skgrove.tree_search.fitting.base import fitted_copy, with_tree
from skgrove.tree_search.fitting.steering import path_costs
from skgrove.tree_search.fitting.targets import Partition, Target
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.solver import Solution
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.table import take
from sklearn import metrics

_MEANS_OF_PROBABILITIES = (
    "neg_log_loss",
    "neg_brier_score",
    "d2_log_loss_score",
    "d2_brier_score",
)
"""These scorers need a row of every class, and rows of no weight do not change them."""

SCORES_OF_ONE_CLASS = {
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "average_precision": (metrics.average_precision_score, "predict_proba"),
}
"""The named scorers that depend on the positive class, with what each one reads."""


def _scorer_of(scoring: Any, blank: Any, positive: Any) -> Any:
    """By themselves, scikit-learn's named scorers take 1 to be the positive class."""
    if scoring == "neg_brier_score" and len(getattr(blank, "classes_", ())) == 2:
        # The score is the same for either class, but text labels must name one.
        return metrics.make_scorer(
            metrics.brier_score_loss,
            response_method="predict_proba",
            greater_is_better=False,
            pos_label=blank.classes_[1],
        )
    if positive is None:
        return metrics.get_scorer(scoring)
    metric, method = SCORES_OF_ONE_CLASS[scoring]
    return metrics.make_scorer(metric, response_method=method, pos_label=positive)


class Score(ABC):
    """Scores trees on some rows. Higher is better."""

    def __call__(
        self,
        fold: Training,
        solutions: list[Solution],
        amounts: NDArray[np.float64],
        deadline: float = math.inf,
    ) -> NDArray[np.float64]:
        """The scores by solution and amount. Many sizes have the same tree."""
        known: dict[bytes, list[float]] = {}
        keys = [_key(solution) for solution in solutions]
        for key, solution in zip(keys, solutions, strict=True):
            if key not in known:
                if time.perf_counter() > deadline:
                    raise OutOfTime()
                known[key] = list(self._scores(fold, solution, amounts.tolist()))
        return np.array([known[key] for key in keys])

    @abstractmethod
    def _scores(
        self, fold: Training, solution: Solution, amounts: list[float]
    ) -> Iterator[float]: ...


def _key(solution: Solution) -> bytes:
    labels = b"" if solution.labels is None else solution.labels.tobytes()
    return solution.tree.tobytes() + labels


class TargetScore(Score):
    """Minus the target's own mean loss, and the mean fee for the columns.

    Each tree is walked once for all amounts.
    """

    def __init__(self, whole: Training, rows: NDArray[np.intp]) -> None:
        table, has_all_rows = whole.data.table, rows is whole.target.kept
        has_all_rows &= len(rows) == table.n_rows
        self._table = table if has_all_rows else table.take_rows(rows)
        self._target = whole.target.of_rows(whole.target.places_of(rows))
        self._costs, requests = None, whole.data.requests
        if requests and requests.costs.any():
            self._costs = requests.costs * _loss_per_error(whole.target)

    def _scores(
        self, fold: Training, solution: Solution, amounts: list[float]
    ) -> Iterator[float]:
        tree, _ = fold.tree(solution)
        leaves = find_leaves(tree, self._table)
        fee = 0.0
        if self._costs is not None:
            fees = path_costs(tree, self._costs)[leaves]
            fee = float(np.average(fees, weights=self._target.weights))
        for amount in amounts:
            shrunk = fold.shrunk(tree, amount)
            yield -self._target.mean_loss(shrunk.value, shrunk.label, leaves) - fee


def _loss_per_error(target: Target) -> float:
    """What a unit of the training error is worth in the mean loss, as judged by one
    leaf. The two differ in scale only if the mean loss is a squared error."""
    leaves = np.zeros(len(target.weights), dtype=np.intp)
    value, label, error = target.summarize(Partition(leaves, np.ones(1, dtype=np.intp)))
    if not (target.is_squared and error[0]):
        return 1.0
    return float(
        target.mean_loss(value, label, leaves) * target.weights.sum() / error[0]
    )


class ScorerScore(Score):
    """What a scikit-learn scorer makes of fitted estimators, on the user's own rows.

    ``params`` go to the scorer; those with an entry for each row are narrowed too.
    ``positive`` is the class for one of the ``SCORES_OF_ONE_CLASS``, or else None.
    """

    def __init__(
        self,
        blank: Any,
        scoring: Any,
        positive: Any,
        X: Any,
        y: Any,
        params: dict[str, Any],
        rows: NDArray[np.intp],
    ) -> None:
        self._blank, n_given = blank, len(rows)
        self._scorer = _scorer_of(scoring, blank, positive)
        if scoring in _MEANS_OF_PROBABILITIES:
            firsts = np.unique(y, return_index=True)[1]
            rows = np.append(rows, firsts[~np.isin(y[firsts], y[rows])])
        self._X, self._y = take(X, rows), take(y, rows)
        self._params = {
            name: take(value, rows) if np.shape(value)[:1] == (len(y),) else value
            for name, value in params.items()
        }
        if len(rows) > n_given:
            counts = np.arange(len(rows)) < n_given
            self._params["sample_weight"] = counts * self._params.get(
                "sample_weight", 1
            )

    def _scores(
        self, fold: Training, solution: Solution, amounts: list[float]
    ) -> Iterator[float]:
        model = fitted_copy(self._blank, fold, solution)
        for amount in amounts:
            shrunk = with_tree(model, fold.shrunk(model.tree_, amount))
            shrunk.shrinkage = amount
            yield float(self._scorer(shrunk, self._X, self._y, **self._params))
