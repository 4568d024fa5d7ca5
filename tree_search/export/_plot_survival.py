"""Survival curves by matplotlib, which is optional: this is imported on demand."""

import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from skgrove.tree_search.export import _text
from skgrove.tree_search.export._kaplan_meier import leaf_curves
from skgrove.tree_search.export._model import Model
from skgrove.tree_search.export._numbers import counted
from skgrove.tree_search.export._report import check_confidence, read_rows
from skgrove.tree_search.export._task_leaves import RiskLeaves

_LEGEND_LINE_LENGTH = 95
_MAX_INCHES = 200


def plot_survival(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    confidence: float,
    ax: Axes | None,
) -> Axes:
    """In a figure of our own, the legend is under the axes."""
    check_confidence(confidence)
    model = Model.of(estimator)
    leaves = model.leaves
    assert isinstance(leaves, RiskLeaves)
    curves, rows = leaves.curves, "training rows"
    if X is not None and y is not None:
        reached, outcomes, weights = read_rows(estimator, X, y, sample_weight)
        curves = leaf_curves(reached, outcomes[:, 0], outcomes[:, 1], weights)
        rows = "given rows"
    elif X is not None or y is not None or sample_weight is not None:
        raise ValueError("plot_survival needs both X and y, or else no rows at all.")

    names = {}
    for leaf, path in sorted(model.paths(), key=lambda x: leaves.predictions[x[0]]):
        if curves is None or leaf in curves:
            events = f"; {counted(curves[leaf].events, 'event')}" if curves else ""
            name = f"{_text.prediction(model, leaf)}: {_text.conjunction(model, path)}"
            names[leaf] = textwrap.fill(
                f"{name} (leaf {leaf}{events})", _LEGEND_LINE_LENGTH
            )
    place: dict[str, Any] = {}
    if ax is None:
        n_lines = sum(name.count("\n") + 1.4 for name in names.values())
        size = 7.5, min(4.2 + 0.14 * n_lines, _MAX_INCHES)
        _, ax = plt.subplots(figsize=size, layout="constrained")
        place = {"loc": "upper left", "bbox_to_anchor": (0, -0.15), "frameon": False}

    for k, (leaf, name) in enumerate(names.items()):
        dashes = ("-", "--", ":", "-.")[k // 10 % 4]  # The colours repeat after ten.
        if curves is None:
            chances = np.exp(-leaves.predictions[leaf] * np.append(0, leaves.baseline))
            ax.step(
                np.append(0, leaves.times), chances, dashes, where="post", label=name
            )
            continue
        curve = curves[leaf]
        (line,) = ax.step(curve.times, curve.chances, dashes, where="post", label=name)
        low, high = curve.band(confidence)
        color = line.get_color()
        ax.fill_between(
            curve.times, low, high, step="post", color=color, alpha=0.15, lw=0
        )
    title = f"Kaplan-Meier curves of the {rows}, with {100 * confidence:g}% bands"
    ax.set_title("The model's curves" if curves is None else title, size="medium")
    ax.set(xlabel="time", ylabel="chance of no event yet", ylim=(0, 1.02))
    ax.set_xlim(left=0)
    for text in ax.legend(fontsize="small", **place).get_texts():
        text.set(parse_math=False, usetex=False)
    return ax
