"""Names what would work today in place of a compute that has no quota."""

from collections.abc import Iterator
from itertools import islice
from math import log

from ..model.azure.capacity import Cost, VmSize
from ..model.azure.hardware import can_recommend, find_gpus
from ..model.diagnostics import CannotCheck, if_known, list_below, plural
from ..model.planning.machines import Machines
from .facts import Facts
from .quotas import count_free_nodes

_OTHER_SIZES = 3


def describe_alternatives(facts: Facts, new: Machines, wanted: VmSize) -> str:
    """Return a list of the choices with free quota and their prices. The text is empty if there are none."""
    other_priority = "lowpriority" if new.priority == "dedicated" else "dedicated"
    similar = _similar_sizes(facts, new, wanted)
    nearest = [wanted] if can_recommend(wanted.name) else similar
    at_other_priority = [(size, other_priority) for size in nearest] if new.is_cluster else []
    at_same_priority = [(size, new.priority) for size in similar]
    choices = [
        *islice(_describe_possible(facts, new, wanted, at_other_priority), 1),
        *islice(_describe_possible(facts, new, wanted, at_same_priority), _OTHER_SIZES),
    ]
    return list_below("These options have quota left:", choices) if choices else ""


def _similar_sizes(facts: Facts, new: Machines, wanted: VmSize) -> list[VmSize]:
    """Return the other sizes that are not retiring, nearest first. A size without GPUs never stands in for one with."""

    def distance(size: VmSize) -> tuple[int, float, str]:
        # Ratios, so that half as much is as far away as twice as much.
        pairs = ((size.vcpus, wanted.vcpus), (size.memory_gb, wanted.memory_gb))
        ratios = sum(abs(log(one / other)) for one, other in pairs if one and other)
        return abs(size.gpus - wanted.gpus), ratios, size.name

    others = (size for size in facts.sizes(new.region).values() if size != wanted and size.vcpus)
    same_kind = (size for size in others if bool(size.gpus) == bool(wanted.gpus))
    return sorted((size for size in same_kind if can_recommend(size.name)), key=distance)


def _describe_possible(facts: Facts, new: Machines, wanted: VmSize, choices: list[tuple[VmSize, str]]) -> Iterator[str]:
    """Yield a phrase for each size and priority that is on offer, and is known to have quota for `min_nodes`."""
    for size, priority in choices:
        try:
            free = count_free_nodes(facts, new, size, priority) if size.serves(new.compute_type, priority) else 0
            nodes = new.max_nodes if free is None else free
        except CannotCheck:
            continue
        if nodes < max(new.min_nodes, 1):
            continue
        arguments = []
        details = []
        if size != wanted:
            arguments.append(f"vm_size={size.name!r}")
            details.append(str(find_gpus(size.name) or plural(size.vcpus, "core")))
        changes_priority = priority != new.priority
        if changes_priority:
            arguments.append(f"vm_priority={priority!r}")
        if new.is_cluster:
            details.append(f"up to {plural(nodes, 'node')}")
        details.append(_describe_price(new, size, priority))
        if changes_priority and priority == "lowpriority":
            details.append("Azure can evict these nodes")
        yield f"{' with '.join(arguments)} ({', '.join(details)})"


def _describe_price(new: Machines, size: VmSize, priority: str) -> str:
    hourly = if_known(lambda: size.hourly(priority, new.os_type))
    if hourly is None:
        return "no listed price"
    price = f"{Cost(low=hourly[0], high=hourly[1], currency=size.currency)} per node-hour"
    return f"an estimated Spot price of {price}" if priority == "lowpriority" else price
