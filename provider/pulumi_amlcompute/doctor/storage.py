"""Datastores, and the storage accounts behind them."""

from dataclasses import dataclass

from ..model import ids
from ..model.spelling import normalize_region
from ..model.values import Json, get_path
from ..preflight.facts import Unavailable

# For each kind of datastore, the account's service and the key that names the container.
_KINDS = {
    "AzureBlob": ("blob", "containerName"),
    "AzureDataLakeGen2": ("dfs", "filesystem"),
    "AzureFile": ("file", "fileShareName"),
}
_SYSTEM_NAMES = ("workspaceblobstore", "workspaceartifactstore", "workspacefilestore", "workspaceworkingdirectory")


@dataclass(frozen=True)
class Datastore:
    name: str
    service: str | None
    """`blob`, `dfs` or `file`. None for data that is not in a storage account."""
    account_name: str
    container: str
    credential: str | None
    """The kind of secret that the workspace holds for it, such as `AccountKey`. Never the secret."""
    is_default: bool
    subscription: str | None
    group: str | None

    @staticmethod
    def from_arm(body: Json) -> "Datastore":
        held = body["properties"]
        service, container_key = _KINDS.get(held["datastoreType"], (None, ""))
        credential = str(get_path(held, "credentials.credentialsType"))
        return Datastore(
            name=body["name"],
            service=service,
            account_name=str(held["accountName"]).lower() if service else "",
            container=str(held[container_key]) if service else "",
            credential=None if credential.lower() == "none" else credential,
            is_default=bool(held.get("isDefault")),
            subscription=held.get("subscriptionId"),
            group=held.get("resourceGroup"),
        )

    @property
    def is_system(self) -> bool:
        """Whether the workspace made it, for code, logs, outputs or notebooks."""
        return self.name.lower() in _SYSTEM_NAMES


@dataclass(frozen=True)
class PrivateEndpoint:
    name: str
    network_id: str
    """In lower case."""
    services: tuple[str, ...]

    @staticmethod
    def from_arm(body: Json) -> "PrivateEndpoint":
        held = body["properties"]
        kinds = ("privateLinkServiceConnections", "manualPrivateLinkServiceConnections")
        links = [link for kind in kinds for link in held.get(kind) or ()]
        services = tuple(str(each).lower() for link in links for each in get_path(link, "properties.groupIds") or ())
        return PrivateEndpoint(body["name"], network_of(held["subnet"]["id"]), services)


def network_of(subnet_id: str) -> str:
    return subnet_id.lower().rpartition("/subnets/")[0]


@dataclass(frozen=True)
class StorageAccount:
    id: ids.ArmId
    location: str
    takes_keys: bool
    public_access: str
    """`enabled`, `disabled` or `securedbyperimeter`."""
    denies_by_default: bool
    allowed_subnets: tuple[str, ...]
    """In lower case."""
    has_address_rules: bool
    endpoint_ids: tuple[str, ...]
    """Its approved private endpoints."""

    @staticmethod
    def from_arm(body: Json) -> "StorageAccount":
        held = body["properties"]
        connections = (each["properties"] for each in held.get("privateEndpointConnections") or ())
        approved = (
            each for each in connections if get_path(each, "privateLinkServiceConnectionState.status") == "Approved"
        )
        return StorageAccount(
            id=ids.parse(body["id"], ids.STORAGE_ACCOUNT),
            location=normalize_region(body["location"]),
            takes_keys=held.get("allowSharedKeyAccess") is not False,
            public_access=str(held.get("publicNetworkAccess") or "Enabled").lower(),
            denies_by_default=str(get_path(held, "networkAcls.defaultAction")).lower() == "deny",
            allowed_subnets=tuple(
                str(rule["id"]).lower() for rule in get_path(held, "networkAcls.virtualNetworkRules") or ()
            ),
            has_address_rules=bool(get_path(held, "networkAcls.ipRules")),
            endpoint_ids=tuple(str(each["privateEndpoint"]["id"]) for each in approved),
        )

    @property
    def is_open(self) -> bool:
        return self.public_access == "enabled" and not self.denies_by_default


@dataclass(frozen=True)
class Store:
    """A datastore, followed to its account."""

    datastore: Datastore
    account: StorageAccount | Unavailable | None
    """None if the account is known not to exist."""
    endpoints: tuple[PrivateEndpoint | Unavailable, ...] = ()
    """Read only for an account that is not open."""
