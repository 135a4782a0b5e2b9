"""Checks values that Microsoft's documents rule out, but that the specs accept because Azure may too."""

from ...model.azure.responses import AzureModel
from ...model.diagnostics import CannotCheck, Diagnostic, Severity
from ...model.planning.step import Step
from ...model.schema.attached import api_version_of, compute_type_of
from ...model.schema.compute import BOTH_IDENTITY_TYPES
from ...model.values import Values, is_known
from ..facts import Facts
from ..registry import COMPUTES, CREATE, WRITE, Findings, rule

_RESERVED_NAMES = ("amlcompute", "containerinstance", "local")
_MAX_ATTACHED_NAME_LENGTH = 16


@rule("the name", "name-reserved", "name-too-long", on=CREATE, kinds=COMPUTES)
def check_name(step: Step, facts: Facts) -> Findings:
    name = step.resource.values["compute_name"]
    accepted_before = str(step.old_state.values["compute_name"]) if step.old_state else ""
    if not isinstance(name, str) or name.lower() == accepted_before.lower():
        return
    if name.lower() in _RESERVED_NAMES:
        cause = f"Microsoft's own client refuses the reserved name {name!r}, and Azure may refuse it too."
        yield Diagnostic(step.likely_refusal_severity, "name-reserved", cause, "Choose another compute_name.")
    if step.spec.kind == "AttachedCompute" and len(name) > _MAX_ATTACHED_NAME_LENGTH:
        cause = (
            f"The name {name!r} has {len(name)} characters. Azure's naming rules allow {_MAX_ATTACHED_NAME_LENGTH} "
            "for an attached compute, so Azure may refuse to attach it."
        )
        yield Diagnostic("warning", "name-too-long", cause, "Choose a shorter compute_name.")


@rule("the resource to attach", "resource-missing", on=CREATE, kinds=["AttachedCompute"])
def check_attachment(step: Step, facts: Facts) -> Findings:
    resource_id = step.resource.values["resource_id"]
    if not is_known(resource_id):
        raise CannotCheck("resource_id is not known yet", is_pending=True)
    if facts.find(AzureModel, "resource", resource_id, api_version_of(resource_id)) is None:
        # A dependency that the run has yet to create may be this resource.
        severity: Severity = "warning" if step.has_pending_dependencies else "error"
        remedy = "Correct resource_id. If this program creates the resource, pass that resource's id output."
        yield Diagnostic(severity, "resource-missing", f"The resource {resource_id} does not exist.", remedy)


@rule("the arguments", "both-identity-types", "several-identities", "schedule-without-times", on=WRITE, kinds=COMPUTES)
def check_doubtful_values(step: Step, facts: Facts) -> Findings:
    """Check the values that are about to be sent. Azure has accepted those that the old inputs have too."""
    values = step.resource.values
    old = step.old_inputs.values if step.old_inputs else {}
    new = {name: value for name, value in values.items() if is_known(value) and value != old.get(name)}
    if new.get("identity_type") == BOTH_IDENTITY_TYPES:
        cause = "Microsoft documents that a compute has only one kind of identity, so Azure may refuse both together."
        remedy = "If Azure refuses the compute, keep only one kind of identity."
        yield Diagnostic("warning", "both-identity-types", cause, remedy, ("identity_type",))
    if _may_have_unused_identities(values) and not _may_have_unused_identities(old):
        cause = "A Kubernetes compute uses only one user-assigned identity, so jobs lack the roles of the others."
        if not is_known(values["resource_id"]):
            cause = f"The resource_id is not known yet, and this applies only if it names a Kubernetes cluster. {cause}"
        remedy = "Keep one identity, and grant it every role. For a second identity, attach the cluster a second time."
        yield Diagnostic("warning", "several-identities", cause, remedy, ("identity_ids",))
    if any("frequency" in schedule and "hours" not in schedule for schedule in new.get("schedules", ())):
        cause = "A schedule has a frequency and no time of day. Azure's schema requires one, so Azure may refuse it."
        remedy = "Add hours and minutes, or use cron."
        yield Diagnostic("warning", "schedule-without-times", cause, remedy, ("schedules",))


def _may_have_unused_identities(values: Values) -> bool:
    """The identities are counted even if their ids are not known yet."""
    identity_ids = values.get("identity_ids")
    has_several = isinstance(identity_ids, list) and len(identity_ids) > 1
    resource_id = values.get("resource_id")
    return has_several and (not is_known(resource_id) or compute_type_of(resource_id) == "Kubernetes")
