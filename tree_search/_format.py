"""The version of the pickle format, and the classes that pickle as plain data."""

from dataclasses import fields
from typing import Any

FORMAT_VERSION = 1


def check_format_version(version: int) -> None:
    """Refuse a pickle that a later release wrote in a format unknown to this one."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This model was saved in format version {version}, but this skgrove "
            f"reads versions up to {FORMAT_VERSION}. Upgrade skgrove to load it."
        )


class PlainPickle:
    """Pickles a frozen dataclass as a dict of its fields and the format version."""

    def __getstate__(self) -> dict[str, Any]:
        names = (field.name for field in fields(self))  # type: ignore[arg-type]
        return {"format_version": FORMAT_VERSION} | {n: getattr(self, n) for n in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        check_format_version(state.pop("format_version"))
        self.__dict__.update(state)
