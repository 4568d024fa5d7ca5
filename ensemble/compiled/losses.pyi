from collections.abc import Sequence

from numpy.typing import NDArray

from .greedy import Metric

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
