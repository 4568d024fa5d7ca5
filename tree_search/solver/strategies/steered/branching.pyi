from collections.abc import Callable, Iterable

from skgrove.tree_search.solver.core.worker import Worker
from skgrove.tree_search.solver.jobs import Job, Path
from skgrove.tree_search.solver.problem import Problem
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.steering import State

class Answer:
    lower: float
    cost: float
    tree: tuple[int, ...] | None

class SteeredSearch:
    clock: Clock
    margin: float
    root_lower: float
    n_nodes: int
    n_stumps: int
    def __init__(
        self,
        worker: Worker,
        problem: Problem,
        relax: Callable[
            [Path, State, int, int, float], tuple[float, tuple[int, ...] | None]
        ],
        room: float,
    ) -> None: ...
    def least_tree(self) -> tuple[int, ...]: ...
    def price(self, tree: Iterable[int]) -> tuple[float, float]: ...
    def run(
        self, job: Job, on_tree: Callable[[tuple[int, ...]], None]
    ) -> tuple[Answer, list[float]]: ...
    def forget(self) -> None: ...
