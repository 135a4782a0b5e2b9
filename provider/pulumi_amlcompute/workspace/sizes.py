"""A region's sizes, with what helps to choose one."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date

from ..arm.computes import ComputeClient
from ..model.azure.capacity import Usage, VmSize
from ..model.azure.hardware import gpus_of, retirement_of
from ..model.spelling import family_key
from ..model.spelling import normalize_region as region_key
from ..preflight.facts import Unavailable
from ..preflight.reader import PreflightReader
from ..preflight.rules.quota import Pool, cores_in, pools_of
from .connection import Connection


class Size(VmSize):
    gpu_model: str | None
    gpu_memory_gb: int | None
    retires_on: date | None
    successor: str | None
    dedicated_nodes: int | None
    """How many more nodes the free quota allows. None if that cannot be told."""
    lowpriority_nodes: int | None


def sizes_in(connection: Connection, location: str | None) -> list[Size]:
    """Return the sizes for clusters or instances. Quota that cannot be read leaves only the numbers of nodes open."""
    normalize_region, survey = connection.region(location), PreflightReader(ComputeClient(connection.arm))
    listed = {size.name.lower(): size for size in normalize_region.sizes(connection.deadline())}
    usages = survey.usages(str(connection.id), normalize_region.location)
    own = _workspace_pools(survey, str(connection.id), normalize_region.location, listed)
    usable = (size for size in listed.values() if size.serves("AmlCompute") or size.serves("ComputeInstance"))
    return [_described(size, usages, own) for size in usable]


def _workspace_pools(
    survey: PreflightReader, workspace_id: str, location: str, sizes: Mapping[str, VmSize]
) -> list[Pool] | Unavailable:
    """Azure reports the workspace's limits, and not what it uses of them: that is counted from its computes."""
    quotas = survey.quotas(workspace_id, location)
    if isinstance(quotas, Unavailable):
        return quotas
    shared = {(family_key(row.family), row.limit) for row in quotas if row.workspace_id is None}
    pools = [
        Pool(row.family, row.limit, 0, "dedicated", family_key(row.family), workspace_id)
        for row in quotas
        if row.is_of(workspace_id) and row.limit is not None and (family_key(row.family), row.limit) not in shared
    ]
    computes = survey.neighbours(workspace_id) if pools else {}
    if isinstance(computes, Unavailable):
        return computes
    here = [each for each in computes.values() if each.location == region_key(location)]
    return [replace(pool, used=cores_in(pool, here, sizes, at_most=False)) for pool in pools]


def _described(size: VmSize, usages: list[Usage] | Unavailable, own: list[Pool] | Unavailable) -> Size:
    gpus, retirement = gpus_of(size.name), retirement_of(size.name)
    corrected = size.model_copy(update={"gpus": gpus.count}) if gpus else size
    return Size(
        **dict(corrected),
        gpu_model=gpus.model if gpus else None,
        gpu_memory_gb=gpus.memory_gb if gpus else None,
        retires_on=retirement.on if retirement else None,
        successor=retirement.successor if retirement else None,
        dedicated_nodes=None if isinstance(own, Unavailable) else _free_nodes(size, "dedicated", usages, own),
        lowpriority_nodes=_free_nodes(size, "lowpriority", usages, ()) if size.low_priority_capable else 0,
    )


def _free_nodes(size: VmSize, priority: str, usages: list[Usage] | Unavailable, own: Iterable[Pool]) -> int | None:
    if isinstance(usages, Unavailable) or not size.vcpus:
        return None
    pools, lacking = pools_of(size, priority, usages)
    pools += (pool for pool in own if pool.holds(size, priority))
    return None if lacking or not pools else min(pool.free for pool in pools) // size.vcpus
