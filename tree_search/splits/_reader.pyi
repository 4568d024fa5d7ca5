from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.table.table import Table

class ColumnReader:
    clock: Clock
    n_rows: int
    is_sparse: bool
    def __init__(self, table: Table) -> None: ...
    def reserve(self, seconds: float) -> None: ...
    def spend(self, work: int) -> None: ...
    def values(
        self, column: int, rows: NDArray[np.int32] | None = None
    ) -> NDArray[np.float64]: ...
    def gap(
        self, column: int, rows: NDArray[np.intp], threshold: float
    ) -> tuple[float, float, bool]: ...
    def find_two_values(
        self, low: NDArray[np.float64], high: NDArray[np.float64]
    ) -> None: ...
    def pack(
        self,
        columns: NDArray[np.intp],
        limits: NDArray[np.float64],
        missing_left: NDArray[np.uint8],
    ) -> NDArray[np.uint8]: ...
    def encode(
        self, jobs: list[tuple[int, int, NDArray[np.float64], int]], out: NDArray[Any]
    ) -> None: ...
