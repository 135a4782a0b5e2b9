"""Updating a compute: only what differs from state, over a fresh read."""

from dataclasses import replace

from ..arm.client import persistently
from ..arm.deadline import TimedOut
from ..model.azure.computes import FAILED, Observed
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import Stamp
from ..model.planning.plan import accepting, having, plan
from ..model.planning.state import Declared, Stored
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from .session import Call
from .write import apply, recorded, wait_for_nodes


def needs_restamp(spec: type[ComputeSpec], stored: Stored, declared: Declared) -> bool:
    return spec.rewritable and stored.book.owner != declared.book.owner


def require_ours(stored: Stored, live: Observed) -> None:
    if reason := stored.disowned(live):
        raise AmlComputeError(
            f"it was not updated, because {reason}. Run `pulumi refresh` to drop it from this stack; "
            "the next preview then says how to take it back."
        )


def update(call: Call[ComputeSpec], stored: Stored, declared: Declared) -> Stored:
    changes = having(Change.IN_PLACE, plan(call.spec, stored, declared))
    changed = {each.name for each in changes}
    # What this update leaves alone keeps its value in state, so that only a refresh turns it into drift.
    untouched = {
        name: stored.values.get(name)
        for name, arg in call.spec.arguments().items()
        if name not in changed and arg.change is not Change.NEVER and not arg.part_of
    }
    if not changes and not needs_restamp(call.spec, stored, declared):
        return accepting(
            call.spec, replace(stored, values=declared.values, book=declared.book, overruled={}), untouched, untouched
        )
    deadline = call.deadline("update")

    def attempt() -> Stored:
        live = call.session.computes.at_rest(stored.compute_id, deadline)
        if live is None:
            raise AmlComputeError("it no longer exists. Run `pulumi up` again to create it.")
        require_ours(stored, live)
        if live.state in FAILED:
            raise AmlComputeError(f"it is {live.state} ({live.failure}), so it cannot be updated. Replace it.")
        # The mark stays, so that a run killed after this write still knows the compute as its own.
        live, overruled = apply(call, declared, live, changes, Stamp(declared.book.owner, stored.mark), deadline)
        wait_for_nodes(call, declared, live, deadline)
        return recorded(call, declared, live, stored.mark, {**untouched, **overruled})

    try:
        return persistently(attempt, deadline)
    except TimedOut as timeout:
        raise TimedOut(f"{timeout} Run `pulumi up --refresh` to finish, or raise custom_timeouts.update.") from None
