from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.splits._binning import ColumnReader
from skgrove.tree_search.splits.binned_column import BinnedColumn
from skgrove.tree_search.splits.binned_table import BitTests
from skgrove.tree_search.splits.questions import Question
from skgrove.tree_search.splits.target import SplitTarget

class NodeGains:
    def __init__(
        self, clock: Clock, target: SplitTarget, most_contenders: int, min_rows: int
    ) -> None: ...

class Finder: ...

class BitFinder(Finder):
    def __init__(
        self,
        node: NodeGains,
        reader: ColumnReader,
        tests: BitTests,
        bits: NDArray[np.uint8],
    ) -> None: ...

class ThresholdFinder(Finder):
    def __init__(
        self,
        node: NodeGains,
        reader: ColumnReader,
        columns: NDArray[np.intp],
        binned_columns: list[BinnedColumn],
    ) -> None: ...
    def keep_to_edges(self, column: int) -> None: ...

class LevelFinder(Finder):
    tries_sets: bool
    def __init__(
        self,
        node: NodeGains,
        reader: ColumnReader,
        categories: Sequence[Any],
    ) -> None: ...
    def left_groups(
        self, k: int, variant: int, threshold: int
    ) -> tuple[list[int], list[int]]: ...

class Splitter:
    rows: NDArray[np.int32]
    def __init__(
        self,
        node: NodeGains,
        reader: ColumnReader,
        finders: list[Finder],
        most_unscreened: int,
    ) -> None: ...
    def start_tree(self, entropy: bool) -> None: ...
    def best_cuts(
        self, start: int, stop: int
    ) -> list[tuple[int, float, int, float]]: ...
    def divide(
        self,
        start: int,
        stop: int,
        question: Question,
        level_sides: NDArray[np.uint8] | None,
        binned_column: BinnedColumn | None,
    ) -> int: ...
