"""Solving each tree of a sum again, with the others fixed."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .exact import ExactSearch
from .grid import Rows
from .limits import FORCED_TREE, Limits
from .losses import Floats
from .terms import ROOT, Ramp, Split, Term, features_of, in_preorder, trees_of
from .values import NO_NOISE, Fit, weighted_products


def improvements(
    fit: Fit, limits: Limits, shrinkage: float, tolerance: float
) -> Iterator[Fit]:
    """Solve each tree again at its size with the others fixed, until none changes.

    Yields the sum after each change, with all its values refitted. A change must
    lower the error by more than the share ``tolerance``.
    """
    search = ExactSearch(fit.rows, limits, limits.free_columns(fit.terms))
    numbers = list(trees_of(fit.terms))
    seen = {frozenset(fit.terms)}
    turn = n_settled = 0
    while n_settled < len(numbers):
        better = _improved(
            search, fit, numbers[turn % len(numbers)], shrinkage, tolerance
        )
        turn, n_settled = turn + 1, n_settled + 1
        # Shrinkage depends on the terms, so changes might go in a circle.
        if better is not None and frozenset(better.terms) not in seen:
            seen.add(frozenset(better.terms))
            fit, n_settled = better, 0
            yield fit


def _improved(
    search: ExactSearch, fit: Fit, number: int, shrinkage: float, tolerance: float
) -> Fit | None:
    rows, limits, weights = fit.rows, search.limits, fit.working_weights
    limits.check_clock()
    places = list(trees_of(fit.terms).get(number, {}).values())
    if not places:
        return None
    old = [fit.terms[place] for place in places]
    lines = np.add(places, 1)
    residuals = fit.coefficients[:, lines] @ fit.features[lines] * weights
    residuals += fit.residuals
    depth = min(len(old), limits.max_depth)
    lightest = math.inf
    if number == FORCED_TREE and limits.n_forced:
        # A forced leaf may be lighter than others may, and in a sample even empty.
        lightest = min(float(weights @ leaf) for leaf in _leaves(old, rows)) * (
            1 - 1e-6
        )
        if not lightest:
            return None
    new = search.best_tree(fit, residuals, number, len(old), depth, lightest)
    if not new or {term.key for term in new} == {term.key for term in old}:
        return None
    # A constraint may keep the old tree's leaves from their means.
    if fit.order is None:
        before, after = (
            _removed_error(t, rows, weights, residuals) for t in (old, new)
        )
        rounding = 1e-9 * before + NO_NOISE * weights.sum()
        if after - before <= rounding + tolerance * fit.deviance:
            return None
    better = _with_tree(fit, limits, new, residuals).shrunk(shrinkage)
    has_slopes = any(isinstance(t, Ramp) and t.node.tree == number for t in fit.terms)
    # Only then is the error that the search has lowered the sum's own loss.
    is_sure = rows.loss.link == "identity" and fit.order is None and not has_slopes
    return better if is_sure or better.deviance < fit.deviance else None


def _leaves(tree: Sequence[Term], rows: Rows) -> Iterator[Floats]:
    """For each leaf, 1 at its rows and 0 at the others."""
    for node, split in in_preorder(tree, tree[0].node.tree):
        if split is None:
            yield node.holds(rows).astype(np.float64)


def _removed_error(
    tree: Sequence[Term], rows: Rows, weights: Floats, residuals: Floats
) -> float:
    """The squared error that a tree removes if each leaf takes its mean."""
    leaves = (leaf for leaf in _leaves(tree, rows) if leaf.any())
    return sum(np.square(residuals @ leaf).sum() / (weights @ leaf) for leaf in leaves)


def _with_tree(
    fit: Fit, limits: Limits, splits: Sequence[Split], residuals: Floats
) -> Fit:
    """With other splits for one tree, whose residuals these are.

    Each of its slopes moves to the new node whose rows are most like its old one's.
    """
    rows, signs, number = fit.rows, fit.rows.grid.signs, splits[0].node.tree

    def moved(ramp: Term) -> Term:
        old = ramp.node.holds(rows)
        near = (
            node
            for node, _ in in_preorder(splits, number)
            if len(node.path) <= len(ramp.node.path)
            and node.may_have_slopes(signs)
            and limits.allowed_below(node, len(signs))[ramp.column]
        )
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
