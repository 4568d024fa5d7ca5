"""Numbers of a length that a person can read."""

import math

DIGITS = 4
"""The significant digits shown when no ``precision`` is asked for."""

_LONGEST_PLAIN = 1e9
_LEAST_PERCENTAGE = 0.01


def number(value: float, precision: int | None, digits: int = DIGITS) -> str:
    """``value`` to ``precision`` decimals or, without one, to ``digits`` digits."""
    if precision is not None:
        return exact(round(float(value), precision) + 0.0)  # Not -0.0.
    if 10**digits <= abs(value) < _LONGEST_PLAIN:
        return f"{value:.0f}"
    return f"{value:.{digits}g}"


def exact(value: float) -> str:
    """The shortest text that reads back as ``value``."""
    return repr(float(value)).removesuffix(".0")


def percentage(share: float) -> str:
    """Two digits of the distance to 0% or 100%, which only none and all are given."""
    distance = 100 * min(share, 1 - share)
    if distance <= 0:
        return f"{share:.0%}"
    if distance < _LEAST_PERCENTAGE:
        return (
            f"<{_LEAST_PERCENTAGE}%" if share < 0.5 else f">{100 - _LEAST_PERCENTAGE}%"
        )
    decimals = max(0, 1 - math.floor(math.log10(distance)))
    return exact(round(100 * share, decimals)) + "%"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
