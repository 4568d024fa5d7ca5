"""Short labels that tell the chosen members apart."""

from collections.abc import Sequence
from numbers import Integral, Real
from textwrap import shorten
from typing import Any

import numpy as np

from ._column_subset import ColumnSubset

_COLUMNS_NAMED = 3
_VALUE_LENGTH = 60


def label_members(
    candidates: dict[str, Any], models: Sequence[Any], are_named: bool
) -> list[str]:
    """Label ``models``, which are the candidates of some weight, in their order."""
    settings = [{k: _show(v) for k, v in p.items()} for p in candidates["params"]]
    shared = set.intersection(*(set(setting.items()) for setting in settings))
    labels = []
    for j, model in zip(np.flatnonzero(candidates["weight"]), models, strict=True):
        label = candidates["name"][j]
        if not are_named:
            own = [f"{k}={v}" for k, v in settings[j].items() if (k, v) not in shared]
            if "draw" in candidates:
                own.append(f"draw {candidates['draw'][j]}")
            label = ", ".join(own) or label
        if "draw" in candidates and (columns := _main_columns(model)):
            label += f" ({columns})"
        labels.append(label)
    return labels


def _show(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):.4g}"
    return shorten(str(value), _VALUE_LENGTH, placeholder="...")


def _main_columns(model: Any) -> str:
    """Name the columns that matter most to a model, or else the first that it has."""
    importances = getattr(model, "feature_importances_", None)
    if importances is not None:
        used = np.argsort(-importances, kind="stable")[: np.count_nonzero(importances)]
    elif isinstance(model, ColumnSubset):
        used = np.asarray(model.columns)
    else:
        return ""
    names = getattr(model, "feature_names_in_", None)
    listed = [f"x{c}" if names is None else names[c] for c in used[:_COLUMNS_NAMED]]
    return ", ".join(listed + ["..."] * (len(used) > _COLUMNS_NAMED))
