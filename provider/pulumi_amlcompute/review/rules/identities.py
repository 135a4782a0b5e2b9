"""Checks a compute's managed identities."""

from ...model import ids
from ...model.azure import roles
from ...model.diagnostics import CannotCheck, Diagnostic
from ...model.planning.idle_hours import IDLE_SHUTDOWN
from ...model.planning.step import Operation, Step
from ...model.schema.schedules import list_active
from ...model.values import Values, is_known, leaves
from ..data import Identity, is_deleted, list_grants, list_identities, list_recorded_identities
from ..facts import Facts
from ..registry import COMPUTES, WRITE, WRITE_OR_EXISTS, Findings, Outcomes, each_of, grade_missing, rule

_TOPIC = "identity_ids"


def _list_known_ids(values: Values) -> list[str]:
    """An id that a preview does not know is left out, because the run creates that identity."""
    return [each for each in leaves(values.get("identity_ids")) if ids.try_parse(each, ids.IDENTITY)]


@rule(_TOPIC, "identity-missing", on=WRITE, kinds=COMPUTES)
def check_new_identities(step: Step, facts: Facts) -> Outcomes:
    """The identities that a compute is created with, or that an update adds, must exist."""
    if step.creates and not step.is_preview and not step.deletes_first:
        return  # Nothing is deleted first, so Azure's own refusal is as good and costs no request.
    assigned = [] if step.creates or not step.old_state else _list_known_ids(step.old_state.values)
    added = [each for each in _list_known_ids(step.resource.values) if each.lower() not in map(str.lower, assigned)]
    yield from each_of(_check_new_identity(step, facts, each) for each in added)


def _check_new_identity(step: Step, facts: Facts, identity_id: str) -> Findings:
    if facts.identity(identity_id) is None:
        cause = f"The identity {identity_id} does not exist, so Azure refuses it unless this run creates it first."
        remedy = "Correct identity_ids. If this program creates the identity, pass its id output."
        yield grade_missing(step, "UserAssignedIdentity", Diagnostic("warning", "identity-missing", cause, remedy))


@rule(_TOPIC, "identity-gone", on={Operation.EXISTS})
def check_assigned_identities(step: Step, facts: Facts) -> Outcomes:
    if step.live:
        yield from each_of(_check_assigned_identity(facts, each) for each in list_recorded_identities(step.live))


def _check_assigned_identity(facts: Facts, identity: Identity) -> Findings:
    if is_deleted(facts, identity):
        recreated = " and created again with a new principal id" if facts.identity(identity.resource_id or "") else ""
        remedy = "Remove it from identity_ids and run `pulumi up`. Then add an existing identity and grant its roles."
        yield Diagnostic("error", "identity-gone", f"The compute's {identity} was deleted{recreated}.", remedy)


def _relies_on_idle_shutdown(step: Step) -> bool:
    """An instance that a schedule stops does not run for ever, whether or not idle shutdown works."""
    is_changed = any(each.name in (IDLE_SHUTDOWN, "schedules") for each in step.changes)
    if (
        step.grants is None
        or IDLE_SHUTDOWN not in step.machines.values
        or (step.operation is Operation.UPDATE and not is_changed)
    ):
        return False
    schedules = step.machines.values.get("schedules", [])
    return is_known(schedules) and not list_active(schedules, "stop")


@rule(
    "idle shutdown",
    "idle-shutdown-blocked",
    on=WRITE_OR_EXISTS,
    kinds=["ComputeInstance"],
    only_if=_relies_on_idle_shutdown,
)
def check_idle_shutdown(step: Step, facts: Facts) -> Findings:
    """Microsoft documents that an instance with an identity stops only if that is a contributor on the workspace."""
    for identity in list_identities(step, facts):
        granted = list_grants(step, facts, identity, step.machines.workspace_id)
        if contributor := next((each for each in granted if roles.includes(each.role, "Contributor")), None):
            if not contributor.scope:
                raise CannotCheck("the scope of a grant is not known yet", is_pending=True)
            continue
        cause = (
            f"The instance will not stop when idle. Microsoft documents that idle shutdown needs the instance's "
            f"{identity} to be a Contributor on the workspace, and it is not one."
        )
        remedy = (
            "Stop it each evening, with schedules=[{'action': 'stop', 'cron': '0 20 * * *', 'time_zone': 'UTC'}] and "
            "the user's own time zone. "
            "Granting Contributor would also work, but lets every notebook on the instance change or delete the "
            "workspace."
        )
        yield Diagnostic("warning", "idle-shutdown-blocked", cause, remedy)
