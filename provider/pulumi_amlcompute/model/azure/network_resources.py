"""The parts of Azure's computes, network resources and locks that the rules use."""

from ipaddress import IPv4Network, IPv6Network
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints

from ..ids import name_of
from ..spelling import normalize_region
from .network import usable_addresses
from .responses import AzureModel, EnabledOrDisabled, at

Lowercase = Annotated[str, StringConstraints(to_lower=True)]
Region = Annotated[str, AfterValidator(normalize_region)]
_PortRange = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^(\*|[0-9]+( *- *[0-9]+)?)?$")]
_Prefix = IPv4Network | IPv6Network | Literal[""]


class CountedCompute(AzureModel):
    """The fields of a cluster or an instance that must be well formed before its nodes can be counted."""

    location: str | None = None
    nodes: int = at("properties.properties.currentNodeCount", 0)
    min_nodes: int = at("properties.properties.scaleSettings.minNodeCount", 0)
    max_nodes: int = at("properties.properties.scaleSettings.maxNodeCount", 0)
    subnet_id: str = at("properties.properties.subnet.id", "")


class VirtualNetwork(AzureModel):
    location: Region


class Delegation(AzureModel):
    service: str = at("properties.serviceName", "another service")


class ServiceEndpoint(AzureModel):
    service: Lowercase = ""
    locations: tuple[Region, ...] = ()
    """Azure fills in the regions that the endpoint reaches."""


class Subnet(AzureModel):
    id: str
    address_prefix: _Prefix = at("properties.addressPrefix", "")
    address_prefixes: tuple[_Prefix, ...] = at("properties.addressPrefixes", ())
    ip_configurations: tuple[object, ...] = at("properties.ipConfigurations", ())
    delegations: tuple[Delegation, ...] = at("properties.delegations", ())
    service_endpoints: tuple[ServiceEndpoint, ...] = at("properties.serviceEndpoints", ())
    private_endpoint_policies: EnabledOrDisabled = at("properties.privateEndpointNetworkPolicies", "Disabled")
    private_link_policies: EnabledOrDisabled = at("properties.privateLinkServiceNetworkPolicies", "Disabled")
    security_group_id: str = at("properties.networkSecurityGroup.id", "")
    route_table_id: str = at("properties.routeTable.id", "")
    nat_gateway_id: str = at("properties.natGateway.id", "")
    has_default_outbound_access: bool = at("properties.defaultOutboundAccess", True)

    @property
    def name(self) -> str:
        return name_of(self.id)

    @property
    def prefixes(self) -> list[IPv4Network]:
        """The IPv4 ranges. Azure fills either `addressPrefixes` or `addressPrefix`."""
        return [each for each in self.address_prefixes or [self.address_prefix] if isinstance(each, IPv4Network)]

    @property
    def usable_addresses(self) -> int:
        return sum(usable_addresses(str(prefix)) for prefix in self.prefixes)

    @property
    def addresses_in_use(self) -> int:
        return len(self.ip_configurations)

    @property
    def has_outbound_address(self) -> bool:
        """Whether a node with no public IP address has one from which to reach the internet directly."""
        return self.has_default_outbound_access or bool(self.nat_gateway_id)


class Route(AzureModel):
    name: str = "an unnamed route"
    destination: Lowercase = at("properties.addressPrefix", "")
    """An address range or a service tag."""
    next_hop_type: Lowercase = at("properties.nextHopType")


class RouteTable(AzureModel):
    properties: AzureModel
    """Required, so that an empty answer is not taken for a table with no routes."""
    routes: tuple[Route, ...] = at("properties.routes", ())

    def route_to(self, service_tag: str) -> Route | None:
        """Return the route to an Azure service, if the table has one. Routes for narrow address ranges are ignored."""
        tag = service_tag.lower()
        service, _, region = tag.partition(".")
        # The narrowest destination comes first. Some tables split the default route into two halves.
        destinations = (tag, service, f"azurecloud.{region}", "azurecloud", "0.0.0.0/1", "0.0.0.0/0")
        return next((route for each in destinations for route in self.routes if route.destination == each), None)


class SecurityRule(AzureModel):
    """One rule of a network security group. Azure fills either the singular or the plural field of each pair."""

    name: str = "an unnamed rule"
    priority: int = at("properties.priority")
    direction: Lowercase = at("properties.direction")
    protocol: Lowercase = at("properties.protocol")
    access: Lowercase = at("properties.access")
    source: Lowercase = at("properties.sourceAddressPrefix", "")
    sources: tuple[Lowercase, ...] = at("properties.sourceAddressPrefixes", ())
    destination: Lowercase = at("properties.destinationAddressPrefix", "")
    destinations: tuple[Lowercase, ...] = at("properties.destinationAddressPrefixes", ())
    port_range: _PortRange = at("properties.destinationPortRange", "")
    port_ranges: tuple[_PortRange, ...] = at("properties.destinationPortRanges", ())


class SecurityGroup(AzureModel):
    properties: AzureModel
    """Required, so that an empty answer is not taken for a group with no rules."""
    rules: tuple[SecurityRule, ...] = at("properties.securityRules", ())


class Lock(AzureModel):
    id: Annotated[str, StringConstraints(pattern=r"(?i)^/subscriptions/[^/]+/")]
    level: str = at("properties.level", "resource")

    @property
    def scope(self) -> str:
        """The lower-case id of the subscription, resource group or resource that is locked."""
        return self.id.lower().partition("/providers/microsoft.authorization/locks/")[0]
