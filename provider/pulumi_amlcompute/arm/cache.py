"""Lets many threads share the result of one request."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

T = TypeVar("T")


class Cache:
    """Keeps each result for good. Threads that ask for one key at the same time wait for the first of them."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def get(self, key: Hashable, load: Callable[[], T]) -> T:
        """Return the key's result, calling `load` if there is none yet. If `load` raises, nothing is kept."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = load()
            return cast(T, self._results[key])
