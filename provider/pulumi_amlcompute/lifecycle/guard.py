"""The guard on running jobs."""

from ..arm.deadline import Deadline
from ..model.azure.computes import IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.schema.compute import ComputeSpec
from .session import Call

_OVERRIDES = (
    "Let them finish, or set AMLCOMPUTE_WHEN_BUSY (or the config key amlcompute:whenBusy) to `wait`, "
    "or to `force` to kill them."
)


def may_destroy(call: Call[ComputeSpec], compute: ArmId, live: LiveCompute, deadline: Deadline, hint: str = "") -> bool:
    """Apply `whenBusy`. Return False after a pause, if the caller should look again; raise to refuse."""
    when_busy = call.session.settings.when_busy
    if (
        live.provisioning_state in IN_PROGRESS
        and call.spec.supports_put_update
        and when_busy != "force"
        and not call.preview
    ):
        # While a write is under way Azure gives no node counts, so jobs could go unseen.
        deadline.pause(deadline.poll_interval() * 2, "waiting for an operation under way")
        return False
    jobs = call.session.jobs.jobs_on(compute, live, deadline)
    if not jobs:
        if jobs.queue_error:
            notice = f"Not checked: queued jobs, because the run history could not be read ({jobs.queue_error})."
            if call.session.told_first.setdefault(notice, compute.canonical) == compute.canonical:
                call.reporter.inform(notice)
        return True
    if call.preview:
        effect = {"refuse": "refuse to delete it", "wait": "wait for them", "force": "kill them"}[when_busy]
        call.reporter.warn(
            f"[jobs-running] {compute.name} is running {jobs}. If it still is, a replacement will {effect}."
        )
        return True
    if when_busy == "force":
        call.reporter.warn(f"whenBusy is `force`: deleting {compute.name} kills {jobs}.")
        return True
    if when_busy == "refuse":
        raise AmlComputeError(f"{compute.name} is running {jobs}, so it was not deleted. {_OVERRIDES} {hint}".strip())
    deadline.pause(deadline.poll_interval() * 2, f"waiting for {jobs}", "Nothing was deleted.")
    return False
