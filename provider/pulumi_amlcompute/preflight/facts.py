"""What the checks know about a compute and its surroundings, and what they could not find out."""

from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Any

from ..model import ids
from ..model.azure.capacity import Quota, Usage, VmSize
from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.azure.network import usable_addresses
from ..model.planning.wire import from_wire
from ..model.schema.compute import ComputeSpec
from ..model.schema.kinds import spec_for_compute_type
from ..model.spelling import normalize_region
from ..model.values import Json, Values, drop_none, get_path, is_known


@dataclass(frozen=True)
class Unavailable:
    """Stands in for a fact that is not available."""

    reason: str
    shared: bool = True
    """Whether the reason is the same for every compute."""


@dataclass(frozen=True, slots=True)
class ComputeDemand:
    """What a cluster or an instance asks of Azure. Ids, the size and the region are in lower case."""

    key: str
    """The compute's id, or where that is unknown, any name for it."""
    name: str
    compute_type: str
    workspace_id: str | Unavailable
    location: str | Unavailable
    vm_size: str | Unavailable
    priority: str | Unavailable
    os_type: str | Unavailable
    min_nodes: int | Unavailable
    max_nodes: int | Unavailable
    subnet_id: str | Unavailable | None
    public_ip: bool | Unavailable
    ssh_open: bool | Unavailable
    spelled_size: str = ""
    nodes: int = 0
    """The nodes that it has now."""

    @staticmethod
    def from_inputs(spec: type[ComputeSpec], values: Values, fallback_key: str = "", nodes: int = 0) -> "ComputeDemand":
        """`values` are complete arguments, with `location` set. An instance counts as one node."""

        def value(name: str, default: Any = None, convert: Any = lambda value: value) -> Any:
            given = values.get(name, default)
            if not is_known(given):
                return Unavailable(f"{name} is not known yet", shared=False)
            return None if given is None else convert(given)

        workspace = ids.try_parse(values.get("workspace_id"), ids.WORKSPACE)
        name = values.get("compute_name")
        named = workspace and isinstance(name, str)
        return ComputeDemand(
            key=f"{workspace}/computes/{name}".lower() if named else fallback_key,
            name=str(name),
            compute_type=spec.compute_types[0],
            workspace_id=value("workspace_id", convert=str.lower),
            location=value("location", convert=normalize_region),
            vm_size=value("vm_size", "", str.lower),
            priority=value("vm_priority", "dedicated"),
            os_type=value("os_type", "Linux"),
            min_nodes=value("min_nodes", 1, int),
            max_nodes=value("max_nodes", 1, int),
            subnet_id=value("subnet_id", convert=str.lower),
            public_ip=value("enable_node_public_ip", True),
            ssh_open=value("remote_login_port_public_access", "Disabled", "Enabled".__eq__),
            spelled_size=str(values.get("vm_size")),
            nodes=nodes,
        )

    @staticmethod
    def from_live(workspace_id: str, live: LiveCompute) -> "ComputeDemand | None":
        """Return None for a compute whose machines are not Azure ML's."""
        spec = spec_for_compute_type(live.compute_type)
        if spec is None or "vm_size" not in spec.arguments():
            return None
        where = {"workspace_id": workspace_id, "compute_name": live.name, "location": live.body.get("location")}
        return ComputeDemand.from_inputs(spec, {**where, **drop_none(from_wire(spec, live))}, nodes=live.machines)


@dataclass(frozen=True)
class Subnet:
    id: str
    location: str | Unavailable
    """Its virtual network's."""
    prefixes: tuple[str, ...]
    addresses_in_use: int
    delegations: tuple[str, ...]
    policies_on: tuple[str, ...]
    """The private endpoint and private link network policies that are enabled."""
    service_endpoints: tuple[str, ...]
    security_group: Json | Unavailable | None

    @staticmethod
    def from_arm(body: Json, location: str | Unavailable, security_group: Json | Unavailable | None) -> "Subnet":
        held = body.get("properties") or {}
        prefixes = held.get("addressPrefixes") or filter(None, [held.get("addressPrefix")])
        policies = ("privateEndpointNetworkPolicies", "privateLinkServiceNetworkPolicies")
        return Subnet(
            id=body["id"],
            location=location,
            prefixes=tuple(prefix for prefix in prefixes if ip_network(prefix).version == 4),
            addresses_in_use=len(held.get("ipConfigurations") or ()),
            delegations=tuple(str(get_path(each, "properties.serviceName")) for each in held.get("delegations") or ()),
            policies_on=tuple(name for name in policies if held.get(name, "Disabled") != "Disabled"),
            service_endpoints=tuple(str(each.get("service")) for each in held.get("serviceEndpoints") or ()),
            security_group=security_group,
        )

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def usable_addresses(self) -> int:
        return sum(map(usable_addresses, self.prefixes))

    @property
    def free_addresses(self) -> int:
        return max(0, self.usable_addresses - self.addresses_in_use)


@dataclass(frozen=True)
class Lock:
    id: str
    level: str

    @property
    def scope(self) -> str:
        return self.id.lower().partition("/providers/microsoft.authorization/locks/")[0]


@dataclass(frozen=True)
class Facts:
    """The surroundings of one compute."""

    workspace: LiveWorkspace | Unavailable
    sizes: Mapping[str, VmSize] | Unavailable
    """The region's, by lower-case name."""
    usages: list[Usage] | Unavailable
    quotas: list[Quota] | Unavailable
    neighbours: Mapping[str, ComputeDemand] | Unavailable
    """The workspace's live clusters and instances, by key."""
    subnet: Subnet | Unavailable | None
    """None if the compute names no subnet, or the one that it names does not exist."""
    locks: list[Lock] | Unavailable
    """Those that cover a whole resource group in which scaling creates or deletes something."""
