"""What a sum may be made of, and how long its search may take."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Event

from skgrove.tree_search.solver.runtime.clock import OutOfTime

from .terms import Term, trees_of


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
    is_cancelled: Event = field(default_factory=Event)
    """Set to stop the other threads."""

    def check_clock(self) -> None:
        if time.perf_counter() > self.deadline or self.is_cancelled.is_set():
            raise OutOfTime()

    def allows_a_tree(self, terms: Sequence[Term]) -> bool:
        return len(trees_of(terms)) < self.max_trees
