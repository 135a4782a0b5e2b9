"""Lists a workspace's computes once for many threads, instead of sending a GET for each compute."""

import math
import threading
from dataclasses import dataclass

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from .client import ArmClient
from .deadline import Deadline

_PAGE_TIMEOUT_SECONDS = 10
_PAUSE_AFTER_FAILURE_SECONDS = 60


@dataclass(frozen=True)
class Listing:
    """The result of one list request, and the time on the monotonic clock at which it started."""

    started: float
    computes: dict[str, LiveCompute]
    """By lower-case name. A missing compute may still exist, because pages can shift while they are read."""

    def find(self, compute: ArmId) -> LiveCompute | None:
        return self.computes.get(compute.name.lower())


class SharedList:
    """The computes of one workspace. Threads that ask at the same time share one request."""

    def __init__(self, arm: ArmClient, workspace: ArmId) -> None:
        self.latest = Listing(-math.inf, {})
        self.requested: set[str] = set()
        """The ids of the computes that callers were willing to read from this list."""
        self.waiting: list[ArmId] = []
        """The computes whose operations are being waited for now."""
        self._arm = arm
        self._path = f"{workspace}/computes"
        self._changed = threading.Condition()
        self._fetching = False
        self._retry_at = -math.inf

    def read_after(self, moment: float, deadline: Deadline, interval: float = 0) -> Listing | None:
        """Return a listing that started after `moment`, or None if listing does not work at present.

        A new listing starts at least `interval` seconds after the previous one.
        """
        with self._changed:
            # The lock is not held during the request, so that all waiting threads get each listing at once.
            self._changed.wait_for(lambda: self.latest.started > moment or not self._fetching, deadline.remaining)
            if self.latest.started > moment:
                return self.latest
            if self._fetching or self._arm.clock.monotonic() < self._retry_at:
                return None
            self._fetching = True
        clock = self._arm.clock
        try:
            clock.sleep(max(0, min(self.latest.started + interval - clock.monotonic(), deadline.remaining)))
            started = clock.monotonic()
            computes = map(LiveCompute, self._arm.items(self._path, deadline, page_seconds=_PAGE_TIMEOUT_SECONDS))
            self.latest = Listing(started, {compute.name.lower(): compute for compute in computes})
            return self.latest
        except AmlComputeError:
            # Callers fall back on reading their own compute, and that request reports any real problem.
            if deadline.remaining > 0:
                self._retry_at = clock.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS
            return None
        finally:
            with self._changed:
                self._fetching = False
                self._changed.notify_all()
