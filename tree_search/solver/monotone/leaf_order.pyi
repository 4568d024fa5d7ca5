from typing import Any

import numpy as np
from numpy.typing import NDArray

class LeafOrder:
    def __init__(
        self, tests: Any, signs: NDArray[np.intp], may_be_missing: NDArray[np.bool_]
    ) -> None: ...
    def pairs(self, routes: list[list[int]]) -> NDArray[np.intp]: ...
