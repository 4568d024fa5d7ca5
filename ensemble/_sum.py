"""Trees and slopes that are added up, in a tree sum or an averaged ensemble."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._format import PlainPickle
from skgrove.tree_search._tree import NO_CHILD, Tree
from skgrove.tree_search.export._model import Model
from skgrove.tree_search.table import Table

NO_TREE = -1


@dataclass(frozen=True, eq=False)
class Slope(PlainPickle):
    """A term that adds ``rates * (clip(x, low, high) - center)`` to the score.

    Attributes
    ----------
    column : int
        The position of ``x``, which is a numeric column.
    low, high : float
        The range of the slope, beyond which it is flat. It lies within ``span``.
    span : tuple of float
        The column's range in training, less any far outliers.
    fill : float
        What a missing value counts as: the column's median in training.
    center : float
        Where the slope adds nothing.
    rates : ndarray of shape (n_scores,)
        The points for one unit of ``x``.
    tree, node : int
        The slope holds only for rows that pass through this node of this one of
        ``trees_``. If ``tree`` is -1, it holds for all rows.
    """

    column: int
    low: float
    high: float
    span: tuple[float, float]
    fill: float
    center: float
    rates: NDArray[np.float64]
    tree: int = NO_TREE
    node: int = 0

    @property
    def fill_in_range(self) -> float:
        return min(max(self.fill, self.low), self.high)

    def distances(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """What ``rates`` is multiplied by."""
        filled = np.where(np.isnan(values), self.fill, values)
        return filled.clip(self.low, self.high) - self.center

    def nodes_in(self, tree: Tree) -> NDArray[np.bool_]:
        """Whether each node of the slope's tree is its node, or lies below it."""
        last = self.node
        while tree.children_right[last] != NO_CHILD:
            last = tree.children_right[last]
        nodes = np.arange(tree.node_count)
        return (nodes >= self.node) & (nodes <= last)

    def rates_by_node(self, tree: Tree) -> NDArray[np.float64]:
        """Shape (nodes, scores), with zeros where the slope does not hold."""
        return self.nodes_in(tree)[:, None] * self.rates


class ScoringTree(NamedTuple):
    model: Model
    points: NDArray[np.float64]
    """Shape (nodes, scores): what each leaf adds."""


@dataclass(frozen=True)
class Sum:
    """What the exports compute. The scores are the intercept, the trees and the slopes,
    added in that order as ``predict`` adds them, so that ties fall the same way."""

    feature_names: list[str]
    trees: Sequence[ScoringTree]
    slopes: Sequence[Slope] = ()
    intercept: NDArray[np.float64] | None = None
    link: str = "identity"
    """Or "log", "softmax" or "logit", whose one score is for the second class."""
    classes: NDArray[Any] | None = None
    """``predict`` gives the first of those with the highest score."""

    @property
    def n_scores(self) -> int:
        if self.intercept is None:
            return self.trees[0].points.shape[1]
        return len(self.intercept)

    def parts(
        self, table: Table, leaves: Sequence[NDArray[np.intp]]
    ) -> Iterator[NDArray[np.float64]]:
        """The rows' points from each tree and then each slope, given their leaves."""
        for tree, own in zip(self.trees, leaves, strict=True):
            yield tree.points.take(own, axis=0)
        for slope in self.slopes:
            rates = slope.rates
            if slope.tree != NO_TREE:
                by_node = slope.rates_by_node(self.trees[slope.tree].model.tree)
                rates = by_node.take(leaves[slope.tree], axis=0)
            yield rates * slope.distances(table.column(slope.column))[:, None]
