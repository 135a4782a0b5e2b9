"""Calculates what the computes cost per month at Azure's list prices, before and after the change."""

from collections.abc import Collection, Iterator

from ..preflight.evaluation import Unavailable, or_unavailable, require
from ..preflight.rules.cost import Cost, monthly_cost
from .model import Action, Costs, Finding, MonthlyCost
from .reader import ComputeInAzure, ResourceFacts


def price_change(facts: ResourceFacts, action: Action) -> Costs:
    """Return one compute's cost. A compute that only leaves the stack goes on costing the same."""
    before = add_up_costs([facts.before]) if facts.before else None
    after = add_up_costs([facts.after]) if facts.after else None
    return Costs(before=before, after=before if action == "forget" else after)


def add_up_costs(computes: Collection[ComputeInAzure]) -> MonthlyCost | None:
    """Return None if any price is missing, because the sum of the rest would be mistaken for the total."""
    prices = [price for price in map(_price_compute, computes) if isinstance(price, MonthlyCost)]
    currencies = {each.at_max.currency for each in prices} or {"USD"}
    if len(prices) < len(computes) or len(currencies) > 1:
        return None
    (currency,) = currencies
    at_min = _add([each.at_min for each in prices], currency)
    at_max = _add([each.at_max for each in prices], currency)
    return MonthlyCost(at_min=at_min, at_max=at_max)


def check_prices(facts: ResourceFacts) -> Iterator[Finding]:
    """Yield a "not checked" finding for each price that is missing."""
    for price in map(_price_compute, filter(None, (facts.before, facts.after))):
        if isinstance(price, Unavailable):
            yield facts.resource.make_not_checked("cost", price)


@or_unavailable
def _price_compute(compute: ComputeInAzure) -> MonthlyCost | Unavailable:
    demand = compute.demand
    if size := require(compute.facts.sizes).get(require(demand.vm_size)):
        at_min = monthly_cost(size, require(demand.priority), require(demand.os_type), require(demand.min_nodes))
        at_max = monthly_cost(size, require(demand.priority), require(demand.os_type), require(demand.max_nodes))
        if at_min and at_max:
            return MonthlyCost(at_min=at_min, at_max=at_max)
    return Unavailable(f"Azure lists no {demand.priority} price for {demand.spelled_size} in {demand.location}")


def _add(costs: list[Cost], currency: str) -> Cost:
    low = round(sum(each.low for each in costs), 2)
    high = round(sum(each.high for each in costs), 2)
    return Cost(low=low, high=high, currency=currency)
