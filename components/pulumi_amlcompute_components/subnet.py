"""The ComputeSubnet component."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network
from typing import TYPE_CHECKING, Any, Literal

import pulumi
from pulumi import Input, Output

from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure.network import DOCKER_RANGE, network_rules, usable_addresses

from .lookups import Lookups
from .validation import Arguments, group_of, name_of

if TYPE_CHECKING:
    from pulumi_azure_native.network import SecurityRuleArgs, SecurityRuleArgsDict

_SMALLEST_PREFIX = 29
_OUR_PRIORITIES = range(200, 300)
_SUPPLIED_TYPES = {
    "nat_gateway_id": "Microsoft.Network/natGateways",
    "route_table_id": "Microsoft.Network/routeTables",
    "network_security_group_id": "Microsoft.Network/networkSecurityGroups",
}


class ComputeSubnet(pulumi.ComponentResource):
    """A subnet for Azure ML compute, with its security group and a way out to the internet.

    See docs/components.md. Raises `pulumi.RunError` for bad arguments.
    """

    subnet_id: Output[str]
    usable_addresses: Output[int]
    egress_ip: Output[str | None]
    """The address of the NAT gateway, if this component made one."""
    network_security_group_id: Output[str]

    def __init__(
        self,
        name: str,
        *,
        virtual_network_id: Input[str],
        address_prefix: Input[str],
        egress: Literal["nat", "route_table", "existing"],
        node_public_ip: bool = False,
        subnet_name: Input[str] | None = None,
        nat_gateway_id: Input[str] | None = None,
        route_table_id: Input[str] | None = None,
        network_security_group_id: Input[str] | None = None,
        extra_rules: "Sequence[SecurityRuleArgs | SecurityRuleArgsDict] | None" = None,
        service_endpoints: Sequence[str] = (),
        location: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        from pulumi_azure_native import network

        arguments = Arguments("ComputeSubnet", name)
        network_id = arguments.id("virtual_network_id", virtual_network_id, ids.VIRTUAL_NETWORK)
        prefix = arguments.checked("address_prefix", address_prefix, _prefix)
        given = zip(_SUPPLIED_TYPES, (nat_gateway_id, route_table_id, network_security_group_id), strict=True)
        parts = {key: arguments.id(key, value, _SUPPLIED_TYPES[key]) for key, value in given if value is not None}
        extra_rules = arguments.items("extra_rules", extra_rules, "SecurityRuleArgs(...)")
        service_endpoints = arguments.items("service_endpoints", service_endpoints, "'Microsoft.Storage'")
        _check_choices(arguments, egress, parts, extra_rules)
        arguments.switch("node_public_ip", node_public_ip)
        arguments.raise_problems()

        super().__init__("amlcompute:components:ComputeSubnet", name, None, opts)
        self._node_public_ip = node_public_ip
        child = pulumi.ResourceOptions(parent=self)
        region = Lookups(self, arguments, opts).virtual_network(network_id).location if location is None else location
        placed: dict[str, Any] = {"resource_group_name": group_of(network_id), "location": region, "tags": tags}

        if "network_security_group_id" not in parts:
            rules = Output.from_input(region).apply(lambda known: _security_rules(str(known), node_public_ip))
            all_rules = rules.apply(lambda ours: [*ours, *extra_rules])
            group = network.NetworkSecurityGroup(f"{name}-nsg", security_rules=all_rules, opts=child, **placed)
            parts["network_security_group_id"] = group.id
        self.egress_ip = Output.from_input(None)
        if egress == "nat" and "nat_gateway_id" not in parts:
            placed["sku"] = {"name": "Standard"}
            address = network.PublicIPAddress(f"{name}-ip", public_ip_allocation_method="Static", opts=child, **placed)
            gateway = network.NatGateway(f"{name}-nat", public_ip_addresses=[{"id": address.id}], opts=child, **placed)
            parts["nat_gateway_id"], self.egress_ip = gateway.id, address.ip_address

        references: dict[str, Any] = {key.removesuffix("_id"): {"id": value} for key, value in parts.items()}
        subnet = network.Subnet(
            f"{name}-subnet",
            resource_group_name=group_of(network_id),
            virtual_network_name=name_of(network_id),
            subnet_name=name if subnet_name is None else subnet_name,
            address_prefix=prefix,
            # Explicit, since Azure's default depends on the API version that made the network.
            default_outbound_access=not parts.keys() & {"nat_gateway_id", "route_table_id"},
            # Compute with no public address has failed to provision with either policy on.
            private_endpoint_network_policies="Disabled",
            private_link_service_network_policies="Disabled",
            service_endpoints=[{"service": service} for service in service_endpoints] or None,
            opts=child,
            **references,
        )
        self.subnet_id, self.usable_addresses = subnet.id, prefix.apply(usable_addresses)
        self.network_security_group_id = parts["network_security_group_id"]
        outputs = ("subnet_id", "usable_addresses", "egress_ip", "network_security_group_id")
        self.register_outputs({key: getattr(self, key) for key in outputs})


def _prefix(text: object) -> str:
    try:
        prefix = IPv4Network(str(text))
    except ValueError:
        raise ValueError(f"{text!r} is not the start of an IPv4 range; use one such as 10.0.1.0/24") from None
    if prefix.prefixlen > _SMALLEST_PREFIX:
        raise ValueError(f"{text!r} is too small; use /{_SMALLEST_PREFIX} or larger. Azure keeps 5 addresses")
    if prefix.overlaps(DOCKER_RANGE):
        raise ValueError(f"{text!r} overlaps {DOCKER_RANGE}, which Docker uses on the nodes; choose another range")
    return str(prefix)


def _check_choices(arguments: Arguments, egress: str, parts: Mapping[str, object], extra_rules: Sequence[Any]) -> None:
    if egress not in ("nat", "route_table", "existing"):
        arguments.reject("egress", f"{egress!r} is not allowed; use 'nat', 'route_table' or 'existing'")
    if egress == "route_table" and "route_table_id" not in parts:
        arguments.reject(
            "route_table_id", "is missing beside egress='route_table'; give the table that leads to a firewall"
        )
    if extra_rules and "network_security_group_id" in parts:
        arguments.reject("extra_rules", "cannot be added to a group given as network_security_group_id; remove one")
    for rule in extra_rules:
        priority = rule.get("priority") if isinstance(rule, Mapping) else getattr(rule, "priority", None)
        if isinstance(priority, int) and priority in _OUR_PRIORITIES:
            arguments.reject(
                "extra_rules", f"priority {priority} is kept for Azure ML's rules; use one outside 200-299"
            )


def _security_rules(location: str, node_public_ip: bool) -> "list[SecurityRuleArgsDict]":
    return [
        {
            "name": rule.name,
            "description": rule.purpose,
            "priority": priority,
            "access": "Allow",
            "direction": rule.direction,
            "protocol": rule.protocol,
            "source_address_prefix": rule.service_tag if rule.direction == "Inbound" else "*",
            "source_port_range": "*",
            "destination_address_prefix": "*" if rule.direction == "Inbound" else rule.service_tag,
            "destination_port_ranges": [str(port) for port in rule.ports],
        }
        for priority, rule in zip(_OUR_PRIORITIES, network_rules(location, node_public_ip=node_public_ip), strict=False)
    ]
