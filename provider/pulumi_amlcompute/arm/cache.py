"""Lets many threads share the result of one request."""

import math
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

from .deadline import Clock

T = TypeVar("T")


class Cache:
    """Threads that ask for one key at the same time wait for the first of them."""

    def __init__(self, clock: Clock | None = None) -> None:
        self._clock = clock or Clock()
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}
        self._arrivals: dict[Hashable, float] = {}

    def get(self, key: Hashable, load: Callable[[], T], max_age: float = math.inf) -> T:
        """Return the key's result, calling `load` unless one arrived less than `max_age` seconds before this call.

        If `load` raises, nothing is kept.
        """
        oldest = self._clock.monotonic() - max_age
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results or self._arrivals[key] <= oldest:
                self._results[key] = load()
                self._arrivals[key] = self._clock.monotonic()
            return cast(T, self._results[key])

    def peek(self, key: Hashable) -> Any:
        """Return the key's latest result, however old, or None. This neither loads nor waits."""
        return self._results.get(key)
