"""The ComputeIdentity component: a user-assigned managed identity and its role assignments."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal

import pulumi
from pulumi import Input, Output

from pulumi_amlcompute import RoleAssignment
from pulumi_amlcompute._component_support import (
    DynamicProvider,
    ExternalGrant,
    built_in_roles,
    check_program,
    conflicting_arguments,
    declare_grant,
    ids,
    with_azure_provider,
)

from .access import Assignment, Assignments, Grant, RequiredGrant, StorageAccess, describe_grant
from .collisions import check_identity_is_new
from .datastores import Datastores
from .lookups import Lookups, get_workspace_storage, resource_group_in
from .validation import Validator

_EARLIER_TYPE = pulumi.Alias(type_="azure-native:authorization:RoleAssignment")
"""State from earlier releases holds the role assignments as azure-native's."""

# The roles that each of two arguments grants on the workspace's storage account, by the key of the grant.
_WORKSPACE_ROLES = {
    "workspace_storage": {
        "workspace-blobs": built_in_roles.BLOB_CONTRIBUTOR,
        "workspace-queues": built_in_roles.QUEUE_CONTRIBUTOR,
        "workspace-tables": built_in_roles.TABLE_CONTRIBUTOR,
    },
    "workspace_files": {"workspace-files": built_in_roles.FILE_CONTRIBUTOR},
}


class ComputeIdentity(pulumi.ComponentResource):
    """A user-assigned managed identity for Azure Machine Learning compute, with its role assignments.

    The component creates the identity, unless `identity_id` names an existing one. A new role assignment can take up
    to 10 minutes to work. A change that takes access away from a busy compute follows the `whenBusy` setting.
    """

    identity_id: Output[str]
    """The identity's ARM id. A resource that uses it is created after the role assignments, and deleted before them."""
    principal_id: Output[str]
    client_id: Output[str]
    assignments: dict[str, RoleAssignment]
    """The role assignments by key. An external grant has none."""
    required_grants: Output[list[RequiredGrant]]
    """Every grant, including the external ones, with the `az` command that creates it."""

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
        """Declare the identity and its role assignments.

        Args:
            name: The name of the component in the Pulumi stack. Required.
            workspace_id: The workspace's ARM id, which gives the identity's default resource group and region.
                Required. A change replaces the identity if it changes one of those defaults.
            storage: Access to blobs, as `StorageAccess` objects under keys of your choice. Default: none. A change of
                an entry creates the new role assignment before it deletes the old one.
            roles: Any other roles, as `Grant` objects under keys of your choice. Default: none. A change works as for
                `storage`.
            workspace_storage: Whether to grant Storage Blob, Queue and Table Data Contributor on the workspace's
                storage account. Jobs need these when account keys are turned off. Default: `False`. A change creates
                or deletes the role assignments.
            workspace_files: Whether to grant Storage File Data Privileged Contributor on the workspace's storage
                account. An instance needs this to mount its notebooks when account keys are turned off. Default:
                `False`. A change creates or deletes the role assignment.
            registry_id: The ARM id of a container registry on which to grant AcrPull. A registry in attribute-based
                mode ignores that role, so grant Container Registry Repository Reader in `roles` there. Default: none.
                A change replaces the role assignment.
            identity_id: The ARM id of an existing identity to use. Default: a new identity. A change replaces every
                role assignment.
            grants: Who creates the role assignments. Choices: `create`, or `external` to create none and only list
                them in `required_grants`. Default: `create`. A change to `external` leaves the role assignments in
                Azure, and this stack no longer manages them.
            identity_name: The name of the new identity in Azure. Default: the component's name with a random suffix.
                A change creates the new identity before it deletes the old one.
            resource_group_name: The resource group of the new identity. Default: the workspace's resource group. A
                change replaces the identity.
            location: The region of the new identity. Default: the workspace's region. A change replaces the identity,
                so `identity_name`, if given, must change too.
            tags: The Azure tags of the new identity. Default: none. A change is made in place.
            opts: Pulumi's resource options.

        Raises:
            pulumi.RunError: An argument is invalid. The error lists every problem.
        """
        check_program()
        validator = Validator("ComputeIdentity", name)
        workspace_id = validator.check_id("workspace_id", workspace_id, ids.WORKSPACE)
        validator.check_choice("grants", grants, ("create", "external"))
        if identity_id is not None:
            identity_id = validator.check_id("identity_id", identity_id, ids.IDENTITY)
            if any(each is not None for each in (identity_name, resource_group_name, location, tags)):
                cause = "An existing identity cannot be combined with the settings for a new one."
                remedy = "Remove identity_name, resource_group_name, location and tags."
                validator.add(conflicting_arguments(["identity_id"], cause, remedy))
        wanted = Assignments(validator, all_external=grants == "external")
        wanted.add_storage(storage)
        wanted.add_roles(roles)
        if registry_id is not None:
            registry = validator.check_id("registry_id", registry_id, "Microsoft.ContainerRegistry/registries")
            wanted.add("registry", "registry_id", registry, built_in_roles.ACR_PULL, scope_inputs=(registry_id, None))
        flags = {"workspace_storage": workspace_storage, "workspace_files": workspace_files}
        enabled_flags = [argument for argument, value in flags.items() if validator.check_bool(argument, value)]
        validator.raise_problems()

        super().__init__("amlcompute:components:ComputeIdentity", name, None, with_azure_provider(opts))
        lookups = Lookups(self, validator, opts)
        get_workspace = cache(lambda: lookups.get_workspace(workspace_id))
        remedy = "Grant access with storage or roles instead."
        for argument in enabled_flags:
            account = get_workspace_storage(validator, argument, get_workspace(), remedy)
            for key, role in _WORKSPACE_ROLES[argument].items():
                wanted.add(key, argument, account, role)
            validator.raise_problems()

        if identity_id is None:
            from pulumi_azure_native.managedidentity import UserAssignedIdentity

            if resource_group_name is None:
                resource_group_name = resource_group_in(workspace_id)
            created = UserAssignedIdentity(
                f"{name}-identity",
                resource_name_=identity_name,
                resource_group_name=resource_group_name,
                location=get_workspace().location if location is None else location,
                tags=tags,
                # azure-native deletes first when a resource is named explicitly, which would cut off running jobs.
                opts=pulumi.ResourceOptions(parent=self, delete_before_replace=False),
            )
            if identity_name is not None:
                check_identity_is_new(self, validator, created, resource_group_name, identity_name)
            identity_id = created.id
            identity: Output[Any] = Output.from_input(created.urn).apply(lambda _: _with_known_ids(created, lookups))
        else:
            identity = lookups.get_identity(identity_id)
        self.principal_id = identity.principal_id
        self.client_id = identity.client_id

        datastore_types: dict[str, Output[str | None]] = {}
        if wanted.datastores:
            datastores = Datastores(self, validator, lookups, workspace_id, get_workspace())
            datastore_types = {key: datastores.declare(each) for key, each in wanted.datastores.items()}
        children = {
            key: self._declare(name, key, each, datastore_types.get(key), workspace_id, opts)
            for key, each in wanted.items()
        }
        self.assignments = {key: each for key, each in children.items() if isinstance(each, RoleAssignment)}
        # Whatever uses this output depends on every role assignment, which is also how a compute finds its grants.
        urns = [each.urn for each in children.values()]
        self.identity_id = Output.all(identity_id, *urns, *datastore_types.values())[0]
        self.required_grants = _describe_grants(self.principal_id, wanted)
        outputs = ("identity_id", "principal_id", "client_id", "required_grants")
        self.register_outputs({key: getattr(self, key) for key in outputs})

    def _declare(
        self,
        component_name: str,
        key: str,
        grant: Assignment,
        datastore_type: Output[str | None] | None,
        workspace_id: Input[str],
        opts: pulumi.ResourceOptions | None,
    ) -> pulumi.CustomResource:
        name = f"{component_name}-grant-{key}"
        arguments: dict[str, Any] = {"scope": grant.scope, "role": grant.role, "principal_id": self.principal_id}
        child: pulumi.CustomResource
        if grant.external:
            child = ExternalGrant(DynamicProvider(), f"{component_name}-external-{key}", arguments, parent=self)
            role = grant.role.apply(built_in_roles.role_key)
        else:
            child_opts = pulumi.ResourceOptions(parent=self, aliases=[_EARLIER_TYPE])
            assignment = RoleAssignment(
                name, workspace_id=workspace_id, principal_type="ServicePrincipal", opts=child_opts, **arguments
            )
            role = grant.role.apply(lambda known: built_in_roles.find_guid(known) or _role_guid_of(assignment))
            child = assignment
        declare_grant(
            child,
            name,
            argument=grant.label,
            principal_id=self.principal_id,
            role=role,
            scope=grant.scope,
            datastore_type=datastore_type,
            opts=opts,
        )
        return child


def _role_guid_of(assignment: RoleAssignment) -> Output[str]:
    """Return the GUID that the provider found for a role's name. A unit test's mocks may give none."""
    return assignment.role_definition_id.apply(lambda found: built_in_roles.role_key(found or ""))


def _describe_grants(principal_id: Output[str], wanted: Assignments) -> Output[list[RequiredGrant]]:
    def describe(key: str, grant: Assignment) -> Output[RequiredGrant]:
        values = Output.all(principal_id=principal_id, scope=grant.scope, role=grant.role)
        return values.apply(lambda known: describe_grant(key, external=grant.external, **known))

    grants: list[Any] = [describe(key, grant) for key, grant in wanted.items()]
    return Output.from_input(grants)


async def _with_known_ids(identity: Any, lookups: Lookups) -> Output[Any]:
    """Return the identity, or read it from Azure if a previewed update has made its principal id unknown.

    With an unknown principal id, the preview would show every role assignment as replaced.
    """
    if await identity.id.is_known() and not await identity.principal_id.is_known():
        return lookups.get_identity(identity.id)
    return Output.from_input(identity)
