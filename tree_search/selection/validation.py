"""The searches of one cross-validated fit, which share a table and a time limit."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.base import fitted_copy
from skgrove.tree_search.fitting.progress import ProgressBar
from skgrove.tree_search.fitting.training import Training, prepare
from skgrove.tree_search.selection import choice
from skgrove.tree_search.selection.effort import Effort
from skgrove.tree_search.selection.folds import Fold
from skgrove.tree_search.selection.results import usable_folds
from skgrove.tree_search.selection.scoring import Score, TargetScore
from skgrove.tree_search.solver import Control, Solution, solve, solve_sizes
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.steering import NoTreeObeys

_FIRST_SHARE_OF_TIME = 0.4
"""The first search of all the rows may take this share of the time."""


class _LacksRows(Exception):
    """The target takes all the rows, but refuses those that a fold trains on."""


class Path(NamedTuple):
    """A tree for each limit on leaves, from the least up."""

    solutions: list[Solution]
    is_whole: bool
    """Whether no search of it ran out of time."""


class Selection(NamedTuple):
    """A way to search, its scores by (fold, size, amount), and the best of them."""

    effort: Effort
    scores: NDArray[np.float64]
    chosen: choice.Choice
    solution: Solution
    """The tree of the chosen size, on all the rows."""


class CrossValidation:
    """``blank`` is the tree estimator that read the data, and ``whole`` has all rows.

    The first of the ``efforts`` is searched on all the rows before any fold is, so
    there are trees to choose from however soon the time runs out.
    """

    def __init__(
        self,
        blank: Any,
        whole: Training,
        efforts: list[Effort],
        control: Control,
        bar: ProgressBar,
    ) -> None:
        self._blank, self._whole, self._efforts = blank, whole, efforts
        self._control, self._bar = control, bar
        self._share_done, self._stage = 0.0, "all rows"
        self.amounts = choice.SHRINKAGES * choice.weight_of_a_row(whole.target.weights)
        least = whole.data.forced.n_leaves if whole.data.forced else 1
        self.sizes = range(least, blank.max_leaf_nodes + 1)
        self.ran_out_of_time = self.lacks_memory = False
        self._first = self._path(whole, efforts[0], _FIRST_SHARE_OF_TIME)
        # Scoring a fold and choosing a size each send the rows down a tree of every
        # size. The searches leave time for one of the two.
        started = time.thread_time()
        whole.tree(self._first.solutions[len(self.sizes) // 2])
        walks = len(self.sizes) * (time.thread_time() - started)
        self._control = replace(control, deadline=control.deadline - walks)
        self._end_of_scoring = control.deadline + walks

    def score_folds(
        self, folds: list[Fold], score_on: Callable[[NDArray[np.intp]], Score]
    ) -> list[NDArray[np.float64]]:
        """For each effort that had the time, its scores by (fold, size, amount).

        When time is short, a few whole folds say more than many that were cut short.
        """
        by_effort: list[list[Any]] = [[] for _ in self._efforts]
        for number, fold in enumerate(folds):
            self._share_done = (number + 1) / (len(folds) + 2)
            self._stage = f"fold {number + 1} of {len(folds)}"
            if self._control.seconds_left <= 0:
                self.ran_out_of_time = True
                break
            # A proof may not end, so it gets only its fold's share of the time.
            own_share = 1 / (len(folds) - number + 1)
            is_proof = self._efforts[0].limit is None
            share = own_share if is_proof else 1
            try:
                training = self._prepare(fold.train)
                path = self._path(training, self._efforts[0], share)
            except (NoTreeObeys, _LacksRows) as error:
                # A rare level, class or event may lie wholly among the held-out rows.
                if number + 1 == len(folds) and not by_effort[0]:
                    raise ValueError(
                        "No fold of cv has training rows that a tree can be fitted to. "
                        f"Use other folds, or a single tree. In the last one: {error}"
                    ) from None
                continue
            is_needed = is_proof or not by_effort[0]
            if training.candidates.stopped or not (path.is_whole or is_needed):
                break
            score = score_on(fold.test)
            if (scores := self._scores(score, training, path)) is None:
                break
            by_effort[0].append(scores)
            if len(by_effort) > 1:
                path = self._path(training, self._efforts[1], own_share)
                scores = self._scores(score, training, path) if path.is_whole else None
                if scores is None:
                    del by_effort[1]
                else:
                    by_effort[1].append(scores)
        shape = -1, len(self._first.solutions), len(self.amounts)
        return [np.array(scores).reshape(shape) for scores in by_effort]

    def select(
        self, by_effort: list[NDArray[np.float64]], with_penalty: bool
    ) -> Selection:
        """``with_penalty`` needs the target's own score, and independent rows."""
        self._stage = "all rows"
        paths = [self._first]
        if len(by_effort) > 1 and len(by_effort[1]):
            paths.append(self._path(self._whole, self._efforts[1], 1 / 2))
            del paths[1 + paths[1].is_whole :]
        usable = usable_folds(np.stack(by_effort[: len(paths)], axis=1))
        narrow, *wider = (
            Selection(effort, scores, chosen, path.solutions[chosen.size])
            for number, (effort, scores, path) in enumerate(
                zip(self._efforts, by_effort, paths, strict=False)
            )
            for chosen in [self._choose(usable[:, number], path, with_penalty)]
        )
        if wider and choice.prefers_wider(narrow.chosen, wider[0].chosen):
            return wider[0]
        if wider and _proves(paths[1].solutions[narrow.chosen.size], narrow.solution):
            return narrow._replace(effort=wider[0].effort)
        return narrow

    def final_model(self, selection: Selection, parameters: dict[str, Any]) -> Any:
        """The tree that the estimator's own ``fit`` gives, if there is time."""
        self._share_done = 1.0
        blank = self._blank.set_params(**parameters, **selection.effort.parameters())
        whole, control = self._whole, self._control
        if not self.ran_out_of_time:
            binned = whole.candidates.binned
            training = prepare(blank, whole.data, whole.target, control, binned)
            solution = solve(training.problem(), training.limited(control))
            solution = self._noted(training.qualified(solution))
            if not self.ran_out_of_time:
                return fitted_copy(blank, training, solution)
        return fitted_copy(blank, whole, selection.solution)

    def _scores(
        self, score: Score, fold: Training, path: Path
    ) -> NDArray[np.float64] | None:
        """None if the time ran out, as a scorer may be slower than the search."""
        try:
            return score(fold, path.solutions, self.amounts, self._end_of_scoring)
        except OutOfTime:
            self.ran_out_of_time = True
            return None

    def _choose(
        self, scores: NDArray[np.float64], path: Path, with_penalty: bool
    ) -> choice.Choice:
        whole, sizes = self._whole, np.array(self.sizes)
        # If time ran out, a size may hold only a copy of a smaller size's tree.
        is_own = np.array([len(each.tree) for each in path.solutions]) == 2 * sizes - 1
        is_allowed = is_own | (not self.ran_out_of_time)
        if not with_penalty and len(scores):
            return choice.choose_by_score(scores, is_allowed)
        if not whole.target.is_squared and len(scores):
            weights = whole.target.weights
            n_rows = weights.sum() / choice.weight_of_a_row(weights)
            handicaps = whole.target.handicaps(sizes, n_rows)
            return choice.choose_with_handicaps(scores, handicaps, is_allowed)
        errors = variances = np.zeros(len(sizes))
        if whole.target.is_squared:
            trees = (whole.tree(solution)[0] for solution in path.solutions)
            errors, variances = np.array(list(map(choice.variances_of, trees))).T
        if not whole.target.is_squared or whole.data.requests:
            on_all_rows = TargetScore(whole, whole.target.kept)
            errors = -on_all_rows(whole, path.solutions, self.amounts[:1])[:, 0]
        return choice.choose_with_penalty(scores, errors, variances, is_allowed, whole)

    def _prepare(self, rows: NDArray[np.intp]) -> Training:
        """Choose candidate splits for a fold's rows, from the table that was read.

        So all folds agree on the classes, and on each column's kind and levels.
        """
        whole, data = self._whole, self._whole.data
        counts = np.bincount(rows, minlength=len(data.weights))
        try:
            target = data.make_target(data.weights * counts)
        except ValueError as error:
            raise _LacksRows(error) from None
        if not whole.candidates.binned.serves_subsets:
            return prepare(self._blank, data, target, self._control)
        binned = whole.candidates.binned.of_rows(whole.target.places_of(target.kept))
        return prepare(self._blank, data, target, self._control, binned)

    def _path(self, training: Training, effort: Effort, share_of_time: float) -> Path:
        def show(_: object) -> None:
            self._bar.show(self._share_done, self._stage)

        largest = self._blank.max_leaf_nodes
        problem = effort.applied_to(training).problem().with_max_leaves(largest)
        control = self._control.with_share_of_time(share_of_time)
        control = training.limited(replace(control, on_progress=show))
        found = {
            size: training.qualified(solution)
            for size, solution in solve_sizes(problem, control)
        }
        # A size that there was no time for takes the largest tree that it has room for.
        by_leaves = {(len(each.tree) + 1) // 2: each for each in found.values()}
        solutions = [self._noted(found[self.sizes[0]])]
        for size in self.sizes[1:]:
            solution = found.get(size) or by_leaves.get(size, solutions[-1])
            solutions.append(self._noted(solution))
        is_late = any(each.status == "time_limit" for each in solutions)
        self.ran_out_of_time |= len(found) < len(self.sizes)
        return Path(solutions, len(found) == len(self.sizes) and not is_late)

    def _noted(self, solution: Solution) -> Solution:
        if solution.status == "interrupted":
            raise KeyboardInterrupt
        self.ran_out_of_time |= solution.status == "time_limit"
        self.lacks_memory |= solution.lacks_memory
        return solution


def _proves(proof: Solution, other: Solution) -> bool:
    """Whether one search shows that the other's tree is optimal too."""
    return proof.status == "optimal" and math.isclose(proof.objective, other.objective)
