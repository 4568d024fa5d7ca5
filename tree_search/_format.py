"""The version of the pickle format, and how older pickles are brought up to it."""

import inspect
from dataclasses import MISSING, fields
from typing import Any

from sklearn.base import BaseEstimator

FORMAT_VERSION = 3


def check_format_version(version: int) -> None:
    """Refuse a pickle that a later release wrote in a format unknown to this one."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format version {version}, but this skgrove "
            f"reads versions up to {FORMAT_VERSION}. Upgrade skgrove to load it."
        )


def parameter_defaults(cls: type) -> dict[str, Any]:
    """The default of each constructor parameter, for the pickles that predate it.

    The bases count too: a user's subclass need not repeat all of their parameters.
    """
    return {
        name: parameter.default
        for base in reversed(cls.__mro__)
        if inspect.isfunction(constructor := vars(base).get("__init__"))
        for name, parameter in inspect.signature(constructor).parameters.items()
        if parameter.default is not parameter.empty
    }


class VersionedEstimator(BaseEstimator):
    """An estimator whose pickle carries the format version.

    A parameter that an older pickle lacks takes its default.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **super().__getstate__()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = parameter_defaults(type(self)) | state
        check_format_version(state.pop("format_version"))
        super().__setstate__(self._upgrade(state))

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        """Add the fitted attributes that an older pickle lacks. Runs on every load."""
        return state


class PlainPickle:
    """Pickles a frozen dataclass as a dict of its fields and the format version.

    A field that an older pickle lacks takes its default.
    """

    def __getstate__(self) -> dict[str, Any]:
        names = (field.name for field in fields(self))  # type: ignore[arg-type]
        return {"format_version": FORMAT_VERSION} | {n: getattr(self, n) for n in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        check_format_version(state.pop("format_version"))
        for field in fields(self):  # type: ignore[arg-type]
            if field.default_factory is not MISSING:
                state.setdefault(field.name, field.default_factory())
            elif field.default is not MISSING:
                state.setdefault(field.name, field.default)
        self.__dict__.update(state)
