from collections.abc import Callable, Sequence

from numpy.typing import NDArray

class Metric:
    @property
    def n_members(self) -> int: ...

class Accuracy(Metric):
    def __init__(
        self,
        arrays: Sequence[NDArray],
        labels: NDArray,
        weight: NDArray,
        low: float,
        high: float,
    ) -> None: ...

class RocAuc(Metric):
    def __init__(
        self,
        arrays: Sequence[NDArray],
        positions: NDArray,
        n_negatives: int,
        weight: NDArray,
        low: float,
        high: float,
    ) -> None: ...

class LogLoss(Metric):
    def __init__(
        self, arrays: Sequence[NDArray], flipped: NDArray, weight: NDArray
    ) -> None: ...

class ResidualLoss(Metric):
    def __init__(
        self, arrays: Sequence[NDArray], target: NDArray, weight: NDArray
    ) -> None: ...

class AbsoluteError(ResidualLoss): ...

class SquaredError(ResidualLoss):
    @property
    def n_batches(self) -> int: ...

class PythonMetric(Metric):
    def __init__(
        self, arrays: Sequence[NDArray], function: Callable[[NDArray], float]
    ) -> None: ...

def own_scores(metric: Metric) -> NDArray: ...
def grow(
    metric: Metric,
    candidates: NDArray,
    initial: NDArray,
    n_rounds: int,
    max_members: int | None = None,
) -> tuple[list[int], list[float]]: ...
def best_swap(
    metric: Metric, candidates: NDArray, staying: NDArray, shares: NDArray
) -> tuple[int, float]: ...
def score_of(metric: Metric, order: NDArray) -> float: ...
