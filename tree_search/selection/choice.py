"""From the folds' scores to one search, one size and one amount of shrinkage.

The constants were chosen on the tuning half of the benchmarks' raw tables.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.training import Training

SHRINKAGES = np.array([0.0, 2.0, 5.0, 10.0, 20.0, 40.0, 80.0, 160.0])
"""The amounts that are tried, in rows."""

_FROM_USUAL_SHRINKAGE = np.square(np.arange(len(SHRINKAGES)) - 4.7)
"""The squared distance in the grid from about 30 rows, which suits most tables."""

_LEAF_PENALTY = 3.5
"""A leaf's penalty, in noise variances times the logarithm of the number of splits."""

_PENALISED_WEIGHT = 1.5
"""What the penalised training error counts for, if the held-out error counts 1."""

_CLEAR_ERRORS = 3
"""A size that is so many standard errors behind the best is clearly worse."""


class Choice(NamedTuple):
    """Positions among the sizes and the amounts, and the folds' scores there."""

    size: int
    amount: int
    scores: NDArray[np.float64]


def choose_by_score(
    scores: NDArray[np.float64], is_allowed: NDArray[np.bool_]
) -> Choice:
    """The best mean score at an allowed size. Their shape is (folds, sizes, amounts).

    Ties go to the smallest size, and then to the most usual shrinkage.
    """
    means = scores.mean(axis=0)
    is_best = means >= means[is_allowed].max() - 1e-12 * np.ptp(means)
    is_best &= is_allowed[:, None]
    size = int(is_best.any(axis=1).argmax())
    amount = int(np.where(is_best[size], _FROM_USUAL_SHRINKAGE, np.inf).argmin())
    return Choice(size, amount, scores[:, size, amount])


def choose_with_handicaps(
    scores: NDArray[np.float64],
    handicaps: NDArray[np.float64],
    is_allowed: NDArray[np.bool_],
) -> Choice:
    """The best mean score less its size's handicap, unless the folds clearly disagree.

    Among many noisy scores, a large tree's is often the best by luck alone.
    """
    shortfalls = choose_by_score(scores, is_allowed).scores[:, None, None] - scores
    errors = shortfalls.std(axis=0) / math.sqrt(max(len(scores) - 1, 1))
    is_close = (shortfalls.mean(axis=0) <= _CLEAR_ERRORS * errors).any(axis=1)
    size, amount, _ = choose_by_score(
        scores - handicaps[:, None], is_allowed & is_close
    )
    return Choice(size, amount, scores[:, size, amount])


def variances_of(tree: Tree) -> tuple[float, float]:
    """The mean squared error within a tree's leaves, in the units of the score.

    The first figure is over all of its rows. The second is a sum over its tests, of
    that error among the rows that each one divides.
    """
    weights, (_, n_outputs, n_classes) = tree.weighted_n_node_samples, tree.value.shape
    below = tree.impurity * weights / (2 if n_classes == 2 else n_outputs)
    tests = np.flatnonzero(~tree.is_leaf)
    for node in tests[::-1].tolist():
        below[node] = below[node + 1] + below[tree.children_right[node]]
    return below[0] / weights[0], (below[tests] / weights[tests]).sum()


def choose_with_penalty(
    scores: NDArray[np.float64],
    training_errors: NDArray[np.float64],
    variances: NDArray[np.float64],
    is_allowed: NDArray[np.bool_],
    whole: Training,
) -> Choice:
    """Steady the held-out squared error with a second estimate of it.

    The best of many noisy scores is often a needlessly large tree, and the folds' trees
    are not those of all the rows. So each size's mean squared error on all the rows
    counts too, with a penalty on leaves like that of an information criterion. If
    there was no time for any fold, that estimate decides alone.

    A test among noisy rows gains more by chance. So a size pays by its tests' own
    ``variances`` if those are above the table's.
    """
    if not len(scores):
        alone = -np.broadcast_to(training_errors[:, None], (1, *scores.shape[1:]))
        chosen = choose_with_penalty(
            alone, training_errors, variances, is_allowed, whole
        )
        return chosen._replace(scores=np.empty(0))
    errors, target = -scores.mean(axis=0), whole.target.for_splits
    n_rows = target.weights.sum() / weight_of_a_row(target.weights)
    per_variance = 1 / math.sqrt(max(target.n_slots - 1, 1)) / n_rows
    noise = max(errors.min(), 0) * per_variance
    per_noise = _LEAF_PENALTY * math.log(max(whole.candidates.splits.n_splits, 2))
    noises = np.maximum(
        noise * np.arange(len(errors)), (variances - variances[0]) * per_variance
    )
    penalised, per_leaf = training_errors + per_noise * noises, per_noise * noise
    blend = errors + noise * _FROM_USUAL_SHRINKAGE / 2
    blend += _PENALISED_WEIGHT * penalised[:, None]
    tie = 1e-12 * abs(errors[0, 0])
    # The penalty assumes independent rows. Where the folds clearly disagree, they win.
    best = choose_by_score(scores, is_allowed).scores
    margin = 2 * best.std() + _LEAF_PENALTY * per_leaf + tie
    blend[errors > margin - best.mean()] = np.inf
    blend[~is_allowed] = np.inf
    is_least = blend <= blend.min() + tie
    size, amount = divmod(int(is_least.argmax()), len(SHRINKAGES))
    return Choice(size, amount, scores[:, size, amount])


def prefers_wider(narrow: Choice, wider: Choice) -> bool:
    """A wider search also fits more noise, so it must show that it does better.

    It gains two standard errors, or it loses nothing with a quarter fewer leaves.
    """
    gains = wider.scores - narrow.scores
    error = gains.std() / math.sqrt(max(len(gains) - 1, 1))
    is_far_smaller = wider.size + 1 <= 0.75 * (narrow.size + 1)
    rounding = 1e-12 * np.abs(narrow.scores).max()
    return bool(gains.mean() + rounding >= (0 if is_far_smaller else 2 * error))


def weight_of_a_row(weights: NDArray[np.float64]) -> float:
    """Whole numbers from 1 up are counts of rows. Other weights have no unit.

    For them, the total weight stands for Kish's effective number of rows.
    """
    are_counts = weights.min() == 1 and (weights == np.rint(weights)).all()
    return 1.0 if are_counts else float(weights @ (weights / weights.sum()))
