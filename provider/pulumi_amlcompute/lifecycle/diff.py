"""Tells Pulumi whether a compute stays the same, is updated or is replaced. An unchanged one costs no request."""

from dataclasses import dataclass

from ..model.azure.computes import FAILED_OR_DELETING, LiveCompute
from ..model.diagnostics import plural
from ..model.planning.plan import Difference, plan, with_change
from ..model.planning.state import Inputs, State
from ..model.planning.updates import needs_new_owner_tag, reason_to_recreate, require_ours, require_updatable
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from .preflight import run_preflight
from .read import read_confirmed, read_unread_arguments
from .session import Call


@dataclass(frozen=True)
class DiffResult:
    has_changes: bool
    replaces: tuple[str, ...] = ()
    """The properties that force a replacement."""


def diff(call: Call[ComputeSpec], state: State, inputs: Inputs) -> DiffResult:
    """Compare the inputs with state. Before an update, read Azure, and raise if the update is certain to fail."""
    spec = call.spec
    changes = plan(spec, state, inputs)
    if any(not state.meta.knows(each.name) for each in changes):
        # The program sets an argument that is newer than the state, and Azure may have that value already.
        state = read_unread_arguments(call, state)
        changes = plan(spec, state, inputs)
    if fixed := with_change(Change.FIXED, changes):
        return DiffResult(True, tuple(each.name for each in fixed))
    needs_write = bool(changes) or needs_new_owner_tag(spec, state, inputs)
    will_write = needs_write and call.history.checked
    if will_write or state.outputs.get("provisioning_state") in FAILED_OR_DELETING:
        live = read_confirmed(call, state)
        if reason := reason_to_recreate(spec, state, inputs, live):
            if call.history.checked:
                call.warn("recreating", f"The {spec.noun} will be created again, because {reason}.")
            return DiffResult(True, ("provisioning_state",))
        if live and will_write:
            require_ours(state, live)
            require_updatable(spec, inputs, live, changes)
            _warn_if_below_busy_nodes(call, live, changes)
            run_preflight(call, inputs, state.values, creates=False)
    return DiffResult(needs_write or state.meta.needs_saving(inputs.meta))


def _warn_if_below_busy_nodes(call: Call[ComputeSpec], live: LiveCompute, changes: list[Difference]) -> None:
    max_nodes = next((each.new for each in changes if each.name == "max_nodes"), None)
    busy = live.nodes("running")
    if isinstance(max_nodes, int) and max_nodes < busy:
        cause = f"max_nodes ({max_nodes}) is below the {plural(busy, 'node')} now running jobs, so some jobs may fail."
        call.warn("below-busy-nodes", cause)
