"""Which arguments of ``fit`` go to the scorer, and which to the splitter."""

from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)


class Routed(NamedTuple):
    to_scorer: dict[str, Any]
    to_splitter: dict[str, Any]


def router_of(estimator: Any) -> MetadataRouter:
    """The estimator takes what its ``fit`` names, and passes on what others request."""
    router = MetadataRouter(owner=type(estimator).__name__).add_self_request(estimator)
    # A scorer that is given by name can request nothing, and always gets the weights.
    if callable(getattr(estimator, "scoring", None)):
        mapping = MethodMapping().add(caller="fit", callee="score")
        router.add(scorer=get_scorer(estimator.scoring), method_mapping=mapping)
    if hasattr(estimator.cv, "split"):
        mapping = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=estimator.cv, method_mapping=mapping)
    return router


def route(estimator: Any, params: dict[str, Any], own: dict[str, Any]) -> Routed:
    """``own`` has the arguments that ``fit`` names, and ``params`` any others."""
    own = {name: value for name, value in own.items() if value is not None}
    weights = {name: x for name, x in own.items() if name == "sample_weight"}
    groups = {name: x for name, x in own.items() if name == "groups"}
    if not get_config()["enable_metadata_routing"]:
        if params:
            raise TypeError(
                f"{type(estimator).__name__}.fit got an unexpected keyword argument "
                f"{next(iter(params))!r}. Arguments for scorers and splitters need "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        return Routed(weights, groups)
    if not (own or params):
        return Routed({}, {})
    routed = process_routing(estimator, "fit", **own, **params)
    is_routed = hasattr(getattr(estimator, "scoring", None), "get_metadata_routing")
    return Routed(
        dict(routed["scorer"]["score"]) if is_routed else weights,
        dict(routed["splitter"]["split"]) if "splitter" in routed else groups,
    )
