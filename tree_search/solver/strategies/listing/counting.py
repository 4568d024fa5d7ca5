"""How many trees a graph has, and which has a given rank, without listing them."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.strategies.listing.graph import Graph, Pick
from skgrove.tree_search.solver.strategies.listing.passes import (
    count_options,
    make_histograms,
)

# What an exact count of real-valued costs may take: about 200 MiB, and a few seconds.
_MOST_ENTRIES = 4e6
_MOST_WORK = 4e8
# Costs that are whole multiples of one step are always counted, up to this many steps.
_MOST_WHOLE_STEPS = 1 << 14
# Otherwise regrets are rounded, to the first of these many steps that is affordable.
_ROUNDED_STEPS = (2048, 256, 32)


class TooCostly(Exception):
    """A count would take too much time or memory."""


class Histogram:
    """The trees of a graph whose ``regrets``, by option, add up to at most ``slack``.

    They are ranked by regret, then by the root's option, then by the rank of the left
    subtree, and then by that of the right one.
    """

    def __init__(
        self, graph: Graph, regrets: NDArray[np.int64], slack: int, is_limited: bool
    ) -> None:
        self._graph, self._regrets, self._slack = graph, regrets, slack
        limits = (_MOST_ENTRIES, _MOST_WORK) if is_limited else (2.0**60, math.inf)
        for kind in float, object:
            found = make_histograms(graph, regrets, slack, np.zeros(1, kind), *limits)
            if found is None:
                raise TooCostly
            self._starts, self._keys, self._counts = found
            self._at_root = self._count_options(graph.root, 0, slack)
            # No other count is above the root's.
            if kind is object or self._at_root.sum() < 2**53:
                break
        self.total = int(self._at_root.sum())

    def by_rank(self, rank: int) -> Pick:
        root, low, high, n_below = self._graph.root, 0, self._slack, 0
        while low < high:
            middle = (low + high) // 2
            n_trees = int(self._count_options(root, 0, middle).sum())
            if n_trees > rank:
                high = middle
            else:
                low, n_below = middle + 1, n_trees
        return self._pick(root, low, low, rank - n_below, Pick([], []))

    def by_number(self, number: int) -> Pick:
        """As ``by_rank``, but quicker, and in no useful order."""
        return self._pick(self._graph.root, 0, self._slack, number, Pick([], []))

    def _count_options(self, node: int, low: int, high: int) -> NDArray[Any]:
        histograms = self._starts, self._keys, self._counts
        return count_options(self._graph, self._regrets, *histograms, node, low, high)

    def _histogram(self, node: int) -> tuple[NDArray[np.int64], NDArray[Any]]:
        entries = slice(self._starts[node], self._starts[node + 1])
        return self._keys[entries], self._counts[entries]

    def _pick(self, node: int, low: int, high: int, number: int, pick: Pick) -> Pick:
        """Append one of the node's trees whose regret is from ``low`` to ``high``."""
        graph = self._graph
        is_all = (node, low, high) == (graph.root, 0, self._slack)
        sizes = self._at_root if is_all else self._count_options(node, low, high)
        position, number = _locate(sizes, number)
        option = int(graph.first[node]) + position
        pick.nodes.append(node)
        pick.options.append(option)
        left, right = int(graph.left[option]), int(graph.right[option])
        if left < 0:
            return pick
        left_keys, left_counts = self._histogram(left)
        right_keys, right_counts = self._histogram(right)
        spent = self._regrets[option] + left_keys
        below = np.append(0, right_counts.cumsum())
        n_right = (
            below[right_keys.searchsorted(high - spent, "right")]
            - below[right_keys.searchsorted(low - spent)]
        )
        entry, number = _locate(left_counts * n_right, number)
        on_left, on_right = divmod(number, int(n_right[entry]))
        key, used = int(left_keys[entry]), int(spent[entry])
        self._pick(left, key, key, on_left, pick)
        return self._pick(right, low - used, high - used, on_right, pick)


class Count:
    """A graph's exact histogram if that is affordable; else one of a few more trees."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.is_exact = graph, True
        self._step = int(np.gcd.reduce(graph.regret)) or max(graph.slack, 1)
        try:
            self.histogram = self._rounded_down(
                graph.slack // self._step > _MOST_WHOLE_STEPS
            )
        except TooCostly:
            self.is_exact = False
            for n_steps in _ROUNDED_STEPS:
                self._step = graph.slack // n_steps
                try:
                    self.histogram = self._rounded_down(n_steps != _ROUNDED_STEPS[-1])
                    break
                except TooCostly:
                    pass

    @cached_property
    def bounds(self) -> tuple[int, int]:
        if self.is_exact:
            return self.histogram.total, self.histogram.total
        rounded_up = -(-self._graph.regret // self._step)
        fewer = Histogram(self._graph, rounded_up, self._slack, is_limited=False)
        return fewer.total, self.histogram.total

    def share_with(self, is_wanted: NDArray[np.bool_]) -> float:
        """The share of the histogram that takes any of these options."""
        graph, total = self._graph, self.histogram.total
        if not self.is_exact and graph.without(is_wanted).is_empty:
            return 1.0
        regrets = np.where(is_wanted, self._slack + 1, graph.regret // self._step)
        return (total - Histogram(graph, regrets, self._slack, False).total) / total

    @property
    def _slack(self) -> int:
        return self._graph.slack // self._step

    def _rounded_down(self, is_limited: bool) -> Histogram:
        regrets = self._graph.regret // self._step
        return Histogram(self._graph, regrets, self._slack, is_limited)


def _locate(sizes: NDArray[Any], number: int) -> tuple[int, int]:
    """The group that holds an item, and the item's number within it."""
    ends = sizes.cumsum()
    group = int(ends.searchsorted(number, "right"))
    return group, number - int(ends[group] - sizes[group])
