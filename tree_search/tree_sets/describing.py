"""From an explorer's sets of rows and split numbers to nodes and tests."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import NO_TEST
from skgrove.tree_search.fitting.targets import Partition, Target
from skgrove.tree_search.solver import LEAF
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import ClassWeights
from skgrove.tree_search.solver.strategies.listing.choices import Explorer
from skgrove.tree_search.splits import Candidates
from skgrove.tree_search.tree_sets.parts import Nodes, PlacedTests

_ROWS_AT_A_TIME = 1 << 18
_NODES_AT_A_TIME = 1 << 12


def is_from_classes(loss: Loss, target: Target) -> bool:
    """Whether the loss's sums are the target's class weights, and decide a leaf."""
    classes = loss.statistics
    return (
        isinstance(classes, ClassWeights)
        and classes.given_weights is target.weights
        and bool(loss.laws["from_sums"])
    )


def describe_nodes(
    explorer: Explorer, target: Target, loss: Loss, check_clock: Callable[[], None]
) -> Nodes:
    """What the target says of each node, as if all were leaves of one tree."""
    classes = loss.statistics
    has_exact_counts = is_from_classes(loss, target) and classes.has_integer_weights
    n_nodes, parts = explorer.n_nodes, []
    size = max(_ROWS_AT_A_TIME // classes.n_rows, 1) * 4
    size = _NODES_AT_A_TIME if has_exact_counts else min(size, _NODES_AT_A_TIME)
    for start in range(0, n_nodes, 1 if loss.needs_gil else size):
        check_clock()
        end = min(start + (1 if loss.needs_gil else size), n_nodes)
        sums, numbers = explorer.sums(start, end), np.arange(end - start)
        n_rows = sums[:, -1].astype(np.intp)
        if has_exact_counts:  # Each class of a node is as good as one heavy row.
            leaves, labels = sums[:, :-1].nonzero()
            own = target.of_rows(np.zeros_like(labels))
            own.targets, own.weights = (
                labels,
                sums[leaves, labels] * classes.weight_unit,
            )
        else:
            leaves = numbers.repeat(n_rows)
            own = target.of_rows(explorer.list_rows(start, end, len(leaves)))
        partition = Partition(leaves, numbers + 1)
        parts.append(
            Nodes(*own.summarize(partition), n_rows, partition.totals(own.weights))
        )
    return Nodes.joined(parts)


def describe_tests(
    explorer: Explorer,
    edges: NDArray[np.int32],
    weights: NDArray[np.float64],
    candidates: Candidates,
    check_clock: Callable[[], None],
) -> tuple[PlacedTests, NDArray[np.int32]]:
    """The different tests, after one for a leaf, and the number of each edge's.

    ``edges`` has three rows: split, left node and right node. As in a fitted tree, a
    threshold lies in its node's gap, and unforeseen missing values go with most rows.
    """
    binned, (splits, left, right) = candidates.binned, edges
    used = np.flatnonzero(np.bincount(splits)).astype(np.int32)
    condition_of_edge = used.searchsorted(splits)
    # The last entry is that of a leaf.
    conditions = candidates.tests(np.append(used, LEAF).astype(np.int32))
    feature, below = conditions.feature[:-1], conditions.threshold[:-1]
    own_side = conditions.missing_go_to_left[:-1]

    # The first tests are each condition with the missing values right, and then left.
    sources = [np.arange(2 * len(used))]
    gaps = [np.column_stack([below, binned.high[feature]]).repeat(2, axis=0)]
    numbers = 2 * condition_of_edge + (weights[left] > weights[right])
    column_of_edge = feature[condition_of_edge]
    for column in np.unique(feature[np.isnan(binned.low[feature])]).tolist():
        own = np.flatnonzero(column_of_edge == column)
        condition, values = condition_of_edge[own], binned.values(column)
        _, last, missing_left = explorer.ranges(left[own], values)
        above, _, missing_right = explorer.ranges(right[own], values)
        has_missing = missing_left + missing_right > 0
        numbers[own[has_missing]] = (2 * condition + own_side[condition])[has_missing]
        if column in binned.columns.levels:
            continue
        last = np.where(last > -math.inf, last, below[condition])
        found, number = _distinct_rows(numbers[own], last, above)
        numbers[own] = sum(map(len, sources)) + number
        sources.append(found[:, 0].astype(np.intp))
        gaps.append(found[:, 1:])

    is_used = np.bincount(numbers, minlength=sum(map(len, sources))) > 0
    source, gap = np.concatenate(sources)[is_used], np.concatenate(gaps)[is_used]

    @cache
    def place(column: int, last: float, low: float, high: float) -> Sequence[float]:
        check_clock()
        if column in binned.columns.levels:
            return math.nan, math.nan, math.inf
        return binned.place_between(column, last, low, high)

    chosen = source // 2
    placed: list[Sequence[float]] = [(NO_TEST, NO_TEST, math.inf)]
    placed += map(
        place, feature[chosen].tolist(), below[chosen].tolist(), *gap.T.tolist()
    )
    threshold, as_float32, decimals = np.array(placed, dtype=np.float64).T.copy()
    unplaced = PlacedTests(
        threshold_float32=np.zeros(len(used) + 1, dtype=np.float32),
        threshold_decimals=conditions.threshold,
        **conditions._asdict(),
    )
    tests = replace(
        unplaced.take(np.append(len(used), chosen)),
        threshold=threshold,
        threshold_float32=as_float32.astype(np.float32),
        threshold_decimals=decimals,
        missing_go_to_left=np.append(0, source % 2).astype(np.uint8),
    )
    return tests, is_used.cumsum(dtype=np.int32)[numbers]


def _distinct_rows(
    *keys: NDArray[np.generic],
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """As ``np.unique`` by rows with its inverse, which is many times slower."""
    order = np.lexsort(keys)
    rows = np.column_stack(keys)[order]
    is_new = np.append(True, (rows[1:] != rows[:-1]).any(axis=1))
    numbers = np.empty_like(order)
    numbers[order] = is_new.cumsum() - 1
    return rows[is_new], numbers
