"""Names an identity as the program does: by the component that made it, and not by that component's child."""

import re

from ..model.planning.state import name_in_urn, type_in_urn
from ..model.values import get_path
from .previews import Preview
from .steps import HIDDEN_VALUES, StepState

COMPUTE_IDENTITY = "amlcompute:components:ComputeIdentity"
_TRAINING_CLUSTER = "amlcompute:components:TrainingCluster"
_PERSONAL_INSTANCE = "amlcompute:components:PersonalInstance"
_WORKSPACE_ACCESS = "amlcompute:components:WorkspaceAccess"
_CHILD_SUFFIX = "-identity"
"""A component adds this to its own name for the identity that it makes."""
_PRINCIPAL_OUTPUTS = ("principalid", "objectid", "identity.principalId")
"""Where a managed identity, a Microsoft Entra group and a resource with its own identity have the id."""


def name_resource(urn: str) -> str:
    """Return a resource's name in Pulumi or, for an identity that a component made, the component's name."""
    name = name_in_urn(urn)
    *parents, own_type = _list_types(urn)
    if own_type == COMPUTE_IDENTITY or own_type.endswith(":UserAssignedIdentity"):
        while parents and parents.pop() in (COMPUTE_IDENTITY, _TRAINING_CLUSTER, _PERSONAL_INSTANCE):
            name = name.removesuffix(_CHILD_SUFFIX)
    return name


def find_grant_key(urn: str, assignment: StepState) -> str:
    """Return the key under which a ComputeIdentity made this role assignment, or "" if none made it."""
    # A program may put an assignment of its own, for any principal, under a component.
    prefix = f"{name_in_urn(assignment.parent)}-grant-"
    is_components_own = type_in_urn(assignment.parent) == COMPUTE_IDENTITY and name_in_urn(urn).startswith(prefix)
    return name_in_urn(urn).removeprefix(prefix) if is_components_own else ""


def find_person(urn: str, assignment: StepState) -> str:
    """Return `component/key` if a component made this role assignment for a user or a group, or else ""."""
    if type_in_urn(assignment.parent) not in (_WORKSPACE_ACCESS, _PERSONAL_INSTANCE):
        return ""
    component = name_in_urn(assignment.parent)
    pattern = rf"{re.escape(component)}-(?:group-|user-)?(?P<key>.+)-(?:jobs|blobs|files)"
    match = re.fullmatch(pattern, name_in_urn(urn))
    return f"{component}/{match['key']}" if match else ""


def name_principal(preview: Preview, urn: str, assignment: StepState, principal_id: str) -> str:
    """Return the name of the resource that a role assignment's principal belongs to, or else the principal's id."""
    if find_grant_key(urn, assignment):
        return name_resource(assignment.parent)
    if person := find_person(urn, assignment):
        return person
    if principal_id in HIDDEN_VALUES:
        dependencies = assignment.property_dependencies
        sources = dependencies.get("principal_id") or dependencies.get("principalId") or []
        return ", ".join(map(name_resource, sources)) or principal_id
    for resource in preview.resources:
        if resource.old and resource.old.outputs.get("principal_id") == principal_id:
            return resource.name
    for step in preview.other_steps:
        outputs = step.old_state.outputs if step.old_state and not step.old_state.type.endswith("Assignment") else {}
        if any(get_path(outputs, path) == principal_id for path in _PRINCIPAL_OUTPUTS):
            return name_resource(step.urn)
    return principal_id


def _list_types(urn: str) -> list[str]:
    """Return the types of a resource's ancestors and then its own."""
    return "".join(urn.split("::")[2:3]).split("$")
