from collections.abc import Callable, Sequence

from numpy.typing import NDArray

class Metric:
    @property
    def n_members(self) -> int: ...

class BoundedMetric(Metric): ...

class PythonMetric(Metric):
    def __init__(
        self, arrays: Sequence[NDArray], function: Callable[[NDArray], float]
    ) -> None: ...

def whole_weights(weight: NDArray) -> tuple[NDArray, float]: ...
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
