"""The searches of one cross-validated fit, which share a table and a time limit."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.size_path import search_sizes
from skgrove.tree_search.fitting.training import Result, Training
from skgrove.tree_search.selection import choice
from skgrove.tree_search.selection.effort import Effort
from skgrove.tree_search.selection.folds import Fold
from skgrove.tree_search.selection.results import usable_folds
from skgrove.tree_search.selection.scoring import Score, SquaredErrorScore
from skgrove.tree_search.solver import AnySearch


class Selection(NamedTuple):
    """A way to search, its scores by (fold, size, amount), and the best of them."""

    effort: Effort
    scores: NDArray[np.float64]
    chosen: choice.Choice
    result: Result
    """The tree of the chosen size, on all the rows."""


class CrossValidation:
    """``model`` is a tree estimator, and ``whole`` what it has prepared of all rows."""

    def __init__(
        self, model: Any, whole: Training, y: NDArray[Any], weights: NDArray[np.float64]
    ) -> None:
        self._model, self._whole, self._y, self._weights = model, whole, y, weights
        self.amounts = choice.SHRINKAGES * choice.weight_of_a_row(whole.target.weights)
        self.ran_out_of_time = whole.candidates.stopped is not None
        self.lacks_memory = False

    def score_folds(
        self,
        folds: Iterable[Fold],
        n_folds: int,
        efforts: list[Effort],
        score_on: Callable[[NDArray[np.intp]], Score],
    ) -> NDArray[np.float64]:
        """Scores by (effort, fold, size, amount). However late, one fold is scored."""
        by_fold: list[Any] = []
        for fold in folds:
            if by_fold and self._seconds_left <= 0:
                self.ran_out_of_time = True
                break
            # The searches on all the rows take two shares.
            seconds = self._seconds_left / (n_folds - len(by_fold) + 2)
            counts = np.bincount(fold.train, minlength=len(self._y))
            training = self._prepare(self._weights * counts, seconds)
            score = score_on(fold.test)
            by_fold.append(
                [
                    [score(self._model, training, tree, self.amounts) for tree in path]
                    for path in (self._path(training, effort) for effort in efforts)
                ]
            )
        return np.array(by_fold).swapaxes(0, 1)

    def select(
        self, efforts: list[Effort], scores: NDArray[np.float64], with_penalty: bool
    ) -> Selection:
        """``with_penalty`` needs scores that are minus the mean squared error."""
        whole, usable = self._whole, usable_folds(scores.swapaxes(0, 1))
        whole = replace(whole, max_time=whole.seconds + self._seconds_left / 2)
        on_all_rows = SquaredErrorScore(self._model, whole, whole.target.kept)
        selections = []
        for number, effort in enumerate(efforts):
            path = self._path(whole, effort)
            if with_penalty:
                errors = [-on_all_rows(self._model, whole, t, [0])[0] for t in path]
                chosen = choice.choose_with_penalty(
                    usable[:, number], np.array(errors), whole
                )
            else:
                chosen = choice.choose_by_score(usable[:, number])
            selections.append(
                Selection(effort, scores[number], chosen, path[chosen.size])
            )
        narrow, wider = selections[0], selections[-1]
        if choice.prefers_wider(narrow.chosen, wider.chosen):
            return wider
        if _proves(path[narrow.chosen.size], narrow.result):
            return narrow._replace(effort=wider.effort)
        return narrow

    def refit(self, parameters: dict[str, Any]) -> None:
        """Fit the model on all the rows, as its own ``fit`` would."""
        model = self._model.set_params(**parameters)
        training = self._prepare(self._weights, self._seconds_left)
        with model._open_search(training) as search:
            self._run(search, training, training.max_time)
            model._adopt(training, training.result_of(search))

    @property
    def _seconds_left(self) -> float:
        return self._whole.max_time - self._whole.seconds

    def _prepare(self, weights: NDArray[np.float64], seconds: float) -> Training:
        """Choose candidate splits for the rows with weight, in the table as read.

        So all folds agree on the classes, and on each column's kind and levels.
        """
        model = self._model
        max_time, model.max_time = model.max_time, max(seconds, 1e-9)
        training = model._prepare(self._whole.whole, self._y, sample_weight=weights)
        model.max_time = max_time
        return training

    def _path(self, training: Training, effort: Effort) -> list[Result]:
        """A tree for each limit on leaves."""
        results = search_sizes(
            effort.applied_to(training),
            self._model.max_leaf_nodes,
            lambda search, max_time: self._run(search, training, max_time),
        ).values()
        self.ran_out_of_time |= any(r.status == "time_limit" for r in results)
        return list(results)

    def _run(self, search: AnySearch, training: Training, max_time: float) -> None:
        self._model._run(search, training, max_time)
        if "interrupted" in (search.status, training.candidates.stopped):
            raise KeyboardInterrupt
        self.lacks_memory |= search.lacks_memory


def _proves(proof: Result, other: Result) -> bool:
    """Whether one search shows that the other's tree is optimal too."""
    errors = proof.history["error"][-1], other.history["error"][-1]
    return proof.status == "optimal" and math.isclose(*errors)
