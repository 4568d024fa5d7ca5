"""Reading a classifier's ``constraint``, ``sensitive_features`` and F1 criterion."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.fitting.parameters import check_length
from skgrove.tree_search.table import plain_labels
from skgrove.tree_search.table.containers import as_array

# Parameters that such a goal cannot honour, with the value that turns each off.
_EXCLUDED = {
    "error_function": None,
    "cost_matrix": None,
    "shrinkage": 0,
    "min_weight_fraction_leaf": 0,
    "client": None,
}


def goal_name(estimator: Any) -> str | None:
    """The option by which the search chooses the leaves' labels, if there is one."""
    if estimator.constraint is not None:
        return "constraint"
    return "criterion='f1'" if estimator.criterion == "f1" else None


def check_goal(estimator: Any) -> None:
    constraint, name = estimator.constraint, goal_name(estimator)
    if name is None:
        return
    if constraint is not None:
        if not isinstance(constraint, RateConstraint):
            raise ValueError(
                f"The 'constraint' parameter of {type(estimator).__name__} must be "
                "None, or a MinRecall, DemographicParity or EqualOpportunity with its "
                f"limit; got {constraint!r}."
            )
        if estimator.criterion != "misclassification":
            raise ValueError(
                f"constraint cannot be used with criterion={estimator.criterion!r}: it "
                "gives the tree of fewest errors."
            )
    for other, off in _EXCLUDED.items():
        value = getattr(estimator, other)
        if value is not None if off is None else value != off:
            raise ValueError(f"{name} cannot be used with {other}.")


def read_groups(
    constraint: RateConstraint | None, sensitive_features: Any, n_rows: int
) -> NDArray[Any] | None:
    """Each row's sensitive feature, if the constraint compares groups."""
    if constraint is None or not constraint._compares_groups:
        if sensitive_features is not None:
            raise ValueError(
                "sensitive_features needs constraint=DemographicParity(...) or "
                f"EqualOpportunity(...); got constraint={constraint!r}."
            )
        return None
    if sensitive_features is None:
        raise ValueError(
            f"{type(constraint).__name__} needs each row's group: pass "
            "sensitive_features to fit."
        )
    groups = as_array(sensitive_features)
    if groups.ndim == 0 or groups.shape[1:] not in ((), (1,)):
        got = repr(sensitive_features) if groups.ndim == 0 else f"shape {groups.shape}"
        raise ValueError(
            f"sensitive_features must be one column, with each row's group; got {got}."
        )
    check_length("sensitive_features", groups, n_rows)
    try:
        return plain_labels(np.ravel(groups))
    except ValueError as error:
        raise ValueError(
            "sensitive_features must hold strings, numbers or booleans, all of one "
            "type and none missing."
        ) from error
