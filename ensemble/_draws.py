"""Pools by resampling: each candidate again, on random rows and columns."""

from dataclasses import dataclass, replace
from inspect import signature
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import ExportMixin
from sklearn.base import clone
from sklearn.utils import check_random_state, check_scalar

from ._candidates import Candidate, has_input_tag
from ._column_options import check_columns_can_be_drawn
from ._column_subset import ColumnSubset
from ._inputs import check_count, shape_of
from ._jobs import Failure
from ._metrics import Truth

_DEFAULT_SHARE = 0.6
# A coarse draw shares out this many thresholds, but leaves each column at least a few.
_THRESHOLDS_IN_ALL, _FEWEST_THRESHOLDS = 64, 7


@dataclass(frozen=True)
class Draws:
    """The estimators' parameters of these names."""

    n_draws: int | None
    max_samples: float | None
    max_features: float | None
    coarse_draws: bool
    random_state: Any

    def __post_init__(self) -> None:
        check_scalar(self.coarse_draws, "coarse_draws", (bool, np.bool_))
        if self.n_draws is not None:
            check_count(self.n_draws, "n_draws", 1)
        for name in ("max_samples", "max_features"):
            size = getattr(self, name)
            if size is None:
                continue
            if self.n_draws is None:
                raise ValueError(f"{name} is the size of a draw, and needs n_draws.")
            is_count = isinstance(size, Integral) and int(size) >= 1
            is_share = isinstance(size, Real) and 0 < float(size) <= 1
            if isinstance(size, bool) or not (is_count or is_share):
                raise ValueError(
                    f"{name} must be a share in (0, 1], a count or None, got {size!r}."
                )

    def resample(
        self, candidates: list[Candidate], X: Any, truth: Truth
    ) -> list[Candidate]:
        """List the draws of one candidate after another.

        Draws of one number have the same rows, so that a row is out of bag for all
        candidates or none. Each has its own columns.
        """
        if self.n_draws is None:
            return candidates
        random = check_random_state(self.random_state)
        n_rows = self._size("max_samples", len(truth.y), "rows")
        strata: NDArray = np.zeros(len(truth.y))
        if truth.classes is not None:
            strata = np.searchsorted(truth.classes, truth.y)
        bags = [_draw_rows(strata, n_rows, random) for _ in range(self.n_draws)]
        width, n_columns = self._count_columns(X)
        if self.coarse_draws:
            candidates = _coarsen(candidates, n_columns)
        drawn = []
        for candidate in candidates:
            if has_input_tag(candidate.estimator, "pairwise"):
                raise ValueError(
                    f"n_draws cannot resample {candidate.name!r}, whose input is "
                    "pairwise."
                )
            if n_columns < width:
                check_columns_can_be_drawn(candidate.estimator, candidate.name)
            for draw, in_bag in enumerate(bags):
                model = _seeded(candidate.estimator, random)
                if n_columns < width:
                    columns = np.sort(random.permutation(width)[:n_columns])
                    model = ColumnSubset(model, columns)
                name = f"{candidate.name} draw {draw}"
                drawn.append(
                    replace(
                        candidate, name=name, estimator=model, draw=draw, in_bag=in_bag
                    )
                )
        return drawn

    def share_type_errors(self, outcomes: list[Any]) -> None:
        """A candidate that refuses a value's type fails in all of its draws."""
        if self.n_draws is None:
            return
        for j, outcome in enumerate(outcomes):
            if isinstance(outcome, Failure) and outcome.is_type_error:
                first = j - j % self.n_draws
                outcomes[first : first + self.n_draws] = [outcome] * self.n_draws

    def _count_columns(self, X: Any) -> tuple[int, int]:
        """Return how many columns there are, and how many a draw has."""
        shape = shape_of(X)
        if len(shape) != 2:
            if self.max_features == 1 and not isinstance(self.max_features, Integral):
                return 1, 1  # A draw then has all of X, whatever it holds.
            raise ValueError(
                f"X has shape {shape}, and no columns to draw. Reshape your data to "
                "two dimensions, or pass max_features=1.0 to draw rows only."
            )
        return shape[1], self._size("max_features", shape[1], "columns")

    def _size(self, name: str, total: int, noun: str) -> int:
        size = getattr(self, name) or _DEFAULT_SHARE
        if not isinstance(size, Integral):
            return max(round(size * total), 1)
        if int(size) > total:
            raise ValueError(f"{name}={size}, but X has only {total} {noun}.")
        return int(size)


def _draw_rows(strata: NDArray, count: int, random: np.random.RandomState) -> NDArray:
    """Mark rows at even steps through the shuffled strata, so each keeps its share."""
    total = len(strata)
    shuffled = random.permutation(total)
    shuffled = shuffled[np.argsort(strata[shuffled], kind="stable")]
    steps = (np.arange(count) * total + random.randint(total)) // count
    in_bag = np.zeros(total, dtype=bool)
    in_bag[shuffled[steps]] = True
    return in_bag


def _coarsen(candidates: list[Candidate], n_columns: int) -> list[Candidate]:
    """Give skgrove trees fewer thresholds, unless the user has chosen any tree's.

    A search's time grows with up to the cube of their number. Each draw places its own
    thresholds, so the pool as a whole still has many.
    """
    trees: dict[int, Any] = {
        j: candidate.estimator
        for j, candidate in enumerate(candidates)
        if isinstance(candidate.estimator, ExportMixin)
    }
    if not all(map(_has_default_thresholds, trees.values())):
        return candidates
    count = max(_THRESHOLDS_IN_ALL // max(n_columns, 1), _FEWEST_THRESHOLDS)
    coarse = list(candidates)
    for j, tree in trees.items():
        setting = {"max_thresholds": min(count, tree.max_thresholds or count)}
        coarse[j] = replace(
            candidates[j],
            estimator=clone(tree).set_params(**setting),
            params=candidates[j].params | setting,
        )
    return coarse


def _has_default_thresholds(tree: Any) -> bool:
    parameter = signature(type(tree)).parameters.get("max_thresholds")
    return parameter is not None and tree.max_thresholds == parameter.default


def _seeded(estimator: Any, random: np.random.RandomState) -> Any:
    """Clone with the open seeds set, so that no fit depends on its worker."""
    model = clone(estimator)
    seeds = {
        name: int(random.randint(2**31 - 1))
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return model.set_params(**seeds) if seeds else model
