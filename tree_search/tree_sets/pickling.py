"""A set's contents as plain arrays, and the check that they can be walked safely."""

import sys
from typing import Any

import numpy as np
from skgrove.tree_search._tree import NO_TEST
from skgrove.tree_search.solver.objectives import leaf_losses
from skgrove.tree_search.solver.strategies.listing.graph import Graph
from skgrove.tree_search.tree_sets.building import Contents
from skgrove.tree_search.tree_sets.parts import Nodes, PlacedTests

# In format 2, a set of shrunk classifiers names its loss by a module of its own.
for _name in "gini", "log_loss", "misclassification":
    sys.modules[f"skgrove.tree_search.solver.objectives.{_name}"] = leaf_losses


def as_plain(contents: Contents) -> dict[str, Any]:
    parts = {
        name: vars(getattr(contents, name)) for name in ("graph", "nodes", "tests")
    }
    return contents._asdict() | parts


def from_plain(state: dict[str, Any]) -> Contents:
    graph = Graph(**state["graph"])
    nodes, tests = Nodes(**state["nodes"]), PlacedTests(**state["tests"])
    contents = Contents(graph, nodes, tests, state["columns"], state["step"])
    if not (graph.is_sound() and _has_sound_parts(contents)):
        raise ValueError("This TreeSet is damaged: its arrays do not fit together.")
    return contents


def _has_sound_parts(contents: Contents) -> bool:
    graph, nodes, tests, columns, _ = contents
    n_tests, n_nodes = len(tests.feature), len(nodes.error)
    by_test = tests.threshold, tests.missing_go_to_left, tests.level_offsets[1:]
    if not (
        all(len(array) == n_nodes for array in nodes.as_dict().values())
        and all(len(array) == n_tests for array in by_test)
        and ((graph.origin >= 0) & (graph.origin < n_nodes)).all()
        and ((graph.test >= 0) & (graph.test < n_tests)).all()
        and ((tests.feature[graph.test] == NO_TEST) == (graph.left < 0)).all()
        and np.isin(tests.feature, [NO_TEST, *range(len(columns))]).all()
    ):
        return False
    # The last two entries are for NO_TEST.
    n_entries = np.zeros(len(columns) + 2, dtype=np.intp)
    for column, levels in columns.levels.items():
        n_entries[column] = len(levels) + 1
    offsets = np.append(0, n_entries[tests.feature].cumsum())
    return np.array_equal(offsets, tests.level_offsets) and offsets[-1] == len(
        tests.level_goes_left
    )
