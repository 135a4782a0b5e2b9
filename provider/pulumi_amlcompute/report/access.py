"""Lists the roles that a preview's role assignments grant and remove, and warns about write access that is too wide."""

import re
from collections.abc import Iterator
from typing import Literal

from ..model.azure import roles
from ..model.diagnostics import Diagnostic, not_checked
from ..model.planning.state import name_in_urn
from ..model.values import UNKNOWN
from .model import Access, Finding
from .previews import Preview
from .steps import SECRET, Step, StepState

_ROLE_ASSIGNMENT_TYPE = re.compile(r"azure-native:authorization(/\w+)?:RoleAssignment")
_ACCOUNT_OR_WIDER = re.compile(
    r"/providers/microsoft\.management/managementgroups/[^/]+|/subscriptions/[^/]+(/resourcegroups/[^/]+"
    r"(/providers/microsoft\.storage/storageaccounts/[^/]+(/\w+services/default)?)?)?",
    re.IGNORECASE,
)
"""Matches a management group, a subscription, a resource group, a storage account, or a whole service of an account."""
_WRITE_ROLES = (
    roles.BLOB_CONTRIBUTOR,
    roles.BLOB_OWNER,
    roles.FILE_CONTRIBUTOR,
    roles.QUEUE_CONTRIBUTOR,
    roles.TABLE_CONTRIBUTOR,
    "Contributor",  # This role can list an account's keys.
)
_HIDDEN_VALUES = (SECRET, repr(UNKNOWN))


def is_role_assignment(step: Step) -> bool:
    state = step.new_state or step.old_state
    return bool(state and _ROLE_ASSIGNMENT_TYPE.fullmatch(state.type))


def list_access_changes(preview: Preview) -> Iterator[Access]:
    """Yield each role that is gained or lost. A principal from this stack is shown by its resource's name."""
    names = {str(each.old.outputs.get("principal_id")): each.name for each in preview.resources if each.old}
    for step in preview.other_steps:
        if step.old_state and step.old_state.type.endswith(":UserAssignedIdentity"):
            names.setdefault(str(step.old_state.outputs.get("principalid")), name_in_urn(step.urn))

    for step in filter(is_role_assignment, preview.other_steps):
        old = None if step.op == "create" else step.old_state
        new = None if step.op == "delete" else step.new_state
        keeps_grant = step.op == "update" and old and new and _read_grant(old) == _read_grant(new)
        if keeps_grant or step.op in ("same", "import"):
            continue
        if old and (step.op == "update" or not old.retain_on_delete):
            yield _describe_access(preview.stack, "lose", old, names)
        if new:
            yield _describe_access(preview.stack, "gain", new, names)


def check_access(access: Access) -> Finding | None:
    """Return a finding if a new role can write to a whole storage account or more, or if that cannot be ruled out."""
    if access.action == "lose":
        return None
    scope_is_hidden = access.scope in _HIDDEN_VALUES
    if access.account_wide_write:
        cause = f"This identity gains {access.role} on all of {shorten_scope(access.scope)}."
        diagnostic = Diagnostic("warning", "account-wide-write", cause, "Narrow the scope if it needs less.")
    elif access.role not in roles.ROLE_GUIDS and (scope_is_hidden or _ACCOUNT_OR_WIDER.fullmatch(access.scope)):
        diagnostic = not_checked("account-wide write access", f"the report does not know the role {access.role}")
    elif access.role in _WRITE_ROLES and scope_is_hidden:
        diagnostic = not_checked("account-wide write access", "the scope is secret or not known yet")
    else:
        return None
    return Finding(diagnostic, access.stack, access.principal)


def shorten_scope(scope: str) -> str:
    """Return a short name for a scope, such as `lake/datasets` for a container."""
    segments = scope.strip("/").split("/")
    if noun := {2: "subscription", 4: "group"}.get(len(segments)):
        return f"{noun} {segments[-1]}"
    return "/".join(name for name in segments[7::2] if name != "default") or scope


def _read_grant(state: StepState) -> list[str]:
    """Return the principal's id, the role definition's id and the scope, in lower case."""
    values = [state.inputs.get(key) for key in ("principalid", "roledefinitionid", "scope")]
    return [value.lower().rstrip("/") if isinstance(value, str) else repr(UNKNOWN) for value in values]


def _describe_access(stack: str, action: Literal["gain", "lose"], state: StepState, names: dict[str, str]) -> Access:
    principal, role_id, scope = _read_grant(state)
    if principal in _HIDDEN_VALUES:
        # Name the resources that the id comes from.
        principal = ", ".join(map(name_in_urn, state.property_dependencies.get("principalId") or ())) or principal
    principal = names.get(principal, principal)
    role = roles.role_name(role_id)
    is_wide = role in _WRITE_ROLES and bool(_ACCOUNT_OR_WIDER.fullmatch(scope))
    return Access(stack=stack, action=action, principal=principal, role=role, scope=scope, account_wide_write=is_wide)
