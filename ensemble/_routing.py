"""Where the further arguments of ``fit`` go, with metadata routing on or off."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn import get_config
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from ._candidates import Candidate, given_estimators
from ._column_subset import ColumnSubset
from ._searches import SEARCHES
from ._validation import given_cv, is_fold_count, is_prefit


@dataclass(frozen=True)
class Routed:
    candidates: list[Candidate]  # Their `fit_params` are filled in.
    split_params: dict[str, Any]
    score_params: dict[str, Any]


def build_router(ensemble: Any) -> MetadataRouter:
    """The ensemble itself takes ``sample_weight``, for a score given by name."""
    router = MetadataRouter(owner=type(ensemble).__name__).add_self_request(ensemble)

    def add(callee: str, **children: Any) -> None:
        mapping = MethodMapping().add(caller="fit", callee=callee)
        router.add(method_mapping=mapping, **children)

    if not is_prefit(ensemble.cv):
        pairs = given_estimators(ensemble.estimators)
        add("fit", **{_key(name): estimator for name, estimator in pairs})
        cv = given_cv(ensemble.cv, ensemble.estimators)
        # A number of folds takes groups, as GroupKFold does.
        add("split", splitter=GroupKFold() if is_fold_count(cv) else cv)
    if callable(ensemble.scoring):
        add("score", scorer=ensemble.scoring)
    return router


def route(
    ensemble: Any,
    candidates: list[Candidate],
    metadata: dict[str, Any],
    weighs_score: bool,
) -> Routed:
    """Share out the arguments that were given.

    ``weighs_score`` is the ensemble's own request for ``sample_weight``.
    """
    weights = _only("sample_weight", metadata)
    if not get_config()["enable_metadata_routing"]:
        if unknown := sorted(metadata.keys() - {"sample_weight", "groups"}):
            raise TypeError(
                f"{type(ensemble).__name__}.fit got {unknown}, which it passes on only "
                "with sklearn.set_config(enable_metadata_routing=True)."
            )
        candidates = [
            replace(c, fit_params=_unrouted_params(c.estimator, metadata))
            for c in candidates
        ]
        return Routed(candidates, {"groups": metadata.get("groups")}, weights)

    routed = process_routing(ensemble, "fit", **metadata)
    if callable(ensemble.scoring):
        score_params = dict(routed["scorer"]["score"])
    else:
        score_params = weights if weighs_score else {}
    if is_prefit(ensemble.cv):
        return Routed(candidates, {}, score_params)
    return Routed(
        [
            replace(c, fit_params=dict(routed[_key(c.source)]["fit"]))
            for c in candidates
        ],
        dict(routed["splitter"]["split"]),
        score_params,
    )


def _key(name: str) -> str:
    """The prefix lets a user name an estimator "scorer" or "splitter"."""
    return f"estimator_{name}"


def _only(name: str, metadata: dict[str, Any]) -> dict[str, Any]:
    return {name: metadata[name]} if name in metadata else {}


def _unrouted_params(model: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """Every model gets the weights, and one that makes folds gets the groups."""
    if isinstance(model, ColumnSubset):
        return _unrouted_params(model.estimator, metadata)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return {f"{name}__{k}": v for k, v in _unrouted_params(last, metadata).items()}
    if "groups" not in metadata:
        return metadata
    if isinstance(model, SEARCHES):
        takes_groups = get_routing_for_object(model.cv).consumes("split", ["groups"])
    else:
        takes_groups = has_fit_parameter(model, "groups")
    return metadata if takes_groups else _only("sample_weight", metadata)
