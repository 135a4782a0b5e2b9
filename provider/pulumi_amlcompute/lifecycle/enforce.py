"""Carries out the guard's decision in the engine's calls: it raises, waits or lets the step go ahead."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ..arm.assignments import may_hold_principal
from ..arm.deadline import Deadline
from ..arm.errors import TransientError
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import if_known
from ..model.ids import ArmId
from ..model.planning.plan import Difference
from ..model.planning.state import State
from ..model.schema.compute import WorkspaceResourceSpec
from ..review.guard import GuardFacts, Loss, decide, lowered_max_nodes
from ..review.guard_reader import GuardReader
from .session import Call

_HOW_TO_CANCEL = "To cancel, press Ctrl-C twice."
"""After one Ctrl-C the engine lets a step finish, and does not tell the provider, so a delete would still be sent."""


def check_loss(
    call: Call[WorkspaceResourceSpec],
    compute: ArmId,
    loss: GuardFacts,
    state: State | None = None,
    deadline: Deadline | None = None,
    read: Callable[[ArmId, Deadline], LiveCompute | None] | None = None,
    principals: Collection[str] = (),
) -> LiveCompute | None:
    """Wait until the guard allows the loss, and return the compute, or None if it is gone. Raise if the guard refuses.

    A preview never waits. The compute need not be the call's own resource. The guard is not asked about one that is
    being deleted, or that no longer belongs to `state`. `principals` are those that lose a role. A refusal also names
    the other busy computes that have one of them.
    """
    session = call.session
    limit = deadline or call.deadline("read" if call.preview else "delete")
    read_compute = read or session.computes.get
    reader = GuardReader(session, compute, loss)
    live = None

    def read_if_guarded() -> LiveCompute | None:
        nonlocal live
        live = read_compute(compute, limit)
        if live is None or live.provisioning_state == "Deleting" or (state and state.why_not_ours(live)):
            return None
        return live

    if not call.preview:
        decision = reader.wait_for_decision(read_if_guarded, session.settings, limit, _HOW_TO_CANCEL)
    elif guarded := read_if_guarded():
        decision = decide(reader.read(guarded, limit), session.settings, preview=True)
    else:
        return live
    if decision.action == "refuse" and live and (sharers := _name_busy_sharers(call, compute, principals, limit)):
        fuller = decide(replace(reader.read(live, limit), busy_sharers=sharers), session.settings)
        decision = fuller if fuller.action == "refuse" else decision
    call.report(*decision.notices)
    if decision.action == "refuse":
        raise decision.as_error()
    return live


def _name_busy_sharers(
    call: Call[WorkspaceResourceSpec], compute: ArmId, principals: Collection[str], deadline: Deadline
) -> tuple[str, ...]:
    """Return the other computes that have one of the principals and whose jobs would refuse the next run."""
    session = call.session
    if not principals or session.settings.when_busy != "refuse":
        return ()
    return tuple(
        other.name
        for other in if_known(lambda: session.facts.computes(compute.parent)) or ()
        if other.name.lower() not in (compute.name.lower(), *session.settings.force)
        and any(may_hold_principal(other, each) for each in principals)
        and session.jobs.jobs_on(compute.parent.child("computes", other.name), other, deadline)
    )


def check_max_nodes(
    call: Call[WorkspaceResourceSpec],
    compute: ArmId,
    live: LiveCompute,
    changes: Iterable[Difference],
    deadline: Deadline,
) -> LiveCompute:
    """Apply the guard just before a write that lowers `max_nodes`. Return the compute to write over.

    Raise TransientError if the compute was deleted or taken over during a wait, so that the caller starts again.
    """
    max_nodes = lowered_max_nodes(live.max_nodes, changes)
    if max_nodes is None:
        return live
    already_read = [live]

    def read(compute: ArmId, deadline: Deadline) -> LiveCompute | None:
        now = already_read.pop() if already_read else call.session.computes.wait_until_settled(compute, deadline)
        if now is None or (now.created_on, now.owner_tag) != (live.created_on, live.owner_tag):
            raise TransientError("The compute was deleted or taken over while its jobs were waited for.")
        return now

    loss = GuardFacts(compute.name, Loss.NODES, max_nodes=max_nodes)
    return check_loss(call, compute, loss, deadline=deadline, read=read) or live
