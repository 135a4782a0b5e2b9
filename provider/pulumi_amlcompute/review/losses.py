"""Works out what a step takes away from computes that exist, in the terms of the guard."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import Diagnostic
from ..model.ids import ArmId
from ..model.planning.access import lost_access
from ..model.planning.ownership import has_same_owner
from ..model.planning.plan import IDENTITY_ARGUMENTS, Difference, differences_from_live, with_change
from ..model.planning.state import Inputs, State
from ..model.planning.step import Step
from ..model.planning.updates import creates_first
from ..model.planning.wire import from_wire
from ..model.schema.arguments import Change
from ..model.schema.compute import has_system_identity
from ..model.schema.kinds import COMPUTE_SPECS
from ..model.settings import Settings
from ..model.values import drop_none, is_known
from .guard import GuardFacts, Loss, lowered_max_nodes


class ComputeLoss(NamedTuple):
    compute: ArmId
    live: LiveCompute
    facts: GuardFacts
    """What is lost. The jobs and uses are not read yet."""


def list_losses(step: Step) -> list[ComputeLoss]:
    """Return the step's losses, the gravest first. Raise CannotCheck if their compute could not be read."""
    if step.resource.meta.kind not in COMPUTE_SPECS:
        return []
    losses = []
    if (old := step.old_state) and (own := list(_list_losses_of_old(step, old))):
        if step.unread:
            raise step.unread
        if step.own_compute:
            losses += [ComputeLoss(old.compute_id, step.own_compute, each) for each in own]
    if (adopted := step.adopted) and step.inputs and _may_take_over(step, step.inputs, adopted):
        changes = differences_from_live(step.spec, step.inputs.values, from_wire(step.spec, adopted))
        in_place = _list_losses_in_place(step, step.inputs, adopted, changes)
        losses += [ComputeLoss(step.inputs.compute_id, adopted, each) for each in in_place]
    return losses


def _may_take_over(step: Step, inputs: Inputs, live: LiveCompute) -> bool:
    """Return False if the create is certain to be refused, so that the compute with its name loses nothing."""
    is_asked_for = inputs.values.get("adopt") or inputs.meta.import_id or live.name.lower() in step.settings.take
    return live.compute_type in step.spec.compute_types and bool(is_asked_for or has_same_owner(live, inputs))


def is_deleted_last(step: Step) -> bool:
    """Whether the old compute is deleted only after its replacement exists, in this run or since an earlier one."""
    old, new = step.old_state, step.inputs
    if old and new and step.is_replacement and is_known(old.values["workspace_id"], old.values["compute_name"]):
        return creates_first(old, new) and not old.meta.retain
    return step.is_pending_delete


def _list_losses_of_old(step: Step, old: State) -> Iterator[GuardFacts]:
    inputs = step.inputs
    if inputs and not step.is_replacement:
        yield from _list_losses_in_place(step, inputs, step.own_compute, step.changes)
        return
    name = str(old.values["compute_name"])
    deletes = not old.meta.retain and not (step.live and old.why_not_ours(step.live))
    is_last = is_deleted_last(step)
    if deletes:
        has_known_names = inputs is not None and inputs.has_known_id and not step.unread
        keeps_name = has_known_names and inputs is not None and old.is_same_compute(inputs)
        yield GuardFacts(
            name,
            Loss.REPLACEMENT if keeps_name else Loss.REMOVAL,
            is_deleted_last=is_last,
            is_renamed=has_known_names and not keeps_name and not is_last,
            is_tentative=not has_known_names,
            is_skipped=step.is_deleted_with_another,
        )
    if inputs and (is_last or not deletes):
        lost = lost_access(step.old_inputs, inputs) if step.old_inputs else ()
        if is_last and has_system_identity(old.values):
            # The engine moves these to the new compute's identity before it deletes the old compute.
            lost += ("any role assignment that this stack gives to its system-assigned identity",)
        if lost:
            yield GuardFacts(name, Loss.ACCESS, lost_access=lost)


def _list_losses_in_place(
    step: Step, inputs: Inputs, live: LiveCompute | None, changes: Sequence[Difference]
) -> Iterator[GuardFacts]:
    """Yield what an update or an adoption takes away."""
    name = str(inputs.values["compute_name"])
    in_azure = step.old_state.values if step.old_state else {}
    if live:
        in_azure = drop_none(from_wire(step.spec, live))
    for resize in with_change(Change.RESIZE, changes):
        if not step.spec.arguments()[resize.name].same(resize.new, in_azure.get(resize.name)):
            yield GuardFacts(name, Loss.RESTART)
    lost = lost_access(step.old_inputs, inputs) if step.old_inputs and not step.is_replacement else ()
    if live and any(each.name in IDENTITY_ARGUMENTS for each in changes):
        # After drift, or in an adoption, the compute has identities that no old inputs show.
        lost += lost_access(Inputs(inputs.values | in_azure, replace(inputs.meta, grants={})), inputs)
    if lost:
        yield GuardFacts(name, Loss.ACCESS, lost_access=tuple(dict.fromkeys(lost)))
    if (max_nodes := lowered_max_nodes(in_azure.get("max_nodes"), changes)) is not None:
        yield GuardFacts(name, Loss.NODES, max_nodes=max_nodes)


def protects_disk(state: State, settings: Settings) -> bool:
    """Whether the compute is an instance that is neither retained nor named in `AMLCOMPUTE_FORCE`."""
    # `whenBusy=force` does not count, because it is about jobs and names no compute.
    is_forced = str(state.values["compute_name"]).lower() in settings.force
    return not (COMPUTE_SPECS[state.meta.kind].can_be_recreated or state.meta.retain or is_forced)


def refuse_adopted_instance(state: State) -> Diagnostic:
    """Return the error for deleting an instance that this stack did not create. Someone else may still count on it."""
    cause = "The instance cannot be deleted, because this stack adopted it, and its disk may hold someone's files."
    remedy = (
        f"To leave it in Azure, run `pulumi state delete {shlex.quote(state.meta.urn)}`. To erase it, run once "
        f"with AMLCOMPUTE_FORCE={shlex.quote(str(state.values['compute_name']))}."
    )
    return Diagnostic("error", "disk-kept", cause, remedy)
