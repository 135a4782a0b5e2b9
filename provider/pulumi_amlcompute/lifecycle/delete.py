"""Deletes a compute, if this resource still owns it and the guard allows it, and waits until it is gone."""

from ..arm.deadline import Deadline, TimedOut, retry
from ..arm.errors import ArmError, TransientError
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.planning.state import State, name_in_urn
from ..model.schema.compute import ComputeSpec
from ..review.guard import GuardFacts, Loss
from ..review.losses import protects_disk, refuse_adopted_instance
from .enforce import check_loss
from .session import Call
from .write import operation_failed


def delete(call: Call[ComputeSpec], state: State) -> None:
    """Delete the compute, unless a resource of this program still manages it."""
    step = call.step
    if step.awaits_create and step.inputs and step.inputs.meta.import_id:
        cause = "The compute was not deleted, because its replacement would then have nothing to import."
        raise AmlComputeError(cause, "Remove the import_ option.", code="import-replaced")
    manager = call.session.managed_ids.owner(state.compute_id.canonical)
    if manager and not _is_about_to_replace(call, manager, state):
        _warn_left_in_place(call, state, f"the resource {name_in_urn(manager)!r} manages it now")
        return
    if step.inputs and not step.awaits_create:
        call.write_note.text = (
            f"The {call.spec.noun} that replaces it exists. Each `pulumi up` tries again to delete the old one."
        )
    delete_compute(call, state, Loss.REPLACEMENT if manager else Loss.REMOVAL)


def delete_compute(call: Call[ComputeSpec], state: State, loss: Loss) -> None:
    """Delete the compute that `state` describes, retrying after transient failures. It is fine if it is gone."""
    deadline = call.deadline("delete")
    earlier_note = call.write_note.text
    try:
        retry(lambda: _attempt_delete(call, state, loss, deadline), deadline)
    except TimedOut as timeout:
        timeout.add_advice("The time limit is set by custom_timeouts.delete.")
        raise
    finally:
        if loss is Loss.CLEAN_UP:
            # The create that asked for this knows what is left of it.
            call.write_note.text = earlier_note


def _is_about_to_replace(call: Call[ComputeSpec], manager: str, state: State) -> bool:
    """Whether this delete makes room for the resource that has the compute's id in this run.

    If not, the delete comes after that resource has adopted the compute, or gone back to its name.
    """
    step = call.session.step_of(manager)
    # With an alias, the manager is this same resource under a new URN.
    old_urn = step.old_state.meta.urn if step.old_state else manager
    return step.awaits_create and state.meta.urn in (manager, old_urn)


def _attempt_delete(call: Call[ComputeSpec], state: State, loss: Loss, deadline: Deadline) -> None:
    computes = call.session.computes
    compute = state.compute_id
    if state.is_adopted and protects_disk(state, call.session.settings):
        live = computes.get(compute, deadline)
        if live and live.provisioning_state != "Deleting" and not state.why_not_ours(live):
            raise AmlComputeError.from_diagnostics([refuse_adopted_instance(state)])
    live = check_loss(call, compute, GuardFacts(compute.name, loss), state, deadline)
    if live is None:
        return
    if reason := state.why_not_ours(live):
        _warn_left_in_place(call, state, reason)
        return
    call.session.deleted[compute.canonical] = live
    # Azure may answer 404 before it frees the name and the subnet. If the run may need those, wait for the operation.
    ends_at_404 = loss is Loss.REMOVAL and not state.values.get("subnet_id")
    is_gone = False
    if live.provisioning_state != "Deleting":
        is_gone = _send_delete(call, compute, deadline, ends_at_404)
    if not is_gone:
        computes.wait_until(
            compute, lambda now: now.created_on != live.created_on, "waiting until it is gone", deadline
        )


def _send_delete(call: Call[ComputeSpec], compute: ArmId, deadline: Deadline, ends_at_404: bool) -> bool:
    """Delete the compute, and wait for the operation. Return whether a GET has already shown that it is gone."""
    computes = call.session.computes
    earlier_note = call.write_note.text
    call.write_note.text = (
        f"Azure may have deleted the {call.spec.noun}, although it is still in this stack's state. "
        "Run `pulumi refresh` to find out."
    )
    try:
        accepted = computes.write(
            "DELETE", compute, deadline, suffix=f"?underlyingResourceAction={call.spec.delete_action}"
        )
    except TransientError:
        raise
    except AmlComputeError as error:
        # The request was refused or never sent, so it changed nothing.
        call.write_note.text = earlier_note
        if isinstance(error, ArmError) and error.is_not_found:
            return False
        raise
    result = computes.wait_for_operation(accepted, compute, "waiting for Azure to delete it", deadline, ends_at_404)
    if result.failure and computes.get(compute, deadline):
        call.write_note.text = f"The {call.spec.noun} still exists, but may no longer work."
        raise operation_failed("delete", result.failure, result.request_id)
    return result.is_gone


def _warn_left_in_place(call: Call[ComputeSpec], state: State, reason: str) -> None:
    name = state.compute_id.name
    call.warn(
        "left-in-place", f"The compute {name!r} was removed from state but not deleted from Azure, because {reason}."
    )
