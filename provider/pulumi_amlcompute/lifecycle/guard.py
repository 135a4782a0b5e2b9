"""The guard on running jobs."""

from contextlib import suppress
from dataclasses import dataclass

from ..arm.deadline import Deadline
from ..arm.errors import ArmError
from ..model.azure.computes import IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError, plural
from ..model.ids import ArmId
from ..model.schema.compute import ComputeSpec
from .session import Call, Session

_MOST_NAMED = 10
_PATIENCE = 20
_HISTORY_PATIENCE = 10
"""A private workspace's history may not answer at all from where Pulumi runs."""
_OVERRIDES = (
    "Let them finish, or set AMLCOMPUTE_WHEN_BUSY (or the config key amlcompute:whenBusy) to `wait`, "
    "or to `force` to kill them."
)


@dataclass(frozen=True)
class ActiveJobs:
    names: tuple[str, ...] = ()
    busy_nodes: int = 0
    queue_error: str = ""
    """Why queued jobs could not be looked for."""

    def __bool__(self) -> bool:
        return bool(self.names or self.busy_nodes)

    def __str__(self) -> str:
        if not self.names:
            return f"jobs on {plural(self.busy_nodes, 'node')}"
        rest = len(self.names) - _MOST_NAMED
        listed = ", ".join(self.names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
        return f"{plural(len(self.names), 'job')} ({listed})"


def jobs_on(session: Session, compute: ArmId, live: LiveCompute, deadline: Deadline) -> ActiveJobs:
    """Return the jobs on a compute. The node counts decide where the login may not list nodes."""
    names: list[str] = []
    busy = live.nodes("running") + (live.instance_state == "JobRunning")
    counted = live.node_counts is not None
    if live.compute_type == "AmlCompute" and (live.nodes("running", "preparing") or not counted):
        # With no counts the list is all there is, so only a plain refusal is passed over.
        with suppress(AmlComputeError if counted else ArmError):
            patience = deadline.within(_PATIENCE) if counted else deadline
            nodes = list(session.arm.items(f"{compute}/listNodes", patience, method="POST", key="nodes"))
            names += [str(node["runId"]) for node in nodes if node.get("runId")]
            busy = max(busy, sum(node.get("nodeState") == "running" for node in nodes))
    runs, unseen = _active_runs(session, compute, deadline)
    return ActiveJobs(tuple(dict.fromkeys([*names, *runs])), busy, unseen)


def _active_runs(session: Session, compute: ArmId, deadline: Deadline) -> tuple[list[str], str]:
    """Return the names of the runs that have not ended, or why they cannot be read."""
    key, patience = compute.parent.canonical, deadline.within(_HISTORY_PATIENCE)
    if key in session.history_failures and key not in session.runs_seen:
        return [], session.history_failures[key]
    try:
        runs = session.history.active_runs(session.workspace(compute.parent, patience), compute, patience)
    except AmlComputeError as error:
        if isinstance(error, ArmError) and error.status == 404:
            return [], ""
        reason = f"{error.status} {error.code}" if isinstance(error, ArmError) else str(error)
        if key not in session.runs_seen:
            return [], session.history_failures.setdefault(key, reason)
        # A history that has answered is asked again, and until it does the jobs that it named still count.
        return session.runs_seen[key].get(compute.canonical, []), reason
    names = session.runs_seen.setdefault(key, {})[compute.canonical] = [run.id for run in runs]
    return names, ""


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
    jobs = jobs_on(call.session, compute, live, deadline)
    if not jobs:
        if jobs.queue_error:
            notice = f"Not checked: queued jobs, because the run history could not be read ({jobs.queue_error})."
            if call.session.told_first.setdefault(notice, compute.canonical) == compute.canonical:
                call.reporter.inform(notice)
        return True
    if call.preview:
        effect = {"refuse": "refuse to delete it", "wait": "wait for them", "force": "kill them"}[when_busy]
        call.reporter.warn(f"{compute.name} is running {jobs}. If it still is, a replacement will {effect}.")
        return True
    if when_busy == "force":
        call.reporter.warn(f"whenBusy is `force`: deleting {compute.name} kills {jobs}.")
        return True
    if when_busy == "refuse":
        raise AmlComputeError(f"{compute.name} is running {jobs}, so it was not deleted. {_OVERRIDES} {hint}".strip())
    deadline.pause(deadline.poll_interval() * 2, f"waiting for {jobs}", "Nothing was deleted.")
    return False
