"""A node's box: its words, their sizes and its colours.

Lengths are in units of the font size.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from skgrove.tree_search.export._colors import WHITE, Color, as_hex, blend, is_dark

ANSWERS = ("yes", "no")
LINE_HEIGHT = 1.25
PHRASE_GAP = 0.9
PADDING = 0.5

_LINE_COLOR, _PATH_COLOR = "#8c8c8c", "#000000"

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


def line_width(line: list[Phrase]) -> float:
    return sum(phrase.width for phrase in line) + (len(line) - 1) * PHRASE_GAP


def _character_width(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.15
    if character.isascii():
        return _WIDTHS.get(character, 0.71 if character.isupper() else 0.645)
    return 0.9 if character.isupper() else 0.72
