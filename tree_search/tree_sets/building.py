"""The graph of the trees within one bound, priced by the errors that they report."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.fitting.training import Training
from skgrove.tree_search.solver.driver.engine import Engine
from skgrove.tree_search.solver.near_optimal.choices import ChoiceLister
from skgrove.tree_search.solver.near_optimal.explorer import Explorer
from skgrove.tree_search.solver.near_optimal.graph import LARGEST_COST, Graph
from skgrove.tree_search.solver.objectives.exact_sums import grid_step
from skgrove.tree_search.solver.problem import ANY
from skgrove.tree_search.solver.runtime.clock import OutOfTime
from skgrove.tree_search.table.levels import forget_levels
from skgrove.tree_search.tree_sets.describing import (
    describe_nodes,
    describe_tests,
    is_from_classes,
)
from skgrove.tree_search.tree_sets.parts import LEAF_TEST, Nodes, Tests

ROUNDING = 1e-12
"""Objectives that differ by less than this share are taken for equal."""


class Contents(NamedTuple):
    """A graph, what its numbers stand for, and the objective of a cost of 1."""

    graph: Graph
    nodes: Nodes
    tests: Tests
    columns: Columns
    step: float


@dataclass
class SetBuilder:
    """Builds graphs for bounds up to ``largest``, in ``room`` bytes of its own."""

    training: Training
    columns: Columns
    engine: Engine
    largest: float
    redundant: bool
    room: float

    def __post_init__(self) -> None:
        candidates, engine = self.training.candidates, self.engine
        split_columns = candidates.chain_columns.repeat(candidates.splits.n_cuts)
        most_shares = len(self._limits(self.largest)[1])
        engine.memory.set_aside = 0
        self._lister = ChoiceLister(
            engine.leader, candidates.splits, most_shares, split_columns
        )
        engine.start_threads(1)

    def build(self, bound: float, until: float) -> Contents:
        """Raises ``OverBudget``, or ``OutOfTime`` at these seconds of the training."""
        training, lister = self.training, self._lister
        loss = lister.config.loss

        def check_clock() -> None:
            if training.seconds >= until:
                raise OutOfTime()

        bound *= 1 + ROUNDING
        depth, sizes = self._limits(bound)
        # Every tree on rows of one class, but the leaf, is redundant.
        skips_pure = not self.redundant and is_from_classes(loss, training.target)
        explorer = Explorer(lister, self.room, skips_pure)
        self.engine.signals.deadline = training.started + until
        lister.clock.call_regularly(check_clock, 0)
        try:
            # The solver's costs only narrow the graph down; the target's then decide.
            explorer.explore(depth, sizes, bound / loss.unit + lister.margin)
            nodes = describe_nodes(explorer, training.target, loss, check_clock)
            # A bound far above every tree would make the steps too coarse.
            dearest_leaf = nodes.error.max() + training.settings.leaf_penalty
            most_leaves = min(2**depth, training.table.n_rows)
            bound = min(bound, 2 * most_leaves * float(dearest_leaf))
            step = grid_step(bound or math.ulp(0))
            graph = self._link(explorer, len(sizes), nodes, bound, step)
            is_test = graph.left >= 0
            sides = (
                graph.origin[graph.left[is_test]],
                graph.origin[graph.right[is_test]],
            )
            tests, graph.test[is_test] = describe_tests(
                explorer,
                np.stack([graph.test[is_test], *sides]),
                nodes.weighted_n_node_samples,
                training,
                self.columns,
                check_clock,
            )
        finally:
            lister.clock.call_regularly(None, 0)
        nodes = nodes.take(graph.origin)
        graph = replace(graph, origin=np.arange(len(graph.origin), dtype=np.int32))
        tests, columns, _ = forget_levels(tests, self.columns, {})  # type: ignore[arg-type, assignment]
        return Contents(graph, nodes, tests, columns, step)

    def _limits(self, bound: float) -> tuple[int, list[int]]:
        """The root's depth, and the numbers of leaves that it may have."""
        settings, config = self.training.settings, self.engine.config
        depth, most = (
            config.max_depth,
            config.loss.statistics.n_rows // settings.min_sup,
        )
        if (
            config.prunes_by_penalty
        ):  # Then its own depth is only that of the best tree.
            depth = min(settings.max_depth, self.training.candidates.splits.n_splits)
        if settings.leaf_penalty:
            affordable = bound * (1 + 4 * ROUNDING) / settings.leaf_penalty
            most = max(math.floor(min(most, affordable)), 1)
        depth, limit = min(depth, most - 1), settings.max_leaves or ANY
        if limit >= min(most, 2**depth):
            return depth, [ANY]
        return depth, list(range(1, limit + 1))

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
        values = nodes.value[:, 0, 0]
        noise = 4 * np.spacing(np.abs(values).max())
        are_alike = np.abs(values[left] - values[right]) <= noise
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


def contents_of(model: object, objective: float) -> Contents:
    """The set of just one fitted model's tree."""
    tree = model.tree_  # type: ignore[attr-defined]
    arrays = vars(tree) | {"value": tree.training_value}
    nodes, tests = (
        part(*(arrays[name] for name in part.__dataclass_fields__))
        for part in (Nodes, Tests)
    )
    origin = np.arange(tree.node_count, dtype=np.int32)[::-1]
    options = np.stack([origin, origin[::-1], tree.children_left, tree.children_right])
    options[2:] = np.where(options[2:] < 0, -1, origin[options[2:]])
    costs = np.zeros(tree.node_count, dtype=np.int64)
    graph = Graph.of_options(origin, options.astype(np.int32), costs, 0)
    columns = model._columns  # type: ignore[attr-defined]
    return Contents(replace(graph, least=1), nodes, tests, columns, objective)  # type: ignore[arg-type]
