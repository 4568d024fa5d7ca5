"""Whole trees that growth starts from or may take, where single splits show nothing."""

import math
from collections.abc import Sequence
from dataclasses import replace

from .exact import ExactSearch
from .grid import Rows
from .growth import gains_of
from .limits import FORCED_TREE, Limits
from .terms import Split, Term, features_of
from .values import Fit

_DEEPEST_PROPOSAL = 3


def forced_tree(rows: Rows, limits: Limits) -> list[Split]:
    """The forced splits, with the best tests where they leave a choice.

    The deadline does not count, since any model that is returned must have them.
    """
    if not (limits.requests and (forced := limits.requests.forced)):
        return []
    columns = {node.column for node in forced.nodes()}
    search = ExactSearch(rows, replace(limits, deadline=math.inf), columns)
    fit = Fit.of(rows, [])
    return search.best_tree(
        fit, fit.residuals, FORCED_TREE, limits.n_forced, forced.depth, lightest=0.0
    )


def propose_trees(
    rows: Rows, limits: Limits, terms: Sequence[Term], least_gain: float
) -> list[list[Split]]:
    """Trees for what the main effects of ``terms`` leave, while they beat chance.

    They find interactions such as XOR. Each must gain ``least_gain`` for each split.
    """
    search = ExactSearch(rows, limits, limits.free_columns(terms))
    most = min(limits.max_trees, max(limits.max_terms // 3, 1))
    deepest = min(limits.max_depth, limits.max_terms, _DEEPEST_PROPOSAL)
    # The best of many useless splits gains about twice the logarithm of their number.
    n_splits = max(rows.grid.starts[-1] - 2 * rows.grid.n_columns, 2)
    chance = 2 * math.log(n_splits) + 2 * (len(rows.targets) - 1)
    # If growth has found nothing more, any gain is worth a place.
    has_stalled = len(terms) < limits.max_terms
    found: list[list[Split]] = []
    fit, depth = _main_effects(rows, terms), 2
    while len(found) < most and depth <= deepest:
        size = min(2**depth - 1, limits.max_terms)
        number = limits.max_terms + len(found)  # No tree of the sum has it.
        tree = search.best_tree(fit, fit.residuals, number, size, depth)
        features = features_of(tree, rows)[1:]
        gain = gains_of(fit, features, [len(tree)])[0] if len(tree) > 1 else 0
        is_real = gain > len(tree) * max(chance, least_gain)
        if is_real or (gain > 1e-6 and has_stalled and not found):
            found.append(tree)
            fit = _with_terms(fit, tree)
        else:
            depth += 1
    return found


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
