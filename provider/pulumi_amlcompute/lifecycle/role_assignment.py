"""The lifecycle of a RoleAssignment.

A role assignment's name follows from its scope, principal and role, so two resources of one stack can meet at one id:
after a key is renamed, two are exchanged, or a failed change is reverted. `create` then takes the role assignment, and
`delete` leaves one that this run's program declares.
"""

import shlex
from dataclasses import replace
from typing import Any

from ..arm.assignments import AssignmentClient
from ..arm.deadline import TimedOut
from ..arm.errors import ArmError
from ..model.azure import roles
from ..model.azure.storage import RoleAssignment
from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.planning.assignments import (
    AUTHORIZATION,
    DERIVED_NAMES,
    EXISTS_REMEDY,
    assignment_id,
    assignment_name,
    find_mark,
    is_included_in_another,
    refuse_unless_ours,
    with_derived_values,
)
from ..model.planning.state import Inputs, State, name_in_urn
from ..model.schema.role_assignment import RoleAssignmentSpec, is_for_people
from ..model.spelling import did_you_mean
from ..model.values import UNKNOWN, Json, Values, is_known
from ..review.guard import GuardFacts, Loss
from .diff import DiffResult
from .enforce import check_loss
from .inputs import complete_inputs
from .reviewing import review_step
from .session import Call

_Call = Call[RoleAssignmentSpec]
_GRANT_ARGUMENTS = ("scope", "principal_id", "role")


def check(call: _Call, given: Values, old_inputs: Inputs | None) -> tuple[Inputs, Json]:
    old = old_inputs.values if old_inputs else {}
    # `ignore_changes` can copy the derived values in, and azure-native's inputs name no workspace.
    arguments = {name: value for name, value in given.items() if name not in DERIVED_NAMES}
    inputs = complete_inputs(call, arguments, old_inputs if "workspace_id" in old else None)
    if inputs.meta.import_id:
        remedy = "Remove the import_ option. To move one from azure-native, give this resource an alias to that type."
        raise AmlComputeError("A role assignment cannot be imported.", remedy, code="import-not-supported")
    values = with_derived_values(inputs.values, _find_role_guid(call, inputs.values, old))
    if old and not _changed_grant(old, values):
        values["name"] = old.get("name", values["name"])
    secrets = set(inputs.meta.secrets)
    if secrets & {"scope", "role"}:
        secrets.add("role_definition_id")
    defaulted = " ".join([*inputs.meta.defaulted.split(), *DERIVED_NAMES])
    inputs = Inputs(values, replace(inputs.meta, secrets=sorted(secrets), defaulted=defaulted))
    call.advance(inputs=inputs)
    if is_known(values["name"]):
        if other := call.session.declared_names.reserve(_key(values), call.meta.urn):
            cause = f"The resource {name_in_urn(other)!r} grants the same role on the same scope to this principal."
            raise AmlComputeError(cause, "Keep one of the two, or mark one external=True.", code="duplicate-grant")
        if old_inputs is None:
            review_step(call)
        call.session.managed_ids.reserve(_key(values), call.meta.urn)
    return inputs, {}


def diff(call: _Call, state: State, inputs: Inputs) -> DiffResult:
    arguments = RoleAssignmentSpec.arguments()
    differing = [
        name for name, arg in arguments.items() if not arg.same(state.values.get(name), inputs.values.get(name))
    ]
    replaces = _changed_grant(state.values, inputs.values)
    if "workspace_id" in differing and "workspace_id" in state.values:
        replaces.append("workspace_id")
    return DiffResult(bool(differing) or state.needs_saving(inputs), tuple(replaces), creates_first=True)


def create(call: _Call, inputs: Inputs) -> State:
    client = _client(call, inputs.values, "create")
    try:
        existing = client.find()
        if existing and (
            errors := list(refuse_unless_ours(inputs.meta, existing, call.step.stack_mark, call.session.settings))
        ):
            raise AmlComputeError.from_diagnostics(errors)
        call.write_note.text = "If Azure has made the role assignment, the next `pulumi up` takes it into the stack."
        # This is sent for an existing one too, because a read can still show one that was just deleted.
        client.put(_mark(call), existing)
    except ArmError as error:
        call.write_note.text = ""
        raise _explain_refusal(error) from None
    return State(inputs.values, inputs.meta, creation_id=_mark(call))


def read(call: _Call, resource_id: str, state: State) -> State | None:
    if state.meta.external:
        return _note_external_grant(call, state)
    live = _client(call, state.values, "read").find()
    if live and _has_other_owner(state, live):
        call.warn("left-in-place", "The role assignment was removed from state, because another stack manages it now.")
        return None
    return state if live else None


def update(call: _Call, state: State, inputs: Inputs) -> State:
    """Save the new inputs. Nothing that an update changes is stored in Azure."""
    return State(inputs.values, inputs.meta, creation_id=state.creation_id)


def delete(call: _Call, state: State) -> None:
    """Revoke the role, unless the program still declares it or a busy compute would lose it."""
    # An external grant is known by the role that the program spells, which may be a name.
    as_spelled = {name: state.values[name] for name in _GRANT_ARGUMENTS}
    for urn in (call.session.managed_ids.owner(_key(each)) for each in (state.values, as_spelled)):
        if urn is not None:
            declared_as = repr(name_in_urn(urn)) if urn else "an external grant"
            cause = f"The role stays in Azure, because the program now declares it as {declared_as}."
            call.report(Diagnostic("info", "left-in-place", cause))
            return
    client = _client(call, state.values, "delete")
    live = client.find()
    if live is None:
        return
    if _has_other_owner(state, live):
        call.warn("left-in-place", "The role assignment was not deleted from Azure, because another stack manages it.")
        return
    if not is_for_people(state.values):
        _guard(call, state, client)
    call.write_note.text = "Azure may have deleted the role assignment. Run `pulumi refresh` to find out."
    try:
        client.delete()
    except ArmError as error:
        call.write_note.text = ""
        raise _explain_refusal(error) from None


def id_of(state: State) -> str:
    """Pulumi cannot encrypt an id, so a secret scope is left out of it."""
    if "scope" in state.meta.secrets:
        return assignment_id({**state.values, "scope": ""})
    return assignment_id(state.values)


def _client(call: _Call, values: Values, operation: str) -> AssignmentClient:
    return AssignmentClient(call.session.arm, values, call.deadline(operation))


def _mark(call: _Call) -> str:
    """Return the mark of this stack. Its second part tells the stack from an earlier one of the same name."""
    return call.meta.owning_stack + call.step.stack_mark


def _key(values: Values) -> str:
    """Return the same text for every role assignment with this scope, principal and role, whatever its name is."""
    return f"/{AUTHORIZATION}/roleAssignments/{assignment_name(values)}"


def _changed_grant(old: Values, new: Values) -> list[str]:
    """Return the arguments that make the new values another grant, or may do so."""
    arguments = RoleAssignmentSpec.arguments()
    changed = [name for name in _GRANT_ARGUMENTS if not arguments[name].same(old[name], new[name])]
    # A custom role's name and its GUID are one role.
    has_same_definition = arguments["role"].same(old["role_definition_id"], new["role_definition_id"])
    if "role" in changed and is_known(new["role"]) and has_same_definition:
        changed.remove("role")
    return changed


def _find_role_guid(call: _Call, values: Values, old: Values) -> Any:
    """Return the role's GUID, or UNKNOWN. Azure is asked only about a name that is new and not a common one."""
    role = values["role"]
    if not is_known(role):
        return UNKNOWN
    if guid := roles.find_guid(role):
        return guid
    if old and roles.role_key(old["role"]) == roles.role_key(role):
        return roles.role_key(old["role_definition_id"])
    if not is_known(values["scope"]):
        return UNKNOWN
    try:
        guid = _client(call, values, "read").find_role_guid()
    except ArmError as error:
        if error.status != 404 or not call.step.has_pending_dependencies:
            raise
    if guid or call.step.has_pending_dependencies:
        return guid or UNKNOWN
    remedy = f"{did_you_mean(role, roles.ROLE_GUIDS)} If this program creates the role, pass that resource's id."
    raise AmlComputeError(f"Azure has no role {role!r} for this scope.", remedy.strip(), code="unknown-role")


def _has_other_owner(state: State, live: RoleAssignment) -> bool:
    """A role assignment with no mark, such as one that azure-native created, belongs to the stack that has it."""
    return find_mark(live.description) not in ("", state.creation_id)


def _explain_refusal(error: ArmError) -> AmlComputeError:
    if error.arm_code == "RoleAssignmentExists":
        cause = f"The principal already has this role on this scope, under another name. {error.diagnostic.cause}"
        return AmlComputeError(cause, EXISTS_REMEDY, code="grant-exists")
    if error.arm_code == "AuthorizationFailed":
        remedy = "Give the login Role Based Access Control Administrator on the scope, or mark the grant external=True."
        return AmlComputeError(error.diagnostic.cause, remedy, code=error.code)
    return error


def _note_external_grant(call: _Call, state: State) -> State:
    """Keep this run from revoking a grant that the program now leaves to someone else. See `host/grants.py`."""
    if all(isinstance(state.values.get(name), str) for name in _GRANT_ARGUMENTS):
        call.session.managed_ids.reserve(_key(state.values), call.meta.urn)
    return State({}, state.meta)


def _guard(call: _Call, state: State, client: AssignmentClient) -> None:
    """Return once every compute that holds the principal may lose the role. Raise if one may not, or is not known."""
    name = name_in_urn(state.meta.urn)
    try:
        holders = client.list_holders(state.workspace_id)
    except AmlComputeError as error:
        if _is_included_in_another(state, client):
            return
        cause = (
            f"The workspace's computes could not be listed, so a job may be using this role. {error.diagnostic.cause}"
        )
        if call.session.settings.when_busy_for(name) == "force":
            call.warn("revoking-access", cause)
            return
        remedy = (
            "Give the login the Reader role on the workspace, or try again later. To revoke the role anyway, run once "
            f"with AMLCOMPUTE_FORCE={shlex.quote(name)}."
        )
        raise AmlComputeError(cause, remedy, code="holders-unknown") from None
    if not holders or _is_included_in_another(state, client):
        return
    # The phrase names no scope or principal, because those may be secret.
    lost_access = (f"the role {roles.role_name(state.values['role'])} ({name})",)
    if call.session.settings.when_busy == "wait":
        # A job can start on one compute during the wait for a later one.
        holders += holders[:-1]
    for live in holders:
        loss = GuardFacts(live.name, Loss.ACCESS, lost_access=lost_access)
        check_loss(
            call, state.workspace_id.child("computes", live.name), loss, principals=[state.values["principal_id"]]
        )


def _is_included_in_another(state: State, client: AssignmentClient) -> bool:
    """Return whether a wider role assignment allows all that this one does, so that no job loses anything."""
    try:
        others = [each for each in client.list_for_principal() if each.name != state.values["name"].lower()]
    except (ArmError, TimedOut):
        return False
    # A condition can exclude anything.
    return is_included_in_another(state.values, [each.as_values() for each in others if not each.condition])
