"""What a sum may be made of, and how long its search may take."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.steering import Requests
from skgrove.tree_search.solver.runtime.clock import OutOfTime

from .terms import Site, Term, trees_of

FORCED_TREE = 0
"""The number of the tree that has the forced splits, if there are any."""


@dataclass(frozen=True)
class Limits:
    """The estimators' parameters of the same names, with numbers in place of None."""

    max_terms: int
    max_depth: int
    max_trees: int
    is_exact: bool
    """Whether the exact search is used, besides greedy growth."""
    deadline: float
    """By ``time.perf_counter``."""
    n_threads: int
    requests: Requests | None
    """Its costs are in the deviance of the loss, for a unit of weight."""
    is_cancelled: Event = field(default_factory=Event)
    """Set to stop the other threads."""

    def check_clock(self) -> None:
        if time.perf_counter() > self.deadline or self.is_cancelled.is_set():
            raise OutOfTime()

    def allows_a_tree(self, terms: Sequence[Term]) -> bool:
        return len(trees_of(terms)) < self.max_trees

    @property
    def n_forced(self) -> int:
        forced = self.requests and self.requests.forced
        return forced.n_leaves - 1 if forced else 0

    def allowed_below(self, node: Site, n_columns: int) -> NDArray[np.bool_]:
        """Whether each column may have a term in a node."""
        if self.requests is None:
            return np.ones(n_columns, dtype=bool)
        above = [question.column for question, _ in node.path]
        allowed = self.requests.interactions.allowed(above)
        return np.isin(np.arange(n_columns), list(allowed))

    def fees(self, terms: Sequence[Term]) -> NDArray[np.float64] | None:
        """What each column would cost a sum of these terms; None if all are free."""
        if self.requests is None or not self.requests.costs.any():
            return None
        fees = self.requests.costs.copy()
        fees[[term.column for term in terms]] = 0
        return fees

    def free_columns(self, terms: Sequence[Term]) -> list[int] | None:
        """Those that cost nothing more; None for all."""
        fees = self.fees(terms)
        return None if fees is None else np.flatnonzero(fees == 0).tolist()
