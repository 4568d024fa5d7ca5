"""``monotonic_cst``: predictions that only rise, or only fall, with some columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.targets import Partition
from skgrove.tree_search.solver import Settings
from skgrove.tree_search.solver.monotone.leaf_order import LeafOrder
from skgrove.tree_search.solver.monotone.search import MonotoneSearch, Ordering
from skgrove.tree_search.table import Table

if TYPE_CHECKING:
    from skgrove.tree_search.fitting.training import Training

_REFUSED = (
    "topk",
    "gain",
    "purity",
    "restart",
    "rules",
    "error_function",
    "constraint",
    "client",
)


@dataclass(frozen=True)
class Monotonicity:
    """Each column's sign: 1 for rising, -1 for falling and 0 for free."""

    signs: NDArray[np.intp]

    def new_search(self, training: "Training", settings: Settings) -> MonotoneSearch:
        candidates, target = training.candidates, training.target
        may_be_missing = np.zeros(len(self.signs), dtype=bool)
        for column in np.flatnonzero(np.isnan(candidates.low)).tolist():
            may_be_missing[column] = np.isnan(training.table.column(column)).any()
        numbers = np.arange(candidates.splits.n_splits, dtype=np.int32)
        conditions = candidates.conditions(numbers)
        none = np.empty(0, dtype=bool)
        levels = [
            none if c.level_goes_left is None else c.level_goes_left for c in conditions
        ]
        tests = SimpleNamespace(
            feature=np.array([c.column for c in conditions], dtype=np.intp),
            threshold=np.array([c.threshold for c in conditions], dtype=np.float64),
            missing_go_to_left=np.array([c.missing_left for c in conditions], np.uint8),
            level_offsets=np.cumsum([0, *map(len, levels)], dtype=np.intp),
            level_goes_left=np.concatenate([none, *levels]).view(np.uint8),
        )

        def value_of(rows: NDArray[np.intp]) -> float:
            leaf = Partition(np.zeros_like(rows), np.ones(1, dtype=np.intp))
            return target.of_rows(rows).summarize(leaf)[0].item()

        loss = target.loss()
        ordering = Ordering(
            LeafOrder(tests, self.signs, may_be_missing),
            target.targets.ravel().astype(np.float64),
            target.weights,
            # A loss from sums predicts a mean: of the target, or of the class.
            None if loss.laws["from_sums"] else value_of,
        )
        return MonotoneSearch(
            candidates.splits, loss, settings, ordering, not training.rules
        )

    def in_order(self, tree: Tree, value: NDArray[np.float64]) -> NDArray[np.float64]:
        """Mend values that shrinkage or rounding has put out of order.

        A leaf gets the middle of the highest value that it must not be below, and the
        lowest that it must not be above. So one that is in order keeps its own.
        """
        routes: list[list[int]] = [[]] * tree.node_count
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            routes[node + 1] = [*routes[node], 2 * node]
            routes[tree.children_right[node]] = [*routes[node], 2 * node + 1]
        leaves = np.flatnonzero(tree.is_leaf)
        order = LeafOrder(tree, self.signs, np.ones(len(self.signs), dtype=bool))
        lesser, greater = leaves[order.pairs([routes[leaf] for leaf in leaves])]
        rises = value[greater, 0] - value[lesser, 0]
        if (rises[:, -1] >= 0).all() and (rises[:, :-1] <= 0).all():
            return value
        high, low = value[:, 0, -1].copy(), value[:, 0, -1].copy()
        while (high[lesser] > high[greater]).any() or (
            low[lesser] > low[greater]
        ).any():
            np.maximum.at(high, greater, high[lesser])
            np.minimum.at(low, lesser, low[greater])
        value = value.copy()
        value[:, 0, -1] = low / 2 + high / 2
        if value.shape[2] == 2:
            value[:, 0, 0] = 1 - value[:, 0, 1]
        return value


def route_missing_as_typical(tree: Tree, table: Table, columns: Columns) -> None:
    """Where training had no missing value, send one as a typical value goes.

    Were each node to choose for itself, missing values would join leaves that no other
    input joins, and those would have to be in order too.
    """
    for column in np.unique(tree.feature[~tree.is_leaf]).tolist():
        values, nodes = table.column(column), np.flatnonzero(tree.feature == column)
        if np.isnan(values).any():
            continue
        if column in columns.levels:
            commonest = np.bincount(values.astype(np.intp)).argmax()
            goes_left = tree.level_goes_left[tree.level_offsets[nodes] + commonest]
        else:
            goes_left = (
                np.quantile(values, 0.5, method="lower") <= tree.threshold[nodes]
            )
        tree.missing_go_to_left[nodes] = goes_left


def read_monotonicity(estimator: Any, columns: Columns) -> Monotonicity | None:
    """None if the estimator constrains no column."""
    given = getattr(estimator, "monotonic_cst", None)
    if given is None:
        return None
    signs = _read_signs(given, columns)
    if not signs.any():
        return None
    for name in _REFUSED:
        if getattr(estimator, name, None) not in (None, [], ()):
            raise ValueError(f"monotonic_cst cannot be used with {name}.")
    if estimator.discrepancy is not None and estimator.discrepancy.limit != 0:
        raise ValueError(
            "monotonic_cst cannot be used with discrepancy, unless its limit is 0, "
            "which grows a good tree and skips the proof."
        )
    if getattr(estimator, "criterion", None) == "f1":
        raise ValueError("monotonic_cst cannot be used with criterion='f1'.")
    if getattr(estimator, "n_classes_", 2) > 2:
        raise ValueError(
            f"monotonic_cst needs two classes, but y has {estimator.n_classes_}."
        )
    for column in sorted(columns.levels.keys() - columns.ordered):
        if signs[column]:
            which = columns.names[column] if columns.names else column
            raise ValueError(
                f"monotonic_cst constrains column {which!r}, a category with no order. "
                "Give it an ordered dtype, or make it a number."
            )
    return Monotonicity(signs)


def _read_signs(given: Any, columns: Columns) -> NDArray[np.intp]:
    if isinstance(given, Mapping):
        for name in given:
            if name not in (columns.names or ()):
                known = "" if columns.names else " X has no column names that are text."
                raise ValueError(
                    f"monotonic_cst names {name!r}, which is not a column of X.{known}"
                )
        given = [given.get(name, 0) for name in columns.names or range(len(columns))]
    signs = np.asarray(given, dtype=object)
    if signs.shape != (len(columns),):
        raise ValueError(
            "monotonic_cst must be a dict by column name, or have one entry for each "
            f"of the {len(columns)} columns; got shape {signs.shape}."
        )
    for sign in signs:
        if not (np.isscalar(sign) and sign in (-1, 0, 1)):
            raise ValueError(f"monotonic_cst must hold only -1, 0 and 1; got {sign!r}.")
    return signs.astype(np.intp)
