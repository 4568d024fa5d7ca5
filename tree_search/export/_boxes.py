"""The labelled boxes that every picture of a tree shows.

Lengths are in units of the font size.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from skgrove.tree_search.export import _text
from skgrove.tree_search.export._colors import (
    WHITE,
    Color,
    Palette,
    as_hex,
    blend,
    is_dark,
    read_palette,
)
from skgrove.tree_search.export._model import Model

ANSWERS = ("yes", "no")
LINE_HEIGHT = 1.25
PHRASE_GAP = 0.9
PADDING = 0.5

_LINE_COLOR, _PATH_COLOR = "#8c8c8c", "#000000"
_MAX_LEVELS = 8

# Upper bounds on the widths of characters in DejaVu Sans and Verdana.
_WIDTHS = {
    **dict.fromkeys(" .,:;'|ijlI", 0.34),
    **dict.fromkeys('()[]-/\\!"frt', 0.43),
    **dict.fromkeys("<=>+#~^&wCDGHNOQU", 0.85),
    **dict.fromkeys("%@mMW", 1.0),
}
_BOLD_WIDTH = 1.14


class Phrase(NamedTuple):
    words: str
    weight: str = "normal"
    is_faint: bool = False

    @property
    def width(self) -> float:
        scale = _BOLD_WIDTH if self.weight == "bold" else 1
        return scale * sum(map(_character_width, self.words))


@dataclass(frozen=True)
class Style:
    """How a tree is drawn.

    From left to right, sixteen leaves fit on a page, since lines of text are wide and
    low. From the top down, the boxes are narrow and tall.
    """

    is_top_down: bool = False
    palette: Palette | None = None
    highlighted: int | None = None
    """The leaf whose path stands out."""
    wrapping: float = 1.0
    """The length of lines, as a share of the usual."""


@dataclass
class Box:
    """A node. ``children`` follow ``ANSWERS``; ``x`` and ``y`` locate its centre."""

    node: int
    depth: int
    lines: list[list[Phrase]]
    fill: Color
    is_top_down: bool
    children: list["Box"] = field(default_factory=list)
    emphasis: int = 0
    """1 on a highlighted path, -1 off it, and 0 if there is none."""
    x: float = 0.0
    y: float = 0.0
    width: float = 0.0
    height: float = 0.0
    bend: float = 0.0
    """Where the edges to its children turn, on their way from the root."""

    @property
    def color(self) -> str:
        return as_hex(self._shown_fill)

    @property
    def line_color(self) -> str:
        """That of its outline, and of the edge that leads to it."""
        return {0: _LINE_COLOR, 1: _PATH_COLOR, -1: "#cccccc"}[self.emphasis]

    @property
    def line_width(self) -> float:
        return 0.22 if self.emphasis > 0 else 0.08

    def ink(self, phrase: Phrase) -> str:
        if is_dark(self._shown_fill):
            return "#ffffff"
        if self.emphasis < 0:
            return "#6e6e6e"
        return "#383838" if phrase.is_faint else "#000000"

    def walk(self) -> Iterator["Box"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def _shown_fill(self) -> Color:
        return blend([self.fill, WHITE], 0.65) if self.emphasis < 0 else self.fill


def build_boxes(
    model: Model, max_depth: int | None = None, style: Style | None = None
) -> Box:
    """The root's box, not yet placed. Subtrees below ``max_depth`` are summed up."""
    style = style or Style()
    palette = style.palette or read_palette(model.leaves)
    test_length, leaf_length = (22, 18) if style.is_top_down else (26, 52)

    def lines(groups: list[list[Phrase]], usual_length: int) -> list[list[Phrase]]:
        length = round(usual_length * style.wrapping)
        if style.is_top_down:
            groups = [[phrase] for group in groups for phrase in group]
        return [line for group in groups for line in _wrap(group, length)]

    def build(node: int, depth: int, end: int) -> Box:
        """The nodes of the subtree are those from ``node`` up to ``end``."""
        question, children = model.question(node), []
        if question is None:
            text = lines(_leaf_phrases(model, node, style.is_top_down), leaf_length)
        else:
            words = "more tests..."
            if depth != max_depth:
                words = _text.statement(model, question.if_yes, _MAX_LEVELS)
                right = int(model.tree.children_right[node])
                children = [
                    build(child, depth + 1, end if child == right else right)
                    for child, _ in question.answers
                ]
            summary = _text.printable(model.leaves.summary(node, model.precision))
            figures = [Phrase(summary), Phrase(_text.rows(model, node), is_faint=True)]
            text = lines([figures, [Phrase(words, "bold")]], test_length)
        fill = palette.color(*model.leaves.shade(node))
        box = Box(node, depth, text, fill, style.is_top_down, children)
        if style.highlighted is not None:
            box.emphasis = 1 if node <= style.highlighted < end else -1
        return box

    return build(0, 0, model.tree.node_count)


def line_width(line: list[Phrase]) -> float:
    return sum(phrase.width for phrase in line) + (len(line) - 1) * PHRASE_GAP


def _leaf_phrases(model: Model, leaf: int, is_top_down: bool) -> list[list[Phrase]]:
    """The phrases of a leaf, in groups that each start a line."""
    title = Phrase(_text.prediction(model, leaf), "bold")
    number = Phrase(f"leaf {leaf}", is_faint=True)
    sizes = [Phrase(say(model, leaf), is_faint=True) for say in (_text.rows, _text.weight)]
    details = list(map(Phrase, _text.details(model, leaf, in_picture=True)))
    held_out = list(map(Phrase, _text.held_out(model, leaf, in_picture=True)))
    if is_top_down:
        return [[title, *details, *sizes, *held_out, number]]
    if len(details) == 1:
        return [[title, *details], [number, *sizes], held_out]
    return [[title, number, *sizes], details, held_out]


def _wrap(phrases: list[Phrase], length: int) -> list[list[Phrase]]:
    """Fill lines with whole phrases. One that is too long has lines of its own."""
    lines: list[list[Phrase]] = []
    for phrase in phrases:
        if lines and sum(len(p.words) for p in [*lines[-1], phrase]) <= length:
            lines[-1] += [phrase] if phrase.words else []
        else:
            lines += [[phrase._replace(words=x)] for x in _break(phrase.words, length)]
    return lines


def _break(text: str, length: int) -> list[str]:
    # A comparison stays with its threshold, a rate with its class, an interval whole.
    text = re.sub(r"(?<= <=) |(?<= =) | (?== )|(?<=%) (?!\[)|(?<=or) (?=missing)", "\0", text)
    text = re.sub(r"\[[^ ]+ [^ ]+\]", lambda match: match[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(text, length, break_long_words=False, break_on_hyphens=False)
    # Only a word that is far too long is cut.
    longest = max(2 * length, 40)
    cut = (line[k : k + longest] for line in lines for k in range(0, len(line), longest))
    return [line.replace("\0", " ") for line in cut]


def _character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.15
    if character.isascii():
        return _WIDTHS.get(character, 0.71 if character.isupper() else 0.645)
    return 0.9 if character.isupper() else 0.72
