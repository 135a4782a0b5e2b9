"""Completes a step with the machines that it has before and after, so that every caller means the same by those."""

from dataclasses import replace

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError, CannotCheck
from ..model.ids import ArmId
from ..model.planning.machines import Machines
from ..model.planning.plan import differences_from_live
from ..model.planning.planned_workspace import place_in_planned_workspace
from ..model.planning.state import Inputs, ResourceMetadata, State
from ..model.planning.step import Operation, Step
from ..model.planning.updates import keeps_old_compute
from ..model.planning.wire import from_wire
from ..model.values import Values, drop_none
from .data import list_recorded_identities
from .facts import Facts
from .registry import MACHINES


def observe(step: Step, facts: Facts) -> Step:
    """Return the step with `old`, `predecessor` and `new`. State is only a hint, so Azure's values come first."""
    if step.resource.meta.kind not in MACHINES:
        return step
    state = step.old_state
    inputs = step.inputs
    old = _describe(step, facts, state.values, step.own_compute) if state else None
    if inputs is None:
        return replace(step, old=old)
    if old and not step.awaits_create:
        # An update writes only what the program changed.
        updated = drop_none(old.values | {each.name: each.new for each in step.changes})
        return replace(step, old=old, predecessor=old, new=replace(old, values=updated))

    predecessor = None if state and keeps_old_compute(state, inputs) else old
    if other := step.other_compute:
        predecessor = _describe(step, facts, inputs.values, other)
    new = _describe(step, facts, inputs.values, None)
    if step.declared_workspace and _awaits_workspace(step, facts, new):
        new = place_in_planned_workspace(new, inputs, step.declared_workspace, facts.login_subscription)
    return replace(step, old=old, predecessor=predecessor, new=new)


def observe_live(workspace: ArmId, live: LiveCompute, facts: Facts) -> Step:
    """Return the step of a compute that simply exists. Only a cluster or an instance gets a kind."""
    values = {"workspace_id": str(workspace), "compute_name": live.name}
    meta = ResourceMetadata(kind="")
    unread = None
    try:
        if machines := Machines.from_live(str(workspace), live):
            list_recorded_identities(live)  # Raises if they are malformed.
            values, meta = machines.values, ResourceMetadata(machines.compute_type)
    except AmlComputeError as error:
        unread = CannotCheck(f"the compute's settings could not be read ({error.diagnostic.text.rstrip('.')})")
    state = State(values, meta, live.outputs, live.owner_tag.creation_id if live.owner_tag else "")
    return observe(
        Step(Operation.EXISTS, old_state=state, inputs=Inputs(values, meta), live=live, unread=unread), facts
    )


def _describe(step: Step, facts: Facts, values: Values, live: LiveCompute | None) -> Machines:
    spec = step.spec
    machines = Machines(spec.compute_type(values), values, step.resource.meta.urn)
    if live and live.compute_type == machines.compute_type:
        # A value that is unknown stays so, because in the report it may be a secret.
        drift = {each.name: each.old for each in differences_from_live(spec, values, from_wire(spec, live))}
        values = drop_none({"location": live.location, **values, **drift})
        machines = replace(machines, values=values, nodes=live.machines)
    if "location" in values:
        return machines
    try:
        location: object = facts.workspace(machines.workspace_id).location
    except CannotCheck as error:
        location = error
    return replace(machines, values={**values, "location": location})


def _awaits_workspace(step: Step, facts: Facts, new: Machines) -> bool:
    try:
        facts.workspace(new.workspace_id)
    except CannotCheck as error:
        return error.is_pending or (error.is_not_found and step.has_pending_dependencies)
    return False
