"""A scorecard as a panel for each group. matplotlib is imported only to draw."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from skgrove.tree_search.export._numbers import number

from .scorecard import ColumnEffect, Group, Line
from .text import decimals_for

_PANELS_IN_A_ROW = 4
_PANEL_INCHES = 3.6, 2.5
_HEADING_INCHES, _LEGEND_INCHES = 0.65, 0.2
_MARGINS = 0.22, 0.2, 0.06, 0.17
"""Left, bottom, right and top, as shares of a panel."""

_LETTERS_IN_A_LINE, _LETTERS_IN_A_TITLE = 44, 34
_RAISES, _LOWERS = "#2f6f9f", "#c8553d"
_PLAIN_TEXT = {"parse_math": False, "usetex": False}


def plot_groups(
    groups: Sequence[Group], heading: str, score_names: Sequence[str], ax: Any
) -> Any:
    """All panels have one scale of points, so that their effects can be compared."""
    import matplotlib.pyplot as plt

    n_across = min(_PANELS_IN_A_ROW, math.ceil(math.sqrt(len(groups))) + 1, len(groups))
    n_across = max(n_across, 2)
    n_down = math.ceil(len(groups) / n_across)
    width, height = n_across * _PANEL_INCHES[0], n_down * _PANEL_INCHES[1]
    top_of_legend = height + _LEGEND_INCHES * math.ceil(len(score_names) / n_across)
    height = top_of_legend + _HEADING_INCHES
    if ax is None:
        ax = plt.figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    box = ax.get_window_extent()
    size = (
        9
        * min(box.width / width, box.height / height, 1.3 * ax.figure.dpi)
        / ax.figure.dpi
    )
    ax.set(xlim=(0, width), ylim=(0, height))
    ax.set_axis_off()
    ax.text(0.15, height - 0.15, heading, va="top", size=1.15 * size, **_PLAIN_TEXT)

    blocks = [group.lines() for group in groups]
    points = [[line.points, line.last_points] for block in blocks for line in block]
    low, high = np.min(points, initial=0), np.max(points, initial=0)
    margin = 0.08 * (high - low) or 1
    limits = low - margin, high + margin
    decimals = decimals_for(max(-low, high))
    left, bottom, right, top = np.multiply(_MARGINS, _PANEL_INCHES * 2)
    for place, (group, lines) in enumerate(zip(groups, blocks, strict=True)):
        down, across = divmod(place, n_across)
        bounds = (
            across * _PANEL_INCHES[0] + left,
            (n_down - 1 - down) * _PANEL_INCHES[1] + bottom,
            _PANEL_INCHES[0] - left - right,
            _PANEL_INCHES[1] - bottom - top,
        )
        panel = ax.inset_axes(bounds, transform=ax.transData)
        title = group.title
        if len(title) > _LETTERS_IN_A_TITLE:
            # A line break goes between conditions where it can.
            title = title.replace(", where ", ",\nwhere ", 1)
        if max(map(len, title.splitlines()), default=0) > _LETTERS_IN_A_TITLE:
            title = textwrap.fill(group.title, _LETTERS_IN_A_TITLE, max_lines=2)
        panel.set_title(title, loc="left", size=size, weight="bold", **_PLAIN_TEXT)
        panel.tick_params(labelsize=0.85 * size)
        panel.spines[["top", "right"]].set_visible(False)
        if group.slopes:
            _draw_curve(panel, group, limits, size)
        else:
            _draw_bars(panel, lines, limits, size, decimals)
    if score_names:
        _draw_legend(ax, score_names, size, n_across, top_of_legend)
    return ax


def _draw_curve(
    panel: Any, group: Group, limits: tuple[float, float], size: float
) -> None:
    slope = group.slopes[0]
    effect = group
    if not isinstance(effect, ColumnEffect):
        effect = ColumnEffect(group.total, group.columns, [], [slope], slope.column)
    breaks = np.union1d(effect.breaks(), slope.span)
    # A value on each side of a break shows a jump there.
    xs = np.sort(np.concatenate([breaks, np.nextafter(breaks, np.inf)]))
    curves = np.array([effect.points_at(x) for x in xs.tolist()]).T
    panel.axhline(0, color="0.8", linewidth=0.8)
    for k, (curve, missing) in enumerate(
        zip(curves, effect.points_at(math.nan), strict=True)
    ):
        color = f"C{k}" if len(curves) > 1 else "0.15"
        panel.plot(xs, curve, color=color)
        if group.columns.has_missing[slope.column]:
            panel.axhline(
                missing, color=color, linestyle=":", linewidth=1, label="if missing"
            )
    if dotted := panel.get_legend_handles_labels()[0][:1]:
        panel.legend(handles=dotted, fontsize=0.8 * size, frameon=False)
    panel.set_ylim(limits)
    panel.set_ylabel("points", size=0.85 * size)
    panel.locator_params(nbins=5)


def _draw_bars(
    panel: Any,
    lines: Sequence[Line],
    limits: tuple[float, float],
    size: float,
    decimals: int,
) -> None:
    """Each line's words stand above its bar, with the panel's whole width."""
    n_scores, n_places = len(lines[0].points), max(len(lines), 3)
    size *= min(0.85, 5 / n_places)
    n_letters = int(_LETTERS_IN_A_LINE * max(1, n_places / 6))
    for place, line in enumerate(lines):
        colors = [f"C{k}" for k in range(n_scores)]
        if n_scores == 1:
            colors = [_RAISES if line.points[0] > 0 else _LOWERS]
        thickness = (0.3 if n_scores == 1 else 0.4) / n_scores
        tops = place + 0.58 + thickness * np.arange(n_scores)
        panel.barh(tops, line.points, thickness, color=colors, align="edge")
        if n_scores == 1:
            # The number stands across the zero line from its bar, or else past its end.
            has_room = min(-limits[0], limits[1]) > 0.2 * (limits[1] - limits[0])
            is_right = line.points[0] < 0 if has_room else limits[1] > -limits[0]
            x = 0 if has_room else (max if is_right else min)(line.points[0], 0)
            panel.annotate(
                f"{line.points[0]:+.{decimals}f}",
                (x, tops[0] + thickness / 2),
                (3 if is_right else -3, 0),
                textcoords="offset points",
                ha="left" if is_right else "right",
                va="center",
                size=size,
                color=colors[0],
            )
        words = line.words
        if len(words) > n_letters:
            parts = words.split(" and ", 1)
            n_lines = 2 if len(parts) == 1 else 1
            words = "\nand ".join(
                textwrap.fill(x, n_letters + 8, max_lines=n_lines, placeholder=" ...")
                for x in parts
            )
        panel.text(
            0,
            place + 0.56,
            words,
            transform=panel.get_yaxis_transform(),
            size=size * (0.85 if "\n" in words else 1),
            va="bottom",
            linespacing=1,
            **_PLAIN_TEXT,
        )
    panel.axvline(0, color="0.8", linewidth=0.8, zorder=0)
    panel.set(xlim=limits, ylim=(n_places + 0.05, 0), yticks=[])
    panel.spines["left"].set_visible(False)
    panel.set_xlabel("points", size=panel.get_xticklabels()[0].get_size(), labelpad=1)
    panel.locator_params(axis="x", nbins=5)


def _draw_legend(
    ax: Any, names: Sequence[str], size: float, n_across: int, top: float
) -> None:
    from matplotlib.patches import Patch

    patches = [Patch(color=f"C{k}") for k in range(len(names))]
    legend = ax.legend(
        patches,
        names,
        loc="upper left",
        bbox_to_anchor=(0, top + 0.15),
        bbox_transform=ax.transData,
        ncols=n_across,
        fontsize=size,
        frameon=False,
    )
    for text in legend.get_texts():
        text.set(**_PLAIN_TEXT)


def heading_of(link: str, intercept: np.ndarray, class_names: Sequence[str]) -> str:
    if link == "softmax":
        return (
            "A class's score is its base value plus its points from each panel.\n"
            "The class with the highest score is predicted."
        )
    base = (
        f"the base value {number(intercept[0], None)} plus the points from each panel"
    )
    if link == "identity":
        return f"The prediction is {base}."
    if link == "log":
        return f"The score is {base}.\nThe prediction is exp(score)."
    return f"The score is {base}.\nA higher score makes {class_names[1]} more likely."
