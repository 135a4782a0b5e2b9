"""A region's VM sizes, prices, usage and quota, as Azure ML reports them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, OnErrorOmit

from ..diagnostics import CannotCheck
from .responses import AzureModel, NullableModel, Record, at, from_azure

# Low-priority nodes have been billed as Spot since 2026-03-31. It is not known which of the two tiers Azure lists now.
SPOT_ESTIMATE = (
    "Low-priority prices are estimates. Azure bills these nodes at the Spot price, which changes over time and can "
    "rise as high as the dedicated price."
)
HOURS_PER_MONTH = 730
_PRIORITY_OF_TIER = {"standard": "dedicated", "lowpriority": "lowpriority", "spot": "lowpriority"}

UsageKind = Literal["computes", "dedicated", "lowpriority", "family", "family_lowpriority", "other"]
# Dedicated and low-priority rows share their name and id. Only the type tells them apart.
_USAGE_KINDS: dict[str, UsageKind] = {
    "totalclusters": "computes",
    "totaldedicatedcores": "dedicated",
    "totallowprioritycores": "lowpriority",
    "vmfamily/dedicatedcores": "family",
    "vmfamily/lowprioritycores": "family_lowpriority",
}

# Azure reports "no limit" as -1.
_Limit = Annotated[int | None, AfterValidator(lambda limit: None if limit is None or limit < 0 else limit)]


def _find_usage_kind(resource_type: object) -> UsageKind:
    without_namespace = str(resource_type).lower().partition("/")[2]
    return _USAGE_KINDS.get(without_namespace.removesuffix("/usages"), "other")


def _find_workspace_id(quota_id: object) -> str | None:
    scope = str(quota_id).rpartition("/quotas/")[0]
    return scope if "/workspaces/" in scope.lower() else None


class Cost(Record):
    """An amount of money. It is a range, because Azure can list two prices for one VM size."""

    low: float
    high: float
    currency: str

    def __str__(self) -> str:
        low = f"{self.low:,.2f}"
        high = f"{self.high:,.2f}"
        return f"{low} {self.currency}" if low == high else f"{low} to {high} {self.currency}"


def add_costs(costs: list[Cost]) -> Cost:
    """Raise CannotCheck if they have different currencies."""
    currency, *others = {each.currency for each in costs} or {"USD"}
    if others:
        raise CannotCheck("the prices are in several currencies")
    low = round(sum(each.low for each in costs), 2)
    high = round(sum(each.high for each in costs), 2)
    return Cost(low=low, high=high, currency=currency)


class Price(AzureModel):
    """The list price of one node for one hour. `priority` is `dedicated` or `lowpriority`.

    Low-priority prices are estimates, because Azure bills these nodes at the Spot price, which changes over time.
    """

    os_type: str
    priority: Annotated[str, from_azure(lambda tier: _PRIORITY_OF_TIER.get(str(tier).lower()))] = at("vmTier")
    hourly: float = at("retailPrice")


class VmSize(AzureModel):
    """A VM size in one region. Prices for other tiers than dedicated, low priority and Spot are left out."""

    name: str
    family: str = ""
    vcpus: int = at("vCPUs")
    gpus: int = 0
    memory_gb: float = at("memoryGB", 0.0)
    low_priority_capable: bool = True
    compute_types: tuple[str, ...] = at("supportedComputeTypes", ())
    currency: str = at("estimatedVMPrices.billingCurrency", "USD")
    prices: tuple[OnErrorOmit[Price], ...] = at("estimatedVMPrices.values", ())

    def serves(self, compute_type: str, priority: str = "dedicated") -> bool:
        """Return whether such a compute can have this size. A size that lists no compute types allows them all."""
        type_allowed = not self.compute_types or compute_type in self.compute_types
        return type_allowed and (priority == "dedicated" or self.low_priority_capable)

    def hourly(self, priority: str = "dedicated", os_type: str = "Linux") -> tuple[float, float] | None:
        """Return the lowest and the highest price of one node, since Azure can list several. None if it lists none."""
        prices = [price.hourly for price in self.prices if price.priority == priority and price.os_type == os_type]
        return (min(prices), max(prices)) if prices else None

    def monthly_cost(self, priority: str, os_type: str, nodes: int, hours: float = HOURS_PER_MONTH) -> Cost | None:
        """Return the list price of the nodes for a month's hours, without disks or addresses. None if there is none."""
        if hourly := self.hourly(priority, os_type):
            low, high = (round(price * hours * nodes, 2) for price in hourly)
            return Cost(low=low, high=high, currency=self.currency)
        return None


class Usage(NullableModel):
    """How much the subscription uses of one limit in one region."""

    kind: Annotated[UsageKind, from_azure(_find_usage_kind)] = at("type", "other")
    name: str = at("name.value")
    used: int = at("currentValue", 0)
    limit: _Limit
    """None if this row has no limit of its own."""


class Quota(NullableModel):
    """A limit on the dedicated cores of one VM family."""

    family: str = at("name.value")
    limit: _Limit
    workspace_id: Annotated[str | None, from_azure(_find_workspace_id)] = at("id", None)
    """None for the subscription's own limit."""

    def is_of(self, workspace_id: str) -> bool:
        """Return whether this limit belongs to that workspace."""
        return (self.workspace_id or "").lower() == workspace_id.lower()
