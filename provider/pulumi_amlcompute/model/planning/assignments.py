"""Names role assignments, and decides whose they are. The names and the mark are stored formats."""

import re
import shlex
import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..azure.roles import includes, role_key, scope_contains
from ..azure.storage import RoleAssignment
from ..diagnostics import Diagnostic
from ..settings import Settings
from ..values import UNKNOWN, Values, is_known
from .state import ResourceMetadata, name_in_urn

AUTHORIZATION = "providers/Microsoft.Authorization"
DERIVED_NAMES = ("name", "role_definition_id")
"""The outputs that follow from the arguments. They are stored with the inputs, so that a preview knows them."""

EXISTS_REMEDY = (
    "If you renamed the resource, give it an alias to its old name. Otherwise remove it, or mark the grant "
    "external=True. If the grant comes from registry_id or workspace_storage, first list it in roles, where it can be "
    "marked. For a person's or a group's role, remove the entry from the WorkspaceAccess, or remove user_storage."
)
_MARK_PREFIX = "amlcompute-owner=1:"


def assignment_name(values: Values) -> str:
    """Return the GUID that names a role assignment. It is always the same for one scope, principal and role."""
    role = role_key(values.get("role_definition_id") or values["role"])
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{values['scope']}|{values['principal_id']}|{role}".lower()))


def role_definition_id(scope: str, role_guid: str) -> str:
    """Return the role's ARM id in the scope's own subscription."""
    return f"/subscriptions/{scope.split('/')[2]}/{AUTHORIZATION}/roleDefinitions/{role_guid}"


def with_derived_values(values: Values, role_guid: Any) -> Values:
    """Add the role definition's id and the role assignment's name, each of which may be unknown."""
    derived: Values = dict.fromkeys(DERIVED_NAMES, UNKNOWN)
    if is_known(values["scope"], role_guid):
        derived["role_definition_id"] = role_definition_id(values["scope"], role_guid)
        if is_known(values["principal_id"]):
            derived["name"] = assignment_name(values | derived)
    return values | derived


def assignment_id(values: Values) -> str:
    return f"{values['scope']}/{AUTHORIZATION}/roleAssignments/{values['name']}"


def describe_owner(mark: str) -> str:
    """Return the description for a role assignment. It holds the mark, because a role assignment has no tags."""
    return f"Managed by Pulumi. {_MARK_PREFIX}{mark}"


def find_mark(description: str) -> str:
    """Return the mark in a role assignment's description, or an empty string."""
    match = re.search(rf"{_MARK_PREFIX}(\w+)", description)
    return match[1] if match else ""


def is_made_by_a_stack(live: RoleAssignment) -> bool:
    """A role assignment that an earlier release made through azure-native has no mark, but has the derived name."""
    return bool(find_mark(live.description)) or live.name == assignment_name(live.as_values())


def claim(name: str, mark: str) -> str:
    """Return the word that stands for one role assignment, with this mark, in `ResourceMetadata.claims`."""
    return f"{name}:{mark}"


def list_claims(saved: Mapping[str, Any]) -> list[str]:
    """Return the claims in a resource's saved outputs.

    Its earlier claims count too, because Pulumi does not show a program the resources that wait to be deleted.
    """
    return [claim(saved["name"], saved.get("__mark", "")), *saved.get("__claims", "").split()]


def refuse_unless_ours(
    meta: ResourceMetadata, existing: RoleAssignment, stack_mark: str, settings: Settings
) -> Iterator[Diagnostic]:
    """Yield an error if a create may not take the role assignment that has its id."""
    mark = find_mark(existing.description)
    name = name_in_urn(meta.urn)
    is_marked_ours = mark != "" and mark == meta.owning_stack + stack_mark
    is_in_state = claim(existing.name, mark) in meta.claims.split()
    if is_marked_ours or is_in_state or name.lower() in settings.take:
        return
    cause = f"The role assignment {existing.name} exists already, and is not marked as this stack's."
    remedy = f"{EXISTS_REMEDY} To take it from another stack, run once with AMLCOMPUTE_TAKE={shlex.quote(name)}."
    if not mark:
        remedy = (
            f"If you have just upgraded pulumi-amlcompute, first run `pulumi up` with the grants unchanged. {remedy}"
        )
    yield Diagnostic("error", "grant-exists", cause, remedy)


def is_included_in_another(grant: Values, others: Iterable[Values]) -> bool:
    """Return whether one of the others allows all that this grant does, so that no job loses anything without it."""
    return any(
        is_known(each["role"], each["scope"], each["principal_id"])
        and includes(each["role"], grant.get("role_definition_id") or grant["role"])
        and scope_contains(each["scope"], grant["scope"])
        # A group can lose a member, so its role does not count.
        and each["principal_id"].lower() == grant["principal_id"].lower()
        for each in others
    )
