"""Warnings about columns that can be read, but probably not as their owner meant."""

import re
from typing import Any

from skgrove.tree_search._messages import warn
from skgrove.tree_search.table.cells import Cells
from skgrove.tree_search.table.spelling import fold, likeness, marks_missing
from skgrove.tree_search.table.values import Level, as_level

# Wider than what can be parsed: "1.234,5", "$12", "5 %", "01/02/24", "1 Feb 2024".
_LOOKS = {
    "numbers": re.compile(r"[-+\u2212($€£ ]*[.,]?\d[\d.,' ]*(e[-+]?\d+)?[%€) ]*"),
    "dates or times": re.compile(
        r"(\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{1,4}|[a-z]{3,9} \d\d?, \d{4}"
        r"|-?\d+ days?|\d\d?:\d\d)([,t:+ ].*)?"
    ),
}
_ZERO_PADDED = re.compile(r"0\d+")

_MIN_LOOKALIKES = 5
"""Fewer, as in "0", "1", "2", "3+", are most often meant as categories."""

_MAX_NUMBERED_LEVELS = 20
"""So few whole numbers, with nothing else, were most often made text on purpose."""

_MAX_UNSEEN = 5000
"""So many new levels are identifiers, and comparing more would slow ``predict``."""

_SAMPLE_SIZE = 200


def warn_of_unparsed(cells: Cells) -> None:
    """At ``fit``: a column of text in which most levels are numbers or dates."""
    texts: list[Any] = cells.present
    sample = [fold(text) for text in texts[:: 1 + len(texts) // _SAMPLE_SIZE]]
    if any(map(_ZERO_PADDED.fullmatch, sample)):  # Such as postal codes.
        return
    if len(texts) <= _MAX_NUMBERED_LEVELS and all(map(str.isdigit, texts)):
        return
    for sort, pattern in reversed(_LOOKS.items()):
        n_alike = sum(bool(pattern.fullmatch(text)) for text in sample)
        if n_alike < max(_MIN_LOOKALIKES, 2 * (len(sample) - n_alike)):
            continue
        others = [text for text in texts if not pattern.fullmatch(fold(text))]
        cause = f"beside {_some(others)}" if others else f"such as {_some(texts)}"
        warn(
            f"{cells.title} holds {sort} written as text, {cause}, so it is read as "
            "categories without order. Convert it, or give it a category dtype or "
            "list it in categorical_features if categories are meant."
        )
        return


def warn_of_respellings(cells: Cells, is_declared: bool) -> None:
    """At ``fit``: one level, or a missing value, that is written in two ways."""
    texts = [value for value in cells.present if isinstance(value, str)]
    first_spelling: dict[str, str] = {}
    for text in texts:
        if (first := first_spelling.setdefault(fold(text), text)) != text:
            warn(
                f"{cells.title} holds both {first!r} and {text!r}, which count as "
                "different categories. If they are one, spell them alike."
            )
            break
    may_clash = not is_declared and _has_missing(cells)
    if may_clash and (marks := list(filter(marks_missing, texts))):
        warn(
            f"{cells.title} holds both missing values and {_some(marks)}, which counts "
            "as a category. Mark it as missing too, or give the column a category "
            "dtype if it is one."
        )


def warn_of_unseen(title: str, unseen: list[Any], levels: tuple[Level, ...]) -> None:
    """At ``predict``: a new level that resembles a known one, or a missing value."""
    known = {likeness(level): level for level in levels}
    for value in unseen[:_MAX_UNSEEN]:
        if (level := known.get(likeness(value))) is not None:
            advice = f"If it means {level!r}, spell it so."
        elif marks_missing(value):
            advice = "If it means a missing value, replace it with None."
        else:
            continue
        warn(
            f"{title} holds {as_level(value)!r}, which counts as a category that fit "
            f"never saw. {advice}"
        )
        return


def warn_of_new_missing(cells: Cells, levels: tuple[Level, ...]) -> None:
    """At ``predict``: a level such as "NA" that a CSV reader has made missing."""
    if _has_missing(cells) and (marks := list(filter(marks_missing, levels))):
        warn(
            f"{cells.title} holds missing values. In fit it had none, but had the "
            f"category {_some(marks)}, which readers of CSV files take for missing. If "
            "that happened, restore it."
        )


def warn_of_rounding(title: str) -> None:
    """At ``fit``: numbers that a tree cannot tell apart."""
    warn(
        f"{title} holds numbers with more digits than float64 keeps, so the tree may "
        "not tell them apart. Subtract a constant from them, or list the column in "
        "categorical_features."
    )


def _has_missing(cells: Cells) -> bool:
    return len(cells.present) < len(cells.distinct or ())


def _some(values: list[Any]) -> str:
    return ", ".join(map(repr, values[:3])) + ", ..." * (len(values) > 3)
