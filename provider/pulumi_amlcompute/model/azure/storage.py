"""The parts of Azure's datastores, storage, registries, private endpoints, identities and roles that the rules use."""

from typing import Annotated

from pydantic import PlainValidator

from .. import ids
from .network_resources import Lowercase, Region
from .responses import AzureModel, NullableModel, at, known_words

_SERVICES = {"AzureBlob": "blob", "AzureDataLakeGen2": "dfs", "AzureFile": "file"}
SYSTEM_DATASTORES = ("workspaceblobstore", "workspaceartifactstore", "workspacefilestore", "workspaceworkingdirectory")


class Datastore(AzureModel):
    name: str
    datastore_type: str = at("properties.datastoreType")
    account_name: Lowercase = at("properties.accountName", "")
    container_name: str | None = at("properties.containerName", None)
    filesystem: str | None = at("properties.filesystem", None)
    file_share_name: str | None = at("properties.fileShareName", None)
    credentials_type: str = at("properties.credentials.credentialsType", "None")
    """The kind of secret that the workspace stores, such as `AccountKey`. The secret itself is never parsed."""
    is_default: bool = at("properties.isDefault", False)
    subscription: str = at("properties.subscriptionId", "")
    resource_group: str = at("properties.resourceGroup", "")

    @property
    def service(self) -> str:
        """`blob`, `dfs` or `file`. Empty for data that is not in a storage account."""
        return _SERVICES.get(self.datastore_type, "")

    @property
    def container(self) -> str | None:
        """The blob container, Data Lake file system or file share."""
        return {"blob": self.container_name, "dfs": self.filesystem, "file": self.file_share_name}.get(self.service)

    @property
    def has_credentials(self) -> bool:
        return self.credentials_type.lower() != "none"

    @property
    def is_system(self) -> bool:
        """Whether the workspace created the datastore, for code, logs, outputs or notebooks."""
        return self.name.lower() in SYSTEM_DATASTORES


class PrivateLink(AzureModel):
    services: tuple[Lowercase, ...] = at("properties.groupIds", ())


class PrivateEndpoint(AzureModel):
    name: str
    subnet_id: str = at("properties.subnet.id")
    links: tuple[PrivateLink, ...] = at("properties.privateLinkServiceConnections", ())
    manual_links: tuple[PrivateLink, ...] = at("properties.manualPrivateLinkServiceConnections", ())

    def serves(self, service: str) -> bool:
        return any(service in link.services for link in (*self.links, *self.manual_links))


class EndpointConnection(AzureModel):
    status: Annotated[str, known_words("Approved")] = at("properties.privateLinkServiceConnectionState.status", "")
    endpoint_id: str = at("properties.privateEndpoint.id", "")


class SubnetRule(AzureModel):
    id: Lowercase


class StorageAccount(AzureModel):
    id: Annotated[ids.ArmId, PlainValidator(lambda text: ids.parse(text, ids.STORAGE_ACCOUNT))]
    location: Region
    properties: AzureModel
    """Required, so that an empty answer is not taken for an account with no firewall."""
    allows_keys: bool = at("properties.allowSharedKeyAccess", True)
    public_access: Lowercase = at("properties.publicNetworkAccess", "enabled")
    """`enabled`, `disabled` or `securedbyperimeter`."""
    default_action: Lowercase = at("properties.networkAcls.defaultAction", "allow")
    subnet_rules: tuple[SubnetRule, ...] = at("properties.networkAcls.virtualNetworkRules", ())
    ip_rules: tuple[object, ...] = at("properties.networkAcls.ipRules", ())
    connections: tuple[EndpointConnection, ...] = at("properties.privateEndpointConnections", ())

    @property
    def is_open(self) -> bool:
        """Whether every network can reach the account."""
        return self.public_access == "enabled" and self.default_action != "deny"


class OutboundRule(AzureModel):
    """A rule of a managed network. Only a rule for a private endpoint has a resource and a service."""

    status: Annotated[str, known_words("Active")] = "not active"
    resource_id: Lowercase = at("destination.serviceResourceId", "")
    service: Lowercase = at("destination.subresourceTarget", "")


class WorkspaceStorage(AzureModel):
    """What a workspace says about its storage account, and about its managed network's routes to storage."""

    account_id: str = at("properties.storageAccount", "")
    outbound_rules: dict[str, OutboundRule] = at("properties.managedNetwork.outboundRules", {})
    network_status: Lowercase = at("properties.managedNetwork.status.status", "")
    """`active` once Azure has provisioned the managed network."""


class Registry(AzureModel):
    role_assignment_mode: Lowercase = at("properties.roleAssignmentMode", "")

    @property
    def uses_repository_roles(self) -> bool:
        """Whether the registry is in attribute-based mode, in which AcrPull and AcrPush have no effect."""
        return self.role_assignment_mode == "abacrepositorypermissions"


class ManagedIdentity(AzureModel):
    principal_id: str = at("properties.principalId")


class _AssignedIdentity(AzureModel):
    principal_id: Lowercase = ""


class ComputeIdentities(NullableModel):
    user_assigned: dict[str, _AssignedIdentity | None] | None = at("identity.userAssignedIdentities", None)

    @property
    def principals(self) -> dict[str, str]:
        """By resource id, the principal that the compute has on record, which is empty if Azure names none."""
        return {key: each.principal_id if each else "" for key, each in sorted((self.user_assigned or {}).items())}


class InstanceUser(AzureModel):
    """Who may use a compute instance: its assigned user, or else the login that created it."""

    assigned_id: str = at("properties.properties.personalComputeInstanceSettings.assignedUser.objectId", "")
    creator_id: str = at("properties.properties.createdBy.userId", "")


class RoleAssignment(AzureModel):
    name: Lowercase = ""
    principal_id: Lowercase = at("properties.principalId", "")
    scope: str = at("properties.scope")
    role_definition_id: str = at("properties.roleDefinitionId")
    condition: str = at("properties.condition", "")
    condition_version: str = at("properties.conditionVersion", "2.0")
    description: str = at("properties.description", "")

    def as_values(self) -> dict[str, str]:
        """Return the grant as the arguments of a RoleAssignment resource."""
        return {"scope": self.scope, "principal_id": self.principal_id, "role": self.role_definition_id}
