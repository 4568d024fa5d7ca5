"""Labels that keep a limit in the population, with a stated confidence.

Some of the rows that the rate counts are held out. The search sees only the others, and
so does the choice of a sequence of labellings of its tree, from the safest to the most
accurate. These are tested in turn on the held-out rows, until one fails. A wrong pass
needs the first labelling that breaks the limit to pass, so the whole sequence has the
risk of one test (Angelopoulos, Bates, Candès, Jordan and Lei, "Learn then Test", 2021).

A gap between groups can also be too wide the other way. That is tested along the same
sequence from its other end, and the two directions share the risk.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm
from skgrove.tree_search._messages import warn
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.fitting.assembly import find_leaves
from skgrove.tree_search.fitting.rate_tests import Sample, lead_p_value, recall_p_value
from skgrove.tree_search.fitting.refitting import refit_tree
from skgrove.tree_search.fitting.targets.labelled import RateClasses
from skgrove.tree_search.solver.strategies.labelled.rows import Floats
from skgrove.tree_search.table import Table

_ONE_ROW_IN = 2
"""One in so many of the counted rows is held out."""

_SPARE_ERRORS = 2.0
"""The search aims this many standard errors inside what the test needs, since its tree
does better on its own rows than on others."""

_SHARE_OF_RISK_AHEAD = 2 / 3
"""The direction in which accuracy pushes a gap gets this share of the risk."""

_LEAST_SHARE_OF_LIMIT = 0.1
"""The search is slow, and finds little, if it is left no gap or no misses at all."""

_ROWS_ADDED_TO_LEAF = 0.5
"""A leaf in which the search saw no counted row may still get some."""

_MOST_LEAVES_TO_FLIP = 10
_MOST_ROWS = 2**31


class Certification:
    """Splits the rows of a fit, and labels the leaves once the search has ended.

    ``make_target`` takes a constraint and each row's weight.
    """

    def __init__(
        self,
        constraint: RateConstraint,
        make_target: Callable[[RateConstraint, Floats], RateClasses],
        weights: Floats,
    ) -> None:
        self._constraint, self._make_target = constraint, make_target
        self._limit, self._risk = float(constraint.limit), constraint.risk()
        self.whole = whole = make_target(constraint, weights)
        """The target of all the rows."""
        self._searched: dict[int, NDArray[np.intp]] = {}
        self._held_out: dict[int, NDArray[np.intp]] = {}
        """The counted rows of each group, by its sign in the rate."""
        self._factors = np.ones(len(weights))
        """The searched rows of a group take on the weight of its held-out ones."""
        # A row's place in the table alone decides its part, whatever its values are.
        draws = np.random.RandomState(0).random_sample(len(weights))[whole.kept]
        for sign, counted in whole.goal.counted_weights().items():
            rows = np.flatnonzero(counted)
            self._check_weights(counted[rows])
            rows = rows[draws[rows].argsort()]
            held_out, searched = np.split(rows, [len(rows) // _ONE_ROW_IN])
            self._held_out[sign], self._searched[sign] = held_out, searched
            self._factors[whole.kept[held_out]] = 0
            self._factors[whole.kept[searched]] = _ONE_ROW_IN / (_ONE_ROW_IN - 1)
        self._check_row_counts()
        self._stricter = type(constraint)(self._limit_of_search())

    def search_target(self, weights: Floats) -> RateClasses:
        """The target of a search. Folds lack the held-out rows, and skip the test."""
        target = self._make_target(self._stricter, weights * self._factors)
        if weights[self._factors == 0].any():
            target.certification = self
        return target

    def certified(
        self, tree: Tree, table: Table, shrinkage: float
    ) -> tuple[Tree, NDArray[np.intp]]:
        """The tree with safe labels and all the rows' values; and the rows' leaves."""
        whole = self.whole
        leaves = find_leaves(tree, table)[whole.kept]
        labels = np.zeros(tree.node_count, dtype=np.intp)
        places = tree.is_leaf.cumsum() - 1
        labels[tree.is_leaf] = self._labels(places[leaves], tree.n_leaves)
        tree = refit_tree(tree, leaves, whole, shrinkage, None, labels)
        # Even a leaf that no row reaches must keep the label that was tested.
        label = np.where(tree.is_leaf, labels ^ whole.flip, tree.label)
        return replace(tree, label=label), leaves

    def _labels(self, leaves: NDArray[np.intp], n_leaves: int) -> NDArray[np.intp]:
        """The most accurate labels that pass. ``leaves`` count from the left."""
        goal = self.whole.goal
        sequence, direction = self._sequence(leaves, n_leaves)
        held_out = [leaves[rows] for rows in self._held_out.values()][::direction]
        counts = [np.bincount(own, None, n_leaves) for own in held_out]
        samples = [[(int(x @ own), int(x.sum())) for x in counts] for own in sequence]
        end = len(list(takewhile(self._is_not_too_high, samples)))
        start = len(samples) - len(list(takewhile(self._is_not_too_low, samples[::-1])))
        passed = list(sequence[start:end])
        safe = [np.full(n_leaves, label) for label in goal.safe_labels()]
        errors = goal.rows.sums_by(leaves, n_leaves) @ goal.errors.T
        return min(safe + passed, key=lambda x: errors[np.arange(n_leaves), x].sum())

    def _sequence(
        self, leaves: NDArray[np.intp], n_leaves: int
    ) -> tuple[NDArray[np.intp], int]:
        """Labellings of falling error, and whether their rates rise (1) or fall (-1).

        Nothing here may depend on the held-out rows.
        """
        goal, factors = self.whole.goal, self._factors[self.whole.kept]
        rows = goal.rows._replace(amounts=goal.rows.amounts * factors)
        errors = rows.sums_by(leaves, n_leaves) @ goal.errors.T
        moves = np.zeros(n_leaves)
        for sign, searched in self._searched.items():
            counts = np.bincount(leaves[searched], None, n_leaves) + _ROWS_ADDED_TO_LEAF
            moves += sign * counts / counts.sum()
        options = _labellings(errors[:, 1] - errors[:, 0], moves, goal.window)
        rates, totals = (
            options @ moves,
            errors[np.arange(n_leaves), options].sum(axis=1),
        )
        is_falling = self._constraint.compares_groups and rates[totals.argmin()] < 0
        direction = -1 if is_falling else 1
        order = np.lexsort([totals, direction * rates])
        of_one_label = errors.sum(axis=0)[goal.safe_labels()].min()
        to_beat = np.minimum.accumulate(np.append(of_one_label, totals[order]))[:-1]
        return options[order[totals[order] < to_beat * (1 - 1e-12)]], direction

    def _is_not_too_high(self, samples: list[Sample]) -> bool:
        """Whether the first group's lead, or the share of misses, passes its test."""
        if not self._constraint.compares_groups:
            return recall_p_value(samples[0], self._limit) <= self._risk
        risk = _SHARE_OF_RISK_AHEAD * self._risk
        return lead_p_value(samples[0], samples[1], self._limit, risk) <= risk

    def _is_not_too_low(self, samples: list[Sample]) -> bool:
        if not self._constraint.compares_groups:
            return True
        risk = (1 - _SHARE_OF_RISK_AHEAD) * self._risk
        return lead_p_value(samples[1], samples[0], self._limit, risk) <= risk

    def _limit_of_search(self) -> float:
        """A stricter limit, with which the search's own labels are likely to pass."""
        limit, compares_groups = self._limit, self._constraint.compares_groups
        if limit == compares_groups:  # Every tree keeps it.
            return limit
        share = 0.5 if compares_groups else limit
        variance = sum(share * (1 - share) / len(x) for x in self._held_out.values())
        room, error = limit if compares_groups else 1 - limit, math.sqrt(variance)
        needed = room - max(norm.isf(self._risk), 0) * error
        room = max(
            needed - _SPARE_ERRORS * error, needed / 2, _LEAST_SHARE_OF_LIMIT * room
        )
        return float(room if compares_groups else 1 - room)

    def _check_weights(self, weights: Floats) -> None:
        if weights.min() < weights.max():
            raise ValueError(
                "confidence cannot be used with a sample_weight that differs among the "
                "rows of one rate: its test counts rows. Use class_weight or "
                "cost_matrix or, if the weights are counts, repeat the rows."
            )

    def _check_row_counts(self) -> None:
        """Refuse so few rows that not even the best result on them would pass."""
        constraint = self._constraint

        def could_pass(n_rows: int) -> bool:
            samples, tests = (
                [(n_rows, n_rows)] * 2,
                (self._is_not_too_high, self._is_not_too_low),
            )
            return n_rows > 0 and all(test(samples) for test in tests)

        sign = min(self._held_out, key=lambda sign: len(self._held_out[sign]))
        if could_pass(len(self._held_out[sign])):
            return
        if self._limit == (not constraint.compares_groups):
            raise ValueError(
                f"No number of rows can show that {constraint!r} holds in the "
                "population. Loosen the limit, or leave out confidence."
            )
        n_held_out = len(self._held_out[sign])
        needed = bisect_left(range(_MOST_ROWS), True, n_held_out + 1, key=could_pass)
        rows = "rows" if constraint.counts_negatives else "rows of the positive class"
        owner = "y"
        if constraint.compares_groups:
            rows += " in each group"
            owner = f"the group {self.whole.group_names[sign < 0]!r}"
        raise ValueError(
            f"{constraint!r} needs at least {needed * _ONE_ROW_IN} {rows}, but {owner} "
            f"has {n_held_out + len(self._searched[sign])}. Use more rows, a looser "
            "limit or a lower confidence."
        )


def warn_of_one_label(model: Any) -> None:
    """If a classifier with a ``confidence`` predicts only one class, say why."""
    if getattr(model.constraint, "confidence", None) is None or model.max_depth == 0:
        return
    if len(set(model.tree_.label[model.tree_.is_leaf].tolist())) == 1:
        warn(
            f"No tree that beats a single leaf could be shown to keep "
            f"{model.constraint!r}, so all rows get the same class. Try more rows, a "
            "looser limit, a lower confidence or a larger min_sup."
        )


def _labellings(
    costs: Floats, moves: Floats, window: tuple[float, float]
) -> NDArray[np.intp]:
    """Good labellings, given what a positive label adds to each leaf's error and rate.

    They are the best labels under each Lagrange multiplier and, around the cheapest of
    those that are nearest to the window, all labels of the most doubtful leaves.
    """
    turns = np.unique(np.append(-costs[moves != 0] / moves[moves != 0], 0))
    reach = 1 + np.abs(turns).max()
    ends = np.concatenate([[-2 * reach], turns, [2 * reach]])
    values = costs + (ends[:-1] + ends[1:])[:, None] / 2 * moves
    best = (values < 0).astype(np.intp)
    rates = best @ moves
    nearest = np.lexsort([best @ costs, np.abs(rates - rates.clip(*window))])[0]
    doubtful = np.abs(values[nearest]).argsort(kind="stable")[:_MOST_LEAVES_TO_FLIP]
    flipped = np.tile(best[nearest], (2 ** len(doubtful), 1))
    flipped[:, doubtful] = (
        np.arange(len(flipped))[:, None] >> np.arange(len(doubtful)) & 1
    )
    return np.vstack([best, flipped])
