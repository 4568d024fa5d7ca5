"""What the leaves of a tree return and show. Every export reads this alone.

An estimator gives one of these classes, or a subclass, from ``_export_leaves``.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.export._numbers import DIGITS, number, percentage

NO_PROBABILITIES = "output='proba' needs a classifier, which has predict_proba."

_MAX_RATES = 3


@dataclass(frozen=True)
class Leaves(ABC):
    """The meaning of a tree's values. Arrays have an entry for every node."""

    tree: Tree
    error_name: str | None = field(default=None, kw_only=True)
    """The words for a leaf's error per unit of weight, if that is worth showing."""
    output_names: Sequence[Any] | None = field(default=None, kw_only=True)
    """The names of several targets; ``predictions`` then has a column for each."""

    @property
    @abstractmethod
    def predictions(self) -> NDArray[Any]:
        """What ``predict`` returns."""

    @property
    def probabilities(self) -> NDArray[np.float64] | None:
        """What ``predict_proba`` returns, if there is such a method."""
        return None

    @abstractmethod
    def title(self, node: int, precision: int | None) -> str:
        """The prediction in words."""

    def details(self, node: int, precision: int | None) -> list[str]:
        """Short phrases on the leaf's training rows, other than their number."""
        if self.error_name is None:
            return []
        return [f"{self.error_name} {number(self.mean_error(node), precision)}"]

    def record(self, node: int) -> dict[str, Any]:
        """The details as plain values, for ``to_rules``."""
        return {"error": float(self.tree.error[node])}

    @abstractmethod
    def shade(self, node: int) -> tuple[int, float]:
        """The number of the leaf's hue, and how dark it is from 0 to 1."""

    def mean_error(self, node: int) -> float:
        return float(self.tree.error[node] / self.tree.weighted_n_node_samples[node])


@dataclass(frozen=True)
class LabelLeaves(Leaves):
    """Each leaf returns the entry of ``classes`` that ``tree.label`` points to."""

    classes: NDArray[Any]
    noun: str = field(default="class", kw_only=True)
    """What goes before a label that is not text, as in "cluster 2"."""

    @property
    def predictions(self) -> NDArray[Any]:
        return self.classes[self.tree.label]

    def name(self, label: int) -> str:
        value = self.classes[label]
        return str(value) if isinstance(value, str) else f"{self.noun} {value}"

    def title(self, node: int, precision: int | None) -> str:
        return self.name(self.tree.label[node])

    def shade(self, node: int) -> tuple[int, float]:
        return int(self.tree.label[node]), 0.6


class ClassLeaves(LabelLeaves):
    """Classes, with their shares of each leaf in ``tree.value``."""

    @property
    def probabilities(self) -> NDArray[np.float64]:
        return self.tree.value[:, 0]

    def details(self, node: int, precision: int | None) -> list[str]:
        rates = self.probabilities[node]
        by_rate = np.argsort(-rates, kind="stable")[: np.count_nonzero(rates)].tolist()
        shown, others = sorted(by_rate[:_MAX_RATES]), by_rate[_MAX_RATES:]
        phrases = [f"{percentage(rates[label])} {self.name(label)}" for label in shown]
        if others:
            phrases.append(f"{percentage(rates[others].sum())} others")
        if self.tree.unshrunk_value is not None:
            phrases[0] = f"shrunk to {phrases[0]}"
        return phrases + super().details(node, precision)

    def record(self, node: int) -> dict[str, Any]:
        rates = zip(self.classes, self.probabilities[node].tolist(), strict=True)
        return super().record(node) | {f"proba_{label}": rate for label, rate in rates}

    def shade(self, node: int) -> tuple[int, float]:
        label = int(self.tree.label[node])
        chance = 1 / max(len(self.classes), 2)
        return label, max(
            0.0, (self.probabilities[node, label] - chance) / (1 - chance)
        )


@dataclass(frozen=True)
class NumberLeaves(Leaves):
    """Each leaf returns its number in ``tree.value``, or one for each target."""

    quantile: float | None = field(default=None, kw_only=True)
    """The quantile of the target that the numbers are, if they are not means."""

    @property
    def predictions(self) -> NDArray[np.float64]:
        return self.tree.value[:, 0, 0]

    def title(self, node: int, precision: int | None) -> str:
        return self.format(self.predictions[node], precision)

    def format(self, value: float, precision: int | None) -> str:
        """Enough digits to tell the leaves apart, however far from zero they lie."""
        size, spread = np.abs(self.predictions).max(), np.ptp(self.predictions)
        shared = int(math.log10(size / spread)) if size > spread > 0 else 0
        return number(value, precision, DIGITS + shared)

    def shade(self, node: int) -> tuple[int, float]:
        # By rank, so that one extreme leaf does not wash out all the others.
        ranked = np.unique(self.predictions[self.tree.is_leaf])
        if len(ranked) == 1:
            return 0, 0.5
        return 0, float(ranked.searchsorted(self.predictions[node]) / (len(ranked) - 1))


class MeanLeaves(NumberLeaves):
    """Means under squared error, which gives each leaf's standard deviation."""

    def details(self, node: int, precision: int | None) -> list[str]:
        record = self.record(node)
        spread = f"sd {number(record['sd'], precision)}"
        if self.tree.unshrunk_value is None:
            return [spread]
        return [f"mean {self.format(record['mean'], precision)}", spread]

    def record(self, node: int) -> dict[str, Any]:
        mean = float(self.tree.training_value[node, 0, 0])
        spread = math.sqrt(self.mean_error(node))
        return super().record(node) | {"mean": mean, "sd": spread}
