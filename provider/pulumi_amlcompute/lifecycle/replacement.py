"""Checks, before the engine starts a replacement, that the old compute may go, and in the order that is planned."""

import shlex
from dataclasses import replace

from ..model.diagnostics import AmlComputeError, join_with_and, warn_of_possible_refusal
from ..model.planning.plan import Difference
from ..model.planning.state import Inputs, State
from ..model.planning.step import Operation
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..review.guard import GuardFacts, Loss
from ..review.losses import protects_disk
from .enforce import check_loss
from .session import Call


def require_replaceable(call: Call[ComputeSpec], old: State, inputs: Inputs) -> None:
    """Refuse a replacement that the resource's options rule out."""
    keeps_name = inputs.has_known_id and old.is_same_compute(inputs)
    if keeps_name and inputs.meta.create_first and call.step.operation is Operation.FORCED_REPLACE:
        raise AmlComputeError(
            f"The {call.spec.noun} already exists, so a new one with the same name cannot be created first.",
            "Remove delete_before_replace=False for this run, or change compute_name too.",
            code="cannot-create-first",
        )
    if keeps_name and (old.meta.retain or inputs.meta.retain):
        refusal = AmlComputeError(
            "The compute cannot be replaced under the same name, because retain_on_delete keeps the old one.",
            "Change compute_name too, or remove retain_on_delete and run `pulumi up` before this change.",
            code="name-retained",
        )
        if not call.step.may_need_no_replacement:
            raise refusal
        call.report(warn_of_possible_refusal(refusal.diagnostic))
    # The engine refuses only if the old resource was protected too.
    if call.is_protected:
        cause = f"The {call.spec.noun} cannot be replaced, because it has the option protect."
        raise AmlComputeError(cause, "Undo the change, or remove the option for this run.", code="protected")


def refuse_erasing_changes(call: Call[ComputeSpec], state: State, changes: list[Difference]) -> list[Difference]:
    """Turn the changes that would replace an instance into refused ones, unless `replace_on_changes` asks for that."""
    if not protects_disk(state, call.session.settings) or any(each.is_forced for each in changes):
        return changes
    return [replace(each, change=Change.REFUSED) if each.change is Change.FIXED else each for each in changes]


def check_deletion_with_dependency(call: Call[ComputeSpec], state: State, changes: list[Difference]) -> None:
    """Apply the guard to a compute that the engine deletes so that it can replace a dependency.

    The engine asks about every such compute before it deletes any. The compute is gone for as long as the dependency
    is, and for good if that cannot be created again, so this counts as a removal.
    """
    if state.meta.retain:
        return
    compute = state.compute_id
    names = join_with_and([each.name for each in changes])
    if protects_disk(state, call.session.settings):
        raise AmlComputeError(
            f"Pulumi would delete the instance and erase its disk, because it replaces the resource that {names} comes "
            "from.",
            "Undo the change to that resource. Or save the instance's files, and run once with "
            f"AMLCOMPUTE_FORCE={shlex.quote(compute.name)}.",
            code="disk-kept",
        )
    # A preview cannot be told from a real run here, so waiting and forcing are left to `delete`.
    refuses = call.session.settings.when_busy_for(compute.name) == "refuse"
    try:
        check_loss(
            call if refuses else replace(call, preview=True), compute, GuardFacts(compute.name, Loss.REMOVAL), state
        )
    except AmlComputeError as refusal:
        refusal.add_advice(
            f"Pulumi deletes the {call.spec.noun} first because it replaces the resource that {names} comes from. "
            "If that resource gets a new name, give it the option delete_before_replace=False."
        )
        raise
