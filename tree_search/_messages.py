"""Make warnings point to the user's code."""

import inspect
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first line outside skgrove."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("skgrove."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
