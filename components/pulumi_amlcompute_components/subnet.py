"""The ComputeSubnet component: a subnet with the security rules and outbound access that Azure ML compute needs."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network
from typing import TYPE_CHECKING, Any, Literal

import pulumi
from pulumi import Input, Output

from pulumi_amlcompute._component_support import (
    DOCKER_RANGE,
    FILE_SHARES_RULE,
    InvalidValue,
    NetworkRule,
    conflicting_arguments,
    ids,
    invalid_argument,
    missing_argument,
    network_rules,
    usable_addresses,
    with_azure_provider,
)

from .inline_subnets import warn_of_inline_subnets
from .lookups import Lookups, name_in, resource_group_in
from .validation import Validator

if TYPE_CHECKING:
    from pulumi_azure_native.network import SecurityRuleArgs, SecurityRuleArgsDict

_MAX_PREFIX_LENGTH = 29
_RESERVED_PRIORITIES = range(200, 300)


class ComputeSubnet(pulumi.ComponentResource):
    """A subnet for Azure Machine Learning compute, with a network security group and outbound internet access.

    The subnet's network policies for private endpoints and for private link services are both disabled. The check for
    running jobs logs in with the subnet's `Provider`, or else with the stack's login.
    """

    subnet_id: Output[str]
    usable_addresses: Output[int]
    """The number of addresses in the subnet, less the five that Azure reserves."""
    egress_ip: Output[str | None]
    """The public IP address of the NAT gateway, if this component created one."""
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
        default_outbound_access: bool | None = None,
        network_security_group_id: Input[str] | None = None,
        extra_rules: "Sequence[SecurityRuleArgs | SecurityRuleArgsDict] | None" = None,
        service_endpoints: Sequence[str] = (),
        location: Input[str] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """Declare the subnet and the resources that it needs.

        Args:
            name: The name of the component in the Pulumi stack. Required.
            virtual_network_id: The ARM id of an existing virtual network. Required. A change replaces the subnet.
            address_prefix: The subnet's IPv4 range, such as `10.0.1.0/24`. It must be /29 or larger, and outside
                172.17.0.0/16, which Docker uses. Required. A change is made in place, if Azure allows it.
            egress: How the nodes reach the internet. Choices: `nat` creates a NAT gateway and a public IP address,
                unless `nat_gateway_id` is given; `route_table` attaches `route_table_id`; `existing` creates nothing.
                Required. A change updates the subnet in place, and creates or deletes the gateway.
            node_public_ip: Whether to add the inbound rule that nodes with public IP addresses need. Default: `False`.
                A change is made in place.
            subnet_name: The subnet's name in Azure. Default: the component's name. A change replaces the subnet.
            nat_gateway_id: The ARM id of an existing NAT gateway to attach. Default: none. A change is made in place.
            route_table_id: The ARM id of an existing route table to attach. Default: none. A change is made in place.
            default_outbound_access: Whether the subnet has Azure's default outbound access. Routes whose next
                hop is Internet need this, a NAT gateway or public IP addresses. Default: `False` if a NAT gateway or a
                route table is attached, and otherwise `True`. A change is made in place, and reaches only the nodes
                that start after it.
            network_security_group_id: The ARM id of an existing network security group to attach as it is. Default: a
                new group with the rules that Azure ML needs. A change is made in place.
            extra_rules: More rules for the new network security group. Priorities 200 to 299 are reserved. Default:
                none. A change is made in place.
            service_endpoints: The subnet's service endpoints, such as `Microsoft.Storage`. Default: none. A change is
                made in place.
            location: The region of the new security group, gateway and IP address. Default: the virtual network's
                region. A change replaces those three.
            tags: The Azure tags of the new security group, gateway and IP address. Default: none. A change is made in
                place.
            opts: Pulumi's resource options.

        Raises:
            pulumi.RunError: An argument is invalid. The error lists every problem.
        """
        from pulumi_azure_native import network

        validator = Validator("ComputeSubnet", name)
        network_id = validator.check_id("virtual_network_id", virtual_network_id, ids.VIRTUAL_NETWORK)
        prefix = validator.check("address_prefix", address_prefix, _check_prefix)
        # The ids of the resources to attach to the subnet, by the name of the subnet's property.
        attached: dict[str, Output[str]] = {}
        for key, value, resource_type in (
            ("nat_gateway", nat_gateway_id, "Microsoft.Network/natGateways"),
            ("route_table", route_table_id, "Microsoft.Network/routeTables"),
            ("network_security_group", network_security_group_id, "Microsoft.Network/networkSecurityGroups"),
        ):
            if value is not None:
                attached[key] = validator.check_id(f"{key}_id", value, resource_type)
        extra_rules = validator.check_list("extra_rules", extra_rules, "SecurityRuleArgs(...)")
        service_endpoints = validator.check_list("service_endpoints", service_endpoints, "'Microsoft.Storage'")
        _check_egress(validator, egress, attached)
        _check_extra_rules(validator, extra_rules, attached)
        _check_service_endpoints(validator, service_endpoints)
        validator.check_bool("node_public_ip", node_public_ip)
        if default_outbound_access is not None:
            validator.check_bool("default_outbound_access", default_outbound_access)
        validator.raise_problems()

        super().__init__("amlcompute:components:ComputeSubnet", name, None, with_azure_provider(opts))
        self._node_public_ip = node_public_ip
        warn_of_inline_subnets(self, network_id)
        # azure-native plans a new location of a security group or a gateway as an update, which Azure refuses.
        regional = pulumi.ResourceOptions(parent=self, replace_on_changes=["location"])
        if location is None:
            location = Lookups(self, validator, opts).get_virtual_network(network_id).location
        common: dict[str, Any] = {
            "resource_group_name": resource_group_in(network_id),
            "location": location,
            "tags": tags,
        }

        if "network_security_group" not in attached:
            rules = Output.from_input(location).apply(lambda region: _build_rules(str(region), node_public_ip))
            all_rules = rules.apply(lambda required: [*required, *extra_rules])
            group = network.NetworkSecurityGroup(f"{name}-nsg", security_rules=all_rules, opts=regional, **common)
            attached["network_security_group"] = group.id
        self.egress_ip = Output.from_input(None)
        if egress == "nat" and "nat_gateway" not in attached:
            common["sku"] = {"name": "Standard"}
            # Azure adds the gateway to the address. A refresh copies that into the inputs, which would show an update.
            address_opts = pulumi.ResourceOptions(parent=self, ignore_changes=["natGateway"])
            address = network.PublicIPAddress(
                f"{name}-ip", public_ip_allocation_method="Static", opts=address_opts, **common
            )
            gateway = network.NatGateway(
                f"{name}-nat", public_ip_addresses=[{"id": address.id}], opts=regional, **common
            )
            attached["nat_gateway"] = gateway.id
            self.egress_ip = address.ip_address

        if default_outbound_access is None:
            default_outbound_access = "nat_gateway" not in attached and "route_table" not in attached
        references: dict[str, Any] = {key: {"id": value} for key, value in attached.items()}
        subnet = network.Subnet(
            f"{name}-subnet",
            resource_group_name=resource_group_in(network_id),
            virtual_network_name=name_in(network_id),
            subnet_name=Output.from_input(name if subnet_name is None else subnet_name),
            address_prefix=prefix,
            # Always set, because Azure's default depends on the API version that created the virtual network.
            default_outbound_access=default_outbound_access,
            # Compute with no public IP address has failed to provision with either policy enabled.
            private_endpoint_network_policies="Disabled",
            private_link_service_network_policies="Disabled",
            service_endpoints=[{"service": service} for service in service_endpoints] or None,
            # Deleting first would take the computes with it. The provider's package leaves the order to azure-native
            # only if the two subnets cannot both exist.
            opts=pulumi.ResourceOptions(parent=self, delete_before_replace=False),
            **references,
        )
        self.subnet_id = subnet.id
        self.usable_addresses = prefix.apply(usable_addresses)
        self.network_security_group_id = attached["network_security_group"]
        outputs = ("subnet_id", "usable_addresses", "egress_ip", "network_security_group_id")
        self.register_outputs({key: getattr(self, key) for key in outputs})


def _check_prefix(text: object) -> str:
    try:
        prefix = IPv4Network(str(text))
    except ValueError:
        remedy = "Give the range's first address and its prefix length, as in 10.0.1.0/24."
        raise InvalidValue(f"The value {text!r} is not an IPv4 range.", remedy) from None
    if prefix.prefixlen > _MAX_PREFIX_LENGTH:
        cause = f"The range {text!r} is too small, because Azure reserves 5 addresses in every subnet."
        raise InvalidValue(cause, f"Use a /{_MAX_PREFIX_LENGTH} or a larger range.")
    if prefix.overlaps(DOCKER_RANGE):
        cause = f"The range {text!r} overlaps {DOCKER_RANGE}, which Docker uses on the nodes."
        raise InvalidValue(cause, "Choose another range.")
    return str(prefix)


def _check_egress(validator: Validator, egress: str, attached: Mapping[str, object]) -> None:
    validator.check_choice("egress", egress, ("nat", "route_table", "existing"))
    if egress == "route_table" and "route_table" not in attached:
        cause = "This argument is required with egress='route_table'."
        validator.add(missing_argument(["route_table_id"], cause, "Give the route table that leads to your firewall."))


def _check_extra_rules(validator: Validator, extra_rules: Sequence[Any], attached: Mapping[str, object]) -> None:
    if extra_rules and "network_security_group" in attached:
        cause = "Rules cannot be added to an existing network security group."
        names = ["extra_rules", "network_security_group_id"]
        validator.add(conflicting_arguments(names, cause, "Remove one of the two arguments."))
    for rule in extra_rules:
        priority = _get_field(rule, "priority")
        if isinstance(priority, int) and priority in _RESERVED_PRIORITIES:
            cause = f"The priority {priority} is reserved for the rules that Azure ML needs."
            validator.add(invalid_argument("extra_rules", cause, "Use a priority outside 200 to 299."))


def _check_service_endpoints(validator: Validator, services: Sequence[object]) -> None:
    names = {each.lower() for each in services if isinstance(each, str)}
    if {"microsoft.storage", "microsoft.storage.global"} <= names:
        cause = "A subnet cannot have both Microsoft.Storage and Microsoft.Storage.Global."
        remedy = "Keep Microsoft.Storage.Global, which reaches every region."
        validator.add(invalid_argument("service_endpoints", cause, remedy))


def _get_field(rule: Any, name: str) -> Any:
    """Return a field of a security rule that is a dict, a `SecurityRuleArgs` or an Output of either."""
    if isinstance(rule, Output):
        return rule.apply(lambda known: _get_field(known, name))
    return rule.get(name) if isinstance(rule, Mapping) else getattr(rule, name, None)


def _build_rules(location: str, node_public_ip: bool) -> "list[SecurityRuleArgsDict]":
    """Return the rules that Azure ML needs, in azure-native's form."""
    needed = network_rules(location, node_public_ip=node_public_ip)
    # Azure's default rules allow file shares inside the network, so that rule could only override a user's Deny.
    rules = [_to_security_rule(rule) for rule in needed if rule != FILE_SHARES_RULE]
    for priority, rule in zip(_RESERVED_PRIORITIES, rules, strict=False):
        rule["priority"] = priority
    return rules


def _to_security_rule(rule: NetworkRule) -> Any:
    return {
        "name": rule.name,
        "description": rule.purpose,
        "access": "Allow",
        "direction": rule.direction,
        "protocol": rule.protocol,
        "source_address_prefix": rule.service_tag if rule.direction == "Inbound" else "*",
        "source_port_range": "*",
        "destination_address_prefix": "*" if rule.direction == "Inbound" else rule.service_tag,
        "destination_port_ranges": [str(port) for port in rule.ports],
    }
