"""Calculates how much quota and how many subnet addresses are left after the change."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..model.azure.capacity import Quota
from ..model.diagnostics import CannotCheck, if_known, not_checked
from ..model.planning.machines import Machines
from ..model.planning.step import Operation, Step
from ..model.values import Values, is_known
from ..review.facts import Facts
from ..review.quotas import all_quotas, machines_in_workspace
from ..review.rules.network import name_subnet, own_subnet
from .model import Finding, Headroom


def measure_headroom(
    changed: Sequence[Step], remaining: Sequence[Machines], facts: Facts
) -> tuple[list[Headroom], list[Finding]]:
    """Return the limits that the change affects, the tightest first, and findings for those that could not be read."""
    new_limits = _find_new_limits([each for each in changed if each.resource.meta.kind == "WorkspaceQuota"])
    limited = {each.workspace_id for each in new_limits}
    affected = [machines for step in changed for machines in (step.old, step.new) if machines]
    affected += [each for each in remaining if str(each.values["workspace_id"]).lower() in limited]
    live: dict[str, Machines] = {}
    for each in affected:
        live |= if_known(partial(machines_in_workspace, each, facts)) or {}
    meter = _Meter(facts, list(live.values()), facts.run.machines_afterwards(live), new_limits)
    findings = []
    for each in affected:
        for subject, measure in (("quota headroom", meter.measure_cores), ("subnet headroom", meter.measure_addresses)):
            try:
                measure(each)
            except CannotCheck as error:
                findings.append(Finding(not_checked(subject, error.reason)))
    return sorted(meter.rows.values(), key=lambda row: row.left / max(row.limit, 1)), findings


def _find_new_limits(quotas: Sequence[Step]) -> list[Quota]:
    """Return the limits that these steps set, and then those that they remove, which have no number."""
    added = [row for step in quotas if step.inputs for row in _list_limits(step.inputs.values)]
    old_states = [
        step.old_state
        for step in quotas
        if step.old_state and (step.operation is Operation.UPDATE or not step.old_state.meta.retain)
    ]
    removed = [row.model_copy(update={"limit": None}) for state in old_states for row in _list_limits(state.values)]
    return added + removed


def _list_limits(quota: Values) -> Iterator[Quota]:
    if is_known(quota["workspace_id"], quota["limits"]):
        for family, cores in quota["limits"].items():
            yield Quota(workspace_id=quota["workspace_id"].lower(), family=family, limit=cores)


class _Meter:
    """Measures each limit once, however many computes share it."""

    def __init__(self, facts: Facts, now: list[Machines], after: list[Machines], new_limits: list[Quota]) -> None:
        self.rows: dict[object, Headroom] = {}
        self._facts = facts
        self._now = now
        self._after = after
        self._new_limits = new_limits

    def measure_cores(self, machines: Machines) -> None:
        if not (size := self._facts.size_of(machines)):
            return
        sizes = self._facts.sizes(machines.region)
        machines_in_workspace(
            machines, self._facts
        )  # Raises if the sums would leave out the workspace's other computes.
        for quota in all_quotas(self._facts, machines, size, self._new_limits):
            if quota not in self.rows:
                known_use = sum(quota.cores_of(self._now, sizes, at_max_nodes=False).values())
                promised = sum(quota.cores_of(self._after, sizes, at_max_nodes=True).values())
                self.rows[quota] = Headroom.of(
                    quota.name, machines.location, "cores", quota.limit, quota.used, known_use, promised
                )

    def measure_addresses(self, machines: Machines) -> None:
        if not (subnet := own_subnet(machines, self._facts)) or (subnet_id := subnet.id.lower()) in self.rows:
            return
        machines_in_workspace(
            machines, self._facts
        )  # Raises if the sums would leave out the workspace's other computes.
        known_use = sum(each.nodes for each in self._now if each.counted_subnet_id == subnet_id)
        promised = sum(each.max_nodes for each in self._after if each.counted_subnet_id == subnet_id)
        region = if_known(lambda: machines.location)
        self.rows[subnet_id] = Headroom.of(
            name_subnet(subnet_id),
            region,
            "addresses",
            subnet.usable_addresses,
            subnet.addresses_in_use,
            known_use,
            promised,
        )
