"""The nodes and tests that a set's trees are made of. They hold no training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import NO_CHILD, NO_TEST, Tree
from skgrove.tree_search.solver.strategies.listing.graph import Graph, Pick

LEAF_TEST = 0
"""The entry of ``PlacedTests`` that stands for a leaf."""


class _Arrays:
    def as_dict(self) -> dict[str, NDArray[Any]]:
        return {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Nodes(_Arrays):
    """The arrays of a ``Tree`` that describe a node's rows."""

    value: NDArray[np.float64]
    label: NDArray[np.intp]
    error: NDArray[np.float64]
    n_node_samples: NDArray[np.intp]
    weighted_n_node_samples: NDArray[np.float64]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = zip(*(part.as_dict().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    def take(self, numbers: NDArray[Any]) -> Self:
        return type(self)(*(array[numbers] for array in self.as_dict().values()))


@dataclass(frozen=True, eq=False)
class PlacedTests(_Arrays):
    """The arrays of a ``Tree`` that describe a node's test, placed in its gap."""

    feature: NDArray[np.intp]
    threshold: NDArray[np.float64]
    threshold_float32: NDArray[np.float32]
    threshold_decimals: NDArray[np.float64]
    missing_go_to_left: NDArray[np.uint8]
    level_offsets: NDArray[np.intp]
    level_goes_left: NDArray[np.uint8]

    def take(self, numbers: NDArray[Any]) -> Self:
        sizes = self.level_offsets[numbers + 1] - self.level_offsets[numbers]
        offsets = np.append(0, sizes.cumsum()).astype(np.intp)
        shifts = self.level_offsets[numbers] - offsets[:-1]
        return type(self)(
            self.feature[numbers],
            self.threshold[numbers],
            self.threshold_float32[numbers],
            self.threshold_decimals[numbers],
            self.missing_go_to_left[numbers],
            offsets,
            self.level_goes_left[shifts.repeat(sizes) + np.arange(offsets[-1])],
        )


def build_tree(graph: Graph, pick: Pick, nodes: Nodes, tests: PlacedTests) -> Tree:
    own_tests = tests.take(graph.test[pick.options])
    left = np.full(len(pick.options), NO_CHILD, dtype=np.intp)
    right, unfinished = left.copy(), []
    for node, column in enumerate(own_tests.feature.tolist()):
        if column != NO_TEST:
            left[node] = node + 1
            unfinished.append(node)
        elif unfinished:
            right[unfinished.pop()] = node + 1
    own_nodes = nodes.take(graph.origin[pick.nodes])
    return Tree(left, right, **own_tests.as_dict(), **own_nodes.as_dict())  # type: ignore[arg-type]
