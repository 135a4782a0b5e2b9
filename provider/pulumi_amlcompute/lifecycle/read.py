"""Reading a compute, for a refresh or for `.get`."""

from dataclasses import replace

from ..arm.deadline import Deadline
from ..model import ids
from ..model.azure.computes import FAILED, FAILED_OR_DELETING, IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OWNER_TAG_NAME
from ..model.planning.plan import mask_secrets, refresh_state
from ..model.planning.state import State
from ..model.planning.wire import from_wire
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.values import drop_none
from .session import Call


def look_for(call: Call[ComputeSpec], stored: State, deadline: Deadline) -> LiveCompute | None:
    """Return what has the stored compute's name. A list may say that it is ours and well, but not the opposite."""
    computes = call.session.computes
    live = computes.get_cached(stored.compute_id, deadline)
    well = live and not stored.why_not_ours(live) and live.provisioning_state not in FAILED_OR_DELETING
    return live if well else computes.get(stored.compute_id, deadline)


def read(call: Call[ComputeSpec], stored: State) -> State | None:
    """Return state brought up to date, or None if the resource should be dropped from it."""
    live = look_for(call, stored, call.deadline("read"))
    if live is None:
        call.reporter.inform("It no longer exists in Azure.")
        return None
    if reason := stored.why_not_ours(live):
        call.reporter.warn(f"Dropped from this stack, and left in place: {reason}.")
        return None
    stored, moved = refresh_state(call.spec, stored, from_wire(call.spec, live))
    if live.provisioning_state in FAILED:
        call.reporter.warn(f"It is {live.provisioning_state}: {live.failure}")
    elif live.provisioning_state not in IN_PROGRESS:
        if live.unusable:
            call.reporter.warn(f"Its state is {live.instance_state}.")
        for each in mask_secrets(moved, call.meta.secrets):
            if each.change is not Change.IN_PLACE:
                call.reporter.warn(f"Changed outside this stack, and no update can change it back: {each}")
    if live.notices:
        call.reporter.inform(f"Azure reports: {live.notices}")
    if call.spec.supports_put_update:
        if live.owner_tag is None:
            call.reporter.warn(f"Its {OWNER_TAG_NAME} tag was removed. The next `pulumi up` puts it back.")
        stored = replace(stored, meta=replace(stored.meta, owner=live.owner_tag.owner if live.owner_tag else ""))
    return replace(stored, outputs=live.outputs)


def read_external(call: Call[ComputeSpec], compute: ids.ArmId) -> State | None:
    """Describe a compute that this stack does not manage, or return None if there is none."""
    spec = call.spec
    live = call.session.computes.get(compute, call.deadline("read"))
    if live is None:
        return None
    if live.compute_type not in spec.compute_types:
        raise AmlComputeError(f"{compute.name} is of the type {live.compute_type}, which {spec.kind} does not cover.")
    spelled = ids.try_parse(live.body.get("id"), ids.COMPUTE) or compute
    values = drop_none({**from_wire(spec, live), "workspace_id": str(spelled.parent), "compute_name": live.name})
    return State({**values, **spec.segments(values)}, call.meta, live.outputs)
