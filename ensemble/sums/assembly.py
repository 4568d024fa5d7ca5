"""From fitted terms to the trees and slopes of a model, in the target's own units."""

from dataclasses import replace
from functools import cache

import numpy as np
from skgrove.ensemble._sum import NO_TREE, Slope
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import NO_CHILD, Tree
from skgrove.tree_search.fitting.monotonicity import Monotonicity
from skgrove.tree_search.splits import Tests
from skgrove.tree_search.table.levels import forget_levels

from .losses import Floats
from .terms import Ramp, Site, Split, in_preorder, node_values, trees_of
from .values import Fit, weighted_products


def assemble(
    fit: Fit, unit: float, error_unit: float, weights: Floats
) -> tuple[Floats, list[Tree], list[Slope]]:
    """The intercept, the trees and the slopes, with all values multiplied by ``unit``.

    ``weights`` are the user's. Under them, the points of each tree and each slope
    average zero, so the intercept is the mean score.
    """
    rows, signs = fit.rows, fit.rows.grid.signs
    coefficients = fit.coefficients * unit
    intercept = coefficients[:, 0].copy()
    scores = fit.coefficients @ fit.features
    errors = rows.loss.evaluate(rows.targets, scores)[1] * weights * error_unit
    # A cut has one threshold in all trees, so that the scorecard can merge them.
    place = cache(lambda column, cut: rows.binned.place(column, cut)[0])
    trees: list[Tree] = []
    homes: dict[Site, tuple[int, int]] = {}
    for number in sorted(trees_of(fit.terms)):  # The forced tree comes first.
        nodes, splits = zip(*in_preorder(fit.terms, number), strict=True)
        homes.update({node: (len(trees), k) for k, node in enumerate(nodes)})
        tree = _bare_tree(nodes, splits, rows.binned.columns)
        for k, node in enumerate(nodes):
            reaches = node.holds(rows).astype(np.float64)
            tree.n_node_samples[k], tree.error[k] = reaches.sum(), errors @ reaches
            tree.weighted_n_node_samples[k] = weights @ reaches
            if splits[k] and not np.isnan(tree.threshold[k]):
                placed = place(splits[k].column, splits[k].question.threshold)
                tree.threshold[k], tree.threshold_decimals[k] = (
                    placed.value,
                    placed.decimals,
                )
                tree.threshold_float32[k] = placed.as_float32
        value = _with_inner_means(tree, node_values(fit.terms, nodes) @ coefficients.T)
        intercept += value[0]
        value = (value - value[0])[:, :, None]
        if signs.any():  # Rounding may have left values out of order.
            value = Monotonicity(signs).in_order(tree, value)
        trees.append(replace(tree, value=value))

    slopes = []
    for line, term in enumerate(fit.terms, 1):
        if isinstance(term, Ramp):
            within = weights * term.node.holds(rows)
            mean = float(fit.features[line] @ within / within.sum())
            # Within a node, another centre would change that node's value too.
            mean = 0.0 if term.node.path else mean
            intercept += mean * coefficients[:, line]
            rates = coefficients[:, line] / term.scale
            rates[rates * signs[term.column] < 0] = 0
            span, center = rows.grid.spans[term.column], term.center + mean * term.scale
            home = homes.get(term.node, (NO_TREE, 0))
            slopes.append(
                Slope(
                    term.column,
                    term.low,
                    term.high,
                    span[:2],
                    span.median,
                    center,
                    rates,
                    *home,
                )
            )
    return intercept, trees, slopes


def column_importances(fit: Fit) -> Floats:
    """Each column's share of the standard deviations of the columns' points.

    The points of an interaction are shared equally among its columns.
    """
    shares = np.zeros((fit.rows.grid.n_columns, len(fit.terms)))
    for place, term in enumerate(fit.terms):
        columns = list({term.column, *(q.column for q, _ in term.node.path)})
        shares[columns, place] = 1 / len(columns)
    moments = weighted_products(fit.features, fit.rows.weights)
    moments /= moments[0, 0]
    covariances = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:])
    covariances *= fit.coefficients[:, 1:].T @ fit.coefficients[:, 1:]
    spreads = np.sqrt(np.maximum((shares @ covariances * shares).sum(axis=1), 0))
    return spreads / spreads.sum() if spreads.any() else spreads


def _bare_tree(
    nodes: tuple[Site, ...], splits: tuple[Split | None, ...], columns: Columns
) -> Tree:
    """It has its tests, and knows nothing of the rows yet."""
    tests = Tests.of([split and split.question for split in splits], columns)
    children = np.full((2, len(nodes)), NO_CHILD, dtype=np.intp)
    for k, split in enumerate(splits):
        if split is not None:
            children[:, k] = [nodes.index(child) for child in split.children]
    return Tree(
        children_left=children[0],
        children_right=children[1],
        **tests._asdict(),
        threshold_float32=np.where(np.isnan(tests.threshold), np.nan, -2).astype("f4"),
        threshold_decimals=np.full(len(nodes), np.inf),
        value=np.empty(0),
        label=np.full(len(nodes), -1, dtype=np.intp),
        error=np.zeros(len(nodes)),
        n_node_samples=np.zeros(len(nodes), dtype=np.intp),
        weighted_n_node_samples=np.zeros(len(nodes)),
    )


def lone_leaf(columns: Columns) -> Tree:
    return _bare_tree((Site(0, ()),), (None,), columns)


def _with_inner_means(tree: Tree, value: Floats) -> Floats:
    weights = tree.weighted_n_node_samples
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        children = [node + 1, tree.children_right[node]]
        value[node] = weights[children] @ value[children] / weights[children].sum()
    return value


def without_unnamed_levels(
    trees: list[Tree], columns: Columns
) -> tuple[list[Tree], Columns]:
    """Keep no list of a column's many levels: they may identify training rows."""
    named: dict[int, set[int]] = {}
    for tree in trees:
        by_node = np.split(tree.level_goes_left, tree.level_offsets[1:-1])
        for column, sides in zip(tree.feature.tolist(), by_node, strict=True):
            if len(sides):
                named.setdefault(column, set()).update(
                    np.flatnonzero(sides != sides[-1])
                )
    needed = {c: np.array(sorted(codes), dtype=np.intp) for c, codes in named.items()}
    kept = [forget_levels(tree, columns, needed)[0] for tree in trees]
    return kept, forget_levels(lone_leaf(columns), columns, needed)[1]
