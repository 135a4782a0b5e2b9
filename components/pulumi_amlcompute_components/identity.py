"""The ComputeIdentity component."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import pulumi
from pulumi import Input, Output

from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure.roles import (
    ACR_PULL,
    BLOB_CONTRIBUTOR,
    FILE_CONTRIBUTOR,
    QUEUE_CONTRIBUTOR,
    TABLE_CONTRIBUTOR,
)

from .access import Assignment, Assignments, Grant, StorageAccess, assignment_name, described, role_definition_id
from .lookups import Lookups
from .validation import Arguments, group_of

if TYPE_CHECKING:
    from pulumi_azure_native.authorization import RoleAssignment

_WORKSPACE_ROLES = {
    "workspace_storage": {"blobs": BLOB_CONTRIBUTOR, "queues": QUEUE_CONTRIBUTOR, "tables": TABLE_CONTRIBUTOR},
    "workspace_files": {"files": FILE_CONTRIBUTOR},
}


class ComputeIdentity(pulumi.ComponentResource):
    """A user-assigned identity, made here or given as `identity_id`, and its role assignments.

    See docs/components.md. Raises `pulumi.RunError` for bad arguments.
    """

    identity_id: Output[str]
    """Whatever uses this is created after the grants, and deleted before them."""
    principal_id: Output[str]
    client_id: Output[str]
    required_grants: Output[list[dict[str, Any]]]
    """Every grant, with the `az` command that makes it."""

    def __init__(
        self,
        name: str,
        *,
        workspace_id: Input[str],
        storage: Mapping[str, StorageAccess] | None = None,
        roles: Mapping[str, Grant] | None = None,
        workspace_storage: bool = False,
        workspace_files: bool = False,
        registry_id: Input[str] | None = None,
        identity_id: Input[str] | None = None,
        grants: Literal["create", "external"] = "create",
        identity_name: Input[str] | None = None,
        resource_group_name: Input[str] | None = None,
        location: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        arguments = Arguments("ComputeIdentity", name)
        workspace_id = arguments.id("workspace_id", workspace_id, ids.WORKSPACE)
        if grants not in ("create", "external"):
            arguments.reject("grants", f"{grants!r} is not allowed; use 'create' or 'external'")
        if identity_id is not None:
            identity_id = arguments.id("identity_id", identity_id, ids.IDENTITY)
            if any(each is not None for each in (identity_name, resource_group_name, location, tags)):
                text = "names an existing identity; remove identity_name, resource_group_name, location and tags"
                arguments.reject("identity_id", text)
        wanted = Assignments(arguments, all_external=grants == "external")
        wanted.add_storage(storage)
        wanted.add_roles(roles)
        if registry_id is not None:
            registry = arguments.id("registry_id", registry_id, "Microsoft.ContainerRegistry/registries")
            wanted.add("registry", "registry_id", registry, ACR_PULL, sources=(registry_id, None))
        switches = {"workspace_storage": workspace_storage, "workspace_files": workspace_files}
        for switch, on in switches.items():
            arguments.switch(switch, on)
        arguments.raise_problems()

        super().__init__("amlcompute:components:ComputeIdentity", name, None, opts)
        lookups = Lookups(self, arguments, opts)
        workspace = cache(lambda: lookups.workspace(workspace_id))
        for switch in filter(switches.get, switches):
            account = arguments.checked(switch, workspace().storage_account, _storage_account)
            for part, role in _WORKSPACE_ROLES[switch].items():
                wanted.add(f"workspace-{part}", switch, account, role)
            arguments.raise_problems()

        if identity_id is None:
            from pulumi_azure_native.managedidentity import UserAssignedIdentity

            made = UserAssignedIdentity(
                f"{name}-identity",
                resource_name_=identity_name,
                resource_group_name=group_of(workspace_id) if resource_group_name is None else resource_group_name,
                location=workspace().location if location is None else location,
                tags=tags,
                opts=pulumi.ResourceOptions(parent=self),
            )
            identity_id = made.id
            identity: Output[Any] = Output.from_input(made.urn).apply(lambda _: _lasting_ids(made, lookups))
        else:
            identity = lookups.identity(identity_id)
        self.principal_id, self.client_id = identity.principal_id, identity.client_id

        # Not annotated on the class, where Pulumi would evaluate the name. External grants have no entry.
        self.assignments: dict[str, RoleAssignment] = {
            key: self._assign(f"{name}-grant-{key}", each) for key, each in wanted.items() if not each.external
        }
        self.identity_id = Output.all(identity_id, *(each.urn for each in self.assignments.values()))[0]
        self.required_grants = Output.all(self.principal_id, *(each.scope for each in wanted.values())).apply(
            lambda known: [
                described(key, scope, known[0], wanted[key]) for key, scope in zip(wanted, known[1:], strict=True)
            ]
        )
        self.register_outputs(
            {key: getattr(self, key) for key in ("identity_id", "principal_id", "client_id", "required_grants")}
        )

    def _assign(self, name: str, grant: Assignment) -> "RoleAssignment":
        from pulumi_azure_native.authorization import RoleAssignment

        return RoleAssignment(
            name,
            scope=grant.scope,
            principal_id=self.principal_id,
            # The SDK's default is User, with which a new identity is "not found" until the directory catches up.
            principal_type="ServicePrincipal",
            role_definition_id=grant.scope.apply(lambda scope: role_definition_id(scope, grant.role_guid)),
            role_assignment_name=Output.all(grant.scope, self.principal_id).apply(
                lambda known: assignment_name(known[0], known[1], grant.role_guid)
            ),
            # azure-native deletes first when a resource is named explicitly, which would cut off running jobs.
            opts=pulumi.ResourceOptions(parent=self, delete_before_replace=False),
        )


def _storage_account(account_id: str | None) -> str:
    if not account_id:
        raise ValueError("the workspace names no storage account; grant the roles with storage and roles instead")
    return account_id


async def _lasting_ids(made: Any, lookups: Lookups) -> Output[Any]:
    """While an update of the identity is previewed its principal is unknown, and every grant would look replaced."""
    if await made.id.is_known() and not await made.principal_id.is_known():
        return lookups.identity(made.id)
    return Output.from_input(made)
