"""Works out whether a network security group allows the traffic that a compute's nodes need."""

from collections.abc import Sequence
from ipaddress import IPv4Network, ip_network
from itertools import product

from .network import NetworkRule
from .network_resources import SecurityGroup, SecurityRule

_DYNAMIC_PORTS = (32768, 60999)
"""The ends of the range from which Linux chooses a port, as it does for the processes of a distributed job."""


def find_denial(group: SecurityGroup, traffic: NetworkRule, subnet: Sequence[IPv4Network]) -> tuple[str, int] | None:
    """Return the name of a security rule that denies the traffic and the port that it denies, or None if none does.

    Rules whose remote end is an address range are ignored, because the ranges behind a service tag are not known here.
    """
    rules = sorted((rule for rule in group.rules if _applies(rule, traffic, subnet)), key=lambda rule: rule.priority)
    for port in traffic.ports:
        first = next((rule for rule in rules if _includes_port(rule, port)), None)
        if first is None and traffic.direction == "Inbound":
            return "DenyAllInBound", port  # Azure's default rule.
        if first and first.access == "deny":
            return first.name, port
    return None


def find_denial_between_nodes(group: SecurityGroup, subnet: Sequence[IPv4Network]) -> str | None:
    """Return the name of a security rule that keeps the nodes of a distributed job apart, or None if none does."""
    rules = sorted((rule for rule in group.rules if _is_within_subnet(rule, subnet)), key=lambda rule: rule.priority)
    for direction, port in product(("outbound", "inbound"), _DYNAMIC_PORTS):
        first = next((rule for rule in rules if rule.direction == direction and _includes_port(rule, port)), None)
        if first and first.access == "deny":
            return first.name
    return None


def _is_within_subnet(rule: SecurityRule, subnet: Sequence[IPv4Network]) -> bool:
    """Return whether the rule applies to TCP traffic from one address of the subnet to another."""
    from_subnet = any(_overlaps_subnet(address, subnet) for address in (rule.source, *rule.sources))
    to_subnet = any(_overlaps_subnet(address, subnet) for address in (rule.destination, *rule.destinations))
    return rule.protocol in ("*", "tcp") and from_subnet and to_subnet


def _applies(rule: SecurityRule, traffic: NetworkRule, subnet: Sequence[IPv4Network]) -> bool:
    protocol = "tcp" if traffic.protocol == "*" else traffic.protocol.lower()
    if rule.direction != traffic.direction.lower() or rule.protocol not in ("*", protocol):
        return False
    sources = [rule.source, *rule.sources]
    destinations = [rule.destination, *rule.destinations]
    local = sources if rule.direction == "outbound" else destinations
    remote = destinations if rule.direction == "outbound" else sources
    matches_nodes = any(_overlaps_subnet(address, subnet) for address in local)
    return matches_nodes and any(_includes_service(address, traffic.service_tag.lower()) for address in remote)


def _overlaps_subnet(address: str, subnet: Sequence[IPv4Network]) -> bool:
    try:
        network = ip_network(address, strict=False)
    except ValueError:  # Not an address range, so a service tag or a wildcard.
        return address in ("*", "virtualnetwork")
    return network.version == 4 and any(network.overlaps(prefix) for prefix in subnet)


def _includes_service(address: str, service_tag: str) -> bool:
    wider_tags = () if service_tag == "virtualnetwork" else ("internet", "azurecloud", service_tag.partition(".")[0])
    # A regional tag, such as AzureMonitor.EastUS, is assumed to name the right region.
    return address in ("*", "0.0.0.0/0", service_tag, *wider_tags) or address.startswith(f"{service_tag}.")


def _includes_port(rule: SecurityRule, port: int) -> bool:
    ranges = (each.partition("-") for each in [rule.port_range, *rule.port_ranges] if each)
    return any(first == "*" or int(first) <= port <= int(last or first) for first, _, last in ranges)
