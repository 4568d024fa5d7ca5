"""A scorecard as text."""

import math
from collections.abc import Sequence

import numpy as np
from skgrove.ensemble._sum import Sum
from skgrove.tree_search.export._numbers import number

from .losses import Floats
from .scorecard import Group, Line

_POINT_DIGITS = 3
"""Of the largest points. All others have as many decimals."""

_WIDEST_WORDS = 56
"""Longer conditions have their points on the next line."""


def to_text(
    total: Sum,
    groups: Sequence[Group],
    class_names: Sequence[str],
    precision: int | None,
    status: str,
) -> str:
    """How to read it, then the base value, the groups, and the status."""
    assert total.intercept is not None
    blocks = [group.lines() for group in groups]
    lines = [line for block in blocks for line in block]
    decimals = _decimals(lines, total.intercept) if precision is None else precision

    def cells(line: Line) -> list[str]:
        first, last = (
            [f"{round(x, decimals) + 0.0:+.{decimals}f}" for x in points.tolist()]
            for points in (line.points, line.last_points)
        )
        if line.rates is None:
            return [line.words, *first]
        ranges = [f"{a} to {b}" for a, b in zip(first, last, strict=True)]
        return [line.words, *ranges, *_rate(line.rates)]

    headings = list(class_names) if total.link == "softmax" else ["points"]
    head = [["", *headings], cells(Line("base value", total.intercept))]
    table = _aligned([head, *([cells(line) for line in block] for block in blocks)])
    rules = _rules(total, class_names, any(line.ends for line in lines))
    return "\n\n".join(["\n".join(rules), *table, status])


def _decimals(lines: Sequence[Line], intercept: Floats) -> int:
    sizes = [np.abs([line.points, line.last_points]).max() for line in lines]
    return decimals_for(max(sizes, default=0) or np.abs(intercept).max())


def decimals_for(largest: float) -> int:
    return max(0, _POINT_DIGITS - 1 - math.floor(math.log10(largest or 1)))


def _rate(rates: Floats) -> list[str]:
    if len(rates) > 1:
        return []
    return [f"{'+' if rates[0] > 0 else ''}{number(rates[0], None, 3)} per unit"]


def _rules(total: Sum, class_names: Sequence[str], has_slopes: bool) -> list[str]:
    adding = "the base value plus the points of one line from each group."
    if total.link == "identity":
        rules = [f"The prediction is {adding}"]
    elif total.link == "log":
        rules = [f"The score is {adding}", "The prediction is exp(score)."]
    elif total.link == "logit":
        chance = f"The probability of {class_names[1]} is 1 / (1 + exp(-score))."
        rules = [f"The score is {adding}", chance]
    else:
        chance = "The classes' probabilities are in proportion to exp(score)."
        rules = [f"A class's score is {adding}", chance]
    if has_slopes:
        rules.append(
            'Points "a to b" change evenly over a range, and are flat beyond it.'
        )
    return rules


def _aligned(blocks: list[list[list[str]]]) -> list[str]:
    """Each block as text, with the words aligned left and the other cells right."""
    rows = [row for block in blocks for row in block]
    widths = [
        max(len(row[k]) for row in rows if k < len(row))
        for k in range(max(map(len, rows)))
    ]
    room = max(len(row[0]) for row in rows if len(row[0]) <= _WIDEST_WORDS)

    def written(row: list[str]) -> str:
        words = row[0].ljust(room) if len(row[0]) <= room else f"{row[0]}\n{'':{room}}"
        return "   ".join([words, *map(str.rjust, row[1:], widths[1:])])

    return ["\n".join(map(written, block)) for block in blocks]
