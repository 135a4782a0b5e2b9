"""One list call in place of many reads of the same workspace."""

import math
import threading
from dataclasses import dataclass

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from .client import ArmClient
from .deadline import Deadline

_PATIENCE = 10
_REST_AFTER_FAILURE = 60


@dataclass(frozen=True)
class Listing:
    started: float
    computes: dict[str, LiveCompute]
    """By lower-case name. Absence from a list proves nothing: pages can shift while they are read."""


class SharedList:
    """The computes of one workspace. Threads that ask at the same time share one fetch."""

    def __init__(self, arm: ArmClient, workspace: ArmId) -> None:
        self._arm = arm
        self._path = f"{workspace}/computes"
        self._changed = threading.Condition()
        self._fetching = False
        self._latest = Listing(-math.inf, {})
        self._failed = -math.inf

    @property
    def size(self) -> int:
        return len(self._latest.computes)

    def after(self, moment: float, deadline: Deadline, spacing: float = 0) -> Listing | None:
        """Return a listing begun after the moment, or None if listing does not work just now.

        A new listing begins no sooner than `spacing` seconds after the last.
        """
        with self._changed:
            # Nobody holds the lock while fetching, so each listing reaches all its readers at once.
            self._changed.wait_for(lambda: self._latest.started > moment or not self._fetching, deadline.remaining)
            if self._latest.started > moment:
                return self._latest
            if self._fetching or self._arm.clock.monotonic() < self._failed + _REST_AFTER_FAILURE:
                return None
            self._fetching = True
        try:
            return self._fetch(deadline, spacing)
        finally:
            with self._changed:
                self._fetching = False
                self._changed.notify_all()

    def _fetch(self, deadline: Deadline, spacing: float) -> Listing | None:
        clock = self._arm.clock
        clock.sleep(max(0, min(self._latest.started + spacing - clock.monotonic(), deadline.remaining)))
        started = clock.monotonic()
        try:
            computes = map(LiveCompute, self._arm.items(self._path, deadline, seconds_per_page=_PATIENCE))
            self._latest = Listing(started, {compute.name.lower(): compute for compute in computes})
        except AmlComputeError:
            # Callers read the compute itself instead, and any real fault shows there.
            if deadline.remaining > 0:
                self._failed = clock.monotonic()
            return None
        return self._latest
