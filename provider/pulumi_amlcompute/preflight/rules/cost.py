"""What nodes cost, at Azure's listed prices. Disks, addresses and load balancers are not in them."""

from collections.abc import Iterator

from ...model.azure.capacity import VmSize
from ...model.azure.record import Record
from ...model.diagnostics import Diagnostic, plural
from ..context import RuleContext, rises
from ..evaluation import CannotCheck, require
from ..facts import Unavailable

HOURS_PER_MONTH = 730


class Cost(Record):
    """A range, since Azure can list two prices for one size."""

    low: float
    high: float
    currency: str

    def __str__(self) -> str:
        low, high = f"{self.low:,.2f}", f"{self.high:,.2f}"
        return f"{low} {self.currency}" if low == high else f"{low} to {high} {self.currency}"


def monthly_cost(size: VmSize, priority: str, os_type: str, nodes: int) -> Cost | None:
    """Return None if Azure lists no price."""
    if hourly := size.hourly(priority, os_type):
        low, high = (round(price * HOURS_PER_MONTH * nodes, 2) for price in hourly)
        return Cost(low=low, high=high, currency=size.currency)
    return None


def idle_cost(case: RuleContext) -> Iterator[Diagnostic]:
    new = case.new
    unchanged = not case.creates and case.old is not None and not rises(case.old.min_nodes, new.min_nodes)
    if not case.is_cluster or unchanged or not (nodes := require(new.min_nodes)) or not (size := case.size):
        return
    cost = monthly_cost(size, require(new.priority), require(new.os_type), nodes)
    if cost is None:
        raise CannotCheck(Unavailable(f"Azure lists no price for {size.name}"))
    yield Diagnostic(
        "warning",
        "idle-cost",
        f"min_nodes keeps {plural(nodes, 'node')} of {size.name} on when idle, for {cost} a month.",
        "Set it to 0 unless jobs must start at once.",
    )
