"""Tells Pulumi whether a compute stays the same, is updated or is replaced. An unchanged one costs no request."""

from dataclasses import dataclass

from ..model.azure.computes import FAILED_OR_DELETING, LiveCompute
from ..model.diagnostics import not_checked
from ..model.planning.access import changes_access
from ..model.planning.machines import Machines
from ..model.planning.plan import Difference, drop_outdated_overrides, plan, program_changes, with_change
from ..model.planning.state import Inputs, State
from ..model.planning.step import Operation
from ..model.planning.updates import (
    creates_first,
    needs_new_owner_tag,
    reason_to_recreate,
    require_ours,
    require_updatable,
)
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.values import is_known
from .imported import plan_adoption
from .live_settings import with_settings_to_keep
from .read import read_before_change, read_changed_arguments, read_confirmed, read_unread_arguments
from .replacement import check_deletion_with_dependency, refuse_erasing_changes
from .resize import require_resizable
from .reviewing import review_step
from .session import Call


@dataclass(frozen=True)
class DiffResult:
    has_changes: bool
    replaces: tuple[str, ...] = ()
    """The properties that force a replacement."""
    creates_first: bool = False


def diff(call: Call[ComputeSpec], state: State, inputs: Inputs) -> DiffResult:
    """Compare the inputs with state. Before any change, read Azure, and raise if an update is certain to fail."""
    # A diff with no `check` before it follows a refresh, or asks whether replacing a dependency replaces this too.
    follows_check = call.step.operation is Operation.UPDATE
    if not state.awaits_adoption:
        return _compare_with_state(call, state, inputs, follows_check)
    if follows_check:
        adoption = plan_adoption(call, state, inputs)
        _check_update(call, adoption.state, inputs, adoption.live, adoption.changes)
    return DiffResult(has_changes=follows_check)


def _compare_with_state(call: Call[ComputeSpec], state: State, inputs: Inputs, follows_check: bool) -> DiffResult:
    spec = call.spec
    if old_inputs := call.step.old_inputs:
        state = drop_outdated_overrides(spec, state, old_inputs.values)
    if any(not state.meta.knows(each.name) for each in plan(spec, state, inputs)):
        # The program sets an argument that is newer than the state, and Azure may have that value already.
        state = read_unread_arguments(call, state)
    if follows_check:
        state = read_changed_arguments(call, state, inputs)
    changes = plan(spec, state, inputs)
    if follows_check:
        changes = refuse_erasing_changes(call, state, changes)
    if fixed := with_change(Change.FIXED, changes):
        if not follows_check and not is_known(inputs.values):
            _prepare_replacement_with_dependency(call, state, inputs, fixed)
        return DiffResult(True, tuple(each.name for each in fixed), creates_first(state, inputs))
    needs_write = bool(changes) or needs_new_owner_tag(spec, state, inputs)
    will_write = needs_write and follows_check
    has_new_access = (
        follows_check and old_inputs is not None and changes_access(old_inputs, inputs, call.step.grants or {})
    )
    live = None
    if will_write or state.outputs.get("provisioning_state") in FAILED_OR_DELETING:
        live = read_confirmed(call, state)
        if reason := reason_to_recreate(spec, state, inputs, live):
            if follows_check:
                call.warn("recreating", f"The {spec.noun} will be created again, because {reason}.")
            return DiffResult(True, ("provisioning_state",))
    if will_write or has_new_access:
        _check_update(call, state, inputs, live or read_confirmed(call, state), changes if will_write else None)
    elif follows_check and "location" in state.values:
        call.session.facts.run.add_unchanged(Machines(spec.compute_type(state.values), state.values))
    # If the program now asks for what Azure has already, state must record that. Otherwise a later change in Azure
    # would be taken for a change of the program.
    follows_azure = any(each.change is not Change.IN_PLACE for each in program_changes(spec, state, inputs))
    return DiffResult(needs_write or follows_azure or state.needs_saving(inputs))


def _prepare_replacement_with_dependency(
    call: Call[ComputeSpec], state: State, inputs: Inputs, changes: list[Difference]
) -> None:
    live = read_before_change(call, state)
    if live and not state.why_not_ours(live):
        check_deletion_with_dependency(call, state, changes)
        state = with_settings_to_keep(call, state, inputs, live)
    call.advance(operation=Operation.REPLACE_WITH_DEPENDENCY, old_state=state)


def _check_update(
    call: Call[ComputeSpec], state: State, inputs: Inputs, live: LiveCompute | None, changes: list[Difference] | None
) -> None:
    """`changes` is None if only the compute's grants change, so that nothing is written to the compute."""
    why_not_ours = live and state.why_not_ours(live)
    if why_not_ours and changes and not _is_write_certain(call, state, inputs, changes):
        reason = f"the value is not known yet. `pulumi up` refuses a new value, because {why_not_ours}"
        call.report(not_checked([each.name for each in changes], reason))
    elif live and changes is not None:
        require_ours(state, live)
        require_updatable(call.spec, inputs, live, changes)
        if unknown := [each.name for each in with_change(Change.REFUSED, changes) if not is_known(each.new)]:
            reason = "the value is not known yet. Azure cannot change it in place, so `pulumi up` refuses a new value"
            call.report(not_checked(unknown, reason))
    call.advance(old_state=state, live=live, changes=changes or ())
    review_step(call)
    if live and changes and call.preview:  # A real run checks in `update`, just before it writes.
        require_resizable(call, state, inputs, live, changes, call.deadline("read"))


def _is_write_certain(call: Call[ComputeSpec], state: State, inputs: Inputs, changes: list[Difference]) -> bool:
    """Whether the update writes even if each unknown value turns out to be the old one."""
    return any(is_known(each.new) for each in changes) or needs_new_owner_tag(call.spec, state, inputs)
