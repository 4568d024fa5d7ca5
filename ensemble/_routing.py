"""Where the further arguments of ``fit`` go, with metadata routing on or off."""

from dataclasses import dataclass, replace
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)

from ._candidates import Candidate, given_estimators
from ._validation import is_prefit


@dataclass(frozen=True)
class Routed:
    candidates: list[Candidate]  # with their `fit_params`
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
        add("split", splitter=ensemble.cv)
    if callable(ensemble.scoring):
        add("score", scorer=ensemble.scoring)
    return router


def route(
    ensemble: Any, candidates: list[Candidate], metadata: dict[str, Any]
) -> Routed:
    """Share out the arguments that were given."""
    weights = _only("sample_weight", metadata)
    if not get_config()["enable_metadata_routing"]:
        if unknown := sorted(metadata.keys() - {"sample_weight", "groups"}):
            raise TypeError(
                f"{type(ensemble).__name__}.fit got {unknown}, which it passes on only "
                "with sklearn.set_config(enable_metadata_routing=True)."
            )
        if weights:
            weight = weights["sample_weight"]
            candidates = [
                replace(c, fit_params={_weight_keyword(c.estimator): weight})
                for c in candidates
            ]
        return Routed(candidates, {"groups": metadata.get("groups")}, weights)

    routed = process_routing(ensemble, "fit", **metadata)
    if callable(ensemble.scoring):
        score_params = dict(routed["scorer"]["score"])
    else:
        request = ensemble._get_metadata_request().fit.requests["sample_weight"]
        score_params = {} if request is False else weights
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
    """A user may name an estimator "scorer" or "splitter"."""
    return f"estimator_{name}"


def _only(name: str, metadata: dict[str, Any]) -> dict[str, Any]:
    return {name: metadata[name]} if name in metadata else {}


def _weight_keyword(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weight_keyword(last)}"
    return "sample_weight"
