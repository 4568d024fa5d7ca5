"""A classifier's goal: its class weights, its positive class, and the rows' groups."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.fitting.targets.labelled import Groups
from skgrove.tree_search.table import find_level, read_groups

_PLAIN_PAIRS = ([0, 1], [-1, 1])
"""The labels whose positive class goes without saying. Booleans equal the first."""


def class_factors(
    class_weight: Any,
    classes: NDArray[Any],
    labels: NDArray[np.intp],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]:
    """For each class, the factor that ``class_weight`` puts on its rows' weights."""
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        totals = np.bincount(labels, weights, len(classes))
        share = totals.sum() / max(1, int(np.count_nonzero(totals)))
        return share / np.where(totals > 0, totals, 1.0)
    # scikit-learn's compute_class_weight would look the label "1" up under the key 1.
    names = classes.tolist()
    unknown = [key for key in class_weight if key not in names]
    # A fold may lack a class; an unknown key beside an unweighted class is a slip.
    if unknown and not all(name in class_weight for name in names):
        raise ValueError(
            f"class_weight names {unknown[0]!r}, which is not a class of y."
        )
    return np.array([class_weight.get(name, 1) for name in names], dtype=np.float64)


def reads_pos_label(classifier: Any) -> bool:
    has_goal = classifier.constraint is not None or classifier.criterion == "f1"
    return has_goal or classifier.monotonic_cst is not None


def find_positive_class(classifier: Any) -> int:
    """Its place in ``classes_``; 1 if nothing depends on it."""
    constraint, classes = classifier.constraint, classifier.classes_
    if constraint is not None and not isinstance(constraint, RateConstraint):
        raise ValueError(
            f"The 'constraint' parameter of {type(classifier).__name__} must be None, "
            "or a MinRecall, DemographicParity or EqualOpportunity with its limit; got "
            f"{constraint!r}."
        )
    if constraint is None and classifier.criterion != "f1":
        if classifier.pos_label is not None and not reads_pos_label(classifier):
            raise ValueError(
                "pos_label needs criterion='f1', a constraint or monotonic_cst."
            )
        return 1
    name = "criterion='f1'" if constraint is None else type(constraint).__name__
    return positive_class_for(name, classifier, classes, _is_symmetric(constraint))


def positive_class_for(
    name: str, classifier: Any, classes: NDArray[Any], is_symmetric: bool = False
) -> int:
    """Its place among two classes, for the option of this name."""
    constraint = classifier.constraint
    if len(classes) != 2:
        raise ValueError(
            f"Only binary classification is supported with {name}, but y has "
            f"{len(classes)} class{'es' * (len(classes) != 1)}."
        )
    given = classifier.pos_label, getattr(constraint, "pos_label", None)
    places = {find_level(x, classes, "pos_label") for x in given if x is not None}
    if len(places) > 1:
        raise ValueError(
            f"pos_label is {given[0]!r}, but the constraint's own is {given[1]!r}."
        )
    if not places and not is_symmetric and classes.tolist() not in _PLAIN_PAIRS:
        first, second = classes.tolist()
        raise ValueError(
            f"{name} needs to know which class is the positive one. Set "
            f"pos_label={first!r} or pos_label={second!r}."
        )
    return places.pop() if places else 1


def _is_symmetric(constraint: RateConstraint | None) -> bool:
    # A gap between the shares of all rows is the same for either class.
    return constraint is not None and constraint.counts_negatives


def with_pos_label(state: dict[str, Any]) -> dict[str, Any]:
    """Before format 3 there was no ``pos_label``, and the last class was positive."""
    constraint = state.get("constraint")
    has_goal = isinstance(constraint, RateConstraint) or state["criterion"] == "f1"
    given = state.get("pos_label"), getattr(constraint, "pos_label", None)
    if has_goal and "classes_" in state and all(x is None for x in given):
        classes = state["classes_"].tolist()
        if not _is_symmetric(constraint) and classes not in _PLAIN_PAIRS:
            return state | {"pos_label": classes[-1]}
    return state


def read_sensitive(
    constraint: RateConstraint | None, sensitive_features: Any, n_rows: int
) -> Groups | None:
    """The rows' groups, if the constraint compares groups."""
    if constraint is None or not constraint.compares_groups:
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
    return read_groups(sensitive_features, "sensitive_features", n_rows)
