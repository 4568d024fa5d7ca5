"""The leaves of clusterings, policies and survival trees."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import _intervals
from skgrove.tree_search.export._intervals import UNKNOWN, Vector
from skgrove.tree_search.export._kaplan_meier import KaplanMeier
from skgrove.tree_search.export._leaves import (
    Figures,
    LabelLeaves,
    NumberLeaves,
    as_figures,
    estimate,
    estimate_in,
    with_interval,
)
from skgrove.tree_search.export._numbers import counted, number


@dataclass(frozen=True)
class ClusterLeaves(LabelLeaves):
    """Clusters, with their centroids in ``tree.value``."""

    is_squared: bool
    has_own_error: bool
    """Whether the training error is the user's, and no distance."""
    noun: str = field(default="cluster", kw_only=True)

    @property
    def _distance(self) -> str:
        return "mean squared distance" if self.is_squared else "mean distance"

    def details(self, node: int, precision: int | None) -> list[str]:
        name = "mean error" if self.has_own_error else self._distance
        return [f"{name} {number(self.mean_error(node), precision)}"]

    def summary(self, node: int, precision: int | None) -> str:
        return ""

    def explained(self, leaf: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        own = [self.tree.label[leaf]]
        return self.classes[own], self.label_shares[:, own]

    def check(
        self, leaf: int, outcomes: NDArray[Any], weights: Vector, confidence: float
    ) -> Figures:
        """``outcomes`` are points."""
        centroid = self.tree.value[leaf, :, 0]
        squares = np.square(outcomes.reshape(-1, len(centroid)) - centroid).sum(axis=1)
        distances = squares if self.is_squared else np.sqrt(squares)
        found = estimate(_intervals.mean, distances, weights, confidence)
        found = found._replace(low=float(np.maximum(found.low, 0)))
        trained = math.nan if self.has_own_error else self.mean_error(leaf)
        return {"prediction": self.predictions[leaf]} | as_figures(trained, found)

    def findings(
        self, leaf: int, figures: Figures, precision: int | None, in_picture: bool
    ) -> list[str]:
        return [f"{self._distance} {_in_words(figures, precision)}"]


@dataclass(frozen=True)
class ActionLeaves(LabelLeaves):
    """Actions, with each one's mean reward in ``tree.value``."""

    noun: str = field(default="action", kw_only=True)

    def details(self, node: int, precision: int | None) -> list[str]:
        means, label = self.tree.value[node, :, 0], self.tree.label[node]
        kind = "mean" if self.tree.unshrunk_value is None else "shrunk"
        phrases = [f"{kind} reward {number(means[label], precision)}"]
        if self.tree.unshrunk_value is not None:
            observed = self.tree.unshrunk_value[node, label, 0]
            phrases[0] += f" (observed {number(observed, precision)})"
        if (rival := self._next_best(node)) != label:
            phrases.append(f"{number(means[rival], precision)} for {self.name(rival)}")
        return phrases

    def record(self, node: int) -> dict[str, Any]:
        means = zip(self.classes, self.tree.value[node, :, 0].tolist(), strict=True)
        return super().record(node) | {f"reward_{name}": mean for name, mean in means}

    def explained(self, leaf: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        return self.classes, self.tree.value[:, :, 0]

    def check(
        self, leaf: int, outcomes: NDArray[Any], weights: Vector, confidence: float
    ) -> Figures:
        """``outcomes`` are rewards. Training picks the rival, so they bias nothing."""
        label, rival = self.tree.label[leaf], self._next_best(leaf)
        rewards, means = outcomes.reshape(-1, len(self.classes)), self.tree.value[leaf]
        gains = rewards[:, label] - rewards[:, rival]
        found = estimate(_intervals.mean, gains, weights, confidence)
        actions = {"prediction": self.classes[label], "next_best": self.classes[rival]}
        return actions | as_figures(means[label, 0] - means[rival, 0], found)

    def findings(
        self, leaf: int, figures: Figures, precision: int | None, in_picture: bool
    ) -> list[str]:
        rival = self.name(self._next_best(leaf))
        return [f"gain {_in_words(figures, precision)} over {rival}"]

    def _next_best(self, node: int) -> int:
        """The best of the other actions, or the node's own if it is the only one."""
        means = self.tree.value[node, :, 0].copy()
        means[self.tree.label[node]] = -np.inf
        return int(means.argmax())


@dataclass(frozen=True)
class RiskLeaves(NumberLeaves):
    """Multiples of a cumulative hazard, which is ``baseline`` at ``times``."""

    times: Vector
    baseline: Vector
    curves: Mapping[int, KaplanMeier] | None
    """Those of the leaves that have rows. Pickles before format 3 have none."""

    is_risk = True

    def title(self, node: int, precision: int | None) -> str:
        return f"risk {super().title(node, precision)}"

    def details(self, node: int, precision: int | None) -> list[str]:
        if self.curves is None:
            median = _median(self._model_median(node), self.times[-1], precision)
            phrases = [f"the model's {median}"]
        else:
            curve = self.curves[node]
            median = _median(curve.median, curve.times[-1], precision)
            phrases = [counted(curve.events, "event"), median]
        own = super().details(node, precision)
        return [x.replace("observed", "observed risk") for x in own] + phrases

    def record(self, node: int) -> dict[str, Any]:
        record = super().record(node)
        if self.curves is not None:
            curve = self.curves.get(node)
            record["events"] = curve.events if curve else 0
            record["median_time"] = curve.median if curve else math.nan
        return record | {"model_median_time": self._model_median(node)}

    def explained(self, leaf: int) -> tuple[NDArray[Any], NDArray[np.float64]]:
        return np.array(["risk"], dtype=object), self.values

    def check(
        self, leaf: int, outcomes: NDArray[Any], weights: Vector, confidence: float
    ) -> Figures:
        """``outcomes`` are events and times. A risk is events over expected ones."""
        found, n_events, median = UNKNOWN, 0, math.nan
        if len(outcomes):
            events, times = outcomes.T
            hazards = np.append(0, self.baseline)[
                self.times.searchsorted(times, "right")
            ]
            step = weights @ weights / weights.sum()
            seen, expected = events * weights, hazards * weights
            found = _intervals.count_ratio(seen, expected, step, confidence)
            curve = KaplanMeier.of(events, times, weights)
            n_events, median = curve.events, curve.median
        figures = as_figures(self.predictions[leaf], found)
        return figures | {"events": n_events, "median_time": median}

    def findings(
        self, leaf: int, figures: Figures, precision: int | None, in_picture: bool
    ) -> list[str]:
        median = figures["median_time"]
        time = number(median, precision) if median < math.inf else "not reached"
        return [
            f"risk {_in_words(figures, precision)}",
            counted(figures["events"], "event"),
            f"median time {time}",
        ]

    def _model_median(self, node: int) -> float:
        """The first time at which the model's curve is down to a half, or infinity."""
        is_past = self.predictions[node] * self.baseline >= np.log(2)
        return float(self.times[is_past].min(initial=np.inf))


def _median(median: float, last_time: float, precision: int | None) -> str:
    if median == math.inf:
        return f"median time over {number(last_time, precision)}"
    return f"median time {number(median, precision)}"


def _in_words(figures: Figures, precision: int | None) -> str:
    return with_interval(*(number(x, precision) for x in estimate_in(figures)))
