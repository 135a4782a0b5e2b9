"""Reading a compute, for a refresh or for `.get`."""

from dataclasses import replace

from ..arm.deadline import Deadline
from ..model import ids
from ..model.azure.computes import BROKEN, FAILED, IN_TRANSIT, Observed
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OWNER_TAG
from ..model.planning.plan import masked, refreshed
from ..model.planning.state import Stored
from ..model.planning.wire import from_wire
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.values import present
from .session import Call


def look_for(call: Call[ComputeSpec], stored: Stored, deadline: Deadline) -> Observed | None:
    """Return what has the stored compute's name. A list may say that it is ours and well, but not the opposite."""
    computes = call.session.computes
    live = computes.glance(stored.compute_id, deadline)
    well = live and not stored.disowned(live) and live.state not in BROKEN
    return live if well else computes.get(stored.compute_id, deadline)


def read(call: Call[ComputeSpec], stored: Stored) -> Stored | None:
    """Return state brought up to date, or None if the resource should be dropped from it."""
    live = look_for(call, stored, call.deadline("read"))
    if live is None:
        call.reporter.inform("It no longer exists in Azure.")
        return None
    if reason := stored.disowned(live):
        call.reporter.warn(f"Dropped from this stack, and left in place: {reason}.")
        return None
    stored, moved = refreshed(call.spec, stored, from_wire(call.spec, live))
    if live.state in FAILED:
        call.reporter.warn(f"It is {live.state}: {live.failure}")
    elif live.state not in IN_TRANSIT:
        if live.unusable:
            call.reporter.warn(f"Its state is {live.power}.")
        for each in masked(moved, call.book.secrets):
            if each.change is not Change.IN_PLACE:
                call.reporter.warn(f"Changed outside this stack, and no update can change it back: {each}")
    if live.notices:
        call.reporter.inform(f"Azure reports: {live.notices}")
    if call.spec.rewritable:
        if live.stamp is None:
            call.reporter.warn(f"Its {OWNER_TAG} tag was removed. The next `pulumi up` puts it back.")
        stored = replace(stored, book=replace(stored.book, owner=live.stamp.owner if live.stamp else ""))
    return replace(stored, outputs=live.outputs)


def read_external(call: Call[ComputeSpec], compute: ids.ArmId) -> Stored | None:
    """Describe a compute that this stack does not manage, or return None if there is none."""
    spec = call.spec
    live = call.session.computes.get(compute, call.deadline("read"))
    if live is None:
        return None
    if live.compute_type not in spec.compute_types:
        raise AmlComputeError(f"{compute.name} is of the type {live.compute_type}, which {spec.kind} does not cover.")
    spelled = ids.try_parse(live.body.get("id"), ids.COMPUTE) or compute
    values = present({**from_wire(spec, live), "workspace_id": str(spelled.parent), "compute_name": live.name})
    return Stored({**values, **spec.segments(values)}, call.book, live.outputs)
