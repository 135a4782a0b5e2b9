"""Serves a compute that `pulumi import --file` has put into a stack.

Pulumi stores what the file says, and the file knows neither the stack nor any secret. So that state only records which
compute is meant, and the first `pulumi up` adopts the compute by the same rules as `adopt=True`.
"""

import secrets
from dataclasses import dataclass, replace

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import IMPORTED, OwnerTag
from ..model.planning.ownership import ExistingCompute, has_same_owner
from ..model.planning.plan import Difference, server_filled_values, with_server_overrides
from ..model.planning.state import Inputs, State
from ..model.planning.updates import require_ours
from ..model.planning.wire import from_wire
from ..model.schema.compute import ComputeSpec
from ..model.values import Values, drop_none, is_known
from .inputs import complete_inputs
from .read import read_before_change, read_in_full
from .session import Call


@dataclass(frozen=True)
class Adoption:
    state: State
    """The state from which an ordinary update makes the changes, and writes the owner tag."""
    live: LiveCompute
    changes: list[Difference]


def describe_import(call: Call[ComputeSpec], arguments: Values, live: LiveCompute) -> tuple[Inputs, State]:
    """Return what Pulumi must store to import the compute, which a program would declare with these arguments."""
    inputs = complete_inputs(call, arguments, None)
    return inputs, State(inputs.values, inputs.meta, live.outputs, IMPORTED)


def plan_adoption(call: Call[ComputeSpec], imported: State, inputs: Inputs) -> Adoption:
    """Compare the program with the live compute, and announce the result. Raise if it cannot be adopted."""
    spec = call.spec
    session = call.session
    live = read_in_full(call, _read_imported(call, imported, inputs), inputs.values)
    adopting = replace(inputs, values={**inputs.values, "adopt": True})
    existing = ExistingCompute(spec, adopting, live, call.step.stack_mark)
    takeover = existing.decide(session.settings, session.arm.clock.now())
    workspace = session.workspaces.get(imported.workspace_id, call.deadline("read"))
    changes = existing.changes(takeover, workspace.managed_network)
    call.report(existing.announcement(takeover, changes))

    values = {name: value if is_known(value) else imported.values.get(name) for name, value in inputs.values.items()}
    filled = server_filled_values(spec, inputs.values, from_wire(spec, live))
    values |= {each.name: each.old for each in changes}
    new_tag = OwnerTag.for_create(inputs.meta.owner, secrets.token_hex(8), call.step.stack_mark).as_adoption()
    creation_id = (live.owner_tag or new_tag).creation_id
    state = State(drop_none(values), replace(inputs.meta, owner=""), live.outputs, creation_id)
    return Adoption(with_server_overrides(spec, state, filled), live, changes)


def _read_imported(call: Call[ComputeSpec], imported: State, inputs: Inputs) -> LiveCompute:
    """Return the compute. Raise if the program names another, or if it is gone or has got another owner."""
    if inputs.has_known_id and not imported.is_same_compute(inputs):
        cause = f"The resource was imported as {imported.compute_id}, but the arguments describe {inputs.compute_id}."
        raise AmlComputeError(cause, "Declare the imported workspace and compute_name.", code="import-id-mismatch")
    live = read_before_change(call, imported)
    if live is None or live.provisioning_state == "Deleting":
        cause = "The compute that was imported no longer exists."
        raise AmlComputeError(cause, "Run `pulumi refresh` to drop it from this stack.", code="compute-gone")
    if live.owner_tag and live.owner_tag.adopted and has_same_owner(live, inputs):
        # An earlier `pulumi up` was interrupted after it had written the tag.
        imported = replace(imported, creation_id=live.owner_tag.creation_id)
    require_ours(imported, live)
    return live
