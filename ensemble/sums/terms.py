"""The terms of a sum while it is being fitted, and their values on rows."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.splits import Question

from .grid import Rows
from .losses import Floats

_SLOPE_SCALE = 1.1
"""A slope's effect over so many standard deviations is penalised as a split's is."""

_LEAST_VARIANCE = 0.03
"""Of a slope from 0 to 1. One that few rows are on must not escape the penalty."""

Path = tuple[tuple[Question, bool], ...]
"""The questions above a node, each with whether the way there goes left."""


class Site(NamedTuple):
    """A node of one of the sum's trees, at which a term can stand."""

    tree: int
    path: Path

    def child(self, question: Question, is_left: bool) -> "Site":
        return Site(self.tree, (*self.path, (question, is_left)))

    def may_have_slopes(self, signs: NDArray[np.intp]) -> bool:
        """Below a test of a monotone column, a slope could make the sum jump back."""
        return not any(signs[question.column] for question, _ in self.path)

    def holds(self, rows: Rows) -> NDArray[np.bool_]:
        """Whether each row reaches the node."""
        reaches = np.ones(len(rows), dtype=bool)
        for question, is_left in self.path:
            reaches &= rows.goes_left(question) == is_left
        return reaches


ROOT = Site(-1, ())
"""Where a slope is that belongs to no tree, and where a new tree starts."""


class Split(NamedTuple):
    """Its feature is 1/2 on the left of the node, -1/2 on the right, and 0 elsewhere.

    So its coefficient is the difference that it makes, and a penalty draws each node
    towards its parent.
    """

    node: Site
    question: Question
    cost: float
    """The gain that the freedom to choose it would have given on noise."""

    @property
    def column(self) -> int:
        return self.question.column

    @property
    def key(self) -> Hashable:
        """Terms with the same key have the same feature."""
        return self.node.path, self.question

    @property
    def children(self) -> tuple[Site, Site]:
        return self.node.child(self.question, True), self.node.child(
            self.question, False
        )

    def on(self, rows: Rows) -> Floats:
        """The feature, were all rows in the node."""
        halves = np.where(rows.grid.sides(self.question), 0.5, -0.5)
        return halves.take(rows.bins(self.column))


class Ramp(NamedTuple):
    """A slope. Its feature is the column, clipped and standardised, within the node."""

    node: Site
    column: int
    low: float
    high: float
    cost: float
    center: float = 0.0
    scale: float = 1.0

    @property
    def key(self) -> Hashable:
        return self.node.path, self.column, self.low, self.high

    def on(self, rows: Rows) -> Floats:
        """The feature, were all rows in the node."""
        values = rows.numbers(self.column).clip(self.low, self.high)
        values -= self.center
        values /= self.scale
        return values

    def standardised(self, rows: Rows, weights: Floats) -> "Ramp":
        """For these weights, which are zero outside the node."""
        width = self.high - self.low
        shares = self._replace(center=self.low, scale=width).on(rows)
        total = weights.sum()
        mean = float(shares @ weights / total)
        variance = float(np.square(shares - mean) @ weights / total)
        scale = _SLOPE_SCALE * width * max(variance, _LEAST_VARIANCE) ** 0.5
        return self._replace(center=self.low + mean * width, scale=scale)


Term = Split | Ramp
"""In a list of terms, a split comes before all those that lie below it."""


def features_of(terms: Sequence[Term], rows: Rows) -> Floats:
    """A line of ones, then a line for each term."""
    features = np.empty((len(terms) + 1, len(rows)))
    features[0] = 1
    for term, line in zip(terms, features[1:], strict=True):
        line[:] = term.on(rows)
        if term.node.path:
            line *= term.node.holds(rows)
    return features


def trees_of(terms: Sequence[Term]) -> dict[int, dict[Site, int]]:
    """For each tree, the place in ``terms`` of the split at each of its inner nodes."""
    trees: dict[int, dict[Site, int]] = {}
    for place, term in enumerate(terms):
        if isinstance(term, Split):
            trees.setdefault(term.node.tree, {})[term.node] = place
    return trees


def in_preorder(
    terms: Sequence[Term], tree: int
) -> Iterator[tuple[Site, Split | None]]:
    """Each node of a tree with its split, which is None at a leaf."""
    splits = {term.node: term for term in terms if isinstance(term, Split)}
    waiting = [Site(tree, ())]
    while waiting:
        node = waiting.pop()
        yield node, splits.get(node)
        if node in splits:
            waiting += reversed(splits[node].children)


def node_values(terms: Sequence[Term], nodes: Sequence[Site]) -> Floats:
    """Shape (nodes, 1 + terms): each coefficient's share in each node's value."""
    places = {t.node: k for k, t in enumerate(terms, 1) if isinstance(t, Split)}
    shares = np.zeros((len(nodes), len(terms) + 1))
    for line, (tree, path) in zip(shares, nodes, strict=True):
        for depth, (_, is_left) in enumerate(path):
            line[places[Site(tree, path[:depth])]] = is_left - 0.5
    return shares


def renumbered(terms: Sequence[Term], tree: int) -> list[Term]:
    """The terms of one tree, under another number."""
    return [term._replace(node=term.node._replace(tree=tree)) for term in terms]
