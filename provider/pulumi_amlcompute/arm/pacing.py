"""Delays requests to stay under ARM's rate limits, instead of being throttled with a 429."""

import threading

from .deadline import Clock

# ARM's token buckets, per subscription and principal: (size, refill per second).
_BUCKETS = {"reads": (250, 25), "writes": (200, 10), "deletes": (200, 10)}
# Tokens that are left unused, because a whole connection pool's requests can reach ARM at the same moment.
_SAFETY_MARGIN = 35


def find_bucket(method: str) -> str:
    """Return the name of the token bucket that ARM charges for an HTTP method."""
    return {"GET": "reads", "DELETE": "deletes"}.get(method, "writes")


class Pacer:
    """A local copy of one of ARM's token buckets. Safe to share between threads."""

    def __init__(self, bucket: str, clock: Clock) -> None:
        size, self._rate = _BUCKETS[bucket]
        self._size = size - _SAFETY_MARGIN
        self._tokens = float(self._size)
        self._clock = clock
        self._updated = clock.monotonic()
        self._lock = threading.Lock()

    def reserve(self) -> float:
        """Take a token, and return the seconds to wait before using it."""
        with self._lock:
            self._refill()
            self._tokens -= 1
            return max(0, -self._tokens / self._rate)

    def observe(self, remaining: int) -> None:
        """Adjust to the count that ARM reports: lower if others share the login, higher if the limits are larger."""
        with self._lock:
            self._refill()
            if remaining > self._size + _SAFETY_MARGIN:
                self._tokens = self._size
            else:
                self._tokens = min(self._tokens, remaining)

    def _refill(self) -> None:
        now = self._clock.monotonic()
        self._tokens = min(self._size, self._tokens + (now - self._updated) * self._rate)
        self._updated = now
