"""Checks that a create overwrites no one else's compute or role assignment."""

from ...model.diagnostics import ADOPTING, AmlComputeError, CannotCheck, Diagnostic, warn_of_possible_refusal
from ...model.planning.assignments import EXISTS_REMEDY, assignment_name, refuse_unless_ours
from ...model.planning.ownership import ExistingCompute, Takeover
from ...model.planning.step import Operation, Step
from ...model.values import is_known
from ..facts import Facts
from ..guard import GuardFacts, Loss
from ..registry import COMPUTES, CREATE, Findings, rule

_REFUSALS = ("name-taken", "disk-kept", "cannot-adopt-failed", "adoption-mismatch", "interrupted-create-differs")


@rule(
    "whether the name is free",
    *(ADOPTING, "resuming-create", *_REFUSALS),
    on={Operation.CREATE, Operation.ADOPT},
    kinds=COMPUTES,
    is_preflight=False,
)
def check_name_holder(step: Step, facts: Facts) -> Findings:
    """Refuse a name that is taken, or announce that the compute with that name will be adopted or finished."""
    if step.unread:
        raise step.unread
    live, inputs = step.other_compute, step.inputs
    if live is None or inputs is None:
        return
    existing = ExistingCompute(step.spec, inputs, live, step.stack_mark)
    now = facts.azure.arm.clock.now()
    try:
        takeover = existing.decide(step.settings, now)
        if takeover is Takeover.RESUME:
            # `create` never resumes a busy compute, and by then a replacement has deleted the old one.
            guarded = facts.guard(
                inputs.compute_id, live, GuardFacts(live.name, Loss.CLEAN_UP), inputs.meta.timeout("read")
            )
            takeover = existing.decide(step.settings, now, busy=bool(guarded.jobs))
        # Azure leaves values out while an operation is in progress. `create` compares them later.
        changes = None
        if live.provisioning_state == "Succeeded":
            changes = existing.changes(takeover, facts.workspace(str(inputs.workspace_id)).managed_network)
    except AmlComputeError as refusal:
        yield warn_of_possible_refusal(refusal.diagnostic) if step.may_need_no_replacement else refusal.diagnostic
    else:
        yield existing.announcement(takeover, changes)


@rule(
    "whether the role assignment exists already",
    "grant-exists",
    on=CREATE,
    kinds=["RoleAssignment"],
    only_if=lambda step: is_known(step.resource.values["name"]) and not step.has_pending_dependencies,
    is_preflight=False,
)
def check_not_granted(step: Step, facts: Facts) -> Findings:
    """Azure allows one role assignment for a scope, principal and role."""
    values = step.resource.values
    try:
        listed = facts.role_assignments(values["principal_id"], values["scope"])
    except CannotCheck as error:
        if error.is_not_found or error.arm_code.endswith("NotFound"):
            return  # This run may still create the scope.
        raise
    for each in listed:
        if each.name == values["name"]:
            yield from refuse_unless_ours(step.resource.meta, each, step.stack_mark, step.settings)
        # Azure's refusal is recorded only for a role assignment that has no condition.
        elif assignment_name(each.as_values()) == assignment_name(values) and not each.condition:
            cause = f"The principal already has this role on this scope, through the role assignment {each.name}."
            yield Diagnostic("error", "grant-exists", cause, EXISTS_REMEDY)
