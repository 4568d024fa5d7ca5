"""Greedy trees over the edges of all bins, and over the levels sorted at each node."""

import heapq
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import Settings
from skgrove.tree_search.splits import _greedy, edges
from skgrove.tree_search.splits.binned_table import BinnedTable
from skgrove.tree_search.splits.categories import Category
from skgrove.tree_search.splits.questions import Question
from skgrove.tree_search.splits.target import SplitTarget

NodeErrors = Callable[[NDArray[np.intp], NDArray[np.intp]], NDArray[np.float64]]
"""The objective's error of each node of a tree in preorder, as a leaf, given each row's
leaf and the number after each node's last descendant."""

_SMALL_TREE = 32
"""Up to this many leaves, a tree's tests are all candidates, whatever the penalty."""

_MAX_TIED_CUTS = 4
"""How many of a node's equally good thresholds become candidates while the tree is
small: other builders of greedy trees break ties in other ways."""

_MAX_SETS = 256
"""Each set of levels is one more column for the search. A tree that has this many goes
on with single levels."""

_SECONDS_PER_TEST = 8e-5
"""About what is still to be done with each test once the time is up: pruning it, and
placing its threshold. A deep tree stops growing that much sooner."""


@dataclass
class GreedyTree:
    """Node 0 is the root, and a node's rows are a span of ``rows``.

    It is a valid tree at every moment of its growth.
    """

    rows: NDArray[np.int32]
    spans: list[tuple[int, int]]
    tests: dict[int, tuple[Question, int]] = field(default_factory=dict)
    """By node: its question, and its left child. The right child is the next node."""
    ties: list[Question] = field(default_factory=list)

    def preorder(self) -> list[int]:
        nodes, waiting = [], [0]
        while waiting:
            nodes.append(node := waiting.pop())
            if node in self.tests:
                left = self.tests[node][1]
                waiting += left + 1, left
        return nodes

    def questions(self) -> list[Question | None]:
        """In preorder, with None for a leaf."""
        return [self.tests[n][0] if n in self.tests else None for n in self.preorder()]

    def errors(self, node_errors: NodeErrors) -> dict[int, float]:
        """Each node's error as a leaf, in preorder."""
        nodes = self.preorder()
        starts, stops = np.array([self.spans[node] for node in nodes]).T
        in_leaf = np.where([node in self.tests for node in nodes], 0, stops - starts)
        leaves = np.empty(len(self.rows), dtype=np.intp)
        leaves[self.rows] = np.repeat(np.arange(len(nodes)), in_leaf)
        errors = node_errors(leaves, starts.searchsorted(stops))
        return dict(zip(nodes, errors.tolist(), strict=True))

    def prune(self, node_errors: NodeErrors, penalty: float) -> float:
        """Give the least cost of any pruning; in a large tree, drop the other tests."""
        is_large = len(self.tests) >= _SMALL_TREE
        costs: dict[int, float] = {}
        for node, error in reversed(self.errors(node_errors).items()):
            costs[node] = error + penalty
            if node in self.tests:
                left = self.tests[node][1]
                if costs[left] + costs[left + 1] < costs[node]:
                    costs[node] = costs[left] + costs[left + 1]
                elif is_large:
                    del self.tests[node]
        return costs[0]


class Grower:
    """Grows the trees of one table into ``trees``, the split of most gain first."""

    def __init__(
        self,
        binned: BinnedTable,
        target: SplitTarget,
        settings: Settings,
        node_errors: NodeErrors | None,
    ) -> None:
        self.trees: list[GreedyTree] = []
        self._binned, self._target = binned, target
        self._settings, self._node_errors = settings, node_errors

    def prepare(self, with_order: list[int], categories: dict[int, Category]) -> None:
        """The trees ask the table's bits, thresholds of the columns ``with_order``, and
        sets of the categories' levels."""
        binned, reader = self._binned, self._binned.reader
        n_bits = len(binned.bit_tests.columns)
        n_features = n_bits + len(with_order) + len(categories) + 1
        node = _greedy.NodeGains(
            reader.clock, self._target, n_features, self._settings.min_sup
        )
        # Thresholds come first: one is refined only if it is the best cut so far.
        finders: list[_greedy.Finder] = []
        if with_order:
            columns = np.array(with_order, dtype=np.intp)
            own = [binned.binned_columns[column] for column in with_order]
            self._thresholds = _greedy.ThresholdFinder(node, reader, columns, own)
            finders.append(self._thresholds)
        if n_bits:
            finders.append(
                _greedy.BitFinder(node, reader, binned.bit_tests, binned.bits)
            )
        if categories:
            self._levels = _greedy.LevelFinder(node, reader, list(categories.values()))
            finders.append(self._levels)
        self._splitter = _greedy.Splitter(node, reader, finders, edges.SHORT_TABLE_ROWS)
        self._categories, self._n_asked = categories, Counter[int]()
        self._places = {column: place for place, column in enumerate(categories)}

    def grow(self, entropy: bool) -> None:
        """Add the tree for entropy, or for squared error (for classes, Gini's)."""
        splitter, settings = self._splitter, self._settings
        splitter.start_tree(entropy)
        tree = GreedyTree(splitter.rows, [(0, len(splitter.rows))])
        self.trees.append(tree)
        most_tests = (settings.max_leaves or math.inf) - 1
        waiting: list[tuple[float, int, int, Question]] = []
        n_sets, next_review = 0, _SMALL_TREE
        n_reserved = len(self.trees[0].tests)

        def consider(node: int, depth: int) -> None:
            start, stop = tree.spans[node]
            if depth == settings.max_depth or stop - start < 2 * settings.min_sup:
                return
            if self._categories:
                self._levels.tries_sets = n_sets < _MAX_SETS
            if cuts := splitter.best_cuts(start, stop):
                question = self._question(*cuts[0])
                heapq.heappush(waiting, (-cuts[0][1], node, depth, question))
                if len(tree.tests) < _SMALL_TREE:
                    tied = (cut for cut in cuts[1:_MAX_TIED_CUTS] if cut[0] % 2 == 0)
                    tree.ties += (self._question(*cut) for cut in tied)

        if most_tests:
            consider(0, 0)
        while waiting:
            _, node, depth, question = heapq.heappop(waiting)
            (start, stop), left = tree.spans[node], len(tree.spans)
            sides = question.level_sides(self._binned.columns)
            own = self._binned.binned_columns.get(question.column)
            middle = splitter.divide(start, stop, question, sides, own)
            tree.spans += (start, middle), (middle, stop)
            tree.tests[node] = question, left
            if len(tree.tests) == most_tests:
                break
            if len(tree.tests) > n_reserved:
                self._binned.reader.reserve(_SECONDS_PER_TEST)
            n_sets += len(question.levels) > 1
            consider(left, depth + 1)
            consider(left + 1, depth + 1)
            if len(tree.tests) == next_review:
                next_review *= 4
                waiting[:] = self._worth_splitting(tree, waiting)

    def _worth_splitting(
        self, tree: GreedyTree, waiting: list[tuple[float, int, int, Question]]
    ) -> list[tuple[float, int, int, Question]]:
        """No split can save more than a node's error, and it costs a penalty."""
        penalty = self._settings.leaf_penalty
        if not penalty or self._node_errors is None:
            return waiting
        errors = tree.errors(self._node_errors)
        return sorted(entry for entry in waiting if errors[entry[1]] > penalty)

    def _question(
        self, feature: int, gain: float, sweep: int, threshold: float
    ) -> Question:
        column, is_set = divmod(feature, 2)
        if not is_set:
            self._n_asked[column] += 1
            if self._n_asked[column] == edges.SPARE_EDGES and self._must_fit_bytes(
                column
            ):
                self._thresholds.keep_to_edges(column)
            return Question(column, threshold, bool(sweep))
        sides = self._levels.left_groups(self._places[column], sweep, int(threshold))
        return self._categories[column].question(*sides)

    def _must_fit_bytes(self, column: int) -> bool:
        """Only the solver's histograms can hold a large table."""
        own = self._binned.binned_columns
        n_cells = self._binned.n_rows * len(own)
        return column in own and n_cells > edges.LARGE_TABLE_CELLS

    def finish(self) -> list[GreedyTree]:
        """Free the working memory. Give the trees, pruned if large, the best first."""
        for name in "_splitter", "_thresholds", "_levels":
            vars(self).pop(name, None)
        trees, penalty = self.trees[::-1], self._settings.leaf_penalty
        node_errors = self._node_errors
        must_prune = penalty and any(len(tree.tests) >= _SMALL_TREE for tree in trees)
        differ = len(trees) == 2 and trees[0].questions() != trees[1].questions()
        if node_errors is not None and (must_prune or differ):
            trees.sort(key=lambda tree: tree.prune(node_errors, penalty))
        return trees
