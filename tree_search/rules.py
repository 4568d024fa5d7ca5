"""Search rules: parameter objects that confine each pass of a search."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from skgrove.tree_search._rule_steps import STRATEGIES, Steps
from skgrove.tree_search.solver import search_rules
from skgrove.tree_search.solver.jobs import MAX_RULES, NodeInfo, SplitInfo
from skgrove.tree_search.solver.search_rules import SearchRule
from sklearn.base import BaseEstimator

_FAR_STEP = 2**16
"""A budget that has stopped rising by this step is not asked about later ones. Working
out ``min(2**step, 8)`` at the last step would never end."""

_STEP_DOCS = """\
step_strategy : {"monotonic", "exponential", "luby"}, default="monotonic"
        The steps: 0, ``base``, 2 ``base``, ...; or 1, ``base``, ``base`` squared, ...,
        where a base of 1 counts as 2; or ``base`` times 1, 2, 4, 5, 6, 8, 12, ..., the
        running sums of the Luby sequence.
    base : int, default=1
        The size of the steps, at least 1."""


def _with_step_docs(rule: Any) -> Any:
    rule.__doc__ = rule.__doc__ and rule.__doc__.replace("{steps}", _STEP_DOCS)
    return rule


class Rule(BaseEstimator):
    """The base of all search rules. Subclass it to try one of your own.

    Each pass of the search gives a rule a budget. At each node, the rule puts a price
    on each split, and only those that can be afforded are tried. If any was not, the
    next pass has a larger budget. No rule can make the search claim a false optimum.

    Write ``price`` and, if the budgets 0, 1, 2, ... do not suit it, ``budget``. Store
    the arguments of ``__init__`` unchanged, as a scikit-learn estimator does.

    Attributes
    ----------
    cumulative : bool
        Set it to True in a subclass to have a split's price taken from the budget of
        the nodes below it.
    """

    cumulative: ClassVar[bool] = False

    def price(self, node: NodeInfo, split: SplitInfo) -> float:
        """Say what it costs to try a split.

        Parameters
        ----------
        node : NodeInfo
            Has ``depth``, ``n_rows``, ``n_splits``, ``error`` and ``purity``.
        split : SplitInfo
            Has ``rank``, ``loss``, ``n_left`` and ``n_right``.

        Returns
        -------
        float
            At least 0, and the same whenever the arguments are.
        """
        raise NotImplementedError(f"{type(self).__name__} must define price or build.")

    def budget(self, step: int) -> float:
        """Give the budget at a step. The search skips steps that admit nothing new.

        Parameters
        ----------
        step : int
            From 0, the first pass, to 2**61. A budget above 0 that is the same at
            steps 2**15 and 2**16 is taken to be the last.

        Returns
        -------
        float
            At least 0, and no less than at any earlier step.
        """
        return step

    def build(self) -> SearchRule:
        """Make the compiled rule for one search.

        Returns
        -------
        SearchRule
            By default, one that calls ``price`` and ``budget``.
        """

        @cache
        def has_levelled_off() -> bool:
            return 0 < self.budget(_FAR_STEP // 2) == self.budget(_FAR_STEP)

        def schedule(step: int) -> float:
            is_level = step > _FAR_STEP and has_levelled_off()
            return self.budget(_FAR_STEP if is_level else step)

        return search_rules.PythonPrice(schedule, self.cumulative, self.price)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rule) or type(other) is not type(self):
            return NotImplemented
        return _are_equal(self.get_params(deep=False), other.get_params(deep=False))

    def __hash__(self) -> int:
        # Parameters change under set_params, so they cannot be part of it.
        return hash(type(self))


def _are_equal(first: Any, second: Any) -> bool:
    """As ``==``, but arrays compare as wholes, also inside dicts, lists and tuples."""
    if hasattr(first, "__array__") or hasattr(second, "__array__"):
        return np.array_equal(first, second)
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(
            _are_equal(value, second[key]) for key, value in first.items()
        )
    if isinstance(first, list | tuple) and type(first) is type(second):
        return len(first) == len(second) and all(map(_are_equal, first, second))
    return bool(first == second)


class _CompiledRule(Rule):
    """A rule whose ``build`` checks its parameters and holds its schedule."""

    def budget(self, step: int) -> float:
        return self.build().budget(step)

    def _require(self, name: str, test: Callable[[Any], bool], words: str) -> None:
        value = getattr(self, name)
        if isinstance(value, bool) or not test(value):
            raise ValueError(
                f"The {name!r} parameter of {type(self).__name__} must be {words}; "
                f"got {value!r}."
            )

    def _require_positive(self, name: str) -> None:
        self._require(
            name,
            lambda x: isinstance(x, Real) and 0 < float(x) < math.inf,
            "a number above 0",
        )


class _SteppedRule(_CompiledRule):
    step_strategy: str
    base: int

    def _steps(self, above: int) -> Steps:
        self._require(
            "step_strategy",
            lambda x: isinstance(x, str) and x in STRATEGIES,
            "one of " + ", ".join(map(repr, STRATEGIES)),
        )
        self._require(
            "base", lambda x: _is_count(x) and x >= 1, "an integer of at least 1"
        )
        return Steps(self.step_strategy, int(self.base), above)


class _RankRule(_SteppedRule):
    def __init__(
        self,
        initial_value: int = 0,
        limit: int | None = None,
        step_strategy: str = "monotonic",
        base: int = 1,
    ) -> None:
        self.initial_value = initial_value
        self.limit = limit
        self.step_strategy = step_strategy
        self.base = base

    def build(self) -> SearchRule:
        self._require("initial_value", _is_count, "an integer of at least 0")
        self._require(
            "limit",
            lambda x: x is None or (_is_count(x) and x >= self.initial_value),
            "None or an integer of at least initial_value",
        )
        steps = self._steps(int(self.initial_value))
        limit = math.inf if self.limit is None else int(self.limit)
        return search_rules.RankPrice(
            lambda step: min(steps[step], limit), self.cumulative
        )


@_with_step_docs
class DiscrepancyRule(_RankRule):
    """Explore the paths whose split ranks, summed from the root, are within a budget.

    The best split of a node has rank 0, so a budget of 0 follows the greedy tree.

    Parameters
    ----------
    initial_value : int, default=0
        The budget of the first pass. Later passes use the steps above it.
    limit : int or None, default=None
        The last budget. With None, the search goes on to a proof.
    {steps}

    Examples
    --------
    >>> from skgrove import DiscrepancyRule
    >>> rule = DiscrepancyRule(limit=10, step_strategy="exponential")
    >>> [int(rule.budget(step)) for step in range(7)]
    [0, 1, 2, 4, 8, 10, 10]
    """

    cumulative = True


@_with_step_docs
class TopKRule(_RankRule):
    """Explore the k + 1 best-ranked splits of each node.

    Parameters
    ----------
    initial_value : int, default=0
        The k of the first pass. Later passes use the steps above it.
    limit : int or None, default=None
        The last k. With None, the search goes on to a proof.
    {steps}
    """


@_with_step_docs
class GainRule(_SteppedRule):
    """Explore the paths that lose little heuristic score against the best splits.

    What each split loses against its node's best is summed from the root, and must be
    within a gap.

    Parameters
    ----------
    min_gain : float, default=0.0
        The gap of the first pass.
    epsilon : float, default=1e-4
        Later gaps are ``min_gain + epsilon * step``.
    limit : float or None, default=6.0
        The last gap. With None, the search goes on to a proof.
    {steps}
    """

    cumulative = True

    def __init__(
        self,
        min_gain: float = 0.0,
        epsilon: float = 1e-4,
        limit: float | None = 6.0,
        step_strategy: str = "monotonic",
        base: int = 1,
    ) -> None:
        self.min_gain = min_gain
        self.epsilon = epsilon
        self.limit = limit
        self.step_strategy = step_strategy
        self.base = base

    def build(self) -> SearchRule:
        self._require(
            "min_gain",
            lambda x: isinstance(x, Real) and 0 <= float(x) < math.inf,
            "a number of at least 0",
        )
        self._require_positive("epsilon")
        self._require(
            "limit",
            lambda x: x is None or (isinstance(x, Real) and float(x) >= self.min_gain),
            "None or a number of at least min_gain",
        )
        limit = math.inf if self.limit is None else float(self.limit)
        gaps = _rising(float(self.min_gain), float(self.epsilon), self._steps(0), limit)
        return search_rules.LossPrice(gaps, self.cumulative)


class PurityRule(_CompiledRule):
    """Do not split the nodes whose purity is at least a threshold.

    A node's purity is its share of correctly classified rows. For regression and
    clustering, it is 1 minus its error per row over the root's.

    Parameters
    ----------
    min_purity : float, default=0.0
        The threshold of the first pass, from 0 to 1.
    epsilon : float, default=1e-4
        The threshold rises by this much, until every node may split.
    """

    def __init__(self, min_purity: float = 0.0, epsilon: float = 1e-4) -> None:
        self.min_purity = min_purity
        self.epsilon = epsilon

    def build(self) -> SearchRule:
        self._require(
            "min_purity",
            lambda x: isinstance(x, Real) and 0 <= float(x) <= 1,
            "a number from 0 to 1",
        )
        self._require_positive("epsilon")
        steps = Steps("monotonic", 1, 0)
        thresholds = _rising(
            float(self.min_purity), float(self.epsilon), steps, math.inf
        )
        return search_rules.PurityPrice(thresholds, self.cumulative)


class RestartRule(_CompiledRule):
    """End each pass after some time, and start again from the root with the cache.

    Parameters
    ----------
    limit : float, default=1.0
        The seconds of a pass. They count from its first new result, so that every pass
        makes progress.
    """

    def __init__(self, limit: float = 1.0) -> None:
        self.limit = limit

    def build(self) -> SearchRule:
        self._require_positive("limit")
        return search_rules.TimeLimit(float(self.limit))


_KEYWORDS: dict[str, type[Rule]] = {
    "restart": RestartRule,
    "discrepancy": DiscrepancyRule,
    "topk": TopKRule,
    "gain": GainRule,
    "purity": PurityRule,
}


RULE_PARAMETERS = (*_KEYWORDS, "rules")
"""The estimators' parameters that hold rules."""


def build_rules(
    rules: Sequence[Any] | None = None, **named: Rule | None
) -> list[SearchRule]:
    """Check an estimator's rule parameters, and make the compiled rules."""
    built = []
    for keyword, kind in _KEYWORDS.items():
        if (rule := named.get(keyword)) is None:
            continue
        if not isinstance(rule, kind):
            raise ValueError(
                f"The {keyword!r} parameter must be None or a {kind.__name__}; "
                f"got {rule!r}."
            )
        built.append(rule.build())
    if rules is not None and not isinstance(rules, list | tuple):
        raise ValueError(
            f"The 'rules' parameter must be None or a list; got {rules!r}."
        )
    for rule in rules or ():
        built.append(rule.build() if isinstance(rule, Rule) else rule)
        if not isinstance(built[-1], SearchRule):
            raise ValueError(
                "The 'rules' parameter must list instances of Rule or of SearchRule, "
                f"and Rule.build must return the latter; got {built[-1]!r}."
            )
    if len(built) > MAX_RULES:
        raise ValueError(
            f"With the 'rules' parameter there are {len(built)} rules; "
            f"the most is {MAX_RULES}."
        )
    return built


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 0


def _rising(
    start: float, epsilon: float, steps: Steps, limit: float
) -> Callable[[int], float]:
    """Thresholds by step. The last is the limit, however small epsilon is."""
    return lambda step: (
        limit if steps[step] == math.inf else min(start + epsilon * steps[step], limit)
    )
