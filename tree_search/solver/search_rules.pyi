from collections.abc import Callable

from skgrove.tree_search.solver.jobs import NodeInfo, SplitInfo

class SearchRule:
    cumulative: bool
    timed: bool
    needs_gil: bool
    def budget(self, step: int) -> float: ...

class Scheduled(SearchRule):
    def __init__(self, schedule: Callable[[int], float], cumulative: bool) -> None: ...

class RankPrice(Scheduled): ...
class LossPrice(Scheduled): ...
class PurityPrice(Scheduled): ...

class PythonPrice(Scheduled):
    def __init__(
        self,
        schedule: Callable[[int], float],
        cumulative: bool,
        function: Callable[[NodeInfo, SplitInfo], float],
    ) -> None: ...

class TimeLimit(SearchRule):
    def __init__(self, limit: float) -> None: ...
