"""The one timing loop."""

from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")

MOST_REPEATS = 5
REPEAT_SECONDS = 0.6


def best_time(run: Callable[[], T], repeats: int = MOST_REPEATS) -> tuple[float, T]:
    """Return the least time of a few runs, or of one long run, with its result."""
    runs: list[tuple[float, T]] = []
    while len(runs) < repeats and sum(t for t, _ in runs) < REPEAT_SECONDS:
        start = perf_counter()
        result = run()
        runs.append((perf_counter() - start, result))
    return min(runs, key=lambda timed: timed[0])
