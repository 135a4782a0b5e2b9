"""Counts cores against Azure ML's quota, which is separate from the quota for ordinary virtual machines."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import inf

from ..model.azure.capacity import Quota, VmSize
from ..model.azure.hardware import is_restricted_family
from ..model.diagnostics import CannotCheck, if_known
from ..model.ids import name_of
from ..model.planning.machines import Machines, Region
from ..model.spelling import family_key
from .facts import Facts

REQUEST_QUOTA = "Request more quota in Azure ML studio, under Quota"


@dataclass(frozen=True)
class CoreQuota:
    """One quota: a limit on the cores that several computes share."""

    title: str
    """The VM family as Azure spells it, or a total such as "all dedicated cores"."""
    region: Region
    limit: int
    used: int
    priority: str
    family: str | None = None
    """The `family_key` of the VM family, or None for a total over all families."""
    workspace_id: str | None = None
    """None for a quota of the whole subscription."""

    def __str__(self) -> str:
        if self.workspace_id:
            return f"the workspace's own {self.title} quota"
        return f"the {self.title} quota" if self.family else f"the quota for {self.title}"

    @property
    def name(self) -> str:
        """The name in a report."""
        place = f"the workspace {name_of(self.workspace_id)}" if self.workspace_id else self.region.location
        return f"{self.title} in {place}"

    @property
    def free(self) -> int:
        return max(0, self.limit - self.used)

    def cores_of(self, computes: Iterable[Machines], sizes: Mapping[str, VmSize], at_max_nodes: bool) -> dict[str, int]:
        """Return, by key, the cores that these computes take from the quota, either now or at `max_nodes`."""
        prefix = f"{self.workspace_id}/" if self.workspace_id else ""
        cores = {}
        for each in computes:
            if each.counted_region == self.region and each.priority == self.priority and each.key.startswith(prefix):
                size = sizes.get(each.vm_size)
                if size and self.family in (None, family_key(size.family)):
                    cores[each.key] = size.vcpus * (each.max_nodes if at_max_nodes else each.nodes)
        return cores

    def advise(self, alternative: str) -> str:
        """Return the remedy for too little of this quota. A workspace's own limit can be raised for any family."""
        return advise_on_quota(None if self.workspace_id else self.family, alternative)


def advise_on_quota(family: str | None, alternative: str) -> str:
    """Return the remedy for too little of a subscription's quota. `family` is None for a total over all families.

    `alternative` is what else the user can do, such as "lower max_nodes".
    """
    if family and is_restricted_family(family):
        return f"Azure has stopped granting quota for this VM series, so {alternative}."
    return f"{REQUEST_QUOTA}, or {alternative}."


def machines_in_workspace(machines: Machines, facts: Facts) -> dict[str, Machines]:
    """Return the computes that this one's workspace has now. A new workspace has none."""
    return {} if machines.awaits_workspace else facts.live_machines(machines.workspace_id)


def subscription_quotas(facts: Facts, region: Region, size: VmSize, priority: str) -> Iterator[CoreQuota]:
    """Yield the subscription's quotas that apply to this size. Then raise CannotCheck if Azure leaves one out."""
    rows = {
        (str(row.kind), family_key(row.name) if row.kind == "family" else None): row for row in facts.usages(region)
    }
    titles: dict[tuple[str, str | None], str] = {("lowpriority", None): "low-priority cores"}
    if priority == "dedicated":
        titles = {("family", family_key(size.family)): size.family, ("dedicated", None): "all dedicated cores"}
    for (kind, family), title in titles.items():
        if (row := rows.get((kind, family))) and row.limit is not None:
            yield CoreQuota(title, region, row.limit, row.used, priority, family)
    if unreported := [title for key, title in titles.items() if key not in rows]:
        raise CannotCheck(f"Azure reports no usage for {' or '.join(unreported)}")


def workspace_quota(
    facts: Facts, machines: Machines, size: VmSize, new_limits: Iterable[Quota] = ()
) -> CoreQuota | None:
    """Return the workspace's own quota for this size, if it is below the subscription's. `new_limits` come first."""
    if machines.priority != "dedicated" or machines.awaits_workspace:
        return None
    family = family_key(size.family)
    rows = [row for row in (*new_limits, *facts.quotas(machines.region)) if family_key(row.family) == family]
    limit = next((row.limit for row in rows if row.is_of(machines.workspace_id)), None)
    shared = next((row.limit for row in rows if row.workspace_id is None and row.limit is not None), inf)
    if limit is None or limit >= shared:
        return None
    quota = CoreQuota(size.family, machines.region, limit, 0, "dedicated", family, machines.workspace_id)
    # Azure does not report how much of it is used.
    cores = quota.cores_of(
        machines_in_workspace(machines, facts).values(), facts.sizes(machines.region), at_max_nodes=False
    )
    return replace(quota, used=sum(cores.values()))


def all_quotas(facts: Facts, machines: Machines, size: VmSize, new_limits: Iterable[Quota] = ()) -> Iterator[CoreQuota]:
    """Yield each quota that applies to nodes of this size. Then raise CannotCheck if one could not be read."""
    find_own = partial(workspace_quota, facts, machines, size, new_limits)
    if own := if_known(find_own):
        yield own
    yield from subscription_quotas(facts, machines.region, size, machines.priority)
    find_own()  # Raises now, after the others, if the workspace's own quota could not be read.


def readable_quotas(facts: Facts, machines: Machines, size: VmSize) -> list[CoreQuota]:
    """Return what `all_quotas` can read, for a rule that leaves it to others to say what could not be read."""
    quotas: list[CoreQuota] = []
    if_known(lambda: quotas.extend(all_quotas(facts, machines, size)))
    return quotas


def count_free_nodes(facts: Facts, machines: Machines, size: VmSize, priority: str) -> int | None:
    """Return how many more nodes of this size and priority the quotas allow, or None if no quota limits them."""
    choice = replace(machines, values={**machines.values, "vm_priority": priority})
    return min((quota.free // size.vcpus for quota in all_quotas(facts, choice, size)), default=None)
