"""ARM's request throttling: each subscription has a token bucket for reads, one for writes and one for deletes.

The sizes and refill rates are documented, and the recorded response headers agree with them.
"""

import math
from typing import NamedTuple

from .ids import subscription_of
from .messages import ApiError, Request


class _Limit(NamedTuple):
    capacity: int
    refill_per_second: int


class _Bucket(NamedTuple):
    tokens: float
    updated_at: float


_LIMITS = {"reads": _Limit(250, 25), "writes": _Limit(200, 10), "deletes": _Limit(200, 10)}
# recorded: every other method counts as a write, even a POST that only lists something.
_CATEGORY_BY_METHOD = {"GET": "reads", "DELETE": "deletes"}


class RateLimits:
    """The token buckets of every subscription. They start full."""

    def __init__(self) -> None:
        self._buckets: dict[tuple[str, str], _Bucket] = {}

    def consume(self, request: Request, now: float) -> dict[str, str]:
        """Take a token, and return the header that says how many remain. Raise a 429 if the bucket is empty."""
        category = _CATEGORY_BY_METHOD.get(request.method, "writes")
        limit = _LIMITS[category]
        key = (subscription_of(request.path), category)
        bucket = self._buckets.get(key, _Bucket(limit.capacity, now))
        refill = (now - bucket.updated_at) * limit.refill_per_second
        tokens = min(limit.capacity, bucket.tokens + refill)
        if tokens < 1:
            seconds_until_next_token = (1 - tokens) / limit.refill_per_second
            raise throttling_error(math.ceil(seconds_until_next_token))
        remaining = tokens - 1
        self._buckets[key] = _Bucket(remaining, now)
        return {f"x-ms-ratelimit-remaining-subscription-{category}": str(int(remaining))}


def throttling_error(retry_after_seconds: int) -> ApiError:
    """Return ARM's 429."""
    headers = {"retry-after": str(retry_after_seconds)}
    return ApiError(429, "SubscriptionRequestsThrottled", "Too many requests.", headers)
