"""The trees of a graph one by one, best first.

After Huang and Chiang, "Better k-best Parsing", IWPT 2005.
The order is that of ``Histogram``.
"""

from heapq import heappop, heappush

from skgrove.tree_search.solver.strategies.listing.graph import Graph, Pick

_Entry = tuple[int, int, int, int]
"""A tree's regret, its top option, and the ranks of its two subtrees."""


class Ranking:
    """Finds only as many of each node's trees as the ranks that are asked for need."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._found: dict[int, list[_Entry]] = {}
        self._waiting: dict[int, list[_Entry]] = {}

    @property
    def n_listed(self) -> int:
        return len(self._found.get(self._graph.root, ()))

    def by_rank(self, rank: int) -> Pick | None:
        """None if the set has no such tree."""
        graph, pick = self._graph, Pick([], [])
        if graph.is_empty or self._entry(graph.root, rank) is None:
            return None
        unpicked = [(graph.root, rank)]
        while unpicked:
            node, rank = unpicked.pop()
            _, option, on_left, on_right = self._entry(node, rank)  # type: ignore[misc]
            pick.nodes.append(node)
            pick.options.append(option)
            if graph.left[option] >= 0:
                unpicked.append((graph.right.item(option), on_right))
                unpicked.append((graph.left.item(option), on_left))
        return pick

    def _entry(self, node: int, rank: int) -> _Entry | None:
        if node not in self._found:
            self._waiting[node] = []
            self._found[node] = [(0, self._graph.first.item(node), 0, 0)]
        found, waiting = self._found[node], self._waiting[node]
        while len(found) <= rank:
            for entry in self._successors(node, found[-1]):
                heappush(waiting, entry)
            if not waiting:
                return None
            found.append(heappop(waiting))
        return found[rank]

    def _successors(self, node: int, entry: _Entry) -> list[_Entry]:
        """Each tree but the best follows exactly one other, which is no worse."""
        graph, (_, option, on_left, on_right) = self._graph, entry
        successors = []
        if on_left == on_right == 0 and option + 1 < graph.first[node + 1]:
            successors.append((graph.regret.item(option + 1), option + 1, 0, 0))
        if graph.left[option] < 0:
            return successors
        steps = [(on_left, on_right + 1)] + [(on_left + 1, 0)] * (on_right == 0)
        for ranks in steps:
            left = self._entry(graph.left.item(option), ranks[0])
            right = self._entry(graph.right.item(option), ranks[1])
            if left and right:
                regret = graph.regret.item(option) + left[0] + right[0]
                if regret <= graph.slack:
                    successors.append((regret, option, *ranks))
        return successors
