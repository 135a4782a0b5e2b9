"""A region's VM sizes, each with its GPU model, its retirement date and the number of nodes that quota still allows."""

from datetime import date

from ..arm.clients import Clients
from ..model.azure.capacity import VmSize
from ..model.azure.hardware import find_gpus, find_retirement
from ..model.diagnostics import if_known
from ..model.planning.machines import Machines
from ..review.facts import Facts
from ..review.quotas import count_free_nodes
from .connection import Connection


class Size(VmSize):
    """A VM size, with what helps to choose one."""

    gpu_model: str | None = None
    gpu_memory_gb: int | None = None
    retires_on: date | None = None
    successor: str | None = None
    capacity_restricted: bool = False
    """Whether Azure has closed the series to new subscriptions, and grants no more quota for it."""
    dedicated_nodes: int | None = None
    """How many more nodes the free quota allows. None if that quota is not reported or could not be read."""
    lowpriority_nodes: int | None = None


def list_sizes(connection: Connection, location: str | None) -> list[Size]:
    """Return the sizes for clusters and instances. If quota cannot be read, the numbers of nodes are None."""
    region = connection.region(location)
    sizes = region.sizes(connection.deadline())
    # New clients, so that the list of computes is not cached from an earlier call.
    facts = Facts(Clients(connection.arm))
    place = Machines("AmlCompute", {"workspace_id": str(connection.id), "location": region.location})
    usable = (size for size in sizes if size.serves("AmlCompute") or size.serves("ComputeInstance"))
    return [_add_details(size, facts, place) for size in usable]


def _add_details(size: VmSize, facts: Facts, place: Machines) -> Size:
    def count(priority: str) -> int | None:
        return if_known(lambda: count_free_nodes(facts, place, size, priority)) if size.vcpus else None

    fields = dict(size)
    if gpus := find_gpus(size.name):
        fields.update(gpus=gpus.count, gpu_model=gpus.model, gpu_memory_gb=gpus.memory_gb)
    if retirement := find_retirement(size.name):
        fields.update(retires_on=retirement.on, successor=retirement.successor)
        fields["capacity_restricted"] = retirement.capacity_restricted
    fields["dedicated_nodes"] = count("dedicated")
    fields["lowpriority_nodes"] = count("lowpriority") if size.low_priority_capable else 0
    return Size(**fields)
