"""The azure-native types that the emulator models, and how any other type gets an ID."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from string import Formatter

from ...errors import SandboxError
from . import Json
from .sdk import Schema, read_schema

_PREFIX = "azure-native:"


@dataclass(frozen=True)
class ResourceType:
    """How one azure-native type corresponds to an ARM resource."""

    id_template: str
    """The resource's ID, with the names of inputs in braces."""
    immutable_inputs: tuple[str, ...] = ()
    """The inputs outside the ID whose change replaces the resource."""
    flattens_properties: bool = True
    """Whether the contents of ARM's `properties` are inputs and outputs of their own."""
    arm_names: Mapping[str, str] = field(default_factory=dict)
    """ARM's name for each input that azure-native renames. A nested input is given by its path."""
    child_lists: tuple[str, ...] = ()
    """The inputs that list children, which a program can also declare as resources of their own."""
    is_modelled: bool = True

    @property
    def id_inputs(self) -> list[str]:
        """The inputs that make up the ID, in order."""
        keys = [key for _, key, _, _ in Formatter().parse(self.id_template)]
        return [key for key in keys if key and key != "subscriptionId"]

    @property
    def name_input(self) -> str:
        """The input that holds the resource's own name."""
        return self.id_inputs[-1]

    def format_id(self, subscription: str, inputs: Json) -> str:
        if missing := [key for key in self.id_inputs if key not in inputs]:
            raise SandboxError(f"missing required property '{missing[0]}'")
        resource_id = self.id_template.format_map({**inputs, "subscriptionId": subscription})
        # A scope may or may not start with a slash.
        return "/" + resource_id.lstrip("/")


_SUBSCRIPTION = "/subscriptions/{subscriptionId}"
_GROUP = _SUBSCRIPTION + "/resourceGroups/{resourceGroupName}"
_PROVIDERS = _GROUP + "/providers"
_NETWORK = _PROVIDERS + "/Microsoft.Network"
_VIRTUAL_NETWORK = _NETWORK + "/virtualNetworks/{virtualNetworkName}"
_PRIVATE_ENDPOINT = _NETWORK + "/privateEndpoints/{privateEndpointName}"
_PRIVATE_ZONE = _NETWORK + "/privateDnsZones/{privateZoneName}"
_ACCOUNT = _PROVIDERS + "/Microsoft.Storage/storageAccounts/{accountName}"
_VAULT = _PROVIDERS + "/Microsoft.KeyVault/vaults/{vaultName}"
_WORKSPACE = _PROVIDERS + "/Microsoft.MachineLearningServices/workspaces/{workspaceName}"

COMPUTE = ResourceType(_WORKSPACE + "/computes/{computeName}", flattens_properties=False)
SECRET = ResourceType(_VAULT + "/secrets/{secretName}", flattens_properties=False)

_LOCATION = ("location",)

# documented: the IDs, and the names that differ. An input replaces a resource only if the plugin lists it
# (provider/pkg/gen/replacement.go) or the API's specification marks it as immutable. So for most network types, a
# vault and a workspace, a new location is planned as an update, which Azure then refuses.
# assumed: the specifications' marks.
_MODELLED = {
    "applicationinsights:Component": ResourceType(
        _PROVIDERS + "/Microsoft.Insights/components/{resourceName}", _LOCATION
    ),
    "authorization:RoleAssignment": ResourceType(
        "/{scope}/providers/Microsoft.Authorization/roleAssignments/{roleAssignmentName}",
        immutable_inputs=("principalId",),
    ),
    "containerregistry:Registry": ResourceType(
        _PROVIDERS + "/Microsoft.ContainerRegistry/registries/{registryName}", _LOCATION
    ),
    "keyvault:Secret": SECRET,
    "keyvault:Vault": ResourceType(_VAULT, flattens_properties=False),
    "machinelearningservices:Compute": COMPUTE,
    "machinelearningservices:Datastore": ResourceType(_WORKSPACE + "/datastores/{name}", flattens_properties=False),
    "machinelearningservices:Workspace": ResourceType(_WORKSPACE),
    "managedidentity:UserAssignedIdentity": ResourceType(
        _PROVIDERS + "/Microsoft.ManagedIdentity/userAssignedIdentities/{resourceName}", _LOCATION
    ),
    "network:NatGateway": ResourceType(_NETWORK + "/natGateways/{natGatewayName}"),
    "network:NetworkSecurityGroup": ResourceType(
        _NETWORK + "/networkSecurityGroups/{networkSecurityGroupName}", child_lists=("securityRules",)
    ),
    "network:PrivateEndpoint": ResourceType(_PRIVATE_ENDPOINT, immutable_inputs=("subnet",)),
    "network:PublicIPAddress": ResourceType(
        _NETWORK + "/publicIPAddresses/{publicIpAddressName}",
        immutable_inputs=("location", "publicIPAddressVersion", "publicIPPrefix", "sku"),
    ),
    "network:RouteTable": ResourceType(_NETWORK + "/routeTables/{routeTableName}", child_lists=("routes",)),
    "network:Subnet": ResourceType(_VIRTUAL_NETWORK + "/subnets/{subnetName}"),
    "network:VirtualNetwork": ResourceType(
        _VIRTUAL_NETWORK, _LOCATION, child_lists=("subnets", "virtualNetworkPeerings")
    ),
    "resources:ResourceGroup": ResourceType(_GROUP, _LOCATION, flattens_properties=False),
    "storage:BlobContainer": ResourceType(_ACCOUNT + "/blobServices/default/containers/{containerName}"),
    "storage:StorageAccount": ResourceType(
        _ACCOUNT,
        immutable_inputs=("location", "isHnsEnabled"),
        arm_names={
            "enableHttpsTrafficOnly": "supportsHttpsTrafficOnly",
            "networkRuleSet": "networkAcls",
            "networkRuleSet.ipRules.iPAddressOrRange": "value",
            "networkRuleSet.virtualNetworkRules.virtualNetworkResourceId": "id",
        },
    ),
}
_UNMODELLED_ID_TEMPLATES = {
    "network:PrivateDnsZoneGroup": _PRIVATE_ENDPOINT + "/privateDnsZoneGroups/{privateDnsZoneGroupName}",
    "privatedns:PrivateZone": _PRIVATE_ZONE,
    "privatedns:VirtualNetworkLink": _PRIVATE_ZONE + "/virtualNetworkLinks/{virtualNetworkLinkName}",
}
"""The real IDs of the types that a private workspace needs, which cannot be derived from the SDK's names."""

KNOWN_TYPES = tuple(_PREFIX + key for key in (*_MODELLED, *_UNMODELLED_ID_TEMPLATES))
"""The tokens of the types whose real IDs the stand-in knows."""


def resource_type_of(type_token: str) -> ResourceType:
    """Return how to handle a type, modelled or not. Raise SandboxError if azure-native has no such type."""
    key = type_token.removeprefix(_PREFIX)
    if key in _MODELLED:
        return _MODELLED[key]
    id_template = _UNMODELLED_ID_TEMPLATES.get(key) or _derive_id_template(read_schema(type_token))
    # assumed: a new location replaces the resource, as it does for the types with ARM's common definition.
    return ResourceType(id_template, _LOCATION, is_modelled=False)


def type_read_by(function_token: str) -> str:
    """Return the token of the modelled type that a `get` function reads. Raise SandboxError for any other function."""
    module, _, function = function_token.removeprefix(_PREFIX).partition(":")
    key = f"{module}:{function.removeprefix('get')}"
    if function.startswith("get") and key in _MODELLED:
        return _PREFIX + key
    raise SandboxError(
        f"the sandbox's stand-in for azure-native does not model the function {function_token}. "
        "Give the sandbox's stack that value in its config instead."
    )


def _derive_id_template(schema: Schema) -> str:
    """Return an ID in ARM's shape, made from the SDK's names. assumed: the real ID may be spelt differently."""
    id_inputs = schema.id_inputs or sorted(key for key in schema.required_inputs if key.endswith("Name"))
    scopes = [key for key in id_inputs if key in ("scope", "resourceUri") and key in schema.required_inputs]
    names = [key for key in id_inputs if key not in (*scopes, "resourceGroupName", "subscriptionId")]
    required = [key for key in names if key in schema.required_inputs]
    # The resource's own name is optional, because the plugin can generate it. So are query options such as `expand`.
    optional = [key for key in names if key not in required and key.lower().endswith(("name", "id"))]
    *parents, own_name = [*required, *optional[-1:]] or ["name"]
    scope = _GROUP if "resourceGroupName" in id_inputs else _SUBSCRIPTION
    if scopes:
        scope = f"/{{{scopes[0]}}}"
    segments = [f"{_plural(parent.removesuffix('Name'))}/{{{parent}}}" for parent in parents]
    segments.append(f"{_plural(schema.name[0].lower() + schema.name[1:])}/{{{own_name}}}")
    return "/".join([scope, "providers", f"Microsoft.{schema.module.capitalize()}", *segments])


def _plural(noun: str) -> str:
    return re.sub(r"(?<![aeiou])y$", "ie", noun).removesuffix("s") + "s"
