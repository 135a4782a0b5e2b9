"""Runs many independent reads at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from .transport import CONNECTIONS

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], None]
"""Is called with the number of finished reads and their total."""


def read_all(
    read: Callable[[Item], Result], items: Sequence[Item], progress: Progress = lambda done, total: None
) -> list[Result]:
    """Return the results in the order of the items. After an error or Ctrl-C, no further read starts."""
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        progress(0, len(items))
        futures = [pool.submit(read, each) for each in items]
        for done, future in enumerate(as_completed(futures), start=1):
            future.result()
            progress(done, len(items))
        return [each.result() for each in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
