"""The labelled boxes that every picture of a tree shows, and where they go.

The tree grows to the right. Lines of text are wide and low, so sixteen leaves fit on a
page when stacked, and would not side by side. Lengths are in units of the font size.
"""

import colorsys
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from skgrove.tree_search.export import _text
from skgrove.tree_search.export._model import Model

INK, FAINT_INK, LINE_COLOR = "#000000", "#404040", "#8c8c8c"
ANSWERS = ("yes", "no")
CORNER_RADIUS = 0.35

_LINE_LENGTH = 24
_LEAF_LINE_LENGTH = 48
_MAX_LEVELS = 8
_LINE_HEIGHT = 1.25
_CHARACTER_WIDTH = 0.62  # of a monospaced font, with room for rounding to pixels
_PHRASE_GAP = 1.2
_PADDING = 0.45
_ROW_GAP = 0.5
_COLUMN_GAP = 3.4


class Phrase(NamedTuple):
    words: str
    ink: str = FAINT_INK
    weight: str = "normal"


@dataclass
class Box:
    """A node. ``children`` follow ``ANSWERS``; ``x`` and ``y`` locate its centre."""

    node: int
    depth: int
    lines: list[list[Phrase]]
    color: str
    children: list["Box"] = field(default_factory=list)
    x: float = 0.0
    y: float = 0.0

    @property
    def width(self) -> float:
        return max(map(_width, self.lines)) + 2 * _PADDING

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE_HEIGHT + _PADDING

    def walk(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def texts(self) -> Iterator[tuple[float, float, Phrase]]:
        """The centre of each phrase and of each answer's label."""
        top = self.y - (len(self.lines) - 1) * _LINE_HEIGHT / 2
        for i, line in enumerate(self.lines):
            left = self.x - self.width / 2 + _PADDING
            for phrase in line:
                width = _width([phrase])
                yield left + width / 2, top + i * _LINE_HEIGHT, phrase
                left += width + _PHRASE_GAP
        for answer, child in zip(ANSWERS, self.children, strict=False):
            yield child.x - child.width / 2 - 1.25, child.y - 0.7, Phrase(answer)

    def edges(self) -> Iterator[list[tuple[float, float]]]:
        """The corners of the line to each child."""
        for child in self.children:
            end = child.x - child.width / 2
            bend = end - _COLUMN_GAP + 0.8
            start = self.x + self.width / 2
            yield [(start, self.y), (bend, self.y), (bend, child.y), (end, child.y)]


def build_boxes(model: Model, max_depth: int | None = None) -> Box:
    """The root's box, not yet placed. Subtrees below ``max_depth`` are summed up."""

    def build(node: int, depth: int) -> Box:
        question = model.question(node)
        if question is None:
            color = _color(*model.leaves.shade(node))
            return Box(node, depth, _leaf_lines(model, node), color)
        rows = [Phrase(_text.rows(model, node))]
        if depth == max_depth:
            return Box(node, depth, [[Phrase("more tests...", INK)], rows], "#e6e6e6")
        words = _text.statement(model, question.if_yes, _MAX_LEVELS)
        children = [build(question.yes, depth + 1), build(question.no, depth + 1)]
        lines = [*_wrap(words, _LINE_LENGTH, INK), rows]
        return Box(node, depth, lines, "#ffffff", children)

    return build(0, 0)


def place_boxes(root: Box) -> tuple[float, float]:
    """Set every box's position, and return the picture's width and height."""
    boxes = list(root.walk())
    left = _ROW_GAP
    for depth in range(max(box.depth for box in boxes) + 1):
        column = [box for box in boxes if box.depth == depth]
        for box in column:
            box.x = left + box.width / 2
        left += max(box.width for box in column) + _COLUMN_GAP

    def stack(box: Box, top: float) -> float:
        """Give a subtree its own band from ``top`` down; return where the band ends."""
        half = (box.height + _ROW_GAP) / 2
        box.y, bottom = top + half, top
        if box.children:
            yes, no = box.children
            bottom = stack(no, stack(yes, top))
            box.y = max(box.y, (yes.y + no.y) / 2)
        return max(bottom, box.y + half)

    return left - _COLUMN_GAP + _ROW_GAP, stack(root, _ROW_GAP) + _ROW_GAP


def _leaf_lines(model: Model, node: int) -> list[list[Phrase]]:
    """The prediction with the support beside it if there is room, then the details."""
    lines = _wrap(_text.prediction(model, node), _LEAF_LINE_LENGTH, INK, "bold") or [[]]
    for words in filter(None, [_text.rows(model, node), _text.weight(model, node)]):
        phrase = Phrase(words)
        if _width([*lines[-1], phrase]) > _LEAF_LINE_LENGTH * _CHARACTER_WIDTH:
            lines.append([])
        lines[-1].append(phrase)
    return lines + _wrap(_text.details(model, node), _LEAF_LINE_LENGTH)


def _wrap(text: str, length: int, *style: str) -> list[list[Phrase]]:
    # A comparison stays with its threshold, and a rate with its class.
    glued = text.replace(" <= ", " <=\0").replace("% ", "%\0")
    glued = glued.replace("or missing", "or\0missing")
    lines = textwrap.wrap(glued, length, break_long_words=False, break_on_hyphens=False)
    return [[Phrase(line.replace("\0", " "), *style)] for line in lines]


def _width(line: list[Phrase]) -> float:
    characters = (c for phrase in line for c in phrase.words)
    cells = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in characters)
    return cells * _CHARACTER_WIDTH + (len(line) - 1) * _PHRASE_GAP


def _color(hue_number: int, darkness: float) -> str:
    # Blue, orange and green first; then steps that stay apart however many follow.
    first = (0.58, 0.08, 0.33)
    later = (0.8 + 0.382 * (hue_number - len(first))) % 1
    hue = first[hue_number] if hue_number < len(first) else later
    channels = colorsys.hls_to_rgb(hue, 0.95 - 0.22 * darkness, 0.75)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)
