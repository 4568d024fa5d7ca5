"""Plots of a fitted selection. matplotlib is imported only to draw."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export._boxes import build_boxes
from skgrove.tree_search.export._layout import place_boxes
from sklearn.utils import check_scalar

from ._trees import TreeMember

_FONT_POINTS = 9
_MAX_INCHES = 100
_TREES_IN_A_ROW = 2
_TITLE_HEIGHT = 3  # in font sizes, like the trees' own measures


def _axes(ax: Any) -> Any:
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1] if ax is None else ax


def plot_rounds(
    round_members: Sequence[NDArray] | None,
    round_scores: Sequence[NDArray],
    final: float,
    score_name: str,
    ax: Any,
) -> Any:
    """A round that picks a member again moves straight up or down."""
    ax = _axes(ax)
    counted = "number of members"
    if round_members is None:  # a pickle of format 1 has only the scores
        counted = "number of members, repeats included"
        round_members = [np.arange(1, len(scores) + 1) for scores in round_scores]
    alpha = 1.0 if len(round_scores) == 1 else 0.4
    for members, scores in zip(round_members, round_scores, strict=True):
        ax.plot(members, scores, ".-", color="C0", alpha=alpha)
    ax.axhline(final, color="C1", linestyle="--", label="selected ensemble")
    ax.set(xlabel=counted, ylabel=score_name)
    ax.locator_params(axis="x", integer=True)
    ax.legend()
    return ax


def plot_weights(names: Sequence[str], weights: NDArray, ax: Any) -> Any:
    ax = _axes(ax)
    chosen = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    places = np.arange(len(chosen))
    ax.barh(places, weights[chosen])
    ax.set_yticks(places, [names[j] for j in chosen], parse_math=False, usetex=False)
    ax.yaxis.set_inverted(True)
    ax.set_xlabel("weight")
    return ax


def plot_trees(members: Sequence[TreeMember], max_depth: int | None, ax: Any) -> Any:
    """Lay the trees out in rows, each in an inset of its own size."""
    import matplotlib.pyplot as plt
    from skgrove.tree_search.export._plot import plot_tree

    if max_depth is not None:
        check_scalar(max_depth, "max_depth", Integral, min_val=0)
    roots = [build_boxes(member.model, max_depth) for member in members]
    sizes = np.array([place_boxes(root) for root in roots])
    rows, columns = np.divmod(np.arange(len(roots)), _TREES_IN_A_ROW)
    widths, heights = np.zeros(columns.max() + 1), np.zeros(rows.max() + 1)
    np.maximum.at(widths, columns, sizes[:, 0])
    np.maximum.at(heights, rows, sizes[:, 1] + _TITLE_HEIGHT)
    extent = np.array([widths.sum(), heights.sum()])
    if ax is None:
        inches = extent * min(_FONT_POINTS / 72, _MAX_INCHES / extent.max())
        ax = plt.figure(figsize=tuple(inches)).add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, extent[0]), ylim=(0, extent[1]), aspect="equal")
    ax.set_axis_off()
    for k, (member, root) in enumerate(zip(members, roots, strict=True)):
        left, top = widths[: columns[k]].sum(), heights[: rows[k]].sum() + _TITLE_HEIGHT
        width, height = sizes[k]
        bounds = left, extent[1] - top - height, width, height
        inset = plot_tree(root, ax.inset_axes(bounds, transform=ax.transData))
        inset.set_title(member.title, loc="left", x=1 / width, pad=0, size="medium")
    return ax
