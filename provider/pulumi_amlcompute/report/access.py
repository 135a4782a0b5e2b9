"""The access that role assignments give and take."""

import re
from collections.abc import Iterator

from ..model.azure import roles
from ..model.values import UNKNOWN
from .model import Access, Remark, not_checked
from .previews import Preview
from .steps import SECRET, Step, StepState, name_in

_ASSIGNMENT = re.compile(r"azure-native:authorization(/\w+)?:RoleAssignment")
_WHOLE_ACCOUNTS = re.compile(
    r"/providers/microsoft\.management/managementgroups/[^/]+|/subscriptions/[^/]+(/resourcegroups/[^/]+"
    r"(/providers/microsoft\.storage/storageaccounts/[^/]+(/\w+services/default)?)?)?",
    re.IGNORECASE,
)
_WRITERS = (
    roles.BLOB_CONTRIBUTOR,
    roles.BLOB_OWNER,
    roles.FILE_CONTRIBUTOR,
    roles.QUEUE_CONTRIBUTOR,
    roles.TABLE_CONTRIBUTOR,
    "Contributor",  # It can list an account's keys.
)
_HIDDEN = (SECRET, repr(UNKNOWN))


def is_assignment(step: Step) -> bool:
    state = step.new_state or step.old_state
    return bool(state and _ASSIGNMENT.fullmatch(state.type))


def access_in(preview: Preview) -> Iterator[Access]:
    holders = {
        str(step.old_state.outputs.get("principalid")): name_in(step.urn)
        for step in preview.others
        if step.old_state and step.old_state.type.endswith(":UserAssignedIdentity")
    }
    holders |= {str(each.old.outputs.get("principal_id")): each.name for each in preview.resources if each.old}
    for step in filter(is_assignment, preview.others):
        old = None if step.op == "create" else step.old_state
        new = None if step.op == "delete" else step.new_state
        if step.op in ("same", "import") or (old and new and _grant(old) == _grant(new) and step.op == "update"):
            continue
        if old and not (old.retain_on_delete and step.op != "update"):
            yield _access(preview.stack, old, holders, gained=False)
        if new:
            yield _access(preview.stack, new, holders, gained=True)


def remarks_on_access(access: Access) -> Iterator[Remark]:
    stack, name = access.stack, access.principal
    if access.action == "lose":
        return
    if access.account_wide_write:
        text = f"It gains {access.role} on all of {place(access.scope)}. Narrow the scope if it needs less."
        yield Remark(level="warning", rule="account-wide-write", stack=stack, name=name, text=text)
    elif access.role not in roles.ROLE_GUIDS and (access.scope in _HIDDEN or _WHOLE_ACCOUNTS.fullmatch(access.scope)):
        yield not_checked("account-wide write", f"the role {access.role} is not known here", stack, name)
    elif access.role in _WRITERS and access.scope in _HIDDEN:
        yield not_checked("account-wide write", "the scope is secret or not known yet", stack, name)


def place(scope: str) -> str:
    """Return a short name for a scope, such as `lake/datasets`."""
    steps = scope.strip("/").split("/")
    if len(steps) <= 4:
        return " ".join({2: ("subscription", steps[-1]), 4: ("group", steps[-1])}.get(len(steps), (scope,)))
    return "/".join(name for name in steps[7::2] if name != "default") or scope


def _grant(state: StepState) -> tuple[str, ...]:
    values = (state.inputs.get(key, UNKNOWN) for key in ("principalid", "roledefinitionid", "scope"))
    return tuple(value.lower().rstrip("/") if isinstance(value, str) else repr(UNKNOWN) for value in values)


def _access(stack: str, state: StepState, holders: dict[str, str], gained: bool) -> Access:
    principal, definition, scope = _grant(state)
    if principal in _HIDDEN:
        principal = ", ".join(map(name_in, state.property_dependencies.get("principalId") or ())) or principal
    role = roles.role_name(definition)
    return Access(
        stack=stack,
        action="gain" if gained else "lose",
        principal=holders.get(principal, principal),
        role=role,
        scope=scope,
        account_wide_write=role in _WRITERS and bool(_WHOLE_ACCOUNTS.fullmatch(scope)),
    )
