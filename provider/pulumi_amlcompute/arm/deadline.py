"""Time limits, and progress reports while they run."""

import time
from collections.abc import Callable
from datetime import datetime, timezone

from ..model.diagnostics import AmlComputeError

_REPORT_EVERY = 10


class Clock:
    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def now(self) -> datetime:
        return datetime.now(timezone.utc)


class TimedOut(AmlComputeError):
    default_code = "timed-out"


class Deadline:
    def __init__(self, clock: Clock, seconds: float, progress: Callable[[str], None] | None = None) -> None:
        self.clock = clock
        self.seconds = seconds
        self._started = clock.monotonic()
        self._progress = progress
        self._reported: tuple[str, int] | None = None

    @property
    def elapsed(self) -> float:
        return self.clock.monotonic() - self._started

    @property
    def remaining(self) -> float:
        return self.seconds - self.elapsed

    def within(self, seconds: float) -> "Deadline":
        """Return a shorter deadline, for a step that has a fallback."""
        return Deadline(self.clock, min(seconds, self.remaining))

    def report(self, activity: str) -> None:
        """Show what is being waited for, at most every few seconds, and not for a moment's wait."""
        current = activity, int(self.elapsed // _REPORT_EVERY)
        if self._progress and self.elapsed >= 1 and current != self._reported:
            self._reported = current
            self._progress(f"{activity} ({self.elapsed:.0f}s)")

    def pause(self, seconds: float, activity: str, detail: str = "") -> None:
        """Sleep, or raise TimedOut if no time is left after that."""
        self.report(activity)
        expires = seconds >= self.remaining
        self.clock.sleep(max(0, min(seconds, self.remaining)))
        if expires:
            raise TimedOut(f"timed out after {self.seconds:g}s while {activity}. {detail}".strip())

    def poll_interval(self) -> float:
        """Look often at first, when most cluster operations end, and seldom during a long one."""
        return min(max(self.elapsed / 4, 0.1), max(0.5, min(self.elapsed / 40, 15)))
