"""What members promise beyond their numbers, and whether a mean of them keeps it.

A mean keeps costs, monotonic directions and a quantile if all members share them. It
cannot keep labels that a member chose by anything but its probabilities.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._format import VersionedEstimator
from skgrove.tree_search.export import ExportMixin
from skgrove.tree_search.table.containers import frame_library
from skgrove.tree_search.table.outcomes import read_costs
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import QuantileRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from ._column_subset import ColumnSubset
from ._inputs import columns_of
from ._searches import SEARCHES, search_estimators

_OURS = (ExportMixin, VersionedEstimator)
_THRESHOLDED = (FixedThresholdClassifier, TunedThresholdClassifierCV)
_MEMBERS_NAMED = 5


class Predictor(NamedTuple):
    """A model inside a member, whose parameters shape the member's predictions."""

    member: str
    model: Any
    classes: Any  # None until it is fitted.
    column_names: list[Any]


def find_predictors(
    members: Sequence[tuple[str, Any]], column_names: Sequence[Any] = ()
) -> list[Predictor]:
    """Look through the wrappers of the named members, which may be unfitted."""

    def inside(outer: Predictor, model: Any) -> Iterator[Predictor]:
        names = getattr(model, "feature_names_in_", None)
        own = outer._replace(
            model=model,
            classes=getattr(model, "classes_", outer.classes),
            column_names=outer.column_names if names is None else list(names),
        )
        wrapped = _wrapped(model)
        if not wrapped:
            yield own
        for inner in wrapped:
            yield from inside(own, inner)

    return [
        predictor
        for name, model in members
        for predictor in inside(Predictor(name, model, None, list(column_names)), model)
    ]


def _wrapped(model: Any) -> list[Any]:
    """The models whose predictions a wrapper passes on; none for any other model."""
    if isinstance(model, FrozenEstimator):
        return [model.estimator]
    if isinstance(model, TransformedTargetRegressor):
        return [getattr(model, "regressor_", model.regressor)]
    if isinstance(model, Pipeline):
        return [model.steps[-1][1]]
    if isinstance(model, ColumnSubset) and hasattr(model.estimator, "monotonic_cst"):
        return [model.estimator]  # The fitted copy numbers only its own columns.
    if isinstance(model, ColumnSubset | RFE):
        return [getattr(model, "estimator_", model.estimator)]
    if isinstance(model, _OURS):
        return _ensemble_members(model)
    if hasattr(model, "best_estimator_"):
        return [model.best_estimator_]
    return search_estimators(model) if isinstance(model, SEARCHES) else []


def _ensemble_members(model: Any) -> list[Any]:
    if hasattr(model, "members_"):
        return [member for _, member in model.members_]
    if hasattr(model, "ensemble_"):
        return [model.ensemble_]
    pool = getattr(model, "estimators", [])
    return [member for _, member in pool] if isinstance(pool, list | tuple) else [pool]


def check_promises(
    predictors: list[Predictor], classes: NDArray | None
) -> NDArray | None:
    """Refuse members whose promises a mean would break; return their shared costs."""
    _check_directions(predictors)
    if classes is None:
        return None
    reasons = {p.member: why for p in predictors if (why := _own_labels(p.model))}
    if reasons:
        raise ValueError(
            "An ensemble predicts from its members' mean probabilities, and so would "
            f"lose the labels that these chose in another way: {_listed(reasons)}. Use "
            "such a model alone. Or fit the members without that, and give them all "
            "one cost_matrix or wrap the ensemble in TunedThresholdClassifierCV."
        )
    return _shared_costs(predictors, classes)


def _own_labels(model: Any) -> str | None:
    """The option by which a model's labels do not follow from its probabilities."""
    if isinstance(model, _THRESHOLDED):
        return type(model).__name__
    if isinstance(model, _OURS):
        if getattr(model, "criterion", None) == "f1":
            return "criterion='f1'"
        options = ("constraint", "error_function", "max_share")
        return next((n for n in options if getattr(model, n, None) is not None), None)
    # A wrapper of an unknown kind may or may not apply the costs of a tree inside it.
    for inner in model.get_params().values() if hasattr(model, "get_params") else ():
        if isinstance(inner, _OURS):
            why = "cost_matrix" if _has_costs(inner) else _own_labels(inner)
            if why:
                return f"{why} inside {type(model).__name__}"
    return None


def _has_costs(model: Any) -> bool:
    return isinstance(model, _OURS) and getattr(model, "cost_matrix", None) is not None


def _shared_costs(predictors: list[Predictor], classes: NDArray) -> NDArray | None:
    if not any(_has_costs(p.model) for p in predictors):
        return None
    costs = [_costs(p, classes) for p in predictors]
    # Neither a common factor nor a constant added to a row changes a decision.
    regrets = [matrix - matrix.min(axis=1, keepdims=True) for matrix in costs]
    scaled = [matrix / (matrix.max() or 1) for matrix in regrets]
    for other, matrix in zip(predictors, scaled, strict=True):
        if not np.allclose(matrix, scaled[0], rtol=1e-12, atol=0):
            raise _unlike("cost_matrix", predictors[0], other)
    return costs[0]


def _costs(predictor: Predictor, classes: NDArray) -> NDArray:
    """A model's ``costs[true, predicted]``, in the order of the ensemble's classes."""
    if not _has_costs(predictor.model):
        return 1 - np.eye(len(classes))
    given = predictor.model.cost_matrix
    is_whole = frame_library(given) is not None and len(given) >= len(classes)
    known = np.sort(
        classes if predictor.classes is None or is_whole else predictor.classes
    )
    own = read_costs(given, known)
    columns = columns_of(known, classes, f"Member {predictor.member}")
    # A class that the model lacks has no probability, and must never be the cheapest.
    costs = np.full((len(classes),) * 2, 2 * own.max() + 1)
    costs[np.ix_(columns, columns)] = own
    return costs


def _check_directions(predictors: list[Predictor]) -> None:
    """Only skgrove's own models are held to this, as others' pools mix freely."""
    ours = (p for p in predictors if isinstance(p.model, _OURS) and _directions(p))
    if first := next(ours, None):
        for other in predictors:
            if _directions(other) != _directions(first):
                raise _unlike("monotonic_cst", first, other)


def _directions(predictor: Predictor) -> dict[Any, Any]:
    """The nonzero entries of ``monotonic_cst``, by name where the names are known."""
    given = getattr(predictor.model, "monotonic_cst", None)
    names = predictor.column_names
    if not np.iterable(given):
        return {}
    entries = given.items() if hasattr(given, "items") else enumerate(given)
    return {str(names[c] if c in range(len(names)) else c): d for c, d in entries if d}


def shared_quantile(predictors: list[Predictor]) -> float | None:
    """The quantile that all regressors predict; None if some predict a mean."""
    levels = [_quantile(predictor.model) for predictor in predictors]
    for other, level in zip(predictors, levels, strict=True):
        if level != levels[0] and {level, levels[0]} != {None, 0.5}:
            raise _unlike("quantile", predictors[0], other, ", or set scoring")
    return None if None in levels else levels[0]


def _quantile(model: Any) -> float | None:
    losses = [getattr(model, name, None) for name in ("criterion", "loss")]
    if "quantile" in losses or isinstance(model, QuantileRegressor):
        return getattr(model, "quantile", getattr(model, "alpha", None))
    return 0.5 if "absolute_error" in losses else None


def _unlike(
    option: str, one: Predictor, other: Predictor, more: str = ""
) -> ValueError:
    who = f"Members {one.member} and {other.member}"
    if one.member == other.member:
        who = f"The models in member {one.member}"
    return ValueError(
        f"{who} differ in {option}, so their mean would not keep to it. Give every "
        f"member the same {option}{more}."
    )


def _listed(reasons: Mapping[str, str]) -> str:
    phrases = [f"member {name} has {why}" for name, why in reasons.items()]
    return ", ".join(
        phrases[:_MEMBERS_NAMED] + ["..."] * (len(phrases) > _MEMBERS_NAMED)
    )
