"""Where a tree's boxes, edges and words go, in units of the font size.

*Along* is the direction from the root to the leaves, and *across* the other one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from skgrove.tree_search.export._box import (
    ANSWERS,
    LINE_HEIGHT,
    PADDING,
    PHRASE_GAP,
    Box,
    line_width,
)

CORNER_RADIUS = 0.4

_MARGIN = 0.4
_GAP_ACROSS = 0.5
_GAP_ALONG = 3.3
_STEM = 0.7
"""The part of the gap along that comes before an edge turns."""


class Label(NamedTuple):
    """Words that are centred on ``y``, and start at ``x`` unless ``is_centred``."""

    x: float
    y: float
    is_centred: bool
    words: str
    weight: str
    ink: str


def place_boxes(
    root: Box, at_least: tuple[float, float] = (0.0, 0.0)
) -> tuple[float, float]:
    """Set every box's size and position, and return the picture's width and height.

    The gaps grow to fill the size ``at_least``. The leaves stand in one line.
    """
    boxes = list(root.walk())
    for box in boxes:
        box.width = max(map(line_width, box.lines)) + 2 * PADDING
        box.height = len(box.lines) * LINE_HEIGHT + PADDING

    def turned(first: float, second: float) -> tuple[float, float]:
        """From x and y to along and across, or back."""
        return (second, first) if root.is_top_down else (first, second)

    last = max(box.depth for box in boxes)
    ranks: list[list[Box]] = [[] for _ in range(last + 1)]
    for box in boxes:
        ranks[box.depth if box.children else last].append(box)
    lengths = [max(turned(box.width, box.height)[0] for box in rank) for rank in ranks]
    for rank, size in zip(ranks, lengths, strict=True):
        for box in rank if rank is ranks[last] or not root.is_top_down else ():
            box.width, box.height = turned(size, turned(box.width, box.height)[1])

    across: dict[int, float] = {}

    def stack(box: Box, start: float) -> float:
        """Give a subtree its own band from ``start`` on; return where the band ends."""
        half = (turned(box.width, box.height)[1] + _GAP_ACROSS) / 2
        if not box.children:
            across[box.node] = start + half
            return start + 2 * half
        yes, no = box.children
        end = stack(no, stack(yes, start))
        middle = (across[yes.node] + across[no.node]) / 2
        shift = max(0.0, start + half - middle)
        for below in box.walk():
            across[below.node] = across.get(below.node, middle) + shift
        return max(end, middle + half) + shift

    least_along, least_across = turned(*at_least)
    breadth = stack(root, _MARGIN) + _MARGIN
    stretch = max(1.0, least_across / breadth)
    length = max(least_along, sum(lengths) + last * _GAP_ALONG + 2 * _MARGIN)
    gap = (length - sum(lengths) - 2 * _MARGIN) / (last or 2)
    start = _MARGIN if last else _MARGIN + gap
    for rank, size in zip(ranks, lengths, strict=True):
        for box in rank:
            box.x, box.y = turned(start + size / 2, across[box.node] * stretch)
            box.bend = start + size + _STEM + (gap - _GAP_ALONG) / 2
        start += size + gap
    return turned(length, breadth * stretch)


def edges(box: Box) -> Iterator[tuple[Box, list[tuple[float, float]]]]:
    """Each child, with the corners of the line to it."""
    for child in box.children:
        if box.is_top_down:
            xs = box.x, box.x, child.x, child.x
            ys = box.y + box.height / 2, box.bend, box.bend, child.y - child.height / 2
        else:
            xs = box.x + box.width / 2, box.bend, box.bend, child.x - child.width / 2
            ys = box.y, box.y, child.y, child.y
        yield child, list(zip(xs, ys, strict=True))


def labels(box: Box) -> Iterator[Label]:
    """The box's phrases, and the answers on its edges."""
    top = box.y - (len(box.lines) - 1) * LINE_HEIGHT / 2
    if not box.children and box.is_top_down:  # The leaves' first lines are level.
        top = box.y - box.height / 2 + (PADDING + LINE_HEIGHT) / 2
    for k, line in enumerate(box.lines):
        x = box.x if box.is_top_down else box.x - box.width / 2 + PADDING
        for phrase in line:
            y = top + k * LINE_HEIGHT
            yield Label(
                x, y, box.is_top_down, phrase.words, phrase.weight, box.ink(phrase)
            )
            x += phrase.width + PHRASE_GAP
    for answer, child in zip(ANSWERS, box.children, strict=False):
        x, y = box.bend + 0.3, child.y - 0.7
        if box.is_top_down:
            x, y = child.x + 0.3, box.bend + 0.9
        ink = "#999999" if child.emphasis < 0 else "#383838"
        yield Label(x, y, False, answer, "normal", ink)
