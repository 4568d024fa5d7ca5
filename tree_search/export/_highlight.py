"""The leaf of the one row that a picture highlights."""

from copy import copy
from typing import Any

import numpy as np


def leaf_of_row(fitted: Any, row: Any) -> int:
    """The row is a table of one row, a dict or a Series by name, or a list of cells."""
    names = fitted._columns.names
    if len(getattr(row, "shape", ())) != 2:
        if isinstance(row, str) or not hasattr(row, "__iter__"):
            raise ValueError(
                f"highlight must be a row of the table, such as X.iloc[0]; got {row!r}."
            )
        cells = list(row.values()) if isinstance(row, dict) else list(row)
        if hasattr(row, "keys") and (headers := names or fitted._columns.other_names):
            by_name = {str(name): cell for name, cell in row.items()}
            if absent := [name for name in headers if name not in by_name]:
                raise ValueError(f"highlight lacks the columns {absent}.")
            cells = [by_name[name] for name in headers]
        row = np.array(cells, dtype=object, ndmin=2)
        # The cells are in order, so the warning that they have no names is needless.
        fitted = copy(fitted)
        vars(fitted).pop("feature_names_in_", None)
    if row.shape[0] != 1:
        raise ValueError(f"highlight must be one row, but has {row.shape[0]}.")
    return int(fitted.apply(row)[0])
