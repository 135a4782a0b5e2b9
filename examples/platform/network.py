"""A virtual network with a subnet for private endpoints, and subnets for computes that share one NAT gateway."""

from collections.abc import Mapping

import pulumi
from pulumi_azure_native import network, privatedns, resources

from pulumi_amlcompute_components import ComputeSubnet


class Network:
    def __init__(
        self, group: resources.ResourceGroup, address_spaces: list[str], endpoints: str, subnets: Mapping[str, str]
    ) -> None:
        """`endpoints` and the values of `subnets` are address ranges."""
        self._group = group
        self.virtual_network = network.VirtualNetwork(
            "ml",
            resource_group_name=group.name,
            address_space={"address_prefixes": address_spaces},
            # Do not add a `subnets` argument. With one, an update of the network deletes the subnets below.
        )
        self._endpoints = network.Subnet(
            "endpoints",
            resource_group_name=group.name,
            virtual_network_name=self.virtual_network.name,
            address_prefix=endpoints,
        )
        address = network.PublicIPAddress(
            "egress",
            resource_group_name=group.name,
            sku={"name": "Standard"},
            public_ip_allocation_method="Static",
            # Azure adds the gateway to the address, which a refresh would show as an update.
            opts=pulumi.ResourceOptions(ignore_changes=["natGateway"]),
        )
        gateway = network.NatGateway(
            "egress", resource_group_name=group.name, sku={"name": "Standard"}, public_ip_addresses=[{"id": address.id}]
        )
        self.egress_ip = address.ip_address

        # Azure can fail two changes that are made to one virtual network at the same time, so each waits for the last.
        self._last_change: list[pulumi.Resource] = [self._endpoints]
        self.subnets: dict[str, ComputeSubnet] = {}
        for name, address_prefix in subnets.items():
            self.subnets[name] = ComputeSubnet(
                name,
                virtual_network_id=self.virtual_network.id,
                address_prefix=address_prefix,
                egress="nat",
                nat_gateway_id=gateway.id,
                opts=pulumi.ResourceOptions(depends_on=self._last_change),
            )
            self._last_change = [self.subnets[name]]

        self._zones: dict[str, privatedns.PrivateZone] = {}
        self.private_links: list[pulumi.Resource] = []
        """What must exist before the private endpoints' names resolve."""

    def add_private_endpoint(
        self, name: str, resource_id: pulumi.Input[str], service: str, zone_names: list[str]
    ) -> None:
        """Connect one service of a resource to the network."""
        endpoint = network.PrivateEndpoint(
            name,
            resource_group_name=self._group.name,
            subnet={"id": self._endpoints.id},
            private_link_service_connections=[
                {"name": service, "private_link_service_id": resource_id, "group_ids": [service]}
            ],
            opts=pulumi.ResourceOptions(
                depends_on=self._last_change,
                # Azure empties this list once the zone group exists, which a refresh would show as an update.
                ignore_changes=["customDnsConfigs"],
            ),
        )
        records = network.PrivateDnsZoneGroup(
            name,
            resource_group_name=self._group.name,
            private_endpoint_name=endpoint.name,
            private_dns_zone_configs=[
                {"name": each.replace(".", "-"), "private_dns_zone_id": self._get_zone(each).id} for each in zone_names
            ],
        )
        self._last_change = [records]
        self.private_links.append(records)

    def _get_zone(self, name: str) -> privatedns.PrivateZone:
        """Return the DNS zone of this name, which all endpoints of one service share. The first call declares it."""
        if name not in self._zones:
            self._zones[name] = privatedns.PrivateZone(
                name, resource_group_name=self._group.name, private_zone_name=name, location="global"
            )
            link = privatedns.VirtualNetworkLink(
                name,
                resource_group_name=self._group.name,
                private_zone_name=self._zones[name].name,
                location="global",
                virtual_network={"id": self.virtual_network.id},
                registration_enabled=False,
            )
            self.private_links.append(link)
        return self._zones[name]
