"""The names of a table's columns: recorded at ``fit``, and checked afterwards.

scikit-learn's own check knows only some frames, and refuses headers such as "town" and
2024 side by side. The messages here are worded as its estimator checks require.
"""

from collections import Counter
from typing import Any

import numpy as np
from skgrove.tree_search._messages import warn
from skgrove.tree_search.table.containers import column_names
from skgrove.tree_search.table.values import some
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

Names = tuple[str, ...]

_MAX_LISTED = 5


def record_names(estimator: BaseEstimator, X: Any) -> Names | None:
    """Set ``n_features_in_`` and, if any header is a string, ``feature_names_in_``.

    Returns the headers as text if none is a string, for ``check_names``.
    """
    headers = column_names(X)
    if headers is None and not _is_matrix(X):
        validate_data(estimator, X, skip_check_array=True)
        return None
    estimator.n_features_in_ = X.shape[1]
    vars(estimator).pop("feature_names_in_", None)
    if headers is None:
        return None
    names = tuple(map(str, headers))
    if not _has_string(headers):
        return names
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has several columns named {some(repeated)}. Rename them.")
    estimator.feature_names_in_ = np.array(names, dtype=object)
    return None


def check_names(estimator: BaseEstimator, X: Any, other_names: Names | None) -> None:
    """Refuse columns that are not those of ``fit``, in their order."""
    headers, fitted = column_names(X), getattr(estimator, "feature_names_in_", None)
    if headers is None:
        is_plain = fitted is None and _is_matrix(X)
        if not is_plain or X.shape[1] != estimator.n_features_in_:
            validate_data(estimator, X, reset=False, skip_check_array=True)
        return
    given, model = tuple(map(str, headers)), type(estimator).__name__
    wanted = other_names if fitted is None else tuple(fitted)
    if given == wanted:
        return
    # Headers that count 0, 1, ... are mere positions, unless both sides have them.
    if wanted is not None and (
        set(given) == set(wanted)
        or not (_are_positions(given) or _are_positions(wanted))
    ):
        raise _mismatch_error(given, wanted)
    if fitted is not None:
        warn(
            f"X does not have valid feature names, but {model} was fitted with feature "
            "names"
        )
    elif _has_string(headers):
        warn(f"X has feature names, but {model} was fitted without feature names")
    if len(given) != estimator.n_features_in_:
        raise ValueError(
            f"X has {len(given)} features, but {model} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def _is_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2


def _has_string(headers: list[Any]) -> bool:
    return any(isinstance(header, str) for header in headers)


def _are_positions(names: Names) -> bool:
    return names == tuple(map(str, range(len(names))))


def _mismatch_error(given: Names, wanted: Names) -> ValueError:
    lines = ["The feature names should match those that were passed during fit."]
    differences = {
        "unseen at fit time": sorted(set(given) - set(wanted)),
        "seen at fit time, yet now missing": sorted(set(wanted) - set(given)),
    }
    for what, names in differences.items():
        if names:
            listed = names[:_MAX_LISTED] + ["..."] * (len(names) > _MAX_LISTED)
            lines += [f"Feature names {what}:", *(f"- {name}" for name in listed)]
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
        pairs = zip(given, wanted, strict=False)
        lines += [f"Found {a!r} where fit had {b!r}." for a, b in pairs if a != b][:1]
    return ValueError("\n".join(lines) + "\n")
