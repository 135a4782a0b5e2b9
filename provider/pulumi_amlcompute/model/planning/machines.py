"""What a cluster or an instance asks of Azure: a number of virtual machines, of one size, in one place."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from .. import ids
from ..azure.computes import LiveCompute
from ..azure.network_resources import CountedCompute
from ..azure.responses import parse_response
from ..diagnostics import CannotCheck, if_known
from ..schema.kinds import spec_for_compute_type
from ..spelling import normalize_region
from ..values import Values, drop_none, is_known
from .wire import from_wire


class Region(NamedTuple):
    """Where VM sizes and quota apply."""

    subscription: str
    location: str


@dataclass(frozen=True, eq=False)
class Machines:
    """A property raises CannotCheck if its argument is not known. Ids, the size and the region are in lower case."""

    compute_type: str
    values: Values
    """The compute's arguments, with `location`. A value that could not be read is the CannotCheck that says why."""
    urn: str = ""
    nodes: int = 0
    """How many nodes the compute has now."""
    awaits_workspace: bool = False
    """Whether the workspace cannot be read yet, because this run creates it."""
    assumption: str = ""
    """What is not certain about that workspace, as a phrase that can follow "assumes"."""

    @staticmethod
    def from_live(workspace_id: str, live: LiveCompute) -> "Machines | None":
        """Return None for an attached compute, which uses no quota. Raise UnexpectedResponse for a malformed one."""
        spec = spec_for_compute_type(live.compute_type)
        if spec is None or "vm_size" not in spec.arguments():
            return None
        parse_response(CountedCompute, live.body, f"the compute {live.name}")
        address = {"workspace_id": workspace_id, "compute_name": live.name, "location": live.location}
        return Machines(live.compute_type, address | drop_none(from_wire(spec, live)), nodes=live.machines)

    def value(self, name: str, default: Any = None) -> Any:
        value = self.values.get(name, default)
        if isinstance(value, CannotCheck):
            raise value
        if not is_known(value):
            raise CannotCheck(f"{name} is not known yet", is_shared=False, is_pending=True)
        return value

    @cached_property
    def key(self) -> str:
        """The compute's id or, while that is not known, its resource's URN."""
        return if_known(lambda: f"{self.workspace_id}/computes/{self.value('compute_name')}".lower()) or self.urn

    @property
    def is_cluster(self) -> bool:
        return self.compute_type == "AmlCompute"

    @cached_property
    def workspace_id(self) -> str:
        return str(self.value("workspace_id")).lower()

    @cached_property
    def location(self) -> str:
        return normalize_region(self.value("location"))

    @cached_property
    def region(self) -> Region:
        if workspace := ids.try_parse(self.values["workspace_id"], ids.WORKSPACE):
            return Region(workspace.subscription.lower(), self.location)
        subscription = self.value("subscription_id" if self.awaits_workspace else "workspace_id")
        return Region(subscription.lower(), self.location)

    @cached_property
    def vm_size(self) -> str:
        return str(self.value("vm_size", "")).lower()

    @cached_property
    def priority(self) -> str:
        return str(self.value("vm_priority", "dedicated"))

    @property
    def os_type(self) -> str:
        return str(self.value("os_type", "Linux"))

    @property
    def min_nodes(self) -> int:
        """An instance counts as one node."""
        return int(self.value("min_nodes", 1))

    @cached_property
    def max_nodes(self) -> int:
        return int(self.value("max_nodes", 1))

    @property
    def subnet_id(self) -> str | None:
        return str(self.value("subnet_id", "")).lower() or None

    @property
    def has_public_ip(self) -> bool:
        return bool(self.value("enable_node_public_ip", True))

    @property
    def has_open_ssh(self) -> bool:
        access = self.value("remote_login_port_public_access")
        return bool(access == "Enabled" or (access == "NotSpecified" and "subnet_id" not in self.values))

    @cached_property
    def counted_region(self) -> Region | None:
        """The region whose quota the compute counts toward, or None if its cores cannot be counted yet."""
        can_be_counted = if_known(lambda: (self.vm_size, self.priority, self.max_nodes))
        return if_known(lambda: self.region) if can_be_counted else None

    @cached_property
    def counted_subnet_id(self) -> str | None:
        """The subnet whose addresses the compute counts toward, or None if its nodes cannot be counted yet."""
        return if_known(lambda: self.subnet_id) if if_known(lambda: self.max_nodes) is not None else None

    def describe_max_nodes(self) -> str:
        """Return the start of a sentence that says how many nodes the compute asks for."""
        return f"max_nodes is {self.max_nodes}" if self.is_cluster else "The instance needs 1 node"
