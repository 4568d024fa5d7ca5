"""Calls to a Dask scheduler, which may stall, that cannot hold a fit up."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, function: Callable[[], T]) -> Future[T]:
    """Call a function on a thread of its own, and wait for it no longer than this."""
    future: Future[T] = Future()

    def call() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    # An executor's thread would keep the interpreter from exiting.
    thread = threading.Thread(target=call, name="skgrove-dask", daemon=True)
    thread.start()
    thread.join(min(max(seconds, 0), threading.TIMEOUT_MAX))
    return future
