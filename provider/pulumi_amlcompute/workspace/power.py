"""Starting, stopping and restarting an instance."""

from typing import Literal

from ..arm.client import retry
from ..arm.deadline import Deadline
from ..arm.errors import Response
from ..arm.jobs import JobReader
from ..arm.workspaces import WorkspaceCache
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.values import get_path
from .connection import Connection
from .waiting import in_transit, require_provisioned, require_type, watch

Action = Literal["start", "stop", "restart"]


def switch(
    connection: Connection, name: str, action: Action, wait: bool, force: bool, deadline: Deadline
) -> LiveCompute:
    """Return the instance as it is afterwards. One that is in the wanted state already gets no write."""
    found = connection.one(name, deadline)
    require_type(found, "ComputeInstance", f"can {action}")
    before = watch(connection, found, in_transit, deadline)
    require_provisioned(before)
    if action != "restart" and _has_result(before, action):
        return before
    if action == "restart" and before.instance_state == "Stopped":
        raise AmlComputeError(f"{before.name} is Stopped, so it cannot restart. Start it.")
    compute = connection.compute_id(name)
    guarded = action != "start" and not force
    if guarded and (
        jobs := JobReader(connection.arm, WorkspaceCache(connection.arm)).jobs_on(compute, before, deadline)
    ):
        raise AmlComputeError(
            f"{before.name} is running {jobs}, so it did not {action}. Let them finish, or use --force (force=True) "
            "to kill them."
        )

    accepted = _send_once(connection, before, action, deadline)
    if not wait:
        return connection.one(name, deadline)
    activity, confirmed = f"waiting for {before.name} to {action}", False
    if accepted:
        outcome = connection.computes.wait_for_operation(accepted, compute, activity, deadline)
        if outcome.failure:
            raise AmlComputeError(
                f"Azure could not {action} {before.name}: {outcome.failure} (request id: {outcome.request_id})."
            )
        confirmed = outcome.listed is None  # Else the operation may not have been readable.

    def pending(live: LiveCompute) -> str | None:
        return activity if in_transit(live) or not (confirmed or _began(before, live)) else None

    after = watch(connection, connection.one(name, deadline), pending, deadline)
    if not _has_result(after, action):
        reason = after.notices or "Azure gives no reason"
        raise AmlComputeError(f"Azure accepted the {action}, but {after.name} is {after.instance_state}: {reason}.")
    return after


def _send_once(connection: Connection, before: LiveCompute, action: Action, deadline: Deadline) -> Response | None:
    """Return None if the answer was lost, and the instance shows that the request went through."""
    sent = False

    def attempt() -> Response | None:
        nonlocal sent
        if sent and _began(before, connection.one(before.name, deadline)):
            return None
        sent = True
        return connection.computes.write("POST", connection.compute_id(before.name), deadline, to=f"/{action}")

    return retry(attempt, deadline)


def _has_result(live: LiveCompute, action: Action) -> bool:
    return live.instance_state in (("Stopped",) if action == "stop" else ("Running", "JobRunning"))


def _began(before: LiveCompute, now: LiveCompute) -> bool:
    last = "properties.properties.lastOperation.operationTime"
    switched = (now.instance_state == "Stopped") != (before.instance_state == "Stopped")
    return switched or bool(in_transit(now)) or get_path(now.body, last) != get_path(before.body, last)
