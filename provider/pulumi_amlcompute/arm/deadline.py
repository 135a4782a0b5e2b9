"""Time limits for waiting on Azure, retries within them, and the progress messages that are shown during a wait."""

import math
import random
import time
from collections.abc import Callable
from datetime import datetime, timezone
from typing import TypeVar

from ..model.diagnostics import AmlComputeError
from .errors import TransientError

T = TypeVar("T")
_REPORT_INTERVAL_SECONDS = 10
LAST_READ_SECONDS = 1
"""How long before its time limit a wait reads for the last time."""


class Clock:
    """The real time. Tests substitute a clock that does not sleep."""

    def monotonic(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def now(self) -> datetime:
        return datetime.now(timezone.utc)


class TimedOut(AmlComputeError):
    """A wait or a request did not finish within its time limit."""

    default_code = "timed-out"
    last_failure: TransientError | None = None
    """The failure that was being retried, if there was one."""


class Deadline:
    """A time limit that starts now. `progress` receives messages that say what is being waited for."""

    def __init__(self, clock: Clock, seconds: float, progress: Callable[[str], None] | None = None) -> None:
        self.clock = clock
        self.seconds = seconds
        self._started = clock.monotonic()
        self._progress = progress
        self._reported: tuple[str, int] | None = None
        self._last_wait = ""

    @property
    def elapsed(self) -> float:
        return self.clock.monotonic() - self._started

    @property
    def remaining(self) -> float:
        return self.seconds - self.elapsed

    def within(self, seconds: float) -> "Deadline":
        """Return a shorter deadline, for a step that has a fallback."""
        return Deadline(self.clock, min(seconds, self.remaining))

    def report(self, activity: str, hint: str = "") -> None:
        """Report an activity when it changes, and again every ten seconds. Nothing is reported in the first second."""
        current = (activity, int(self.elapsed // _REPORT_INTERVAL_SECONDS))
        if self._progress and self.elapsed >= 1 and current != self._reported:
            self._reported = current
            self._progress(f"{activity} ({self.elapsed:.0f}s) {hint}".rstrip())

    def pause(self, seconds: float, activity: str, detail: str = "", hint: str = "") -> None:
        """Sleep, and raise TimedOut if that uses up the time. `activity` follows "while", as in "waiting for gpu".

        `detail` is added to that error, and `hint` to the progress message.
        """
        self.report(activity, hint)
        expires = seconds >= self.remaining
        self.clock.sleep(max(0, min(seconds, self.remaining)))
        if expires:
            raise self._timed_out(activity, detail)

    def pause_before_read(self, seconds: float, activity: str, detail: str = "", hint: str = "") -> None:
        """Pause as `pause` does, but wake a second before the limit, so that what ends in the last pause is seen."""
        self._last_wait = activity
        until_last_read = self.remaining - LAST_READ_SECONDS
        self.pause(min(seconds, until_last_read) if until_last_read > 0 else math.inf, activity, detail, hint)

    def require_time_to_write(self) -> None:
        """Raise TimedOut if a wait has used up the time, so that nothing is started whose end cannot be waited for."""
        if self._last_wait and self.remaining <= LAST_READ_SECONDS:
            raise self._timed_out(self._last_wait, "That wait ended too late for the next step to be started.")

    def poll_interval(self) -> float:
        """Return the seconds until the next poll: an eighth of the time since this deadline began, from 1 to 15."""
        # The quickest recorded create on Azure took 7 seconds, so polling more than once a second would gain little.
        return max(1, min(self.elapsed / 8, 15))

    def _timed_out(self, activity: str, detail: str) -> TimedOut:
        cause = f"The operation timed out after {self.seconds:g}s while {activity}. {detail}"
        return TimedOut(cause.strip(), "Try again, or allow more time.")


def retry(attempt: Callable[[], T], deadline: Deadline) -> T:
    """Call `attempt` again, with exponential backoff, until it stops raising TransientError or the deadline passes."""
    backoff = 0.25
    while True:
        try:
            return attempt()
        except TransientError as error:
            seconds = max(error.retry_after, backoff * random.uniform(0.75, 1.25))
            try:
                deadline.pause(seconds, "retrying a failed request", error.diagnostic.cause)
            except TimedOut as timeout:
                timeout.last_failure = error
                raise
            backoff = min(backoff * 2, 30)
