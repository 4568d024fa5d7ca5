"""Options that refer to columns, restated for a model that sees only some of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from skgrove.tree_search._columns import Columns
from skgrove.tree_search.table import column_index, per_column
from skgrove.tree_search.table.arguments import chosen_columns
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from ._searches import SEARCHES, search_estimators

_OPTIONS = (
    "categorical_features",
    "feature_costs",
    "forced_splits",
    "interaction_cst",
    "monotonic_cst",
    "thresholds",
)


def narrowed_options(model: Any, whole: Columns, subset: Any) -> dict[str, Any]:
    """The model's options about the whole table, by position in the subset."""
    kept = np.arange(len(whole))[np.asarray(subset, dtype=np.intp)].tolist()
    return {
        name: _narrow(name, value, whole, kept)
        for name, value in model.get_params(deep=False).items()
        if _lists_columns(name, value)
    }


def _narrow(name: str, value: Any, whole: Columns, kept: list[int]) -> Any:
    if name == "categorical_features":
        return chosen_columns(value, whole, name)[kept].tolist()
    if name == "forced_splits":
        return _narrow_split(value, whole, kept)
    if name == "interaction_cst":
        sets = ({column_index(key, whole, name) for key in keys} for keys in value)
        narrowed = ([k for k, c in enumerate(kept) if c in own] for own in sets)
        return [own for own in narrowed if own] or None
    if name == "monotonic_cst":
        directions = per_column(value, whole, name, 0)
        return [directions[c] for c in kept]
    entries = per_column(value, whole, name, None)
    return {k: entries[c] for k, c in enumerate(kept) if entries[c] is not None}


def _narrow_split(split: Any, whole: Columns, kept: list[int]) -> Any:
    if not (isinstance(split, Mapping) and "column" in split):
        return split  # The model says what is wrong with it, if anything.
    column = column_index(split["column"], whole, "forced_splits")
    if column not in kept:
        raise ValueError(
            f"forced_splits tests {split['column']!r}, which is not in columns."
        )
    sides = {
        s: _narrow_split(split[s], whole, kept) for s in ("left", "right") if s in split
    }
    return {**split, **sides, "column": kept.index(column)}


def check_columns_can_be_drawn(estimator: Any, name: str) -> None:
    """Refuse options that a random subset of the columns cannot honour.

    Only an estimator's own options are narrowed, and a forced split needs its column.
    """
    own = estimator.get_params(deep=False).keys() - {"forced_splits"}
    params = list(estimator.get_params().items())
    for search in (estimator, *(value for _, value in params)):
        for tried in search_estimators(search) if isinstance(search, SEARCHES) else ():
            params += tried.get_params().items()
    for key, value in params:
        if isinstance(value, ColumnTransformer):
            is_fixed = any(not callable(columns) for *_, columns in value.transformers)
        else:
            is_fixed = key not in own and _lists_columns(key.rpartition("__")[2], value)
        if is_fixed:
            raise ValueError(
                f"{key} of {name!r} lists columns of the whole table, but each of "
                "n_draws gets only some. Pass max_features=1.0 to draw rows only."
            )


def picks_columns(model: Any) -> bool:
    """Whether a model looks its columns up by name, and so takes them in any order."""
    while isinstance(model, Pipeline):
        model = model.steps[0][1]
    return isinstance(model, ColumnTransformer)


def _lists_columns(name: str, value: Any) -> bool:
    if name == "thresholds":  # Other packages use this name for lists of numbers.
        return hasattr(value, "items")
    return name in _OPTIONS and np.iterable(value) and not isinstance(value, str)
