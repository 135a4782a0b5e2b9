"""Puts role assignments and custom roles into the emulator."""

import uuid

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure.roles import role_key
from pulumi_amlcompute.model.planning.assignments import role_definition_id


def add_assignment(world, principal_id, role, scope, name=None, **properties):
    """Store a role assignment as someone else would make it. `role` is a common role's name, or a GUID."""
    definition = role_definition_id(seed.GROUP, role_key(role))
    path = f"{scope}/providers/Microsoft.Authorization/roleAssignments/{name or uuid.uuid4()}"
    return world.add(path, scope=scope, principalId=principal_id, roleDefinitionId=definition, **properties)


def add_custom_role(world, name, **permissions):
    """Store a role definition, and return its GUID."""
    guid = str(uuid.uuid4())
    world.add(role_definition_id(seed.GROUP, guid), roleName=name, permissions=[permissions])
    return guid
