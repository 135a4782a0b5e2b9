"""Rules about Azure ML's own quota, which is apart from that of plain virtual machines."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ...model.azure.capacity import Usage, VmSize
from ...model.diagnostics import Diagnostic, plural
from ...model.spelling import family_key
from ..context import RuleContext, rises
from ..evaluation import CannotCheck, require
from ..facts import ComputeDemand, Unavailable

MORE_QUOTA = "Request more in Azure ML studio, under Quota"


@dataclass(frozen=True)
class Pool:
    """A limit on cores."""

    title: str
    limit: int
    used: int
    priority: str
    family: str | None = None
    """As `family_key` spells it. None: every family."""
    workspace_id: str | None = None
    """None: the whole subscription."""

    def holds(self, size: VmSize, priority: str | Unavailable) -> bool:
        return priority == self.priority and self.family in (None, family_key(size.family))

    @property
    def free(self) -> int:
        return max(0, self.limit - self.used)


def pools_of(size: VmSize, priority: str, usages: Iterable[Usage]) -> tuple[list[Pool], Unavailable | None]:
    """Return the subscription's limits on this size, and what is lacking if Azure leaves one out."""
    rows = {(row.kind, family_key(row.name) if row.kind == "family" else None): row for row in usages}
    wanted: dict[tuple[str, str | None], str] = {("lowpriority", None): "low-priority cores"}
    if priority == "dedicated":
        wanted = {("family", family_key(size.family)): size.family, ("dedicated", None): "all dedicated cores"}
    pools = [
        Pool(wanted[key], row.limit, row.used, priority, key[1])
        for key, row in rows.items()
        if key in wanted and row.limit is not None
    ]
    lacking = [title for key, title in wanted.items() if key not in rows]
    return sorted(pools, key=lambda pool: pool.family is None), (
        Unavailable(f"Azure reports no usage for {' or '.join(lacking)}") if lacking else None
    )


def cores_in(pool: Pool, computes: Iterable[ComputeDemand], sizes: Mapping[str, VmSize], at_most: bool) -> int:
    """Return the cores that these computes take from the pool: at their maximum, or else now."""
    nodes: dict[str | Unavailable, int] = {}
    for each in computes:
        count = each.max_nodes if at_most else each.nodes
        if each.priority == pool.priority and isinstance(count, int):
            nodes[each.vm_size] = nodes.get(each.vm_size, 0) + count
    sized = ((sizes.get(name), count) for name, count in nodes.items() if isinstance(name, str))
    return sum(size.vcpus * count for size, count in sized if size and pool.holds(size, pool.priority))


def sharing_quota(case: RuleContext) -> list[ComputeDemand]:
    """Return the known computes in this one's region and subscription."""
    subscription = subscription_of(case)
    return [each for each in case.fleet() if each.location == case.new.location and each.key.startswith(subscription)]


def subscription_of(case: RuleContext) -> str:
    """Return the start that the ids in this compute's subscription share."""
    return "/".join(require(case.new.workspace_id).split("/")[:3]) + "/"


def workspace_pool(case: RuleContext, size: VmSize) -> Pool | None:
    """Return the workspace's own limit on the family, if it has one below the subscription's."""
    if require(case.new.priority) != "dedicated":
        return None
    family, workspace_id = family_key(size.family), require(case.new.workspace_id)
    rows = [row for row in require(case.facts.quotas) if family_key(row.family) == family]
    own = next((row.limit for row in rows if row.is_of(workspace_id)), None)
    if own is None or any(row.workspace_id is None and row.limit is not None and row.limit <= own for row in rows):
        return None
    pool = Pool(f"{size.family} in this workspace", own, 0, "dedicated", family, workspace_id)
    live = () if isinstance(case.facts.neighbours, Unavailable) else case.facts.neighbours.values()
    return replace(pool, used=cores_in(pool, live, require(case.facts.sizes), at_most=False))


def _least_nodes(case: RuleContext) -> int | None:
    """Return the nodes for which Azure demands quota at this write, or None if it demands none."""
    if case.creates or case.old is None or rises(case.old.min_nodes, case.new.min_nodes):
        return max(require(case.new.min_nodes), 1)
    return None


def _shortfall(case: RuleContext, size: VmSize, pool: Pool) -> str | None:
    nodes = _least_nodes(case)
    if nodes is None or size.vcpus * nodes <= pool.limit:
        return None
    return (
        f"It needs {plural(size.vcpus * nodes, 'core')} for {plural(nodes, 'node')} of {size.name}, and the quota "
        f"for {pool.title} in {require(case.new.location)} allows {pool.limit}."
    )


def subscription_quota(case: RuleContext) -> Iterator[Diagnostic]:
    if not (size := case.size):
        return
    pools, lacking = pools_of(size, require(case.new.priority), require(case.facts.usages))
    for pool in pools:
        if evidence := _shortfall(case, size, pool):
            other = "lower min_nodes" if size.vcpus <= pool.limit else "choose another vm_size"
            yield Diagnostic("error", "no-quota", evidence, f"{MORE_QUOTA}, or {other}.")
            return
    if lacking:
        raise CannotCheck(lacking)


def workspace_quota(case: RuleContext) -> Iterator[Diagnostic]:
    if (size := case.size) and (pool := workspace_pool(case, size)) and (evidence := _shortfall(case, size, pool)):
        yield Diagnostic(
            "warning",
            "workspace-quota",
            evidence,
            "It fails unless that limit is raised first, for example by a WorkspaceQuota that it depends on.",
            blocks_replacement=True,
        )


def _readable_pools(case: RuleContext, size: VmSize) -> list[Pool]:
    """The two rules above report the pools that cannot be read."""
    pools, _ = pools_of(size, require(case.new.priority), require(case.facts.usages))
    own = None if isinstance(case.facts.quotas, Unavailable) else workspace_pool(case, size)
    return [*pools, own] if own else pools


def quota_reach(case: RuleContext) -> Iterator[Diagnostic]:
    if not (size := case.size):
        return
    pools, most = _readable_pools(case, size), require(case.new.max_nodes)
    if not pools or any(_shortfall(case, size, pool) for pool in pools):
        return
    own = [case.predecessor] if case.predecessor and case.predecessor.location == case.new.location else []
    sizes = require(case.facts.sizes)
    free = {pool: max(0, pool.limit - pool.used + cores_in(pool, own, sizes, at_most=False)) for pool in pools}
    tightest = min(pools, key=free.__getitem__)
    if (reach := free[tightest] // size.vcpus) < most:
        yield Diagnostic(
            "warning",
            "quota-reach",
            f"Quota reaches only {reach} of {plural(most, 'node')}: {free[tightest]} of the "
            f"{tightest.limit} cores for {tightest.title} are free, and a node takes {size.vcpus}.",
            f"{MORE_QUOTA}, or " + ("lower max_nodes." if case.is_cluster else "free some."),
        )


def combined_quota(case: RuleContext) -> Iterator[Diagnostic]:
    if not (size := case.size):
        return
    sizes, region_wide = require(case.facts.sizes), sharing_quota(case)
    for pool in _readable_pools(case, size):
        scope = pool.workspace_id
        computes = [each for each in region_wide if each.workspace_id == scope] if scope else region_wide
        promised = cores_in(pool, computes, sizes, at_most=True)
        if promised > max(pool.limit, size.vcpus * require(case.new.max_nodes)):
            yield Diagnostic(
                "warning",
                "quota-shared",
                f"Together the computes promise at least {promised} cores, and the quota for {pool.title} "
                f"in {require(case.new.location)} is {pool.limit}.",
                f"When all are busy, jobs will queue. {MORE_QUOTA}, or lower a max_nodes.",
                group=f"shared {pool.title} {scope or subscription_of(case)} {case.new.location}",
            )
            return


def compute_slot(case: RuleContext) -> Iterator[Diagnostic]:
    frees_one = case.old is not None and case.old.location == case.new.location
    if not case.creates or frees_one:
        return
    row = next((row for row in require(case.facts.usages) if row.kind == "computes"), None)
    if row is None:
        raise CannotCheck(Unavailable("Azure reports no usage for the number of computes"))
    if row.limit is not None and row.used + case.slots_planned >= row.limit:
        added = f", and this run adds {case.slots_planned} before it" if case.slots_planned else ""
        yield Diagnostic(
            "error",
            "no-slot",
            f"No compute slot is free: {require(case.new.location)} allows {row.limit}, {row.used} exist{added}.",
            f"{MORE_QUOTA}, or delete a compute first.",
        )
