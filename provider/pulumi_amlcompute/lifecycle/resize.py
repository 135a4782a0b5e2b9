"""Checks that an instance can be resized. If it cannot, the change is refused: nothing is stopped or replaced."""

from ..arm.deadline import Deadline, TimedOut
from ..arm.errors import ArmError
from ..model.azure.computes import IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError, not_checked
from ..model.ids import ArmId
from ..model.planning.plan import Difference, mask_secrets, unapplied_changes, with_change
from ..model.planning.state import Inputs, State
from ..model.planning.updates import describe_ways_forward
from ..model.planning.wire import from_wire
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.values import is_known
from ..review.guard import GuardFacts, Loss
from .enforce import check_loss
from .session import Call

_PASSING_STATES = ("Resizing", "Restarting", "Starting", "Stopping")
_TOPIC = "whether Azure can resize the instance"


def require_resizable(
    call: Call[ComputeSpec],
    state: State,
    inputs: Inputs,
    live: LiveCompute,
    changes: list[Difference],
    deadline: Deadline,
) -> None:
    """If the changes resize the instance, raise unless Azure lists the new size and the guard allows the restart."""
    for resize in unapplied_changes(call.spec, with_change(Change.RESIZE, changes), from_wire(call.spec, live)):
        _require_listed_size(call, state.compute_id, inputs, resize, deadline)
        if not call.preview:
            check_loss(call, state.compute_id, GuardFacts(state.compute_id.name, Loss.RESTART), state, deadline)


def wait_until_steady(call: Call[ComputeSpec], instance: ArmId, deadline: Deadline) -> LiveCompute | None:
    """Wait for a resize, a start or a stop. The provisioning state does not show these."""

    def is_steady(live: LiveCompute) -> bool:
        return live.provisioning_state not in IN_PROGRESS and live.instance_state not in _PASSING_STATES

    return call.session.computes.wait_until(instance, is_steady, "waiting for an operation in progress", deadline)


def describe_ways_to_resize(spec: type[ComputeSpec], inputs: Inputs, resize: list[Difference]) -> str:
    """Return the remedy for a request that Azure refused. It is not known whether a running instance can be resized."""
    return (
        "If Azure needs the instance stopped, stop it with `amlcompute stop` and run again. "
        "Or resize it in the studio, and give the program the same size. "
        f"{describe_ways_forward(spec, inputs, resize)}"
    )


def _require_listed_size(
    call: Call[ComputeSpec], instance: ArmId, inputs: Inputs, resize: Difference, deadline: Deadline
) -> None:
    spec = call.spec
    if not is_known(resize.new):
        call.report(not_checked(_TOPIC, "vm_size is not known yet"))
        return
    try:
        sizes = call.session.computes.list_sizes_for_resize(instance, deadline)
    except (ArmError, TimedOut) as error:
        # The list needs a POST, which a login that only previews may not be allowed to send.
        may_pass_later = not isinstance(error, ArmError) or error.status == 403
        if call.preview and may_pass_later:
            call.report(not_checked(_TOPIC, f"its sizes could not be listed ({error.diagnostic.cause})"))
            return
        error.add_advice(describe_ways_to_resize(spec, inputs, [resize]))
        raise
    if not any(spec.arguments()[resize.name].same(size, resize.new) for size in sizes):
        choices = f"Azure can resize it to {', '.join(sizes)}." if sizes else "Azure lists no size for it."
        if resize.name in inputs.meta.secrets:
            choices = "The sizes that Azure lists are not shown, because vm_size is secret."
        raise AmlComputeError(
            "Azure cannot resize the instance to this size, and a replacement would erase the disk:",
            f"{choices} {describe_ways_forward(spec, inputs, [resize])}",
            code="cannot-update-in-place",
            details=mask_secrets([resize], inputs.meta.secrets),
        )
