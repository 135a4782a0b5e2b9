"""Deleting a compute: only ours, only idle, and until it is gone."""

from ..arm.client import retry
from ..arm.deadline import Deadline, TimedOut
from ..arm.errors import ArmError
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.planning.state import State
from ..model.schema.compute import ComputeSpec
from .guard import may_destroy
from .session import Call


def delete(call: Call[ComputeSpec], stored: State) -> None:
    session, compute = call.session, stored.compute_id
    if stored.meta.urn in session.importing:
        raise AmlComputeError("it was not deleted, since a replacement could not import it. Remove the import_ option.")
    claimant = session.claims.get(compute.canonical, stored.meta.urn)
    successor = session.previous.get(claimant)
    if claimant != stored.meta.urn and (successor is None or successor.meta.urn != stored.meta.urn):
        call.reporter.warn(f"{compute.name} was left in place: {claimant.rpartition('::')[2]!r} manages it now.")
        return
    remove(call, stored)


def remove(call: Call[ComputeSpec], stored: State) -> None:
    """Delete the compute that `stored` describes. Already gone is success."""
    deadline = call.deadline("delete")
    try:
        retry(lambda: _attempt(call, stored, deadline), deadline)
    except TimedOut as timeout:
        raise TimedOut(f"{timeout} Run again to finish, or raise custom_timeouts.delete.") from None


def _attempt(call: Call[ComputeSpec], stored: State, deadline: Deadline) -> None:
    computes, compute = call.session.computes, stored.compute_id
    live = _ready_to_go(call, stored, deadline)
    if live is None:
        return
    if live.provisioning_state != "Deleting":
        try:
            action = f"?underlyingResourceAction={call.spec.delete_action}"
            accepted = computes.write("DELETE", compute, deadline, to=action)
        except ArmError as error:
            if error.status != 404:
                raise
        else:
            outcome = computes.wait_for_operation(accepted, compute, "waiting for Azure to delete it", deadline)
            if outcome.failure and computes.get(compute, deadline):
                raise AmlComputeError(
                    f"Azure could not delete it: {outcome.failure} (request id: {outcome.request_id}). "
                    "Remove the cause and run again."
                )
    computes.wait_until(compute, lambda now: now.created_on != live.created_on, "waiting until it is gone", deadline)


def _ready_to_go(call: Call[ComputeSpec], stored: State, deadline: Deadline) -> LiveCompute | None:
    """Return the live compute once it may be deleted, or None if there is nothing of ours to delete."""
    compute = stored.compute_id
    while live := call.session.computes.get(compute, deadline):
        if reason := stored.why_not_ours(live):
            call.reporter.warn(f"{compute.name} was left in place, and only removed from this stack: {reason}.")
            return None
        if live.provisioning_state == "Deleting" or may_destroy(call, compute, live, deadline):
            break
    return live
