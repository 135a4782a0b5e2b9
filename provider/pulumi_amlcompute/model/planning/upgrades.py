"""Opens state that an earlier release wrote.

A change to the stored keys needs a step in `UPGRADE_STEPS`. A new argument needs none: state records which arguments it
knows, and any other one counts as not read yet.
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..diagnostics import AmlComputeError
from ..values import Json
from .omitted_defaults import omit_defaults
from .secrets import SECRET_FROM_AZURE, is_secret

MAY_SHOW_SECRET = "__may_show_secret"


def _note_plain_secrets(properties: Json) -> Json:
    """Format 1 could hold an overridden secret, or a script from Azure, in plain text.

    The provider cannot see whether a stored value is encrypted.
    """
    overrides = properties.get("__overruled", {})
    has_secret = any(overrides[name] for name in overrides if is_secret(name, properties.get("__secrets", ())))
    if has_secret or SECRET_FROM_AZURE.intersection(overrides):
        return {**properties, MAY_SHOW_SECRET: True}
    return properties


_AZURE_NATIVE_NAMES = {
    "scope": "scope",
    "principalId": "principal_id",
    "principalType": "principal_type",
    "roleDefinitionId": "role_definition_id",
    "roleAssignmentName": "name",
    "name": "name",
}


def _from_azure_native(properties: Mapping[str, Any]) -> Json:
    """Convert the inputs or the outputs of azure-native's role assignment, which an alias hands to this provider."""
    values = {ours: properties[theirs] for theirs, ours in _AZURE_NATIVE_NAMES.items() if properties.get(theirs)}
    # azure-native also accepts a scope without its first slash.
    scope = f"/{values['scope'].strip('/')}"
    return {**values, "scope": scope, "role": values["role_definition_id"], "__kind": "RoleAssignment"}


# Format 3 only omits values. Its number keeps an older release from reading an omitted value as "not set".
UPGRADE_STEPS: list[Callable[[Json], Json]] = [_note_plain_secrets, omit_defaults]
"""Pure functions, each from one format to the next, starting at format 1. They get both inputs and outputs."""

_WORKSPACE = "workspace_id resource_group_name workspace_name subscription_id"
_COMPUTE = f"{_WORKSPACE} compute_name identity_type identity_ids tags description adopt"
_MACHINES = f"""{_COMPUTE} vm_size subnet_id vnet_name subnet_name vnet_resourcegroup_name enable_node_public_ip
    remote_login_port_public_access admin_user_ssh_key"""
_FIRST_RELEASE = {
    "AmlCompute": f"""{_MACHINES} vm_priority min_nodes max_nodes idle_seconds_before_scaledown admin_username
        admin_user_password disable_local_auth location os_type wait_for_min_nodes""",
    "ComputeInstance": f"""{_MACHINES} idle_minutes_before_shutdown schedules setup_scripts assigned_user_object_id
        assigned_user_tenant_id""",
    "AttachedCompute": f"""{_COMPUTE} resource_id namespace admin_username admin_user_password admin_user_private_key
        ssh_port databricks_access_token databricks_workspace_url data_lake_store_account_name""",
    "WorkspaceQuota": f"{_WORKSPACE} limits",
}
FIRST_RELEASE_ARGUMENTS = {kind: frozenset(names.split()) for kind, names in _FIRST_RELEASE.items()}
"""The arguments that all state knows, by kind of resource. This records a past release, so it is never edited."""


def current_format() -> int:
    return 1 + len(UPGRADE_STEPS)


def upgrade(properties: Mapping[str, Any]) -> Json:
    """Return a resource's inputs or outputs in the current format. Raise if a newer release wrote them."""
    if "roleDefinitionId" in properties:
        properties = _from_azure_native(properties)
    stored_format = properties.get("__version", 1)
    if stored_format > current_format():
        raise AmlComputeError(
            f"The resource's state has format {stored_format}, but this release of pulumi-amlcompute reads only "
            f"formats up to {current_format()}. Nothing was changed.",
            "Upgrade pulumi-amlcompute.",
            code="state-too-new",
        )
    upgraded = dict(properties)
    for step in UPGRADE_STEPS[stored_format - 1 :]:
        upgraded = step(upgraded)
    return {**upgraded, "__version": current_format()}
