"""Whether a column of text holds categories, or numbers or times that were not parsed.

Text with one reading is parsed. Text that mostly looks like numbers or times, but has
no single reading as such, is refused: as categories it would lose its order unnoticed.
"""

import re

from skgrove.tree_search.table.cells import Cells
from skgrove.tree_search.table.spelling import MISSING_MARKS, NUMERAL, fold
from skgrove.tree_search.table.times import ISO_DATETIME, ISO_DURATION, ISO_MONTH
from skgrove.tree_search.table.values import UnsupportedColumnError, some

# The keys are those of Columns.text_forms. The first pattern that fits all cells wins.
_TIME_FORMS = {
    "month": ISO_MONTH,
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
    "datetime": ISO_DATETIME,
    "time": re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?"),
    "duration": re.compile(rf"{ISO_DURATION.pattern}|-?\d+ days?,? \+?\d\d?:[\d:.]+"),
}

_DAY, _MONTH, _YEAR = r"([0-2]?\d|3[01])", r"(0?[1-9]|1[0-2])", r"(1[5-9]|2[01])\d\d"
_NAME = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_NTH = rf"{_DAY}(st|nd|rd|th|\.)?"
_DATE_SPELLINGS = (
    r"\d{4}-\d\d-\d\d",
    rf"{_YEAR}[-/.]{_DAY}[-/.]{_DAY}",  # 2024/2/1
    rf"{_DAY}[-/. ]+{_DAY}[-/. ]+{_YEAR}",  # 1.2.2024
    rf"{_DAY}[-/]{_DAY}[-/]\d\d|[0-3]\d\.[01]\d\.\d\d",  # 1/2/24
    rf"({_NTH}[-/ ]?)?{_NAME}[-/, ]*({_NTH}[-/, ]+)?({_YEAR}|'?\d\d)",  # 1 Feb 2024
    rf"{_YEAR}[-/ ]?{_NAME}([-/ ]{_DAY})?",  # 2024-Feb
    rf"{_MONTH}[-/.]{_YEAR}|{_YEAR}([-/]| ?m){_MONTH}",  # 02/2024, 2024M02
    rf"{_YEAR}(0[1-9]|1[0-2])([0-3]\d)?",  # 20240201
    rf"{_YEAR}[-: ]?(q[1-4]|w\d\d(-\d)?)|q[1-4][-/ ]{_YEAR}",  # 2024Q1, 2024-W05
)
_LIKE_DATE = re.compile(
    rf"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({'|'.join(_DATE_SPELLINGS)})"
    r"([,t:_ ] ?(at )?\d.*)?"
)
_LIKE_TIME = re.compile(
    r"(-?\d+ days?,? \+?)?\d+:[0-5]\d(:[\d.]+|\.\d+)? ?([ap]\.?m\.?|z|[-+][\d:]+)?"
    rf"|{ISO_DURATION.pattern}",
    re.IGNORECASE,
)
# Such as "1.234,5", "$12" and "5 %".
_LIKE_NUMBER = re.compile(
    r"(?=[^e]*\d)[-+($€£¥ ]*(\d{1,3}([,.' ]\d\d\d?)*[,.' ]\d{3}|\d*)([.,]\d*)?"
    r"(e[-+]?\d+)?[%$€£) ]*"
)
_LIKE_MEASURE = re.compile(rf"{_LIKE_NUMBER.pattern}|-?\d+([.,]\d+ ?| )[a-z°/]{{1,6}}")
_ZERO_PADDED = re.compile(r"0\d+")
_OPEN_RANGE = re.compile(r"[<>≤≥]=? ?\d+|\d+ ?(\+|or \w+)")
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_PLACEHOLDERS = MISSING_MARKS | {"?", "-", "--", ".", "n.a.", "missing", "unknown"}

_MIN_LOOKALIKES = 5
"""Fewer numbers than this, as in "0", "1", "2", "3+", are meant as categories."""

_MAX_NUMBERED_LEVELS = 20
"""Up to this many whole numbers were most often made text on purpose."""

_MIN_CODE_DIGITS = 5
"""Whole numbers that all have one length, of at least this, are codes."""

_SAMPLE_SIZE = 200


def text_form(cells: Cells, may_be_categories: bool) -> str | None:
    """The entry of ``Columns.text_forms`` for a column of text; None for categories."""
    texts = [text for text in map(str.strip, cells.texts) if text]
    if may_be_categories and (not texts or all(map(_is_season, texts))):
        return None
    for form, pattern in _TIME_FORMS.items():
        if texts and all(map(pattern.fullmatch, texts)):
            return form
    if not may_be_categories:
        return "number"

    sample = [fold(text) for text in texts[:: 1 + len(texts) // _SAMPLE_SIZE]]
    if _are_mostly(_LIKE_DATE, sample, 2):
        raise _error(cells, "dates", _LIKE_DATE, texts)
    if _are_mostly(_LIKE_TIME, sample, _MIN_LOOKALIKES):
        raise _error(cells, "times", _LIKE_TIME, texts)
    if any(map(_ZERO_PADDED.fullmatch, sample)):  # Such as postal codes.
        return None
    is_few = len(texts) <= _MAX_NUMBERED_LEVELS
    if all(map(NUMERAL.fullmatch, texts)):
        # Blanks and spaces are what keeps a CSV reader from parsing whole numbers.
        if texts != cells.texts or not all(map(str.isdigit, texts)):
            are_versions = is_few and len(set(map(float, texts))) < len(set(texts))
            return None if are_versions else "number"  # Such as "1.1" and "1.10".
        lengths = set(map(len, texts))
        if is_few or (len(lengths) == 1 and min(lengths) >= _MIN_CODE_DIGITS):
            return None
    pattern = _LIKE_NUMBER if is_few else _LIKE_MEASURE
    if _are_mostly(pattern, sample, _MIN_LOOKALIKES) and not _are_codes(sample, is_few):
        raise _error(cells, "numbers", pattern, texts)
    return None


def with_numbered_levels(cells: Cells) -> Cells:
    """Make all text of a column such as 0, 1, 2, "3+", as a spreadsheet gives it."""
    texts, present = cells.texts, cells.present
    if not 0 < len(texts) < len(present) <= _MAX_NUMBERED_LEVELS:
        return cells
    are_whole = all(type(value) in (int, str) for value in present)
    if not are_whole or not all(map(_OPEN_RANGE.fullmatch, texts)):
        return cells
    values = [None if value is None else str(value) for value in cells.distinct or ()]
    return Cells.of_blocks(cells.title, len(cells.array), [(cells.array, values)])


def _is_season(text: str) -> bool:
    """Whether text such as "2001-02" names two years in a row."""
    match = _SEASON.fullmatch(text)
    return match is not None and (int(match[1]) + 1) % 100 == int(match[2])


def _are_mostly(pattern: re.Pattern[str], sample: list[str], least: int) -> bool:
    n_alike = sum(bool(pattern.fullmatch(text)) for text in sample)
    return n_alike >= max(least, 2 * (len(sample) - n_alike))


def _are_codes(sample: list[str], is_few: bool) -> bool:
    """Whether whole numbers stand beside their like, as among cards or tickets."""
    others = [text for text in sample if not text.isdigit()]
    if 2 * len(others) > len(sample) or any(map(_LIKE_NUMBER.fullmatch, others)):
        return False
    if is_few:
        return not _PLACEHOLDERS.issuperset(others)
    return len(others) > max(_MIN_LOOKALIKES, len(sample) / 10)


def _error(
    cells: Cells, sort: str, pattern: re.Pattern[str], texts: list[str]
) -> UnsupportedColumnError:
    if strays := [text for text in texts if not pattern.fullmatch(fold(text))]:
        cause = f"beside {some(strays)}. Mark what is missing as missing, and convert"
    else:
        readable = NUMERAL if sort == "numbers" else ISO_DATETIME
        odd = [text for text in texts if not readable.fullmatch(text)]
        cause = f"such as {some(odd or texts)}. Convert"
    return UnsupportedColumnError(
        f"{cells.title} holds {sort} written as text, {cause} the column to {sort}. "
        "If categories are meant, give it a category dtype or list it in "
        "categorical_features."
    )
