from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.splits import Bins, Splits
from skgrove.tree_search.table.table import Table

COLUMNS_AT_ONCE: int

class ColumnReader:
    clock: Clock
    n_rows: int
    is_sparse: bool
    def __init__(self, table: Table, rows: NDArray[np.intp] | None = None) -> None: ...
    def of_rows(self, rows: NDArray[np.intp]) -> ColumnReader: ...
    def reserve(self, seconds: float) -> None: ...
    def spend(self, work: int) -> None: ...
    def values(
        self, column: int, rows: NDArray[np.int32] | None = None
    ) -> NDArray[np.float64]: ...
    def nonzero_values(self, column: int) -> NDArray[np.float64]: ...
    def gap(
        self, column: int, rows: NDArray[np.int32] | None, threshold: float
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

class Encoder:
    def __init__(
        self,
        column: int,
        binned_column: Any,
        may_be_missing: bool,
        looks_for_new_values: bool,
    ) -> None: ...

def encode(
    reader: ColumnReader, encoders: list[Encoder], first: int, stop: int
) -> list[NDArray[np.float64]]: ...
def rank_values(
    reader: ColumnReader, column: int
) -> tuple[Bins, NDArray[np.float64]]: ...
def renumber_bins(
    binned_column: Any, numbers: NDArray[np.int32], n_numbers: int
) -> Bins: ...
def route_rows(
    splits: Splits, preorder: NDArray[np.int32]
) -> tuple[NDArray[np.intp], NDArray[np.int32]]: ...
def gap_in_bins(
    reader: ColumnReader,
    column: int,
    binned_column: Any,
    rows: NDArray[np.int32] | None,
    threshold: float,
    may_be_missing: bool,
) -> tuple[float, float, bool]: ...
def spread_cuts(
    clock: Clock,
    binned_column: Any,
    rows: NDArray[np.int32] | None,
    weights: NDArray[np.float64],
    targets: NDArray[np.float64] | None,
    count: int,
) -> tuple[NDArray[np.float64], int]: ...
def even_cuts(
    clock: Clock, weights: NDArray[np.float64], count: int
) -> NDArray[np.intp]: ...
