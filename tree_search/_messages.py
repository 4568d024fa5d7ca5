"""Make warnings and errors point to the user's code and to our public classes."""

import functools
import inspect
import warnings
from types import FunctionType


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first line outside skgrove."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("skgrove."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def name_inherited_methods(cls: type) -> None:
    """Give a class its own copies of the public methods that it inherits from ours.

    Python's error for a wrong argument names the class that defines the method.
    """
    for name in dir(cls):
        method = inspect.getattr_static(cls, name, None)
        is_public = name == "__init__" or not name.startswith("_")
        is_ours = isinstance(method, FunctionType) and method.__module__.startswith(
            "skgrove."
        )
        if not (is_public and is_ours) or name in vars(cls):
            continue
        code, defaults, closure = (
            method.__code__,
            method.__defaults__,
            method.__closure__,
        )
        copy = FunctionType(code, method.__globals__, name, defaults, closure)
        functools.update_wrapper(copy, method)
        copy.__kwdefaults__ = method.__kwdefaults__
        copy.__module__, copy.__qualname__ = cls.__module__, f"{cls.__name__}.{name}"
        setattr(cls, name, copy)
