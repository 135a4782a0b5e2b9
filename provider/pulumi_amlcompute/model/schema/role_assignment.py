"""The arguments of a role assignment."""

import re
from typing import Annotated

from pydantic import AfterValidator

from ..azure.roles import find_guid, role_key
from ..diagnostics import InvalidValue
from ..ids import GUID
from ..values import Values
from .arguments import Change, argument, ignore_case
from .compute import WorkspaceResourceSpec
from .validators import matching, one_of

# A dot segment would change the URL.
_SEGMENT = r"(?!\.\.?(?:/|$))[^/?#]+"
_SCOPE = re.compile(rf"/subscriptions/[\w-]+(/{_SEGMENT}/{_SEGMENT})*/?", re.IGNORECASE)


def check_scope(scope: object) -> str:
    if not isinstance(scope, str) or not _SCOPE.fullmatch(scope):
        remedy = "Use the ARM id of a subscription, a resource group or a resource."
        raise InvalidValue(f"The value {scope!r} is not a scope.", remedy)
    return scope.rstrip("/")


def check_role(role: object) -> str:
    """A role's name may contain a slash, but only an id starts with one."""
    if not isinstance(role, str) or not role.strip() or (role.startswith("/") and find_guid(role) is None):
        raise InvalidValue(f"The value {role!r} is not a role.", "Use a role's name, its GUID or its full id.")
    return role


def is_for_people(values: Values) -> bool:
    """Return whether a role assignment is for a user or a group. No compute has such a principal as its identity."""
    return values.get("principal_type") in ("User", "Group")


class RoleAssignmentSpec(WorkspaceResourceSpec):
    """An Azure role assignment that is not revoked while a busy compute of the workspace holds its principal.

    A replacement creates the new role assignment before it deletes the old one.
    """

    kind = "RoleAssignment"
    noun = "role assignment"

    scope: Annotated[str, AfterValidator(check_scope)] = argument(
        Change.FIXED,
        "The ARM id of the subscription, the resource group or the resource on which the role applies.",
        default=...,
        normalize=ignore_case,
    )
    role: Annotated[str, AfterValidator(check_role)] = argument(
        Change.FIXED,
        "The name, the GUID or the full id of a built-in or custom role.",
        default=...,
        normalize=role_key,
        other_names=("role_definition_id", "role_definition_name"),
    )
    principal_id: Annotated[str, matching(GUID, "Use the principal's object id, which is a GUID.")] = argument(
        Change.FIXED,
        "The object id of the managed identity, the user or the group that gets the role.",
        default=...,
        normalize=ignore_case,
    )
    principal_type: Annotated[str | None, one_of("ServicePrincipal", "User", "Group")] = argument(
        Change.NEVER,
        "The type of the principal. A managed identity is a `ServicePrincipal`. Without the type, a new principal gets "
        "its role only once Microsoft Entra ID has replicated it.",
    )
