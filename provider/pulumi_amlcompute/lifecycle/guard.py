"""Decides whether a compute may be deleted while it has jobs. This is pure: `delete.py` reads the facts."""

from dataclasses import dataclass
from typing import Literal

from ..arm.jobs import ActiveJobs
from ..model.diagnostics import JOBS_RUNNING, Diagnostic

_EFFECT_OF_REPLACEMENT = {"refuse": "refuse to delete it", "wait": "wait for them", "force": "kill them"}


@dataclass(frozen=True)
class Decision:
    action: Literal["proceed", "wait", "refuse"]
    diagnostic: Diagnostic | None = None


def decide_deletion(name: str, jobs: ActiveJobs, when_busy: str, preview: bool) -> Decision:
    """Apply the `whenBusy` setting. A preview only warns, because the jobs may end before `pulumi up`."""
    if not jobs:
        if not jobs.queue_error:
            return Decision("proceed")
        cause = f"Could not check for queued jobs, because the run history could not be read ({jobs.queue_error})."
        return Decision("proceed", Diagnostic("info", "queue-not-checked", cause, group=cause))
    running = f"The compute {name!r} is running {jobs}"
    if preview:
        effect = _EFFECT_OF_REPLACEMENT[when_busy]
        cause = f"{running}. If jobs are still running during `pulumi up`, a replacement will {effect}."
        return Decision("proceed", Diagnostic("warning", JOBS_RUNNING, cause))
    if when_busy == "force":
        cause = f"{running}. Deleting it kills them, because whenBusy is `force`."
        return Decision("proceed", Diagnostic("warning", "killing-jobs", cause))
    if when_busy == "wait":
        return Decision("wait")
    remedy = (
        "Let the jobs finish. Or set AMLCOMPUTE_WHEN_BUSY, or the config key amlcompute:whenBusy, to `wait` to wait "
        "for them or to `force` to kill them."
    )
    return Decision("refuse", Diagnostic("error", JOBS_RUNNING, f"{running}, so it was not deleted.", remedy))
