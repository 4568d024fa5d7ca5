"""Where a sum calls the exact search: to propose whole trees, and to solve each again.

Both are squared-error problems on the working residuals of Newton's method.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from skgrove.tree_search.solver import Additive, Control, Problem, Settings, solve
from skgrove.tree_search.solver.costs import default_max_memory
from skgrove.tree_search.solver.objectives.leaf_losses import SquaredError
from skgrove.tree_search.solver.objectives.statistics import Moments
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.solver.strategies.monotone.strategy import Monotone, Ordering
from skgrove.tree_search.splits import (
    Candidates,
    Question,
    SplitTarget,
    choose_candidates,
)
from skgrove.tree_search.splits.categories import MAX_SUBSET_LEVELS

from ._histograms import CHOICE_COST, SPLIT, Scan
from .grid import Grid, Rows
from .growth import INTERACTION_COST, gains_of, row_statistics
from .limits import Limits
from .losses import Floats
from .terms import ROOT, Node, Ramp, Split, Term, features_of, in_preorder, trees_of
from .values import LONG_TABLE_ROWS, NO_NOISE, Fit, weighted_products

_DEEPEST_PROPOSAL = 3

_LONG_TABLE_TOLERANCE = 1e-4
"""On a long table, a new tree must lower the error by this share: each change means
that all trees are solved once more."""

_LEAST_SHARE = 2e-8
"""Of all weight, in a row. Lighter rows would send the solver to its slow grid."""


class ExactSearch:
    """Finds the best tree of a size for any residuals of the same rows."""

    def __init__(
        self, rows: Rows, limits: Limits, only: Collection[int] | None = None
    ) -> None:
        """Trees of several splits will test ``only`` these columns."""
        self._rows, self._limits, self._only = rows, limits, only
        self._candidates: Candidates | None = None
        columns = rows.binned.columns
        self._sorts_levels = any(
            len(levels) > MAX_SUBSET_LEVELS
            for column, levels in columns.levels.items()
            if column not in columns.ordered
        )

    def proposals(
        self, terms: Sequence[Term], most: int, least_gain: float = 0.0
    ) -> list[list[Split]]:
        """Trees for what the main effects of ``terms`` leave, while they beat chance.

        They find interactions that no single split shows, such as XOR. Each must gain
        ``least_gain`` for each of its splits.
        """
        rows, limits = self._rows, self._limits
        has_stalled = len(terms) < limits.max_terms
        log_splits = math.log(max(rows.grid.starts[-1] - 2 * len(rows.bins), 2))
        found: list[list[Split]] = []
        depth = 2
        fit = _main_effects(rows, terms)
        while len(found) < most and depth <= min(limits.max_depth, _DEEPEST_PROPOSAL):
            size = min(2**depth - 1, limits.max_terms)
            if size < depth:
                break
            number = limits.max_terms + len(found)
            tree = self.best_tree(fit, fit.residuals, number, size, depth)
            features = features_of(tree, rows)[1:]
            gain = gains_of(fit, features, [len(tree)])[0] if len(tree) > 1 else 0
            chance = 2 * log_splits + 2 * (len(rows.targets) - 1)
            is_real = gain > len(tree) * max(chance, least_gain)
            if is_real or (gain > 1e-6 and has_stalled and not found):
                found.append(tree)
                fit = _with_terms(fit, tree)
            else:
                depth += 1
        return found

    def improvements(self, fit: Fit, shrinkage: float) -> Iterator[Fit]:
        """Solve each tree again at its size with the others fixed, until none changes.

        Yields the sum after each change, with all its values refitted.
        """
        numbers = list(trees_of(fit.terms))
        seen = {frozenset(term.key for term in fit.terms)}
        turn = n_settled = 0
        while n_settled < len(numbers):
            better = self._improved(fit, numbers[turn % len(numbers)], shrinkage)
            turn, n_settled = turn + 1, n_settled + 1
            if better is not None:
                # Shrinkage depends on the terms, so changes might go in a circle.
                keys = frozenset(term.key for term in better.terms)
                if keys not in seen:
                    seen.add(keys)
                    fit, n_settled = better, 0
                    yield fit

    def _improved(self, fit: Fit, number: int, shrinkage: float) -> Fit | None:
        self._limits.check_clock()
        rows, weights = self._rows, fit.working_weights
        places = list(trees_of(fit.terms).get(number, {}).values())
        if not places:
            return None
        old = [fit.terms[place] for place in places]
        lines = np.add(places, 1)
        residuals = fit.coefficients[:, lines] @ fit.features[lines] * weights
        residuals += fit.residuals
        depth = min(len(old), self._limits.max_depth)
        new = self.best_tree(fit, residuals, number, len(old), depth)
        if not new or {term.key for term in new} == {term.key for term in old}:
            return None
        # A constraint may keep the old tree's leaves from their means.
        if fit.order is None:
            before, after = (
                _removed_error(t, rows, weights, residuals) for t in (old, new)
            )
            least = 1e-9 * before + NO_NOISE * weights.sum()
            if len(rows) > LONG_TABLE_ROWS:
                least += _LONG_TABLE_TOLERANCE * fit.deviance
            if after - before <= least:
                return None
        better = _with_tree(fit, number, new, residuals).shrunk(shrinkage)
        has_slopes = any(
            isinstance(t, Ramp) and t.node.tree == number for t in fit.terms
        )
        # Only then is the error that the search has lowered the sum's own loss.
        is_sure = rows.loss.link == "identity" and fit.order is None and not has_slopes
        return better if is_sure or better.deviance < fit.deviance else None

    def best_tree(
        self, fit: Fit, residuals: Floats, number: int, n_splits: int, depth: int
    ) -> list[Split]:
        """For these residuals, which are multiplied by the fit's working weights."""
        if depth == 1:
            questions = self._best_stump(fit, residuals)
        else:
            questions = self._solve(fit.working_weights, residuals, n_splits, depth)
        return _as_terms(questions, number, self._rows.grid)

    def _best_stump(self, fit: Fit, residuals: Floats) -> list[Question | None]:
        """One histogram holds every stump, which saves setting up a search."""
        rows, grid, weights = self._rows, self._rows.grid, fit.working_weights
        scan = Scan(
            grid,
            rows.histogram(row_statistics(weights, residuals))[None],
            has_slope=np.zeros((1, len(rows.bins)), dtype=bool),
            node_costs=np.zeros(1),
            ridge=0.0,
            least_weight=rows.least_leaf(weights),
            dispersion=fit.dispersion,
            is_exact=True,
        )
        merits = scan.merits[0, :, SPLIT]
        if not merits.max() > 0:
            return [None]
        column = int(np.argmax(merits >= merits.max() * (1 - 1e-10)))
        return [
            grid.question(column, scan.goes_left[0, grid.bins_of(column)]),
            None,
            None,
        ]

    def _solve(
        self, weights: Floats, residuals: Floats, n_splits: int, depth: int
    ) -> list[Question | None]:
        rows, limits = self._rows, self._limits
        weights = np.maximum(weights, _LEAST_SHARE * weights.sum())
        points = np.ascontiguousarray((residuals / weights).T)
        settings = Settings(
            max_depth=depth,
            max_leaves=n_splits + 1,
            min_weight=rows.least_leaf(weights),
            max_memory=default_max_memory(),
        )
        candidates = self._candidates_for(points, weights)
        if not candidates.splits.n_splits:
            return [None]
        strategy: Callable[..., Any] = Additive
        if rows.grid.signs.any():
            strategy = partial(Monotone, _ordering(candidates, rows, points, weights))
        loss = partial(_squared_error, points, weights)
        problem = Problem(candidates.splits, loss, settings, strategy)
        control = Control(deadline=limits.deadline, n_threads=limits.n_threads)
        solution = solve(problem, control)
        if solution.status == "interrupted":
            raise KeyboardInterrupt
        if solution.status == "time_limit":
            raise OutOfTime()
        if solution.lacks_memory:
            raise MemoryError
        return candidates.questions(solution.tree)

    def _candidates_for(self, points: Floats, weights: Floats) -> Candidates:
        """Only the sets of a category with many levels depend on the residuals."""
        if self._candidates is None or self._sorts_levels:
            self._candidates = choose_candidates(
                self._rows.binned,
                SplitTarget(points, weights),
                Settings(max_depth=0, max_memory=math.inf),
                simple_sets=True,
                columns=self._only,
            )
        return self._candidates


def solved_again(
    proposals: Sequence[Sequence[Split]],
    terms: Sequence[Term],
    rows: Rows,
    limits: Limits,
) -> list[list[Split]]:
    """For a fold's rows, trees of the proposals' sizes and on their columns."""
    found: list[list[Split]] = []
    fit = None
    for tree in proposals:
        fit = _with_terms(fit, found[-1]) if fit else _main_effects(rows, terms)
        search = ExactSearch(rows, limits, {split.column for split in tree})
        depth = 1 + max(len(split.node.path) for split in tree)
        found.append(
            search.best_tree(fit, fit.residuals, tree[0].node.tree, len(tree), depth)
        )
    return [tree for tree in found if tree]


def _main_effects(rows: Rows, terms: Sequence[Term]) -> Fit:
    return Fit.of(rows, [term for term in terms if not term.node.path]).with_ridge()


def _with_terms(fit: Fit, terms: Sequence[Term]) -> Fit:
    for term, feature in zip(terms, features_of(terms, fit.rows)[1:], strict=True):
        fit = fit.extended(term, feature)
    return fit.with_ridge()


def _squared_error(points: Floats, weights: Floats) -> SquaredError:
    return SquaredError(Moments(points, weights))


def _ordering(
    candidates: Candidates, rows: Rows, points: Floats, weights: Floats
) -> Ordering:
    def mean(members: np.ndarray) -> float:
        return float(np.average(points[members, 0], weights=weights[members]))

    gaps = np.asarray(candidates.binned.has_missing)
    return Ordering(
        candidates.tests(), rows.grid.signs, gaps, points[:, 0], weights, mean
    )


def _as_terms(
    questions: Sequence[Question | None], number: int, grid: Grid
) -> list[Split]:
    """The splits of a tree that is given in preorder, with None for a leaf."""
    splits, waiting = [], [Node(number, ())]
    for question in questions:
        node = waiting.pop()
        if question is not None:
            n_cuts = max(len(grid.edges[question.column]) - 1, 1)
            cost = CHOICE_COST * math.log(n_cuts) + INTERACTION_COST * len(node.path)
            splits.append(Split(node, grid.settled(question), cost))
            waiting += reversed(splits[-1].children)
    return splits


def _removed_error(
    tree: Sequence[Term], rows: Rows, weights: Floats, residuals: Floats
) -> float:
    """The squared error that a tree removes if each leaf takes its mean."""
    removed = 0.0
    for node, split in in_preorder(tree, tree[0].node.tree):
        if split is None and (reaches := node.holds(rows).astype(np.float64)).any():
            removed += np.square(residuals @ reaches).sum() / (weights @ reaches)
    return removed


def _with_tree(
    fit: Fit, number: int, splits: Sequence[Split], residuals: Floats
) -> Fit:
    """With other splits for one tree, whose residuals these are.

    Each of its slopes moves to the new node whose rows are most like its old one's.
    """
    rows, signs = fit.rows, fit.rows.grid.signs
    homes = [
        node
        for node, _ in in_preorder(splits, number)
        if not any(signs[question.column] for question, _ in node.path)
    ]

    def moved(ramp: Term) -> Term:
        old = ramp.node.holds(rows)
        near = (node for node in homes if len(node.path) <= len(ramp.node.path))
        home = min(near, key=lambda node: rows.weights @ (node.holds(rows) != old))
        return ramp._replace(node=home if home.path else ROOT)

    own = [term for term in fit.terms if term.node.tree == number]
    added = [*splits, *(moved(term) for term in own if isinstance(term, Ramp))]
    kept = [0, *(k for k, t in enumerate(fit.terms, 1) if t.node.tree != number)]
    features = np.empty((len(kept) + len(added), len(rows)))
    fit.features.take(kept, axis=0, out=features[: len(kept)], mode="clip")
    features[len(kept) :] = features_of(added, rows)[1:]
    coefficients = np.zeros((len(fit.coefficients), len(features)))
    coefficients[:, : len(kept)] = fit.coefficients[:, kept]
    if not signs.any():  # Else the values start at zero, which is sure to be in order.
        lines = [0, *range(len(kept), len(kept) + len(splits))]
        gram = weighted_products(features[lines], fit.working_weights)
        gram += 1e-3 * fit.ridge * np.eye(len(gram))
        coefficients[:, lines] += np.linalg.lstsq(
            gram, features[lines] @ residuals.T, rcond=None
        )[0].T
    terms = (*(fit.terms[k - 1] for k in kept[1:]), *added)
    return Fit(rows, terms, features, coefficients)
