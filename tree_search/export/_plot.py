"""Pictures by matplotlib, which is optional: this module is imported on demand."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from numpy.typing import NDArray
from skgrove.tree_search.export._boxes import (
    CORNER_RADIUS,
    LINE_COLOR,
    Box,
    place_boxes,
)

_FONT_POINTS = 9
_MAX_INCHES = 200


class _ScaledText(Text):
    """Text one data unit high, so that it fits its box at any figure size or zoom."""

    def draw(self, renderer: RendererBase) -> None:
        (start, _), (end, _) = self.get_transform().transform([(0, 0), (1, 0)])
        self.get_fontproperties().set_size((end - start) / renderer.points_to_pixels(1))
        super().draw(renderer)


def plot_tree(root: Box, ax: Axes | None) -> Axes:
    width, height = place_boxes(root)
    if ax is None:
        inches = min(_FONT_POINTS / 72, _MAX_INCHES / max(width, height))
        figure = plt.figure(figsize=(width * inches, height * inches))
        ax = figure.add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    edges = [edge for box in root.walk() for edge in box.edges()]
    ax.add_collection(LineCollection(edges, colors=LINE_COLOR, linewidths=0.8))
    for box in root.walk():
        ax.add_patch(
            FancyBboxPatch(
                (box.x - box.width / 2, box.y - box.height / 2),
                box.width,
                box.height,
                boxstyle=f"round,pad=0,rounding_size={CORNER_RADIUS}",
                facecolor=box.color,
                edgecolor=LINE_COLOR,
                linewidth=0.8,
            )
        )
        for x, y, (words, ink, weight) in box.texts():
            text = _ScaledText(
                x, y, words, color=ink, weight=weight, family="monospace"
            )
            text.set(ha="center", va="center_baseline", in_layout=False)
            text.set(parse_math=False, usetex=False)
            ax.add_artist(text)
    return ax


def plot_history(estimator: Any, ax: Axes | None) -> Axes:
    if ax is None:
        _, ax = plt.subplots(layout="constrained")
    history = estimator.history_
    # The history stops at the last better tree, but the search went on to prove it.
    end = max([estimator.statistics_["duration"], *history["seconds"]])
    seconds = np.append(history["seconds"], end)
    errors = np.append(history["error"], estimator.train_error_)
    bounds = np.append(history["lower_bound"], estimator.lower_bound_)
    bound_label = "lower bound"
    if estimator.leaf_penalty:
        bound_label += " on error plus leaf penalties"
    ax.step(seconds, errors, "o-", where="post", markevery=slice(-1), label="best tree")
    ax.step(seconds, bounds, "--", where="post", label=bound_label)
    ax.set(xlabel="seconds", ylabel="training error")
    ax.set_title(f"status: {estimator.status_}")
    ax.set_xlim(left=0)
    ax.legend()
    return ax


def plot_curves(
    times: NDArray[np.float64],
    curves: list[tuple[str, NDArray[np.float64]]],
    ax: Axes | None,
) -> Axes:
    """Named survival curves. In a figure of our own, the legend is under the axes."""
    place: dict[str, Any] = {}
    if ax is None:
        longest = max(len(name) for name, _ in curves)
        size = max(6.4, 1.5 + 0.07 * longest), 4 + 0.2 * len(curves)
        _, ax = plt.subplots(
            figsize=np.minimum(size, _MAX_INCHES), layout="constrained"
        )
        place = {"loc": "upper left", "bbox_to_anchor": (0, -0.15), "frameon": False}
    for k, (name, chances) in enumerate(curves):
        dashes = ("-", "--", ":", "-.")[k // 10 % 4]  # The colours repeat after ten.
        ax.step(times, chances, dashes, where="post", label=name)
    ax.set(xlabel="time", ylabel="chance of no event yet", ylim=(0, 1.02))
    ax.set_xlim(left=0)
    for text in ax.legend(fontsize="small", **place).get_texts():
        text.set(parse_math=False, usetex=False)
    return ax
