"""Reads a compute, for `pulumi refresh` or for `.get`."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from ..arm.computes import add_settings_of_other_version
from ..model import ids
from ..model.azure.computes import FAILED, FAILED_OR_DELETING, IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError, Diagnostic, not_checked
from ..model.owner_tag import OWNER_TAG_NAME
from ..model.planning.live_settings import azure_defaults
from ..model.planning.plan import (
    Difference,
    accept_live_values,
    accept_unread_arguments,
    drop_outdated_overrides,
    mask_secrets,
    program_changes,
    refresh_state,
)
from ..model.planning.state import Inputs, State
from ..model.planning.wire import from_wire
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.values import Values, drop_none, is_known
from .session import Call


def read(call: Call[ComputeSpec], resource_id: str, state: State) -> State | None:
    """Return the refreshed state, or None if Pulumi should drop the resource from the stack.

    Until the first update adopts an imported compute, a refresh only checks that it still exists and that no one else
    has taken it, and updates the read-only outputs. Otherwise, a setup script that differs from the program's is
    stored as a secret.
    """
    spec = call.spec
    if call.meta.external:
        return _read_unmanaged(call, resource_id, state)
    live = read_confirmed(call, state)
    if live is None:
        call.report(Diagnostic("info", "compute-gone", f"The {spec.noun} no longer exists in Azure."))
        return None
    if reason := state.why_not_ours(live):
        call.warn("left-in-place", f"The {spec.noun} is dropped from this stack but stays in Azure, because {reason}.")
        return None
    if state.awaits_adoption:
        # Only the program can say which of the values are secret.
        return replace(state, outputs=live.outputs)
    if saved := call.saved_inputs:
        # A run with no changes saves only the inputs, so these can be newer than the state.
        state = drop_outdated_overrides(spec, state, saved.values)
        state = replace(state, meta=replace(state.meta, grants=saved.meta.grants))
    state, changed = refresh_state(spec, state, from_wire(spec, live))
    call.report(*_describe_condition(spec, live, mask_secrets(changed, call.meta.secrets)))
    if spec.supports_put_update:
        # If the owner differs from the program's, the next diff plans an update that writes the tag again.
        live_owner = live.owner_tag.owner if live.owner_tag else ""
        state = replace(state, meta=replace(state.meta, owner=live_owner))
    return replace(state, outputs=live.outputs)


def read_confirmed(call: Call[ComputeSpec], state: State) -> LiveCompute | None:
    """Read the compute from the cached list. If that shows it missing, broken or not ours, confirm with a GET."""
    deadline = call.deadline("read")
    live = call.session.computes.get_cached(state.compute_id, deadline)
    if live and not state.why_not_ours(live) and live.provisioning_state not in FAILED_OR_DELETING:
        return live
    return call.session.computes.get(state.compute_id, deadline)


def read_before_change(call: Call[ComputeSpec], state: State) -> LiveCompute | None:
    """Read the compute from the cached list in a preview. A real run may delete it, and so uses a fresh GET."""
    computes = call.session.computes
    get = computes.get_cached if call.preview else computes.get
    return get(state.compute_id, call.deadline("read"))


def read_in_full(call: Call[ComputeSpec], live: LiveCompute, names: Collection[str]) -> LiveCompute:
    """Return the compute with those of these arguments that need another API version, if Azure returns them."""
    return add_settings_of_other_version(call.session.arm, live, call.deadline("read"), names) or live


def read_values(call: Call[ComputeSpec], live: LiveCompute, names: Collection[str]) -> Values:
    """Return the argument values of `read_in_full`. One that Azure does not return has no key, whatever its value."""
    return from_wire(call.spec, read_in_full(call, live, names))


def read_unread_arguments(call: Call[ComputeSpec], state: State) -> State:
    """Return the state with the live values of the arguments that are newer than it."""
    live = read_confirmed(call, state)
    is_ours = live and not state.why_not_ours(live)
    return accept_unread_arguments(call.spec, state, from_wire(call.spec, live) if live and is_ours else {})


def read_changed_arguments(call: Call[ComputeSpec], state: State, inputs: Inputs) -> State:
    """Return the state with the live values of the changed arguments for which state is not proof enough.

    State is only a hint: someone may have made the same change in Azure, so that nothing needs replacing or resizing.
    Or someone may have changed a setting that the program left alone until now.
    """

    def needs_live_value(change: Difference) -> bool:
        arg = call.spec.arguments()[change.name]
        return change.change is not Change.IN_PLACE or (arg.stays_if_omitted and arg.same(change.old, change.new))

    changes = program_changes(call.spec, state, inputs)
    doubtful = [each for each in changes if needs_live_value(each) and is_known(each.new)]
    if not doubtful or not inputs.has_known_id or not state.is_same_compute(inputs):
        return state
    live = read_before_change(call, state)
    if live is None or state.why_not_ours(live):
        return state
    values = read_values(call, live, [each.name for each in doubtful])
    never_seen = [each for each in doubtful if each.old is None and each.name not in values]
    return accept_live_values(call.spec, state, doubtful, {**values, **_accept_declared_defaults(call, never_seen)})


def _accept_declared_defaults(call: Call[ComputeSpec], never_seen: list[Difference]) -> Values:
    """Return the changes that only spell out Azure's default, and say that Azure did not confirm them.

    To refuse these would ask the user to erase a disk for a value that the compute probably has.
    """
    defaults = azure_defaults(call.spec, [each.name for each in never_seen])
    accepted = {each.name: each.new for each in never_seen if each.name in defaults and each.new == defaults[each.name]}
    for name, value in accepted.items():
        reason = f"Azure did not return it. Nothing is written, so the {call.spec.noun} may not have {name}={value!r}"
        call.report(not_checked(name, reason, code="settings-not-checked"))
    return accepted


def _describe_condition(spec: type[ComputeSpec], live: LiveCompute, changed: list[Difference]) -> Iterator[Diagnostic]:
    if live.provisioning_state in FAILED:
        yield Diagnostic(
            "warning", "provisioning-failed", f"The {spec.noun} is {live.provisioning_state}: {live.failure}"
        )
    elif live.provisioning_state not in IN_PROGRESS:
        if live.unusable:
            yield Diagnostic("warning", "instance-unusable", f"The instance is {live.instance_state}.")
        for each in changed:
            if each.change is not Change.IN_PLACE:
                cause = f"A value was changed outside the stack, and `pulumi up` will not change it back: {each}."
                yield Diagnostic("warning", "permanent-drift", cause, "To accept it, give the program the same value.")
    if live.notices:
        yield Diagnostic("info", "azure-notice", f"Azure reports: {live.notices}")
    if spec.supports_put_update and live.owner_tag is None:
        cause = f"The {OWNER_TAG_NAME} tag was removed from the {spec.noun}."
        yield Diagnostic("warning", "owner-tag-removed", cause, "The next `pulumi up` puts it back.")


def _read_unmanaged(call: Call[ComputeSpec], resource_id: str, state: State) -> State | None:
    """Read a compute for `.get`. A missing one is an error the first time, and is dropped by a later refresh."""
    spec = call.spec
    compute = ids.parse(resource_id, ids.COMPUTE)
    live = call.session.computes.get(compute, call.deadline("read"))
    if live is None and state.outputs:
        return None
    if live is None:
        raise AmlComputeError(f"The compute {resource_id} does not exist.", "Correct the id.", code="compute-not-found")
    if live.compute_type not in spec.compute_types:
        cause = f"The compute {compute.name!r} is of type {live.compute_type}, which {spec.kind} does not cover."
        raise AmlComputeError(cause, "Read it with the class for that type.", code="wrong-compute-type")
    id_in_azures_spelling = ids.try_parse(live.body.get("id"), ids.COMPUTE) or compute
    names = {"workspace_id": str(id_in_azures_spelling.parent), "compute_name": live.name}
    values = drop_none({**read_values(call, live, spec.arguments()), **names})
    return State({**values, **spec.segments(values)}, call.meta, live.outputs)
