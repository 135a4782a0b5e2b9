"""Changing a live compute, and reading every write back."""

from collections.abc import Collection

from ..arm.deadline import Deadline
from ..arm.errors import TransientError
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError, bulleted
from ..model.ids import ArmId
from ..model.owner_tag import OWNER_TAG_NAME, OwnerTag
from ..model.planning.plan import Difference, apply_changes, mask_secrets, unapplied_changes, with_server_overrides
from ..model.planning.state import Inputs, State
from ..model.planning.wire import actions, from_wire, to_update_body
from ..model.schema.compute import ComputeSpec
from ..model.values import Values, drop_none, format_value
from .session import Call


def apply(
    call: Call[ComputeSpec],
    declared: Inputs,
    live: LiveCompute,
    changes: Collection[Difference],
    stamp: OwnerTag,
    deadline: Deadline,
) -> tuple[LiveCompute, Values]:
    """Make these changes and no others. Return the compute as read back, and the values Azure overrode."""
    spec, computes, compute = call.spec, call.session.computes, declared.compute_id
    held = from_wire(spec, live)
    target = apply_changes({**declared.values, **held}, changes, declared.values)
    needed = [each for each in changes if not spec.arguments()[each.name].same(held.get(each.name), target[each.name])]
    if not needed and (live.owner_tag == stamp or not spec.supports_put_update):
        return live, {}
    names = {each.name for each in needed}
    if clashes := [problem for problem in spec.conflicts(drop_none(target)) if names & set(problem.subjects)]:
        heading = "the change conflicts with one made outside this stack. Run `pulumi up --refresh`."
        raise AmlComputeError(bulleted(heading, clashes))

    writes = (
        [("PUT", to_update_body(spec, target, live, stamp), "")] if spec.supports_put_update else actions(spec, needed)
    )
    for method, body, action in writes:
        accepted = computes.write(method, compute, deadline, body, action)
        outcome = computes.wait_for_operation(accepted, compute, "waiting for Azure to update it", deadline)
        if outcome.failure:
            raise AmlComputeError(
                f"Azure could not update it: {outcome.failure} (request id: {outcome.request_id}). "
                "Remove the cause and run again."
            )
    after = read_back(call, compute, outcome.listed, needed, stamp, deadline)
    if after.created_on != live.created_on:
        raise AmlComputeError("it was deleted by someone else while it was being updated. Run `pulumi up --refresh`.")
    return after, verified(call, unapplied_changes(spec, needed, from_wire(spec, after)), outcome.request_id)


def read_back(
    call: Call[ComputeSpec],
    compute: ArmId,
    listed: LiveCompute | None,
    changes: Collection[Difference],
    stamp: OwnerTag,
    deadline: Deadline,
) -> LiveCompute:
    """Return the compute after a write. A list may confirm the write; only a read of its own may deny it."""
    settled = listed and listed.provisioning_state == "Succeeded" and listed.owner_tag == stamp
    if listed and settled and not unapplied_changes(call.spec, changes, from_wire(call.spec, listed)):
        return listed
    live = call.session.computes.wait_until_settled(compute, deadline)
    if live is None:
        raise TransientError("Azure reported success, and then that the compute does not exist.")
    if call.spec.supports_put_update and live.owner_tag != stamp:
        raise AmlComputeError(
            f"it exists, but its {OWNER_TAG_NAME} tag did not take: Azure ignored the write, or another run wrote at the "
            "same time. Run again."
        )
    return live


def verified(call: Call[ComputeSpec], missed: Collection[Difference], request_id: str) -> Values:
    """Raise for values that did not take. Return, with a warning, those that Azure is free to overrule."""

    def told(difference: Difference) -> str:
        (each,) = mask_secrets([difference], call.meta.secrets)
        return f"{each.name} is {format_value(each.old)}, " + (
            "and was not removed" if each.new is None else f"not {each.new!r}"
        )

    if failed := [each for each in missed if not call.spec.arguments()[each.name].overridable]:
        heading = f"Azure accepted the write (request id: {request_id}), but these values did not take:"
        remedy = "Run again. If a policy sets them, give the program the same values."
        raise AmlComputeError(f"{bulleted(heading, map(told, failed))}\n{remedy}")
    for each in missed:
        call.reporter.warn(f"{told(each)}: Azure or a policy kept its own value. This will not show as drift.")
    return {each.name: each.old for each in missed}


def recorded(
    call: Call[ComputeSpec], declared: Inputs, live: LiveCompute, mark: str, server_overrides: Values
) -> State:
    """Return the state of a compute that now matches its declaration, but for the overruled values."""
    return with_server_overrides(
        call.spec, State(declared.values, declared.meta, live.outputs, mark), server_overrides, server_overrides
    )


def wait_for_nodes(call: Call[ComputeSpec], declared: Inputs, live: LiveCompute, deadline: Deadline) -> None:
    wanted = declared.values["min_nodes"] if declared.values.get("wait_for_min_nodes") else 0

    def ready(compute: LiveCompute) -> bool:
        return compute.nodes("idle", "running") >= wanted

    if not ready(live):
        call.session.computes.wait_until(declared.compute_id, ready, f"waiting for min_nodes ({wanted})", deadline)
