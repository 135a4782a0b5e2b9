"""Says what a step would lose, and what the guard will do about that. A real run asks the guard itself, and waits."""

from functools import partial

from ...arm.assignments import may_hold_principal
from ...model import ids
from ...model.azure import roles
from ...model.diagnostics import JOBS_RUNNING, CannotCheck, Diagnostic, if_known, not_checked
from ...model.planning.assignments import is_included_in_another
from ...model.planning.state import name_in_urn
from ...model.planning.step import Operation, Step
from ...model.schema.role_assignment import is_for_people
from ...model.values import is_known
from ..facts import Facts
from ..guard import JOBS_NOT_CHECKED, QUEUE_NOT_CHECKED, USES_NOT_CHECKED, GuardFacts, Loss, decide
from ..losses import ComputeLoss, list_losses, protects_disk, refuse_adopted_instance
from ..registry import COMPUTES, Findings, rule

GUARD_TOPIC = "running jobs"
IN_USE_CODES = ("in-use", "deleting-in-use", "old-compute-stays")
_CODES = (
    JOBS_RUNNING,
    *IN_USE_CODES,
    "still-named",
    "uses-hidden",
    JOBS_NOT_CHECKED,
    USES_NOT_CHECKED,
    QUEUE_NOT_CHECKED,
)
_MAY_LOSE = {Operation.DELETE, Operation.UPDATE, Operation.ADOPT}


def read_guard_facts(step: Step, facts: Facts, loss: ComputeLoss) -> GuardFacts:
    return facts.guard(*loss, seconds=step.resource.meta.timeout("read"))


@rule(GUARD_TOPIC, *_CODES, on=_MAY_LOSE, kinds=COMPUTES, only_if=lambda step: step.is_preview, is_preflight=False)
def check_jobs_and_uses(step: Step, facts: Facts) -> Findings:
    try:
        for loss in list_losses(step):
            yield from _ask_guard(step, facts, loss)
    except CannotCheck as error:
        yield error.describe([GUARD_TOPIC], JOBS_NOT_CHECKED)


def _ask_guard(step: Step, facts: Facts, loss: ComputeLoss) -> Findings:
    guarded = read_guard_facts(step, facts, loss)
    yield from decide(guarded, step.settings, preview=True).diagnostics
    if guarded.is_being_written and not guarded.jobs and loss.live.node_counts is None:
        reason = f"Azure lists no nodes while a compute is {loss.live.provisioning_state}"
        yield not_checked(GUARD_TOPIC, reason, JOBS_NOT_CHECKED)


@rule(
    GUARD_TOPIC,
    *_CODES,
    on={Operation.DELETE},
    kinds=["RoleAssignment"],
    only_if=lambda step: step.inputs is None,
    is_preflight=False,
)
def check_revocation(step: Step, facts: Facts) -> Findings:
    """Ask the guard about each compute that holds the principal, unless a step of that compute asks already."""
    try:
        for loss in _list_holders(step, facts):
            yield from _ask_guard(step, facts, loss)
    except CannotCheck as error:
        if not error.is_not_found:
            yield error.describe([GUARD_TOPIC], JOBS_NOT_CHECKED)


def _list_holders(step: Step, facts: Facts) -> list[ComputeLoss]:
    values = step.resource.values
    if is_for_people(values):
        return []
    if not is_known(values["workspace_id"], values["principal_id"]):
        raise CannotCheck("the role assignment's workspace or principal is secret", is_shared=False)
    if is_known(values["scope"], values["role"]) and _stays_allowed(step, facts):
        return []
    workspace = ids.parse(values["workspace_id"], ids.WORKSPACE)
    holders = [each for each in facts.computes(workspace) if may_hold_principal(each, values["principal_id"])]
    if not holders:
        return []
    losses = [loss for each in facts.run.steps for loss in if_known(partial(list_losses, each)) or ()]
    # A lower max_nodes is the one loss for which the guard does not ask about every job.
    guarded = {each.compute.canonical for each in losses if each.facts.loss is not Loss.NODES}
    role = roles.role_name(values["role"]) if is_known(values["role"]) else "[secret]"
    lost = (f"the role {role} ({name_in_urn(step.resource.meta.urn)})",)
    return [
        ComputeLoss(
            compute, live, GuardFacts(live.name, Loss.ACCESS, lost_access=lost, is_skipped=step.is_deleted_with_another)
        )
        for live in holders
        if (compute := workspace.child("computes", live.name)).canonical not in guarded
    ]


def _stays_allowed(step: Step, facts: Facts) -> bool:
    """Return whether the program, or a role assignment that the run leaves alone, allows all that this one does."""
    values = step.resource.values
    steps = [each for each in facts.run.steps if each.resource.meta.kind == "RoleAssignment"]
    declared = [each.inputs.values for each in steps if each.inputs]
    revoked = {each.resource.values["name"] for each in steps if each.inputs is None}
    listed = if_known(lambda: facts.role_assignments(values["principal_id"], values["scope"])) or []
    kept = [each.as_values() for each in listed if each.name not in revoked and not each.condition]
    return is_included_in_another(values, [*declared, *kept])


@rule(
    "the old compute", "retained", "disk-kept", "disk-erased", on={Operation.DELETE}, kinds=COMPUTES, is_preflight=False
)
def check_old_compute(step: Step, facts: Facts) -> Findings:
    old, live = step.old_state, step.own_compute
    if old is None or live is None:
        return
    if old.meta.retain:
        if step.is_replacement:
            cause = f"retain_on_delete leaves the old {step.spec.noun} {old.values['compute_name']!r} in Azure."
            yield Diagnostic("warning", "retained", cause)
    elif old.is_adopted and protects_disk(old, step.settings) and not step.is_deleted_with_another:
        yield refuse_adopted_instance(old)
    elif step.is_replacement and not step.spec.can_be_recreated:
        cause = f"The replacement erases the disk of {old.values['compute_name']!r}."
        yield Diagnostic("warning", "disk-erased", cause, "Save its files first.")


@rule(
    "the restart",
    "instance-restarts",
    on={Operation.UPDATE},
    kinds=["ComputeInstance"],
    only_if=lambda step: step.changes,
    is_preflight=False,
)
def check_restart(step: Step, facts: Facts) -> Findings:
    for loss in list_losses(step):
        if loss.facts.loss is Loss.RESTART and loss.live.instance_state != "Stopped":
            cause = f"A new size restarts the instance {loss.facts.name!r}, which ends its notebooks and terminals."
            remedy = "Tell its user first. Its disk is kept, but its temporary disk is cleared, as in a stop."
            yield Diagnostic("warning", "instance-restarts", cause, remedy)
