"""Pictures by matplotlib, which is optional: this module is imported on demand."""

from dataclasses import replace
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyBboxPatch
from matplotlib.text import Text
from skgrove.tree_search.export._box import Box
from skgrove.tree_search.export._boxes import Style, build_boxes
from skgrove.tree_search.export._layout import CORNER_RADIUS, edges, labels, place_boxes
from skgrove.tree_search.export._model import Model

_FONT_POINTS, _MAX_FONT_POINTS = 10, 22
_MAX_INCHES = 200

# The lengths of lines that are tried in given axes, as shares of the usual one.
_WRAPPINGS = (1.0, 0.8, 0.6, 1.4)


class _ScaledText(Text):
    """Text one data unit high, so that it fits its box at any figure size or zoom."""

    def draw(self, renderer: RendererBase) -> None:
        (start, _), (end, _) = self.get_transform().transform([(0, 0), (1, 0)])
        self.get_fontproperties().set_size((end - start) / renderer.points_to_pixels(1))
        super().draw(renderer)


def plot_model(
    model: Model, max_depth: int | None, style: Style, ax: Axes | None
) -> Axes:
    """In given axes, the text is as large as it can be, and the tree fills them."""
    if ax is None:
        return plot_tree(build_boxes(model, max_depth, style), None)
    figure_points = np.array(ax.figure.bbox.size) * 72 / ax.figure.dpi
    points = ax.get_position(original=True).size * figure_points

    def font_points(root: Box) -> float:
        return min(_MAX_FONT_POINTS, *(points / place_boxes(root)))

    roots = (
        build_boxes(model, max_depth, replace(style, wrapping=w)) for w in _WRAPPINGS
    )
    best = next(roots)
    for root in roots:
        if font_points(root) > 1.1 * font_points(best):
            best = root
    font = font_points(best)
    return plot_tree(best, ax, (points[0] / font, points[1] / font), font)


def plot_tree(
    root: Box,
    ax: Axes | None,
    at_least: tuple[float, float] = (0.0, 0.0),
    font_points: float = _FONT_POINTS,
) -> Axes:
    width, height = place_boxes(root, at_least)
    if ax is None:
        inches = min(font_points / 72, _MAX_INCHES / max(width, height))
        figure = plt.figure(figsize=(width * inches, height * inches))
        ax = figure.add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    lines = [edge for box in root.walk() for edge in edges(box)]
    lines.sort(key=lambda line: line[0].emphasis)  # A highlighted path is on top.
    ax.add_collection(
        LineCollection(
            [corners for _, corners in lines],
            colors=[child.line_color for child, _ in lines],
            linewidths=[child.line_width * font_points for child, _ in lines],
        )
    )
    for box in root.walk():
        ax.add_patch(
            FancyBboxPatch(
                (box.x - box.width / 2, box.y - box.height / 2),
                box.width,
                box.height,
                boxstyle=f"round,pad=0,rounding_size={CORNER_RADIUS}",
                facecolor=box.color,
                edgecolor=box.line_color,
                linewidth=box.line_width * font_points,
            )
        )
        for x, y, is_centred, words, weight, ink in labels(box):
            # The boxes are measured for this font, which comes with matplotlib. The
            # user's own fonts supply any characters that it lacks.
            family = ["DejaVu Sans", *plt.rcParams["font.family"]]
            text = _ScaledText(x, y, words, color=ink, weight=weight, family=family)
            text.set(ha="center" if is_centred else "left", va="center_baseline")
            text.set(size=font_points, parse_math=False, usetex=False, in_layout=False)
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
