"""The ``client`` parameter: a Dask client, which is shared and never copied."""

import copy
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self

from skgrove.tree_search.solver.distributed.waiting import within

if TYPE_CHECKING:
    from distributed import Client

_SECONDS_TO_CONNECT, _SECONDS_TO_CLOSE = 30, 0.5
"""The longest waits for a scheduler that does not answer."""


def is_client(value: Any) -> bool:
    # Nobody holds a client without having imported Dask, which is slow to import.
    distributed = sys.modules.get("distributed")
    return distributed is not None and isinstance(value, distributed.Client)


class ClientMixin:
    """Clones share the client, and pickles leave it out. An address is kept in both."""

    client: Any

    def __sklearn_clone__(self) -> Self:
        if not is_client(self.client):
            return super().__sklearn_clone__()  # type: ignore[misc, no-any-return]
        other = copy.copy(self).__sklearn_clone__()
        other.client = self.client
        return other

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()  # type: ignore[assignment]
        return state | {"client": None} if is_client(state.get("client")) else state


@contextmanager
def connected(
    client: "Client | str | None", deadline: float
) -> Iterator["Client | None"]:
    """The user's own client stays open; one that is made for an address does not."""
    if isinstance(client, str):
        try:
            from distributed import Client
        except ImportError as error:
            raise ImportError(
                "The 'client' parameter needs Dask: pip install 'skgrove[dask]'."
            ) from error
        seconds = min(max(deadline - time.perf_counter(), 1), _SECONDS_TO_CONNECT)
        own = Client(client, set_as_default=False, timeout=seconds)
        try:
            yield own
        finally:
            within(_SECONDS_TO_CLOSE, own.close)
    elif client is not None and (client.asynchronous or client.status != "running"):
        state = "asynchronous" if client.asynchronous else client.status
        raise ValueError(
            "The 'client' parameter must be a running, synchronous client; this one "
            f"is {state}."
        )
    else:
        yield client
