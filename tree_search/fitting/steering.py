"""Reading ``forced_splits``, ``interaction_cst`` and ``feature_costs``."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import BOOLEAN, Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.parameters import leaf_limit_name
from skgrove.tree_search.solver.steering import (
    Forced,
    Interactions,
    NoTreeObeys,
    Steering,
)
from skgrove.tree_search.splits import BinnedTable, Candidates, Question, read_threshold
from skgrove.tree_search.table import column_index, find_level, per_column

STEERING_PARAMETERS = ("forced_splits", "interaction_cst", "feature_costs")

_SIDES = ("left", "right")
_KEYS = ("column", "threshold", "levels", "missing", *_SIDES)
_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}


@dataclass(frozen=True)
class Requests:
    """The three parameters, read for one table."""

    forced: Forced | None
    interactions: Interactions
    costs: NDArray[np.float64]

    @property
    def options(self) -> list[str]:
        """The parameters that restrict the tree, or charge for it."""
        interacts = self.interactions.most or len(self.interactions.groups) > 1
        in_use = self.forced, interacts, self.costs.any()
        return list(compress(STEERING_PARAMETERS, in_use))

    @property
    def questions(self) -> list[Question]:
        """Those that must be among the candidates."""
        nodes = self.forced.nodes() if self.forced else ()
        return [question for node in nodes for question in node.tests or ()]

    def mirror_images(self, candidates: Candidates) -> list[Question]:
        """Where the search chooses a set of levels and more is forced below, it matters
        which side is left. These are the candidate sets there, the other way round."""
        nodes, columns = (
            self.forced.nodes() if self.forced else (),
            candidates.binned.columns,
        )
        chosen = {
            node.column for node in nodes if node.tests is None and any(node.sides)
        }
        if not chosen:
            return []
        numbers = np.flatnonzero(np.isin(candidates.split_columns, list(chosen)))
        mirrored = []
        for question in filter(None, candidates.questions(numbers.astype(np.int32))):
            column = question.column
            if question.levels:
                size = len(columns.levels[column])
                codes = range(
                    size + (columns.has_missing[column] and not question.missing_left)
                )
                others = [code for code in codes if code not in question.levels]
                mirrored.append(Question.among(column, others, size))
        return mirrored

    def steering(
        self, candidates: Candidates, weights: NDArray[np.float64]
    ) -> Steering:
        """The same in terms of split numbers."""
        forced, columns = _numbered(self.forced, candidates), candidates.split_columns
        return Steering(columns, forced, self.interactions, self.costs, weights)


def read_requests(estimator: Any, columns: Columns) -> Requests | None:
    """None if the estimator's parameters leave every tree allowed, and free."""
    forced = _read_forced(estimator.forced_splits, columns, "forced_splits")
    interactions = read_interactions(estimator.interaction_cst, columns)
    costs = read_feature_costs(estimator.feature_costs, columns)
    if not (forced or interactions or costs.any()):
        return None
    interactions = interactions or Interactions((frozenset(range(len(columns))),))
    _check_paths(forced, interactions, ())
    _check_limits(forced, estimator)
    return Requests(forced, interactions, costs)


def read_interactions(given: Any, columns: Columns) -> Interactions | None:
    """None if any columns may share a path. Those that no set names form one more."""
    if given is None:
        return None
    every = frozenset(range(len(columns)))
    if isinstance(given, str) and given in _MOST_COLUMNS:
        return Interactions((every,), _MOST_COLUMNS[given])
    if not (_is_list(given) and all(map(_is_list, given))):
        raise ValueError(
            "interaction_cst must be 'pairwise', 'no_interactions' or a list of lists "
            f"of columns, such as [['Age', 'Income'], ['Debt']]; got {given!r}."
        )
    groups = [
        frozenset(column_index(key, columns, "interaction_cst") for key in keys)
        for keys in given
    ]
    groups = list(dict.fromkeys([*groups, every.difference(*groups)]))
    widest = tuple(own for own in groups if not any(own < other for other in groups))
    return None if widest == (every,) else Interactions(widest)


def read_feature_costs(given: Any, columns: Columns) -> NDArray[np.float64]:
    """The cost of each column."""
    if given is None:
        return np.zeros(len(columns))
    costs = per_column(given, columns, "feature_costs", 0)
    for column, cost in enumerate(costs):
        is_number = isinstance(cost, Real) and not isinstance(cost, bool)
        if not (is_number and 0 <= cost < math.inf):
            raise ValueError(
                f"feature_costs gives column {_name(columns, column)} the cost "
                f"{cost!r}; a cost must be a finite number of at least 0."
            )
    return np.array(costs, dtype=np.float64)


def path_costs(tree: Tree, costs: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each node, the summed costs of the distinct columns that lead to it."""
    used = [frozenset[int]()] * tree.node_count
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        own = used[node] | {tree.feature.item(node)}
        used[node + 1] = used[tree.children_right[node]] = own
    return np.array([costs[list(own)].sum() for own in used])


def total_fees(tree: Tree, costs: NDArray[np.float64]) -> float:
    """What the training rows pay, by weight, for the columns on their paths."""
    paid = path_costs(tree, costs) * tree.weighted_n_node_samples
    return float(paid[tree.is_leaf].sum())


def _read_forced(given: Any, columns: Columns, argument: str) -> Forced | None:
    if given is None:
        return None
    if not isinstance(given, Mapping) or "column" not in given:
        raise ValueError(
            f"{argument} must be a dict with a 'column', such as "
            f"{{'column': 'Income', 'threshold': 100}}; got {given!r}."
        )
    if unknown := [key for key in given if key not in _KEYS]:
        raise ValueError(
            f"{argument} has the key {unknown[0]!r}, which is not one of {_KEYS}."
        )
    column = column_index(given["column"], columns, argument)
    name = f"{argument}, on column {_name(columns, column)},"
    threshold, levels, missing = map(given.get, ("threshold", "levels", "missing"))
    if threshold is not None and levels is not None:
        raise ValueError(f"{name} has both a 'threshold' and 'levels'. Give one.")
    if missing is not None and not (isinstance(missing, str) and missing in _SIDES):
        raise ValueError(f"{name} has 'missing': {missing!r}; use 'left' or 'right'.")
    left, right = (
        _read_forced(given.get(side), columns, f"{argument}[{side!r}]")
        for side in _SIDES
    )
    if threshold is None and levels is None:
        if missing is not None:
            raise ValueError(f"{name} needs a 'threshold' or 'levels' with 'missing'.")
        return Forced(column, None, (left, right), name)

    if missing is not None and not columns.has_missing[column]:
        raise ValueError(
            f"{name} says where missing values go, but the column has none to fit on. "
            "Leave 'missing' out, or fill them in before predict."
        )
    missing_left = missing == "left"
    if levels is None:
        question = Question(column, _read_cut(threshold, columns, column, name))
    elif columns.kinds[column] == BOOLEAN:
        question = Question(column, 0.5)
        # A tree always shows False on the left.
        if _read_levels(levels, (False, True), name) == (1,):
            left, right, missing_left = right, left, not missing_left
        missing_left &= columns.has_missing.item(column)
    elif column in columns.levels:
        codes = _read_levels(levels, columns.levels[column], name)
        question = Question(column, 0.0, levels=codes)
    else:
        raise ValueError(
            f"{name} has 'levels', but the column is not categorical. Give a "
            "'threshold', or list the column in categorical_features."
        )
    is_open = levels is None and missing is None and columns.has_missing[column]
    ways = (False, True) if is_open else (missing_left,)
    tests = tuple(question._replace(missing_left=way) for way in ways)
    if columns.kinds[column] == BOOLEAN and len(set(_listed(levels))) > 1:
        raise ValueError(f"{name} sends both True and False left. Give one of them.")
    return Forced(column, tests, (left, right), name)


def _read_cut(threshold: Any, columns: Columns, column: int, name: str) -> float:
    if column in columns.ordered:
        return float(find_level(threshold, columns.levels[column], name))
    if column in columns.levels or columns.kinds[column] == BOOLEAN:
        raise ValueError(
            f"{name} has a 'threshold', but the column's values have no order. Give "
            "the 'levels' that go left."
        )
    return read_threshold(threshold, columns, column, name)


def _read_levels(given: Any, levels: tuple[Any, ...], name: str) -> tuple[int, ...]:
    codes = {find_level(value, levels, name) for value in _listed(given)}
    if not codes:
        raise ValueError(f"{name} has no 'levels'. List those that go left.")
    return tuple(sorted(codes))


def _numbered(node: Forced | None, candidates: Candidates) -> Forced | None:
    if node is None:
        return None
    own: Any = np.flatnonzero(candidates.split_columns == node.column)
    if node.tests is not None:
        _check_range(node.tests[0], candidates.binned, node.name)
        own = candidates.numbered(node.tests)
    if not len(own):
        raise NoTreeObeys(
            f"{node.name} cannot be met: no test of that column divides the rows. "
            "Give it a 'threshold' or 'levels', or force another column."
        )
    left, right = (_numbered(side, candidates) for side in node.sides)
    return replace(node, tests=tuple(own.tolist()), sides=(left, right))


def _check_range(question: Question, binned: BinnedTable, name: str) -> None:
    """A threshold beyond all values would only set the missing ones apart."""
    if not question.levels:
        values = binned.values(question.column)
        if not (
            (values <= question.threshold).any() and (values > question.threshold).any()
        ):
            raise NoTreeObeys(
                f"{name} cannot be met: all the column's values lie on one side."
            )


def _check_limits(forced: Forced | None, estimator: Any) -> None:
    if forced is None:
        return
    needs = {"max_depth": forced.depth, leaf_limit_name(estimator): forced.n_leaves}
    for name, least in needs.items():
        if (limit := getattr(estimator, name, None)) is not None and limit < least:
            raise ValueError(
                f"forced_splits needs a {name} of at least {least}; got {limit}."
            )


def _check_paths(
    node: Forced | None, interactions: Interactions, used: tuple[int, ...]
) -> None:
    if node is None:
        return
    if node.column not in interactions.allowed(used):
        raise ValueError(
            f"{node.name} cannot be met: interaction_cst does not let that column "
            "share a path with the forced splits above it."
        )
    for side in node.sides:
        _check_paths(side, interactions, (*used, node.column))


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(
        value, str | bytes | Mapping
    )


def _listed(value: Any) -> list[Any]:
    return list(value) if _is_list(value) else [value]


def _name(columns: Columns, column: int) -> str:
    return repr(columns.names[column] if columns.names else column)
