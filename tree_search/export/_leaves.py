"""What the leaves of a tree return and show. Every export reads this alone.

An estimator gives one of these classes, or a subclass, from ``_export_leaves``.
"""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.export import _intervals
from skgrove.tree_search.export._intervals import UNKNOWN, Estimate, Vector
from skgrove.tree_search.export._numbers import DIGITS, number, percentage

NO_PROBABILITIES = "output='proba' needs a classifier, which has predict_proba."

Figures: TypeAlias = dict[str, Any]
"""One leaf's entries in a ``leaf_report``."""

_MAX_RATES = 3
_SHORT_NAME = 18


@dataclass(frozen=True)
class Leaves(ABC):
    """The meaning of a tree's values. Arrays have an entry for every node.

    After ``refit_leaves``, a node may have no rows.
    """

    tree: Tree
    error_name: str | None = field(default=None, kw_only=True)
    """The words for a leaf's error per unit of weight, if that is worth showing."""
    output_names: Sequence[Any] | NDArray[Any] | None = field(
        default=None, kw_only=True
    )
    """The names of several targets; ``predictions`` then has a column for each."""

    is_risk: ClassVar[bool] = False
    """Whether a picture's scale of colours is one of risk."""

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

    def captions(self, node: int, precision: int | None) -> list[str]:
        """The details that a picture shows."""
        return self.details(node, precision)

    def summary(self, node: int, precision: int | None) -> str:
        """What a picture shows of a node that is not a leaf."""
        return self.title(node, precision)

    def record(self, node: int) -> dict[str, Any]:
        """The details as plain values, for ``to_rules``."""
        return {"error": float(self.tree.error[node])}

    @abstractmethod
    def shade(self, node: int) -> tuple[int | None, float]:
        """The node's label, or None on a single scale, and its strength from 0 to 1."""

    @abstractmethod
    def explained(self, leaf: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """The outputs that ``explain`` gives for a leaf's rows, and each node's."""

    @abstractmethod
    def check(
        self, leaf: int, outcomes: NDArray[Any], weights: Vector, confidence: float
    ) -> Figures:
        """The figures of the new rows that reach a leaf, of which there may be none."""

    @abstractmethod
    def findings(
        self, leaf: int, figures: Figures, precision: int | None, in_picture: bool
    ) -> list[str]:
        """Those figures in words."""

    def mean_error(self, node: int) -> float:
        weight = self.tree.weighted_n_node_samples[node]
        return float(self.tree.error[node] / weight) if weight else math.nan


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

    def shade(self, node: int) -> tuple[int | None, float]:
        return int(self.tree.label[node]), 0.7 if self.tree.is_leaf[node] else 0.0

    @cached_property
    def label_shares(self) -> NDArray[np.float64]:
        """The share of each node's weight that ends in a leaf with each label."""
        tree = self.tree
        shares = np.eye(len(self.classes))[tree.label]
        for node in np.flatnonzero(~tree.is_leaf)[::-1]:
            children = [tree.children_left[node], tree.children_right[node]]
            weights = tree.weighted_n_node_samples[children]
            shares[node] = np.average(
                shares[children], 0, weights if weights.any() else None
            )
        return shares


class ClassLeaves(LabelLeaves):
    """Classes, with their shares of each leaf in ``tree.value``."""

    is_risk = True

    @property
    def probabilities(self) -> NDArray[np.float64]:
        return self.tree.value[:, 0]

    @cached_property
    def rare_label(self) -> int | None:
        """Of two classes, the rarer, whose rate a picture shows; else the second."""
        if len(self.classes) != 2:
            return None
        tree = self.tree
        weights = tree.training_value[:, 0] * tree.weighted_n_node_samples[:, None]
        # A class_weight hides which is rarer, but the nodes' counts of rows undo it.
        rows_per_weight, _, rank, _ = np.linalg.lstsq(
            weights, tree.n_node_samples, None
        )
        first, second = weights[0] * (rows_per_weight if rank == 2 else 1)
        return int(second <= first * (1 + 1e-6))

    def details(self, node: int, precision: int | None) -> list[str]:
        rates = self.probabilities[node]
        by_rate = np.argsort(-rates, kind="stable")[: np.count_nonzero(rates)].tolist()
        shown, others = sorted(by_rate[:_MAX_RATES]), by_rate[_MAX_RATES:]
        phrases = [self._rate(rates[label], label) for label in shown]
        if others:
            phrases.append(f"{percentage(rates[others].sum())} others")
        if self.tree.unshrunk_value is not None:
            phrases[0] = f"shrunk to {phrases[0]}"
        observed = self._observed(node, self._reported_label(node))
        return phrases + observed + super().details(node, precision)

    def captions(self, node: int, precision: int | None) -> list[str]:
        rates, shown = self.probabilities[node], [self.rare_label]
        if self.rare_label is None:
            by_rate = np.argsort(-rates, kind="stable")[: np.count_nonzero(rates)]
            shown = by_rate[:_MAX_RATES].tolist()
        phrases = [self._rate(rates[label], label, True) for label in shown]
        observed = self._observed(node, shown[0], True)
        return phrases + observed + super().details(node, precision)

    def summary(self, node: int, precision: int | None) -> str:
        label = self.tree.label[node] if self.rare_label is None else self.rare_label
        return self._rate(self.probabilities[node, label], label, True)

    def record(self, node: int) -> dict[str, Any]:
        rates = zip(self.classes, self.probabilities[node].tolist(), strict=True)
        return super().record(node) | {f"proba_{label}": rate for label, rate in rates}

    def shade(self, node: int) -> tuple[int | None, float]:
        if self.rare_label is not None:
            return None, place_on_scale(self.probabilities[:, self.rare_label], node)
        label = int(self.tree.label[node])
        chance = 1 / max(len(self.classes), 2)
        return label, max(
            0.0, (self.probabilities[node, label] - chance) / (1 - chance)
        )

    def explained(self, leaf: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        first = int(len(self.classes) == 2)
        return self.classes[first:], self.probabilities[:, first:]

    def check(
        self, leaf: int, outcomes: NDArray[Any], weights: Vector, confidence: float
    ) -> Figures:
        """``outcomes`` are positions in ``classes``."""

        def of_class(label: int, suffix: str) -> Figures:
            hits = (outcomes == label).astype(np.float64)
            found = estimate(_intervals.proportion, hits, weights, confidence)
            return as_figures(self.probabilities[leaf, label], found, suffix)

        figures = {"prediction": self.predictions[leaf]}
        figures |= of_class(self._reported_label(leaf), "")
        for label in range(len(self.classes)) if len(self.classes) > 2 else ():
            figures |= of_class(label, f"_{self.classes[label]}")
        return figures

    def findings(
        self, leaf: int, figures: Figures, precision: int | None, in_picture: bool
    ) -> list[str]:
        label, (rate, low, high) = self._reported_label(leaf), estimate_in(figures)
        if in_picture and self.rare_label == 0:
            label, rate, low, high = 0, 1 - rate, 1 - high, 1 - low
        words = self._rate(rate, label, in_picture)
        return [with_interval(words, percentage(low), percentage(high))]

    def _reported_label(self, leaf: int) -> int:
        return 1 if len(self.classes) == 2 else int(self.tree.label[leaf])

    @cached_property
    def _short_names(self) -> list[str]:
        """Long names would crowd a picture, whose leaves' titles have them in full."""
        names = list(map(self.name, range(len(self.classes))))
        short = [
            textwrap.shorten(name, _SHORT_NAME, placeholder="...") for name in names
        ]
        are_clear = len(set(short)) == len(names) and "..." not in short
        return short if are_clear else names

    def _rate(self, rate: float, label: Any, in_picture: bool = False) -> str:
        name = self._short_names[label] if in_picture else self.name(label)
        return f"{percentage(rate)} {name}"

    def _observed(self, node: int, label: Any, in_picture: bool = False) -> list[str]:
        if self.tree.unshrunk_value is None:
            return []
        rate = self.tree.unshrunk_value[node, 0, label]
        return [f"observed {self._rate(rate, label, in_picture)}"]


@dataclass(frozen=True)
class NumberLeaves(Leaves):
    """Each leaf returns its number in ``tree.value``, or one for each target."""

    quantile: float | None = field(default=None, kw_only=True)
    """The quantile of the target that the numbers are, if they are not means."""
    are_rates: bool = field(default=False, kw_only=True)
    """Whether the numbers are events per unit of weight."""

    @property
    def values(self) -> NDArray[np.float64]:
        """A column for each target."""
        return self.tree.value[:, :, 0]

    @property
    def predictions(self) -> NDArray[np.float64]:
        return self.values[:, 0] if self.output_names is None else self.values

    def title(self, node: int, precision: int | None) -> str:
        return self.in_words(self.values[node], precision)

    def in_words(self, values: Vector, precision: int | None) -> str:
        """A number for each target, under its name if there are several."""
        texts = (self.format(value, precision, k) for k, value in enumerate(values))
        return ", ".join(map(str.__add__, self._affixes("{} = "), texts))

    def format(self, value: float, precision: int | None, target: int = 0) -> str:
        """Enough digits to tell the leaves apart, however far from zero they lie."""
        size, spread = (
            np.abs(self.values[:, target]).max(),
            np.ptp(self.values[:, target]),
        )
        shared = int(math.log10(size / spread)) if size > spread > 0 else 0
        return number(value, precision, DIGITS + shared)

    def details(self, node: int, precision: int | None) -> list[str]:
        phrases = super().details(node, precision)
        if self.tree.unshrunk_value is None:
            return phrases
        observed = self.in_words(self.tree.unshrunk_value[node, :, 0], precision)
        return [f"observed {observed}", *phrases]

    def record(self, node: int) -> dict[str, Any]:
        if self.output_names is None:
            return super().record(node)
        names = self._affixes("prediction_{}")
        return super().record(node) | dict(
            zip(names, self.values[node].tolist(), strict=True)
        )

    def shade(self, node: int) -> tuple[int | None, float]:
        return None, place_on_scale(self.values[:, 0], node)

    def explained(self, leaf: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        names = ["prediction"] if self.output_names is None else self.output_names
        return np.array(names, dtype=object), self.values

    def check(
        self, leaf: int, outcomes: NDArray[Any], weights: Vector, confidence: float
    ) -> Figures:
        """``outcomes`` has a column for each target."""
        figures: Figures = {}
        columns = outcomes.reshape(-1, self.values.shape[1]).T
        for k, suffix in enumerate(self._affixes("_{}")):
            found = estimate(self._estimate, columns[k], weights, confidence)
            figures |= as_figures(self.values[leaf, k], found, suffix)
        return figures

    def findings(
        self, leaf: int, figures: Figures, precision: int | None, in_picture: bool
    ) -> list[str]:
        phrases, prefixes = [], self._affixes("{} = ")
        for k, suffix in enumerate(self._affixes("_{}")):
            texts = (self.format(x, precision, k) for x in estimate_in(figures, suffix))
            phrases.append(prefixes[k] + with_interval(*texts))
        return phrases

    def _estimate(self, values: Vector, weights: Vector, confidence: float) -> Estimate:
        if self.quantile is not None:
            return _intervals.quantile(values, weights, confidence, self.quantile)
        if self.are_rates:
            return _intervals.count_ratio(values * weights, weights, 1.0, confidence)
        return _intervals.mean(values, weights, confidence)

    def _affixes(self, template: str) -> list[str]:
        """Each target's name in the template; nothing for a single target."""
        if self.output_names is None:
            return [""]
        return list(map(template.format, self.output_names))


class MeanLeaves(NumberLeaves):
    """Means under squared error, which gives each leaf's standard deviation.

    The error of several targets is one sum, so they have none.
    """

    def details(self, node: int, precision: int | None) -> list[str]:
        if self.output_names is not None:
            return super().details(node, precision)
        record = self.record(node)
        spread = f"sd {number(record['sd'], precision)}"
        if self.tree.unshrunk_value is None:
            return [spread]
        return [f"mean {self.format(record['mean'], precision)}", spread]

    def record(self, node: int) -> dict[str, Any]:
        if self.output_names is not None:
            return super().record(node)
        mean = float(self.tree.training_value[node, 0, 0])
        spread = math.sqrt(self.mean_error(node))
        return super().record(node) | {"mean": mean, "sd": spread}


def place_on_scale(values: Vector, node: int) -> float:
    """Half by size and half by rank, so that an extreme node washes out no others."""
    ranked = np.unique(values)
    if len(ranked) == 1:
        return 0.3
    by_size = (values[node] - ranked[0]) / (ranked[-1] - ranked[0])
    return float(by_size + ranked.searchsorted(values[node]) / (len(ranked) - 1)) / 2


def estimate(
    method: Callable[[Vector, Vector, float], Estimate],
    values: Vector,
    weights: Vector,
    confidence: float,
) -> Estimate:
    return method(values, weights, confidence) if len(values) else UNKNOWN


def as_figures(predicted: float, found: Estimate, suffix: str = "") -> Figures:
    figures = {"predicted": predicted, **found._asdict()}
    return {name + suffix: float(value) for name, value in figures.items()}


def estimate_in(figures: Figures, suffix: str = "") -> Estimate:
    return Estimate(*(figures[name + suffix] for name in Estimate._fields))


def with_interval(observed: str, low: str, high: str) -> str:
    return f"{observed} [{low}, {high}]"
