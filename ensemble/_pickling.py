"""The format version that ensembles' pickles carry."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator

FORMAT_VERSION = 2


class VersionedEstimator(BaseEstimator):
    """An estimator that refuses a pickle from a later format than it knows."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format version {version}, "
                f"but this skgrove reads up to version {FORMAT_VERSION}. Upgrade "
                "skgrove to load it."
            )
        super().__setstate__(self._upgrade(state) if version == 1 else state)

    def _upgrade(self, state: dict[str, Any]) -> dict[str, Any]:
        """Bring a state of version 1 up to date: new parameters get their defaults."""
        parameters = inspect.signature(type(self)).parameters.values()
        return {p.name: p.default for p in parameters} | state
