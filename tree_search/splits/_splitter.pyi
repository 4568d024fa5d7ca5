import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.splits._gains import NodeGains
from skgrove.tree_search.splits._reader import ColumnReader
from skgrove.tree_search.splits.chains import Condition

missing_bin: int

class Finder: ...

class BitFinder(Finder):
    def __init__(
        self,
        node: NodeGains,
        reader: ColumnReader,
        columns: NDArray[np.intp],
        limits: NDArray[np.float64],
        bits: NDArray[np.uint8],
    ) -> None: ...

class DenseFinder(Finder):
    def __init__(
        self,
        node: NodeGains,
        reader: ColumnReader,
        columns: NDArray[np.intp],
        bins: NDArray[np.uint16] | None = None,
        edges: NDArray[np.float64] | None = None,
        n_edges: NDArray[np.intp] | None = None,
    ) -> None: ...

class SparseFinder(Finder):
    def __init__(
        self, node: NodeGains, reader: ColumnReader, columns: NDArray[np.intp]
    ) -> None: ...

class LevelFinder(Finder):
    tries_sets: bool
    def __init__(
        self,
        node: NodeGains,
        reader: ColumnReader,
        columns: NDArray[np.intp],
        groups: list[NDArray[np.int32]],
    ) -> None: ...
    def left_groups(
        self, k: int, variant: int, threshold: int
    ) -> tuple[list[int], list[int]]: ...

class Splitter:
    rows: NDArray[np.int32]
    def __init__(
        self, node: NodeGains, reader: ColumnReader, finders: list[Finder]
    ) -> None: ...
    def start_tree(self, entropy: bool) -> None: ...
    def best_cuts(
        self, start: int, stop: int
    ) -> list[tuple[int, float, int, float]]: ...
    def divide(self, start: int, stop: int, condition: Condition) -> int: ...
