"""Updates a compute in place. Only what the program changed is written, on top of a fresh read."""

import shlex
from dataclasses import replace

from ..model.azure.computes import FAILED, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OwnerTag
from ..model.planning import write_notes
from ..model.planning.plan import Difference, drop_outdated_overrides, plan, unread_arguments, with_change
from ..model.planning.state import Inputs, State
from ..model.planning.updates import needs_new_owner_tag, require_ours, state_after_write
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.values import Values
from .imported import plan_adoption
from .read import read_changed_arguments, read_unread_arguments
from .resize import require_resizable, wait_until_steady
from .session import Call
from .write import ComputeWriter, retry_within_timeout


def update(call: Call[ComputeSpec], state: State, inputs: Inputs) -> State:
    """Return the new state. If only a resource option changed, nothing is written to Azure."""
    spec = call.spec
    if state.awaits_adoption:
        state = plan_adoption(call, state, inputs).state
    elif old_inputs := call.step.old_inputs:
        # Start from the same state as `diff`, or a change that it showed would not be written.
        state = drop_outdated_overrides(spec, state, old_inputs.values)
    if unread_arguments(spec, state):
        state = read_unread_arguments(call, state)
    state = read_changed_arguments(call, state, inputs)
    planned = plan(spec, state, inputs)
    # The resize comes first, so that if Azure refuses it, nothing has changed.
    changes = [*with_change(Change.RESIZE, planned), *with_change(Change.IN_PLACE, planned)]
    changed = {each.name for each in changes}
    # What this update leaves alone keeps its value in state, so that only a refresh can turn it into drift.
    untouched = {
        name: state.values.get(name)
        for name, arg in spec.arguments().items()
        if name not in changed and arg.change is not Change.NEVER and not arg.part_of
    }
    if not changes and not needs_new_owner_tag(spec, state, inputs):
        return state_after_write(spec, state, inputs, untouched)
    writer = ComputeWriter(call, inputs, call.deadline("update"))
    live, overridden = retry_within_timeout(lambda: _attempt_update(writer, state, changes), writer.deadline, "update")
    return state_after_write(spec, replace(state, outputs=live.outputs), inputs, {**untouched, **overridden})


def _attempt_update(writer: ComputeWriter, state: State, changes: list[Difference]) -> tuple[LiveCompute, Values]:
    call = writer.call
    if with_change(Change.RESIZE, changes):
        # An earlier attempt, or a run that was killed, may have started this resize.
        live = _require_healthy(writer, state, wait_until_steady(call, state.compute_id, writer.deadline))
        require_resizable(call, state, writer.inputs, live, changes, writer.deadline)
    live = _require_healthy(writer, state, call.session.computes.wait_until_settled(state.compute_id, writer.deadline))
    # The creation id stays the same, so that after a run that is killed here, state still matches the owner tag.
    owner_tag = OwnerTag(writer.inputs.meta.owner, state.creation_id)
    note = write_notes.unfinished_update(each.name for each in changes)
    live, overridden = writer.apply(live, changes, owner_tag, note)
    writer.wait_for_min_nodes(live)
    return live, overridden


def _require_healthy(writer: ComputeWriter, state: State, live: LiveCompute | None) -> LiveCompute:
    """Return the compute. Raise if it is gone, has failed, or is no longer this resource's."""
    if live is None:
        raise AmlComputeError(
            "The compute no longer exists.", "Run `pulumi up` again to create it.", code="compute-gone"
        )
    require_ours(state, live)
    if live.provisioning_state in FAILED:
        cause = f"The compute cannot be updated, because it is {live.provisioning_state} ({live.failure})."
        remedy = "The next `pulumi up` replaces it."
        if not writer.call.spec.can_be_recreated:
            command = f"pulumi up --replace {shlex.quote(writer.inputs.meta.urn)}"
            remedy = f"Undo the change, or save the files on its disk and run `{command}`, which erases them."
        raise AmlComputeError(cause, remedy, code="provisioning-failed")
    return live
