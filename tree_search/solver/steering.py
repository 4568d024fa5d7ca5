"""What a user asks of a tree's tests, and what that leaves open at each node."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class NoTreeObeys(ValueError):
    """These rows cannot be divided as the forced splits ask."""


@dataclass(frozen=True, eq=False)
class Forced:
    """A node that must test a column, and the nodes below it that must too."""

    column: int
    tests: tuple[Any, ...] | None
    """The tests to choose from, or None for all of the column's. They are questions
    until the candidates are known, and split numbers in a ``Steering``."""
    sides: tuple["Forced | None", "Forced | None"]
    name: str
    """What an error calls it."""

    @property
    def depth(self) -> int:
        return 1 + max(side.depth if side else 0 for side in self.sides)

    @property
    def n_leaves(self) -> int:
        return sum(side.n_leaves if side else 1 for side in self.sides)

    def nodes(self) -> Iterator["Forced"]:
        yield self
        for side in filter(None, self.sides):
            yield from side.nodes()


@dataclass(frozen=True)
class Interactions:
    """A path's columns must lie in one of the ``groups``, and be at most ``most``."""

    groups: tuple[frozenset[int], ...]
    most: int | None = None

    def allowed(self, used: Collection[int]) -> frozenset[int]:
        """The columns that may be tested below tests of these."""
        above = frozenset(used)
        if len(above) == self.most:
            return above
        return frozenset().union(*(group for group in self.groups if above <= group))


class State(NamedTuple):
    """All that the tests above a node mean for those below it."""

    forced: Forced | None
    groups: tuple[frozenset[int], ...]
    """Those that hold every column of the path."""
    used: frozenset[int]
    """The path's columns, if they have a cost or their number is limited."""


@dataclass(frozen=True, eq=False)
class Steering:
    """The forced splits, the interactions and the costs of columns of one problem."""

    columns: NDArray[np.intp]
    """The column of each split."""
    forced: Forced | None
    interactions: Interactions
    costs: NDArray[np.float64]
    """By column, what a unit of weight pays for it, once on its path."""
    weights: NDArray[np.float64]
    """By row."""

    @property
    def root(self) -> State:
        return State(self.forced, self.interactions.groups, frozenset())

    def after(self, state: State, column: int, side: int) -> State:
        """The state on one side of a test of this column."""
        most, used = self.interactions.most, state.used
        groups = tuple(group for group in state.groups if column in group)
        if most is not None or self.costs[column]:
            used |= {column}
        if len(used) == most:
            groups = (used,)
        return State(state.forced and state.forced.sides[side], groups, used)

    def prices(self, state: State) -> NDArray[np.float64]:
        """By column, what a unit of weight pays to test it; infinite if it may not."""
        prices = np.full(len(self.costs), math.inf)
        allowed = list(frozenset().union(*state.groups))
        prices[allowed] = self.costs[allowed]
        prices[list(state.used)] = 0
        return prices

    def forced_nodes(self, tree: NDArray[np.int32]) -> set[int]:
        """The places, in the preorder of a tree that obeys, of the forced splits."""
        places, waiting = set(), [self.forced]
        for node, split in enumerate(tree.tolist()):
            if forced := waiting.pop():
                places.add(node)
            if split >= 0:
                waiting += forced.sides[::-1] if forced else (None, None)
        return places
