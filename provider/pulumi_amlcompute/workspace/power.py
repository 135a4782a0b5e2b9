"""Starts, stops and restarts a compute instance."""

import warnings
from typing import Literal

from ..arm.clients import Clients
from ..arm.deadline import Deadline, retry
from ..arm.errors import Response
from ..model.azure.computes import NO_REASON, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.settings import Settings
from ..review.guard import GuardFacts, Loss
from ..review.guard_reader import GuardReader
from .connection import Connection
from .results import Status
from .waiting import describe_transition, poll, require_provisioned, require_type

Action = Literal["start", "stop", "restart"]


def change_power_state(
    connection: Connection, name: str, action: Action, deadline: Deadline, wait: bool, force: bool = False
) -> Status:
    """Carry out the action, and return the status afterwards. Do nothing to an instance in the wanted state."""
    before = connection.get_compute(name, deadline)
    require_type(before, "ComputeInstance", f"can {action}")
    before = poll(connection, before, describe_transition, deadline)
    require_provisioned(before)
    if action != "restart" and _is_in_target_state(before, action):
        return Status.from_live(before)
    if action == "restart" and before.instance_state == "Stopped":
        cause = f"Instance {before.name!r} is Stopped, so it cannot restart."
        raise AmlComputeError(cause, "Start the instance instead.", code="instance-stopped")
    compute = connection.compute_id(name)
    if action != "start" and not force:
        before = _wait_until_allowed(connection, before, deadline)

    accepted = _send_once(connection, before, action, deadline)
    if not wait:
        return Status.from_live(connection.get_compute(name, deadline))
    activity = f"waiting for {before.name} to {action}"
    remedy = "Correct the problem that Azure describes, then try again."
    operation_succeeded = False
    if accepted:
        result = connection.computes.wait_for_operation(accepted, compute, activity, deadline)
        if result.failure:
            cause = f"Azure could not {action} {before.name!r}: {result.failure} (request id: {result.request_id})."
            raise AmlComputeError(cause, remedy, code="operation-failed")
        # If the operation could not be read, the result holds the compute that was polled instead, and success is not
        # yet certain.
        operation_succeeded = result.compute is None

    def describe_wait(live: LiveCompute) -> str | None:
        started = operation_succeeded or _has_started(before, live)
        return None if started and not describe_transition(live) else activity

    after = poll(connection, connection.get_compute(name, deadline), describe_wait, deadline)
    if not _is_in_target_state(after, action):
        reason = after.notices or NO_REASON
        cause = f"Azure accepted the {action}, but instance {after.name!r} is {after.instance_state}: {reason}."
        raise AmlComputeError(cause, remedy, code="operation-failed")
    return Status.from_live(after)


def _wait_until_allowed(connection: Connection, live: LiveCompute, deadline: Deadline) -> LiveCompute:
    """Return the instance as it was last read. Raise if it has jobs, or if they cannot be read before the deadline."""

    def read_instance() -> LiveCompute:
        nonlocal live
        live = connection.get_compute(live.name, deadline)
        return live

    reader = GuardReader(Clients(connection.arm), connection.compute_id(live.name), GuardFacts(live.name, Loss.STOP))
    decision = reader.wait_for_decision(read_instance, Settings(), deadline)
    if decision.action == "refuse":
        raise decision.as_error()
    for notice in decision.notices:
        # The warning points at the line that called `Workspace.stop` or `Workspace.restart`.
        warnings.warn(str(notice), stacklevel=4)
    return live


def _send_once(connection: Connection, before: LiveCompute, action: Action, deadline: Deadline) -> Response | None:
    """Send the action. Return None if the response was lost but the instance shows that Azure received the request."""
    sent = False

    def attempt() -> Response | None:
        nonlocal sent
        if sent and _has_started(before, connection.get_compute(before.name, deadline)):
            return None
        sent = True
        return connection.computes.write("POST", connection.compute_id(before.name), deadline, suffix=f"/{action}")

    return retry(attempt, deadline)


def _is_in_target_state(live: LiveCompute, action: Action) -> bool:
    if action == "stop":
        return live.instance_state == "Stopped"
    return live.instance_state in ("Running", "JobRunning")


def _has_started(before: LiveCompute, now: LiveCompute) -> bool:
    """Return whether Azure has started or finished an action on the instance since `before` was read."""
    switched = (now.instance_state == "Stopped") != (before.instance_state == "Stopped")
    return switched or bool(describe_transition(now)) or now.last_operation_time != before.last_operation_time
