"""What a fit asks of a search, whichever kind it is. ``Search`` documents each part."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.problem import PartialTree, Progress


class AnySearch(Protocol):
    status: str
    history: dict[str, list[float]]
    lacks_memory: bool

    @property
    def tree(self) -> PartialTree: ...

    @property
    def labels(self) -> NDArray[np.intp] | None: ...

    @property
    def lower_bound(self) -> float: ...

    @property
    def statistics(self) -> dict[str, Any]: ...

    def progress(self, seconds: float) -> Progress: ...

    def run(
        self,
        started: float | None = None,
        max_time: float | None = None,
        max_error: float | None = None,
        n_threads: int = 1,
        on_improvement: Callable[[float, float], None] | None = None,
        on_progress: Callable[[Progress], None] | None = None,
        client: Any = None,
        n_remote_threads: int | None = None,
    ) -> str: ...

    def close(self) -> None: ...
