"""The pairs of options that cannot be used together.

This one table gives both the errors at ``fit`` and the manual's page on them.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from skgrove.tree_search.fitting.steering import STEERING_PARAMETERS
from skgrove.tree_search.rules import RULE_PARAMETERS
from skgrove.tree_search.solver.driver.strategy import Strategy
from skgrove.tree_search.solver.strategies.labelled.f1 import F1
from skgrove.tree_search.solver.strategies.labelled.rate import Rate
from skgrove.tree_search.solver.strategies.listing.strategy import Listing
from skgrove.tree_search.solver.strategies.monotone.strategy import Monotone

_STRATEGIES: dict[str, type[Strategy]] = {
    "near_optimal_trees": Listing,
    "monotonic_cst": Monotone,
    "constraint": Rate,
    "max_share": Rate,
    "criterion='f1'": F1,
}
"""The options that need a search of their own."""

_OWN_ERROR = "the function alone gives each leaf's error and its prediction"
_LABELLED_LATER = "the labels are chosen after the search, which changes the error"
_ONLY_SQUARES = "several targets are fitted by their summed squared error"

_OTHER_PAIRS = (
    ("confidence", "max_error", _LABELLED_LATER),
    ("another criterion", "error_function", _OWN_ERROR),
    ("cost_matrix", "error_function", _OWN_ERROR),
    ("shrinkage", "error_function", _OWN_ERROR),
    ("another criterion", "several targets", _ONLY_SQUARES),
    ("error_function", "several targets", _ONLY_SQUARES),
    ("monotonic_cst", "several targets", "a leaf has no one value to put in order"),
)


def _refusals() -> Iterator[tuple[str, str, str]]:
    for first, second in combinations(_STRATEGIES, 2):
        yield first, second, "each needs a search of its own"
    for option, strategy in _STRATEGIES.items():
        yield from ((option, *refusal) for refusal in strategy.refuses.items())
    for parameter in STEERING_PARAMETERS:
        yield "near_optimal_trees", parameter, "the listing of trees cannot be steered"
    yield from _OTHER_PAIRS


REFUSALS = tuple(_refusals())
"""Two options, and the reason why they exclude each other."""

_NONE_IS_OFF = (
    "constraint",
    "max_share",
    "cost_matrix",
    "error_function",
    "max_error",
    "client",
)
_PLAIN_CRITERIA = ("misclassification", "squared_error", "distance", "squared")


def check_combinations(estimator: Any, *further: str) -> None:
    """``further`` names the options in use that its parameters do not show."""
    given = _options_in_use(estimator) | {option: option for option in further}
    for first, second, reason in REFUSALS if len(given) > 1 else ():
        if first in given and second in given:
            raise ValueError(
                f"{given[first]} cannot be used with {given[second]}: {reason}."
            )


def _options_in_use(estimator: Any) -> dict[str, str]:
    """Each option under its name in the table, with its name in an error."""
    own = vars(estimator)
    given = {name: name for name in _NONE_IS_OFF if own.get(name) is not None}
    if rules := [name for name in RULE_PARAMETERS if own[name]]:
        given["rules"] = rules[0]
    if own.get("shrinkage"):
        given["shrinkage"] = "shrinkage"
    if getattr(own.get("constraint"), "confidence", None) is not None:
        given["confidence"] = "confidence"
    criterion = own.get("criterion")
    if criterion is not None and criterion not in _PLAIN_CRITERIA:
        name = f"criterion={criterion!r}"
        given |= {name: name, "another criterion": name}
    return given
