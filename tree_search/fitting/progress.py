"""The progress bar of a fit."""

import multiprocessing
import sys
import threading
import time
from typing import Any, Self

_SECONDS_BEFORE_SHOWING = 3.0
"""Without ``verbose``, the bar appears only in a fit that takes longer than this."""

_FORMAT = "{desc}: {percentage:3.0f}%|{bar:12}| {elapsed}{postfix}"


class ProgressBar:
    """With ``verbose`` it always shows. Otherwise it shows in a long fit that someone
    is watching, and goes again afterwards."""

    def __init__(self, title: str, verbose: int) -> None:
        self._title, self._is_asked_for = title, bool(verbose)
        self._shows_from = time.perf_counter()
        self._shows_from += 0 if verbose else _SECONDS_BEFORE_SHOWING
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    @property
    def is_shown(self) -> bool:
        is_due = time.perf_counter() >= self._shows_from
        return is_due and (self._is_asked_for or _is_watched())

    def show(self, share_done: float, details: str) -> None:
        if not self.is_shown:
            return
        if self._bar is None:
            # The import is slow, so only a fit that shows the bar pays for it.
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._title, total=1, bar_format=_FORMAT, leave=self._is_asked_for
            )
            self._bar.start_t -= 0 if self._is_asked_for else _SECONDS_BEFORE_SHOWING
        self._bar.n = min(max(self._bar.n, share_done), 1)
        self._bar.set_postfix_str(details)


def _is_watched() -> bool:
    """Whether this is a terminal or a notebook, and not one of many parallel fits."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return (
        (is_terminal or "ipykernel" in sys.modules)
        and threading.current_thread() is threading.main_thread()
        and multiprocessing.parent_process() is None
    )
