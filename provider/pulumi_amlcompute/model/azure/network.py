"""What Azure ML compute needs of a subnet."""

from dataclasses import dataclass
from ipaddress import IPv4Network

from ..spelling import normalize_region

RESERVED_ADDRESSES = 5
DOCKER_RANGE = IPv4Network("172.17.0.0/16")


def usable_addresses(prefix: str) -> int:
    return IPv4Network(prefix).num_addresses - RESERVED_ADDRESSES


@dataclass(frozen=True)
class NetworkRule:
    """Traffic that a security group or a firewall must allow."""

    name: str
    direction: str
    """`Inbound` or `Outbound`."""
    protocol: str
    """`Tcp`, `Udp` or `*`."""
    service_tag: str
    """The far end."""
    ports: tuple[int, ...]
    purpose: str


def network_rules(location: str, *, node_public_ip: bool = False) -> tuple[NetworkRule, ...]:
    """Return the rules for compute in this region. For a workspace elsewhere, allow that region's as well."""
    here = normalize_region(location)
    outbound = [
        ("azureml-tcp", "Tcp", "AzureMachineLearning", (443, 8787, 18881), "The Machine Learning service"),
        ("azureml-udp", "Udp", "AzureMachineLearning", (5831,), "The Machine Learning service"),
        ("batch", "*", f"BatchNodeManagement.{here}", (443,), "Node management"),
        ("storage", "Tcp", f"Storage.{here}", (443, 445), "Batch's storage, and file shares"),
        ("entra", "Tcp", "AzureActiveDirectory", (80, 443), "Sign-in"),
        ("resource-manager", "Tcp", "AzureResourceManager", (443,), "Calls to ARM"),
        ("image-registry", "Tcp", "MicrosoftContainerRegistry", (443,), "Microsoft's base images"),
        ("image-delivery", "Tcp", "AzureFrontDoor.FirstParty", (443,), "Microsoft's base images"),
        ("monitor", "Tcp", "AzureMonitor", (443,), "Logs and metrics"),
        ("private-endpoints", "Tcp", "VirtualNetwork", (443,), "Private endpoints"),
    ]
    rules = [NetworkRule(row[0], "Outbound", *row[1:]) for row in outbound]
    if node_public_ip:
        purpose = "The service reaches nodes with public addresses"
        rules.append(NetworkRule("azureml-inbound", "Inbound", "Tcp", "AzureMachineLearning", (44224,), purpose))
    return tuple(rules)
