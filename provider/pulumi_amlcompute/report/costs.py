"""What the computes cost in a month, before and after."""

from collections.abc import Iterable, Iterator, Mapping

from ..preflight.evaluation import CannotCheck, require
from ..preflight.facts import Unavailable
from ..preflight.rules.cost import Cost, monthly_cost
from .model import Action, Costs, Monthly, Remark, not_checked
from .reader import Placed, Sighting


def priced(placed: Placed) -> Monthly | Unavailable:
    compute = placed.footprint
    try:
        size = require(placed.facts.sizes).get(require(compute.vm_size))
        at_min, at_max = (
            monthly_cost(size, require(compute.priority), require(compute.os_type), require(nodes)) if size else None
            for nodes in (compute.min_nodes, compute.max_nodes)
        )
    except CannotCheck as gap:
        return gap.fact
    if at_min is None or at_max is None:
        return Unavailable(f"Azure lists no {compute.priority} price for {compute.spelled_size} in {compute.location}")
    return Monthly(at_min=at_min, at_max=at_max)


def remaining(sighting: Sighting, action: Action | None) -> list[Placed]:
    """Return what exists in Azure after the change. What the stack only lets go of still costs money."""
    kept = action == "forget" or (action == "replace" and sighting.resource.retained)
    return [each for each in (sighting.before if kept else None, sighting.after) if each]


def costs_of(sighting: Sighting, action: Action) -> Costs:
    after = sighting.before if action == "forget" else sighting.after
    prices = (each and priced(each) for each in (sighting.before, after))
    before_price, after_price = (each if isinstance(each, Monthly) else None for each in prices)
    return Costs(before=before_price, after=after_price)


def total(computes: Mapping[str, Placed]) -> Monthly | None:
    """Return None if a price is lacking: a sum of the rest would read as the whole."""
    prices = [price for each in computes.values() if isinstance(price := priced(each), Monthly)]
    currencies = {each.at_max.currency for each in prices} or {"USD"}
    if len(prices) < len(computes) or len(currencies) > 1:
        return None
    (currency,) = currencies
    return Monthly(
        at_min=_sum([each.at_min for each in prices], currency), at_max=_sum([each.at_max for each in prices], currency)
    )


def unpriced(sightings: Iterable[Sighting]) -> Iterator[Remark]:
    for sighting in sightings:
        for placed in filter(None, (sighting.before, sighting.after)):
            if isinstance(gap := priced(placed), Unavailable):
                subject = () if gap.shared else (sighting.resource.stack, sighting.resource.name)
                yield not_checked("cost", gap.reason, *subject)


def _sum(costs: list[Cost], currency: str) -> Cost:
    low, high = sum(each.low for each in costs), sum(each.high for each in costs)
    return Cost(low=round(low, 2), high=round(high, 2), currency=currency)
