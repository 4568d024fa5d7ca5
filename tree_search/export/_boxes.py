"""The labelled boxes that every picture of a tree shows."""

import re
import textwrap
from dataclasses import dataclass

from skgrove.tree_search.export import _text
from skgrove.tree_search.export._box import Box, Phrase
from skgrove.tree_search.export._colors import (
    Palette,
    read_palette,
)
from skgrove.tree_search.export._model import Model

_MAX_LEVELS = 8
_LONGEST_NUMBER = 25

# No line breaks inside a comparison, a count, a rate or an interval.
_KEPT_TOGETHER = re.compile(r"= |\d rows?|% (?!\[)|or missing|held out|\[\S+ \S+\]")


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


def _leaf_phrases(model: Model, leaf: int, is_top_down: bool) -> list[list[Phrase]]:
    """The phrases of a leaf, in groups that each start a line."""
    title = Phrase(_text.prediction(model, leaf), "bold")
    number = Phrase(f"leaf {leaf}", is_faint=True)
    sizes = [
        Phrase(say(model, leaf), is_faint=True) for say in (_text.rows, _text.weight)
    ]
    details = list(map(Phrase, _text.details(model, leaf, in_picture=True)))
    held_out = list(map(Phrase, _text.held_out(model, leaf, in_picture=True)))
    if is_top_down:
        if held_out:
            held_out[:1] = map(
                Phrase, held_out[0].words.replace(": ", ":\n").splitlines()
            )
        return [[title, *details, *sizes, *held_out, number]]
    if 0 < len(details) <= 2:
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
    words: list[str] = []
    for word in text.split(" "):
        # A word that is far too long is cut, after an underscore if it has one.
        pieces = re.findall(rf".{{1,{length}}}$|.{{1,{length}}}_|.{{{length}}}", word)
        words += pieces if len(word) > max(1.4 * length, _LONGEST_NUMBER) else [word]
    text = _KEPT_TOGETHER.sub(
        lambda match: match[0].replace(" ", "\0"), " ".join(words)
    )
    lines = textwrap.wrap(text, length, break_long_words=False, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]
