"""The quota and the subnet addresses that are left after the change."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date

from ..model import ids
from ..model.azure.capacity import Quota
from ..model.schema.quota import QuotaSpec
from ..model.spelling import family_key
from ..model.values import Values, is_known
from ..preflight.context import RuleContext
from ..preflight.evaluation import CannotCheck, require
from ..preflight.facts import ComputeDemand, Facts, Unavailable
from ..preflight.rules.network import promised_addresses
from ..preflight.rules.quota import cores_in, pools_of, sharing_quota, subscription_of, workspace_pool
from .model import Headroom, Remark, not_checked
from .previews import Resource
from .reader import Placed, Sighting

_Rows = Iterator[tuple[object, Headroom]]
_Limits = Mapping[tuple[str, str], int | None]
"""Cores by lower-case workspace id and `family_key`. None: the subscription's limit."""


def headroom(
    changed: Sequence[Sighting],
    remaining: Mapping[str, Placed],
    planned: Mapping[str, ComputeDemand | None],
    today: date,
) -> tuple[list[Headroom], list[Remark]]:
    """Return the limits that the change bears on, the tightest first, and what could not be read."""
    limits = _new_limits([each.resource for each in changed if each.resource.spec is QuotaSpec])
    capped = {workspace for workspace, _ in limits}
    touched = [placed for each in changed for placed in (each.before, each.after) if placed]
    touched += [each for each in remaining.values() if each.footprint.workspace_id in capped]
    # A probe has no key and no nodes, so it asks about a place without counting in it.
    probes = {
        replace(each.footprint, key="", name="", spelled_size="", min_nodes=0, max_nodes=0): each.facts
        for each in touched
    }
    listings = (facts.neighbours for facts in probes.values())
    live = {key: each for listing in listings if not isinstance(listing, Unavailable) for key, each in listing.items()}
    rows: dict[object, Headroom] = {}
    gaps = []
    for probe, facts in probes.items():
        now, then = (
            RuleContext(probe, _under(limits, facts), today, planned=fleet) for fleet in (live, {**live, **planned})
        )
        for subject, measure in (("quota headroom", _cores), ("subnet headroom", _addresses)):
            try:
                for key, row in measure(now, then):
                    rows[key] = row
            except CannotCheck as gap:
                gaps.append(not_checked(subject, gap.fact.reason))
    return sorted(rows.values(), key=lambda row: row.left / max(row.limit, 1)), gaps


def _new_limits(quotas: Sequence[Resource]) -> _Limits:
    dropped = _limits_in(each.old.values for each in quotas if each.old and not (each.retained and each.op != "update"))
    return {**dict.fromkeys(dropped), **_limits_in(each.new.values for each in quotas if each.new)}


def _limits_in(quotas: Iterable[Values]) -> _Limits:
    return {
        (each["workspace_id"].lower(), family_key(family)): cores
        for each in quotas
        if is_known(each["workspace_id"], each["limits"])
        for family, cores in each["limits"].items()
    }


def _under(limits: _Limits, facts: Facts) -> Facts:
    if isinstance(facts.quotas, Unavailable):
        return facts
    kept = [row for row in facts.quotas if ((row.workspace_id or "").lower(), family_key(row.family)) not in limits]
    new = [Quota(workspace_id=workspace, family=family, limit=cores) for (workspace, family), cores in limits.items()]
    return replace(facts, quotas=[*kept, *new])


def _cores(now: RuleContext, then: RuleContext) -> _Rows:
    if not (size := now.size):
        return
    sizes = require(now.facts.sizes)
    pools, lacking = pools_of(size, require(now.new.priority), require(now.facts.usages))
    own = None if isinstance(now.facts.quotas, Unavailable) else workspace_pool(now, size)
    for pool in [*pools, own] if own else pools:
        today, promised = (
            cores_in(pool, [c for c in sharing_quota(case) if pool.workspace_id in (None, c.workspace_id)], sizes, most)
            for case, most in ((now, False), (then, True))
        )
        name = f"{pool.title} in {now.new.location}"
        if pool.workspace_id:
            name = f"{size.family} in the workspace {pool.workspace_id.rpartition('/')[2]}"
        left = pool.limit - promised - max(0, pool.used - today)
        row = Headroom(name=name, unit="cores", limit=pool.limit, used=pool.used, promised=promised, left=left)
        yield (pool.workspace_id or subscription_of(now), name), row
    if gap := lacking or (now.facts.quotas if isinstance(now.facts.quotas, Unavailable) else None):
        raise CannotCheck(gap)


def _addresses(now: RuleContext, then: RuleContext) -> _Rows:
    if now.new.subnet_id is None or not (subnet := require(now.facts.subnet)):
        return
    today = sum(each.nodes for each in now.fleet() if each.subnet_id == now.new.subnet_id)
    limit, used, promised = subnet.usable_addresses, subnet.addresses_in_use, promised_addresses(then)
    name = f"subnet {'/'.join(ids.parse(now.new.subnet_id, ids.SUBNET).names)}"
    left = limit - promised - max(0, used - today)
    yield now.new.subnet_id, Headroom(name=name, unit="addresses", limit=limit, used=used, promised=promised, left=left)
