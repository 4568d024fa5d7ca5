"""Reading the ``thresholds`` parameter."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import BOOLEAN, TEMPORAL, Columns
from skgrove.tree_search.table import per_column
from skgrove.tree_search.table.containers import series_library
from skgrove.tree_search.table.times import describe_times, parse_moment, to_moment
from skgrove.tree_search.table.values import is_missing, plain_number


def read_thresholds(
    thresholds: Any, columns: Columns
) -> tuple[dict[int, NDArray[np.float64]], bool]:
    """The codes of each listed column's thresholds, and whether all are to be round."""
    if thresholds is None or (isinstance(thresholds, str) and thresholds == "round"):
        return {}, thresholds is not None
    if not isinstance(thresholds, Mapping) and series_library(thresholds) != "pandas":
        raise ValueError(
            "thresholds must be None, 'round', or a dict from columns to lists of "
            f"thresholds, such as {{'Income': [50, 100]}}; got {thresholds!r}."
        )
    given: dict[int, NDArray[np.float64]] = {}
    names = columns.names or columns.other_names or range(len(columns))
    unlisted = object()
    entries = per_column(thresholds, columns, "thresholds", unlisted)
    for column, (key, values) in enumerate(zip(names, entries, strict=True)):
        if values is unlisted:
            continue
        if column in columns.levels or columns.kinds[column] == BOOLEAN:
            kind = "categorical" if column in columns.levels else "boolean"
            raise ValueError(
                f"thresholds refers to the {kind} column {key!r}. Only numbers and "
                "times have thresholds."
            )
        is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes)
        listed = values if is_list and getattr(values, "ndim", None) != 0 else [values]
        argument = f"thresholds[{key!r}]"
        codes = [read_threshold(value, columns, column, argument) for value in listed]
        given[column] = np.array(codes, dtype=np.float64)
    return given, False


def read_threshold(value: Any, columns: Columns, column: int, argument: str) -> float:
    """The code of one threshold of a column of numbers or times."""
    kind = columns.kinds.item(column)
    if kind in TEMPORAL:
        form = describe_times(kind, columns.time_zones.get(column))
        moment = None
        if isinstance(value, str):
            moment = parse_moment(value)
        elif not is_missing(value):
            moment = to_moment(value)
        if moment is None or moment.form != form:
            raise ValueError(
                f"{argument} has {value!r}, but the column holds {form}. Give such a "
                "value, or its text in ISO 8601."
            )
        return float(moment.code)
    is_number = isinstance(value, Real | Decimal) and not is_missing(value)
    if is_number and not isinstance(value, bool | np.timedelta64):
        # A float32 stands for the decimal that it prints as.
        number = plain_number(float(str(value)) if type(value) is np.float32 else value)
        if number is not None:
            return float(number)
    raise ValueError(f"{argument} has {value!r}, which is not a finite number.")
