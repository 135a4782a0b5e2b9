"""Deletes a compute, if this resource still owns it and the guard on jobs allows it, and waits until it is gone."""

from ..arm.deadline import Deadline, TimedOut, retry
from ..arm.errors import ArmError
from ..model.azure.computes import IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.planning.state import State, name_in_urn
from ..model.schema.compute import ComputeSpec
from .guard import decide_deletion
from .session import Call
from .write import operation_failed


def delete(call: Call[ComputeSpec], state: State) -> None:
    """Delete the compute, unless another resource of this program has taken it over."""
    if call.history.importing:
        cause = "The compute was not deleted, because its replacement would then have nothing to import."
        raise AmlComputeError(cause, "Remove the import_ option.", code="import-replaced")
    if new_owner := call.session.managed_ids.other_owner(state.compute_id.canonical, state.meta.urn):
        # With an alias, the new owner is this same resource under a new URN, and this delete is its replacement.
        new_owners_state = call.session.history_of(new_owner).old_state
        if new_owners_state is None or new_owners_state.meta.urn != state.meta.urn:
            _warn_left_in_place(call, state, f"the resource {name_in_urn(new_owner)!r} manages it now")
            return
    delete_compute(call, state)


def delete_compute(call: Call[ComputeSpec], state: State) -> None:
    """Delete the compute that `state` describes, retrying after transient failures. It is fine if it is gone."""
    deadline = call.deadline("delete")
    try:
        retry(lambda: _attempt_delete(call, state, deadline), deadline)
    except TimedOut as timeout:
        timeout.add_advice("The time limit is set by custom_timeouts.delete.")
        raise


def may_delete_now(call: Call[ComputeSpec], compute: ArmId, live: LiveCompute, deadline: Deadline) -> bool:
    """Ask the guard about the compute's jobs. Raise if it refuses. If it says to wait, pause and return False."""
    if live.provisioning_state == "Deleting":
        return True
    when_busy = call.session.settings.when_busy
    # While a cluster is being written Azure returns no node counts, so its jobs could be missed.
    hides_jobs = live.provisioning_state in IN_PROGRESS and call.spec.supports_put_update
    if hides_jobs and when_busy != "force" and not call.preview:
        deadline.pause(deadline.poll_interval() * 2, "waiting for an operation in progress")
        return False
    jobs = call.session.jobs.jobs_on(compute, live, deadline)
    decision = decide_deletion(compute.name, jobs, when_busy, call.preview)
    if message := decision.diagnostic:
        if decision.action == "refuse":
            raise AmlComputeError(message.cause, message.remedy, code=message.code)
        if not message.group or call.session.is_first_of_group(message):
            call.report(message)
    if decision.action == "wait":
        deadline.pause(deadline.poll_interval() * 2, f"waiting for {jobs}", "Nothing was deleted.")
    return decision.action == "proceed"


def _attempt_delete(call: Call[ComputeSpec], state: State, deadline: Deadline) -> None:
    computes = call.session.computes
    compute = state.compute_id
    while live := computes.get(compute, deadline):
        if reason := state.why_not_ours(live):
            _warn_left_in_place(call, state, reason)
            return
        if may_delete_now(call, compute, live, deadline):
            break
    if live is None:
        return
    if live.provisioning_state != "Deleting":
        _send_delete(call, compute, deadline)
    computes.wait_until(compute, lambda now: now.created_on != live.created_on, "waiting until it is gone", deadline)


def _send_delete(call: Call[ComputeSpec], compute: ArmId, deadline: Deadline) -> None:
    computes = call.session.computes
    try:
        accepted = computes.write(
            "DELETE", compute, deadline, suffix=f"?underlyingResourceAction={call.spec.delete_action}"
        )
    except ArmError as error:
        if error.status == 404:
            return
        raise
    result = computes.wait_for_operation(accepted, compute, "waiting for Azure to delete it", deadline)
    if result.failure and computes.get(compute, deadline):
        raise operation_failed("delete", result.failure, result.request_id)


def _warn_left_in_place(call: Call[ComputeSpec], state: State, reason: str) -> None:
    name = state.compute_id.name
    call.warn(
        "left-in-place", f"The compute {name!r} was removed from state but not deleted from Azure, because {reason}."
    )
