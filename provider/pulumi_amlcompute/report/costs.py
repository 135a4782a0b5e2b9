"""Calculates what the computes cost per month at Azure's list prices, before and after the change."""

from collections.abc import Collection, Iterator

from ..model.azure.capacity import HOURS_PER_MONTH, Cost, add_costs
from ..model.diagnostics import CannotCheck, Diagnostic, if_known, not_checked
from ..model.planning.idle_hours import count_billed_hours_when_unused
from ..model.planning.machines import Machines
from ..review.facts import Facts
from .model import Costs, MonthlyCost


def price(facts: Facts, before: Collection[Machines] | None, after: Collection[Machines] | None) -> Costs:
    """Return the total cost of the computes that exist before the change, and of those that exist after it.

    A total is None if any price is missing, because the sum of the rest would be mistaken for it.
    """
    return Costs(
        before=None if before is None else if_known(lambda: _price_month(facts, before)),
        after=None if after is None else if_known(lambda: _price_month(facts, after)),
        ceiling=None if after is None else if_known(lambda: _price_ceiling(facts, after)),
    )


def check_prices(facts: Facts, computes: Collection[Machines]) -> Iterator[Diagnostic]:
    """Yield a "not checked" if a price is missing, or if an instance's idle hours are not known."""
    try:
        _price_month(facts, computes)
        _price_ceiling(facts, computes)
    except CannotCheck as error:
        yield error.describe(["cost"])
    for each in computes:
        try:
            count_billed_hours_when_unused(each)
        except CannotCheck as error:
            yield not_checked("when the instance stops", f"{error.reason}, so its idle cost is that of a whole month")


def _count_billed_hours(machines: Machines) -> float:
    """Return the billed hours of an idle month. The whole month counts if the hours cannot be worked out."""
    hours = if_known(lambda: count_billed_hours_when_unused(machines))
    return HOURS_PER_MONTH if hours is None else hours


def _price_month(facts: Facts, computes: Collection[Machines]) -> MonthlyCost:
    return MonthlyCost(
        at_min=add_costs(
            [_price_nodes(facts, each, each.priority, each.min_nodes, _count_billed_hours(each)) for each in computes]
        ),
        at_max=add_costs([_price_nodes(facts, each, each.priority, each.max_nodes) for each in computes]),
        estimated=any(each.priority == "lowpriority" for each in computes),
    )


def _price_ceiling(facts: Facts, computes: Collection[Machines]) -> Cost:
    return add_costs([_price_nodes(facts, each, "dedicated", each.max_nodes) for each in computes])


def _price_nodes(facts: Facts, machines: Machines, priority: str, nodes: int, hours: float = HOURS_PER_MONTH) -> Cost:
    size = facts.sizes(machines.region).get(machines.vm_size)
    if size and (cost := size.monthly_cost(priority, machines.os_type, nodes, hours)):
        return cost
    raise CannotCheck(f"Azure lists no {priority} price for {machines.value('vm_size')} in {machines.location}")
