"""Lists the roles that a preview's role assignments grant and remove, and warns about access that is too wide."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from ..model.azure import roles
from ..model.diagnostics import Diagnostic, join_with_and, not_checked
from ..model.planning.state import name_in_urn, type_in_urn
from ..model.values import UNKNOWN
from .model import Access, Finding
from .names import find_grant_key, find_person, name_principal
from .previews import Preview
from .steps import HIDDEN_VALUES, Step, StepState

OWN_ROLE_ASSIGNMENT = "pulumi-python:dynamic/amlcompute:RoleAssignment"
_ROLE_ASSIGNMENT_TYPE = re.compile(rf"{OWN_ROLE_ASSIGNMENT}|azure-native:authorization(/\w+)?:RoleAssignment")
_RESOURCE_GROUP_TYPE = re.compile(r"azure-native:resources(/\w+)?:ResourceGroup")
_GROUP_OR_WIDER = re.compile(
    r"/|/providers/microsoft\.management/managementgroups/[^/]+|/subscriptions/[^/]+(/resourcegroups/[^/]+)?"
)
"""Matches the tenant, a management group, a subscription or a resource group."""
_WHOLE_ACCOUNT = re.compile(
    r"/subscriptions/[^/]+/resourcegroups/[^/]+"
    r"/providers/microsoft\.storage/storageaccounts/[^/]+(/\w+services/default)?"
)
"""Matches a storage account, or a whole service of one."""
_WRITE_ROLES = (
    roles.BLOB_CONTRIBUTOR,
    roles.BLOB_OWNER,
    roles.FILE_CONTRIBUTOR,
    roles.QUEUE_CONTRIBUTOR,
    roles.TABLE_CONTRIBUTOR,
    # These two can list an account's keys.
    "Contributor",
    "Owner",
)
_WORKSPACE_GRANTS = {
    "workspace-blobs": roles.BLOB_CONTRIBUTOR,
    "workspace-queues": roles.QUEUE_CONTRIBUTOR,
    "workspace-tables": roles.TABLE_CONTRIBUTOR,
    "workspace-files": roles.FILE_CONTRIBUTOR,
}
"""The keys and the roles of what `workspace_storage` and `workspace_files` grant."""
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_KNOWN_ROLES = (*roles.ROLE_GUIDS, *roles.PRIVILEGED_ROLES)


def is_role_assignment(step: Step) -> bool:
    state = step.new_state or step.old_state
    return bool(state and _ROLE_ASSIGNMENT_TYPE.fullmatch(state.type))


def list_access_changes(preview: Preview) -> Iterator[Access]:
    """Yield each role that is gained or lost. A principal from this stack is shown by its name in the program."""
    steps = list(filter(is_role_assignment, preview.other_steps))
    # This provider revokes nothing that the program still declares, under whatever name.
    before = _list_known_grants(step.old_state for step in steps if step.op != "create")
    after = _list_known_grants([*(step.new_state for step in steps if step.op != "delete"), *preview.external_grants])
    for step in steps:
        old = None if step.op == "create" else step.old_state
        new = None if step.op == "delete" else step.new_state
        keeps_grant = (
            step.op == "update"
            and old
            and new
            and (new.type == OWN_ROLE_ASSIGNMENT or _read_grant(old) == _read_grant(new))
        )
        if keeps_grant or step.op in ("same", "import"):
            continue
        if old and (step.op == "update" or not old.retain_on_delete) and not _is_own_and_among(old, after):
            yield _describe_access(preview, step, "lose", old)
        if new and not _is_own_and_among(new, before):
            yield _describe_access(preview, step, "gain", new)


def _list_known_grants(states: Iterable[StepState | None]) -> list[list[str]]:
    grants = (_read_grant(each) for each in states if each)
    return [grant for grant in grants if set(grant).isdisjoint(HIDDEN_VALUES)]


def _is_own_and_among(state: StepState, grants: list[list[str]]) -> bool:
    return state.type == OWN_ROLE_ASSIGNMENT and _read_grant(state) in grants


def check_access(access: Access) -> Finding | None:
    """Return a finding if a new role is privileged or can write to a whole account, or if that cannot be ruled out."""
    # The roles on the workspace's own storage cannot be narrowed, so a warning about them would have no remedy.
    if access.action == "lose" or access.for_workspace:
        return None
    scope_is_hidden = access.scope in HIDDEN_VALUES
    cause = f"This identity gains {access.role} on all of {describe_scope(access)}."
    if access.scope_from:
        cause += " The exact scope is not known until `pulumi up`, so the report assumes the whole resource group."
    if access.privileged:
        diagnostic = Diagnostic("warning", "privileged-role", cause, "Grant a narrower role, or narrow the scope.")
    elif access.account_wide_write:
        diagnostic = Diagnostic("warning", "account-wide-write", cause, "Narrow the scope if it needs less.")
    elif access.role not in _KNOWN_ROLES and (scope_is_hidden or _is_account_or_wider(access.scope)):
        diagnostic = not_checked("account-wide write access", f"the report does not know the role {access.role}")
    elif access.role in roles.PRIVILEGED_ROLES and scope_is_hidden:
        diagnostic = not_checked(f"how far the role {access.role} reaches", "the scope is secret or not known yet")
    elif access.role in _WRITE_ROLES and scope_is_hidden:
        diagnostic = not_checked("account-wide write access", "the scope is secret or not known yet")
    else:
        return None
    return Finding(diagnostic, access.stack, name_identity(access))


def check_deleted_scopes(preview: Preview) -> Iterator[Finding]:
    """Warn about each role assignment that stays in the program while the run deletes its scope."""
    deleted = [step for step in preview.other_steps if step.op == "delete" and not is_role_assignment(step)]
    for step in filter(is_role_assignment, preview.other_steps):
        if step.op not in ("same", "update") or not (state := step.new_state or step.old_state):
            continue
        _, role, scope = _read_grant(state)
        for holder in deleted:
            old = holder.old_state
            if old and old.id and not old.retain_on_delete and roles.scope_contains(old.id, scope):
                cause = (
                    f"The program still grants {role} on {shorten_scope(scope)}, but this run deletes "
                    f"{name_in_urn(holder.urn)!r}. Azure deletes the role with it, and jobs that use it will fail."
                )
                remedy = "Remove the grant first, in a separate run. That run is refused while jobs need the role."
                yield Finding(
                    Diagnostic("warning", "scope-deleted", cause, remedy), preview.stack, name_in_urn(step.urn)
                )
                break


def name_identity(access: Access) -> str:
    """Return the principal's name. For a principal that is only an id, return the role assignment's name."""
    has_no_name = access.principal in HIDDEN_VALUES or _GUID.fullmatch(access.principal)
    return access.assignment if has_no_name else access.principal


def describe_scope(access: Access) -> str:
    """Return a short name for the scope of a wide role. One that is not known yet comes from a resource group."""
    return f"group {join_with_and(access.scope_from)}" if access.scope_from else shorten_scope(access.scope)


def shorten_scope(scope: str) -> str:
    """Return a short name for a scope, such as `lake/datasets` for a container."""
    if scope == "/":
        return "the tenant"
    segments = scope.strip("/").split("/")
    if segments[:3] == ["providers", "microsoft.management", "managementgroups"]:
        return f"management group {segments[-1]}"
    if noun := {2: "subscription", 4: "group"}.get(len(segments)):
        return f"{noun} {segments[-1]}"
    return "/".join(name for name in segments[7::2] if name != "default") or scope


def _is_account_or_wider(scope: str) -> bool:
    return bool(_GROUP_OR_WIDER.fullmatch(scope) or _WHOLE_ACCOUNT.fullmatch(scope))


def _read_grant(state: StepState) -> list[str]:
    """Return the principal's id and the scope in lower case, and between them the role's name or else its GUID."""
    keys = ("principal_id", "role", "scope") if "role" in state.inputs else ("principalid", "roledefinitionid", "scope")
    values = [state.inputs.get(key) for key in keys]
    principal, role, scope = (value if isinstance(value, str) else repr(UNKNOWN) for value in values)
    scope = scope.lower()
    if scope not in HIDDEN_VALUES:
        # azure-native also accepts a scope without its first slash.
        scope = f"/{scope.strip('/')}"
    return [principal.lower(), roles.role_name(role), scope]


def _is_for_workspace(preview: Preview, step: Step, state: StepState, role: str) -> bool:
    if find_person(step.urn, state):
        return role in (roles.BLOB_CONTRIBUTOR, roles.FILE_CONTRIBUTOR)
    if _WORKSPACE_GRANTS.get(find_grant_key(step.urn, state)) != role:
        return False
    # A program can give an entry of `storage` the same key and role, but that entry comes without the role on queues.
    queues = step.urn.removesuffix("blobs") + "queues"
    return role != roles.BLOB_CONTRIBUTOR or any(each.urn == queues for each in preview.other_steps)


def _describe_access(preview: Preview, step: Step, action: Literal["gain", "lose"], state: StepState) -> Access:
    principal_id, role, scope = _read_grant(state)
    sources = (state.property_dependencies.get("scope") or []) if scope == repr(UNKNOWN) else []
    is_new_group = len(sources) == 1 and _RESOURCE_GROUP_TYPE.fullmatch(type_in_urn(sources[0]))
    return Access(
        stack=preview.stack,
        action=action,
        principal=name_principal(preview, step.urn, state, principal_id),
        object_id=principal_id if find_person(step.urn, state) else "",
        assignment=name_in_urn(step.urn),
        role=role,
        scope=scope,
        scope_from=sorted(map(name_in_urn, sources)),
        for_workspace=_is_for_workspace(preview, step, state, role),
        account_wide_write=role in _WRITE_ROLES and bool(is_new_group or _is_account_or_wider(scope)),
        privileged=role in roles.PRIVILEGED_ROLES and bool(is_new_group or _GROUP_OR_WIDER.fullmatch(scope)),
        drift=step.undoes_drift,
    )
