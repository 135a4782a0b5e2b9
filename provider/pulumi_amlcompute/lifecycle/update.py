"""Updating a compute: only what differs from state, over a fresh read."""

from dataclasses import replace

from ..arm.client import retry
from ..arm.deadline import TimedOut
from ..model.azure.computes import FAILED, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OwnerTag
from ..model.planning.plan import plan, with_change, with_server_overrides
from ..model.planning.state import Inputs, State
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from .session import Call
from .write import apply, recorded, wait_for_nodes


def needs_restamp(spec: type[ComputeSpec], stored: State, declared: Inputs) -> bool:
    return spec.supports_put_update and stored.meta.owner != declared.meta.owner


def require_ours(stored: State, live: LiveCompute) -> None:
    if reason := stored.why_not_ours(live):
        raise AmlComputeError(
            f"it was not updated, because {reason}. Run `pulumi refresh` to drop it from this stack; "
            "the next preview then says how to take it back."
        )


def update(call: Call[ComputeSpec], stored: State, declared: Inputs) -> State:
    changes = with_change(Change.IN_PLACE, plan(call.spec, stored, declared))
    changed = {each.name for each in changes}
    # What this update leaves alone keeps its value in state, so that only a refresh turns it into drift.
    untouched = {
        name: stored.values.get(name)
        for name, arg in call.spec.arguments().items()
        if name not in changed and arg.change is not Change.NEVER and not arg.part_of
    }
    if not changes and not needs_restamp(call.spec, stored, declared):
        return with_server_overrides(
            call.spec,
            replace(stored, values=declared.values, meta=declared.meta, server_overrides={}),
            untouched,
            untouched,
        )
    deadline = call.deadline("update")

    def attempt() -> State:
        live = call.session.computes.wait_until_settled(stored.compute_id, deadline)
        if live is None:
            raise AmlComputeError("it no longer exists. Run `pulumi up` again to create it.")
        require_ours(stored, live)
        if live.provisioning_state in FAILED:
            raise AmlComputeError(
                f"it is {live.provisioning_state} ({live.failure}), so it cannot be updated. Replace it."
            )
        # The mark stays, so that a run killed after this write still knows the compute as its own.
        live, server_overrides = apply(
            call, declared, live, changes, OwnerTag(declared.meta.owner, stored.creation_id), deadline
        )
        wait_for_nodes(call, declared, live, deadline)
        return recorded(call, declared, live, stored.creation_id, {**untouched, **server_overrides})

    try:
        return retry(attempt, deadline)
    except TimedOut as timeout:
        raise TimedOut(f"{timeout} Run `pulumi up --refresh` to finish, or raise custom_timeouts.update.") from None
