"""Lists the cost of every compute, and splits the total by the values of a tag."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import CannotCheck, if_known
from ..model.owner_tag import OWNER_TAG_NAME
from ..model.planning.idle_hours import IDLE_SHUTDOWN
from ..model.planning.machines import Machines
from ..model.planning.plan import by_lower_name, merge_tags
from ..model.planning.step import Step
from ..model.values import UNKNOWN
from ..review.facts import Facts
from ..review.rules.identities import check_idle_shutdown
from .costs import price
from .model import ComputeCost, CostSplit, TagCost
from .previews import Resource
from .reviewing import Review, ReviewedResource
from .steps import SECRET


@dataclass(frozen=True)
class BilledCompute:
    """A compute before or after the change, with the tags and the schedules that others gave it too."""

    resource: Resource
    machines: Machines
    tags: Any
    """A mapping with names in lower case, or UNKNOWN."""


BilledComputes = Mapping[str, BilledCompute]
"""By `Machines.key`, so that a compute that two resources name counts once."""


def bill(facts: Facts, reviewed: ReviewedResource, machines: Machines) -> BilledCompute:
    """`machines` is the `old`, the `predecessor` or the `new` of the resource's step."""
    step = reviewed.step
    if machines is not step.new:
        live = step.own_compute if machines is step.old else step.adopted
        tags = _read_tags(live) if live else machines.values.get("tags")
    else:
        tags = _predict_tags(step)
        previous = step.predecessor if step.adopted else step.old
        if previous and "schedules" in previous.values and step.awaits_create:
            machines = replace(machines, values={"schedules": previous.values["schedules"], **machines.values})
    if IDLE_SHUTDOWN in machines.values and "identity_type" in machines.values:
        machines = _drop_blocked_shutdown(facts, step, machines)
    return BilledCompute(reviewed.resource, machines, tags if tags is UNKNOWN else by_lower_name(tags))


def _drop_blocked_shutdown(facts: Facts, step: Step, instance: Machines) -> Machines:
    """With an identity, idle shutdown works only if Azure has given that identity a role on the workspace."""
    values = dict(instance.values)
    try:
        # Without the old inputs, no grant counts as one that the run revokes.
        if any(check_idle_shutdown(replace(step, new=instance, old_inputs=None), facts)):
            del values[IDLE_SHUTDOWN]
    except CannotCheck as error:
        values[IDLE_SHUTDOWN] = error
    return replace(instance, values=values)


def _read_tags(live: LiveCompute) -> dict[str, Any]:
    return {name: value for name, value in live.tags.items() if name.lower() != OWNER_TAG_NAME}


def _predict_tags(step: Step) -> Any:
    """An update, a replacement and an adoption all keep the tags that the program never declared."""
    new = step.resource.values.get("tags")
    old = step.old_state.values.get("tags") if step.old_state and not step.adopted else None
    live = step.adopted or step.own_compute
    if live is None or UNKNOWN in (old, new):
        return new
    merged = by_lower_name(merge_tags(_read_tags(live), old, new))
    return merged | by_lower_name(new) if step.awaits_create else merged


def list_compute_costs(facts: Facts, before: BilledComputes, after: BilledComputes) -> list[ComputeCost]:
    costs = []
    for key, compute in {**before, **after}.items():
        resource = compute.resource
        old, new = ([side[key].machines] if key in side else None for side in (before, after))
        name = _name_compute(compute)
        costs.append(ComputeCost(stack=resource.stack, kind=resource.spec.kind, name=name, cost=price(facts, old, new)))
    return sorted(costs, key=lambda each: (each.stack, each.name))


def _name_compute(compute: BilledCompute) -> str:
    """A compute that is replaced under another name has its own name, not its resource's."""
    return str(if_known(lambda: compute.machines.value("compute_name")) or compute.resource.name)


def split_cost(review: Review, before: BilledComputes, after: BilledComputes, tag: str) -> CostSplit:
    """On each side of the change, every compute counts toward exactly one value, so the parts add up to the total."""
    # A resource that takes a compute over would otherwise show what the other resource kept secret.
    secret_steps = [each.step for each in review.resources if "tags" in each.resource.secrets]
    secret_keys = {each.key for step in secret_steps for each in (step.old, step.new) if each}
    groups: dict[str | None, tuple[list[BilledCompute], list[BilledCompute]]] = defaultdict(lambda: ([], []))
    for index, side in enumerate((before, after)):
        for key, compute in side.items():
            groups[SECRET if key in secret_keys else _read_tag(compute, tag)][index].append(compute)
    parts = [_price_part(review.facts, value, old, new) for value, (old, new) in groups.items()]
    return CostSplit(tag=tag, values=sorted(parts, key=_rank))


def _read_tag(compute: BilledCompute, tag: str) -> str | None:
    """Return the tag's value. The tag's name matches in any letter case, but values are kept exactly as they are."""
    value = UNKNOWN if compute.tags is UNKNOWN else compute.tags.get(tag.lower())
    return repr(value) if value is UNKNOWN else value and str(value)


def _price_part(
    facts: Facts, value: str | None, old: Collection[BilledCompute], new: Collection[BilledCompute]
) -> TagCost:
    cost = price(facts, [each.machines for each in old], [each.machines for each in new])
    computes = sorted({(each.resource.stack, _name_compute(each)) for each in (*old, *new)})
    return TagCost(value=value, computes=[{"stack": stack, "name": name} for stack, name in computes], cost=cost)


def _rank(part: TagCost) -> tuple[object, ...]:
    """Sort the largest change first, and then the largest cost."""
    before, after = (each.at_max.high if each else 0 for each in (part.cost.before, part.cost.after))
    return -abs(round(after - before, 2)), -after, part.value is None, part.value or ""
