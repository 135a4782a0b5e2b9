"""Whether a network security group lets required traffic through."""

from collections.abc import Iterable
from ipaddress import ip_network

from ...model.azure.network import NetworkRule
from ...model.values import Json

DEFAULT_INBOUND = "DenyAllInBound"


def blocker(group: Json, required: NetworkRule, prefixes: Iterable[str]) -> tuple[str, int] | None:
    """Return the name of the rule that denies some of the traffic, and the port, or None if all is allowed.

    Rules for address ranges at the far end are passed over, since the ranges behind a service tag are not known here.
    """
    rules = [{"name": each.get("name"), **each["properties"]} for each in group["properties"].get("securityRules", ())]
    applying = sorted((rule for rule in rules if _applies(rule, required, list(prefixes))), key=lambda r: r["priority"])
    for port in required.ports:
        first = next((rule for rule in applying if _has_port(rule, port)), None)
        if first is None and required.direction == "Inbound":
            return DEFAULT_INBOUND, port
        if first and first["access"].lower() == "deny":
            return str(first["name"]), port
    return None


def _listed(rule: Json, one: str, many: str) -> list[str]:
    return [str(each).lower() for each in [rule.get(one), *(rule.get(many) or ())] if each]


def _applies(rule: Json, required: NetworkRule, prefixes: list[str]) -> bool:
    protocol = "tcp" if required.protocol == "*" else required.protocol.lower()
    if rule["direction"].lower() != required.direction.lower() or rule["protocol"].lower() not in ("*", protocol):
        return False
    ends = [_listed(rule, f"{end}AddressPrefix", f"{end}AddressPrefixes") for end in ("source", "destination")]
    near, far = ends if required.direction == "Outbound" else reversed(ends)
    return any(_is_here(each, prefixes) for each in near) and any(_covers(each, required.service_tag) for each in far)


def _is_here(address: str, prefixes: list[str]) -> bool:
    try:
        network = ip_network(address, strict=False)
    except ValueError:
        return address in ("*", "virtualnetwork")
    return network.version == 4 and any(network.overlaps(ip_network(prefix)) for prefix in prefixes)


def _covers(address: str, service_tag: str) -> bool:
    tag = service_tag.lower()
    wider = () if tag == "virtualnetwork" else ("internet", "azurecloud", tag.partition(".")[0])
    # A regional form of a tag is taken to be the right region's.
    return address in ("*", "0.0.0.0/0", tag, *wider) or address.startswith(f"{tag}.")


def _has_port(rule: Json, port: int) -> bool:
    spans = (each.partition("-") for each in _listed(rule, "destinationPortRange", "destinationPortRanges"))
    return any(first == "*" or int(first) <= port <= int(last or first) for first, _, last in spans)
