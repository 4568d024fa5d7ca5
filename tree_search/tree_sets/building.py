"""The graph of the trees within one bound, priced by the errors that they report."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.assembly import assemble_tree
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.solver import Found
from skgrove.tree_search.solver.objectives.exact_sums import grid_step
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.strategies.listing.choices import Explorer
from skgrove.tree_search.solver.strategies.listing.graph import LARGEST_COST, Graph
from skgrove.tree_search.solver.strategies.listing.strategy import ROUNDING, Explored
from skgrove.tree_search.table.levels import forget_levels
from skgrove.tree_search.tree_sets.describing import (
    describe_nodes,
    describe_tests,
    is_from_classes,
)
from skgrove.tree_search.tree_sets.parts import LEAF_TEST, Nodes, PlacedTests


class Contents(NamedTuple):
    """A graph, what its numbers stand for, and the objective of a cost of 1."""

    graph: Graph
    nodes: Nodes
    tests: PlacedTests
    columns: Columns
    step: float


class SetBuilder:
    """The ``Collector`` of the listing search: it keeps the widest set so far."""

    def __init__(
        self,
        training: Training,
        tolerance: float,
        max_objective: float | None,
        redundant: bool,
    ) -> None:
        self.training, self.redundant = training, redundant
        self._tolerance, self._max_objective = tolerance, max_objective
        self.split_columns = training.candidates.split_columns
        self.contents: Contents | None = None
        self.bound: float | None = None

    def wanted(self, optimum: float) -> float:
        """The highest objective of a tree in the whole set."""
        given = self._max_objective
        return float((1 + self._tolerance) * optimum if given is None else given)

    def bounds(self, best: Found) -> tuple[float, float]:
        training = self.training
        tree, _ = assemble_tree(best, training.candidates, training.target)
        optimum = float(tree.error[tree.is_leaf].sum())
        optimum += training.settings.leaf_penalty * tree.n_leaves
        return optimum, self.wanted(optimum)

    def skips_pure(self, loss: Loss) -> bool:
        # On rows of one class, every tree but the leaf is redundant.
        return not self.redundant and is_from_classes(loss, self.training.target)

    def collect(self, explored: Explored, check_clock: Callable[[], None]) -> None:
        training, explorer = self.training, explored.explorer
        nodes = describe_nodes(explorer, training.target, explored.loss, check_clock)
        # A bound far above every tree would make the steps too coarse.
        dearest_leaf = float(nodes.error.max()) + training.settings.leaf_penalty
        most_leaves = min(2**explored.depth, len(training.target.kept))
        bound = min(explored.bound * (1 + ROUNDING), 2 * most_leaves * dearest_leaf)
        step = grid_step(bound or math.ulp(0))
        graph = self._link(explorer, explored.n_roots, nodes, bound, step)
        is_test = graph.left >= 0
        sides = graph.origin[graph.left[is_test]], graph.origin[graph.right[is_test]]
        tests, graph.test[is_test] = describe_tests(
            explorer,
            np.stack([graph.test[is_test], *sides]),
            nodes.weighted_n_node_samples,
            training.candidates,
            check_clock,
        )
        nodes = nodes.take(graph.origin)
        graph = replace(graph, origin=np.arange(len(graph.origin), dtype=np.int32))
        tests, columns, _ = forget_levels(tests, training.data.columns, {})  # type: ignore[arg-type, assignment]
        self.contents = Contents(graph, nodes, tests, columns, step)
        self.bound = explored.bound

    def _link(
        self, explorer: Explorer, n_roots: int, nodes: Nodes, bound: float, step: float
    ) -> Graph:
        depths, may_be_leaf = explorer.describe_nodes()
        edges = explorer.take_edges()
        leaves = np.full((4, np.count_nonzero(may_be_leaf)), -1, dtype=np.int32)
        leaves[0], leaves[1] = np.flatnonzero(may_be_leaf), LEAF_TEST
        origin = np.arange(len(depths), dtype=np.int32)
        if not self.redundant:
            is_redundant = may_be_leaf[edges[2:]].all(axis=0) & _are_alike(nodes, edges)
            origin, edges, leaves = _bar_two_leaves(origin, edges, leaves, is_redundant)

        # One root takes the options of all, and children come before parents.
        options = np.hstack([leaves, edges])
        del leaves, edges
        options[0, options[0] < n_roots] = 0
        depths[0] = depths.max() + 1
        order = depths[origin].argsort(kind="stable")
        number = np.full(len(order) + 1, -1, dtype=np.int32)
        number[order] = np.arange(len(order))
        with np.errstate(over="ignore"):
            costs = np.rint(nodes.error / step)
            costs += np.rint(np.divide(self.training.settings.leaf_penalty, step))
        costs = costs.clip(max=LARGEST_COST).astype(np.int64)
        costs = np.where(options[2] < 0, costs[origin[options[0]]], 0)
        for row in 0, 2, 3:
            options[row] = number[options[row]]
        return Graph.of_options(origin[order], options, costs, math.floor(bound / step))


def _are_alike(nodes: Nodes, edges: NDArray[np.int32]) -> NDArray[np.bool_]:
    """Whether an edge's two sides, as leaves, make the same prediction.

    Two leaves of one class still differ if the error is of their probabilities, and
    that shows in the error that the split removes.
    """
    node, _, left, right = edges
    if nodes.label[0] >= 0:
        are_alike = nodes.label[left] == nodes.label[right]
    else:
        values = nodes.value[:, :, 0]
        noise = 4 * np.spacing(np.abs(values).max(axis=0))
        are_alike = (np.abs(values[left] - values[right]) <= noise).all(axis=1)
    error = nodes.error
    return are_alike & (error[left] + error[right] >= error[node] * (1 - ROUNDING))


def _bar_two_leaves(
    origin: NDArray[np.int32],
    edges: NDArray[np.int32],
    leaves: NDArray[np.int32],
    is_barred: NDArray[np.bool_],
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """Keep some edges from ending in two leaves.

    Such an edge becomes two: a split beside anything, and a leaf beside a split. Those
    sides are copies of its nodes, with only their edges or only their leaf.
    """
    n_nodes = len(origin)
    has_edges = np.bincount(edges[0], minlength=n_nodes) > 0
    barred = edges[:, is_barred]
    on_left, on_right = (barred[:, has_edges[side]] for side in barred[2:])
    splitting, as_split = np.unique(
        np.append(on_left[2], on_right[3]), return_inverse=True
    )
    ending, as_leaf = np.unique(on_right[2], return_inverse=True)
    on_left[2], on_right[3] = np.split(n_nodes + as_split, [on_left.shape[1]])
    on_right[2] = n_nodes + len(splitting) + as_leaf
    edges = np.hstack([edges[:, ~is_barred], on_left, on_right])

    def copies(
        options: NDArray[np.int32], nodes: NDArray[np.int32], first: int
    ) -> NDArray[np.int32]:
        copy_of = np.full(n_nodes, -1, dtype=np.int32)
        copy_of[nodes] = first + np.arange(len(nodes))
        copied = options[:, copy_of[options[0]] >= 0]
        copied[0] = copy_of[copied[0]]
        return np.hstack([options, copied])

    return (
        np.concatenate([origin, splitting, ending]),
        copies(edges, splitting, n_nodes),
        copies(leaves, ending, n_nodes + len(splitting)),
    )


def contents_of(tree: Tree, columns: Columns, objective: float) -> Contents:
    """The set of just one tree."""
    arrays: dict[str, Any] = vars(tree) | {"value": tree.training_value}
    nodes, tests = (
        part(*(arrays[name] for name in part.__dataclass_fields__))
        for part in (Nodes, PlacedTests)
    )
    origin = np.arange(tree.node_count, dtype=np.int32)[::-1]
    options = np.stack([origin, origin[::-1], tree.children_left, tree.children_right])
    options[2:] = np.where(options[2:] < 0, -1, origin[options[2:]])
    costs = np.zeros(tree.node_count, dtype=np.int64)
    graph = Graph.of_options(origin, options.astype(np.int32), costs, 0)
    return Contents(replace(graph, least=1), nodes, tests, columns, objective)  # type: ignore[arg-type]
