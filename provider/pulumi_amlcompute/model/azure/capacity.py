"""A region's sizes, prices, usage and quota, as Azure ML reports them."""

from typing import Literal

from ..values import Json, get_path
from .record import Record

_PRIORITIES = {"standard": "dedicated", "lowpriority": "lowpriority"}

UsageKind = Literal["computes", "dedicated", "lowpriority", "family", "family_lowpriority", "other"]
# Dedicated and low-priority rows share their name and id; only the type tells them apart.
_USAGE_KINDS: dict[str, UsageKind] = {
    "totalclusters": "computes",
    "totaldedicatedcores": "dedicated",
    "totallowprioritycores": "lowpriority",
    "vmfamily/dedicatedcores": "family",
    "vmfamily/lowprioritycores": "family_lowpriority",
}


class Price(Record):
    os_type: str
    priority: str
    hourly: float


class VmSize(Record):
    name: str
    family: str
    vcpus: int
    gpus: int
    memory_gb: float
    low_priority_capable: bool
    compute_types: tuple[str, ...]
    currency: str
    prices: tuple[Price, ...]

    @staticmethod
    def from_arm(body: Json) -> "VmSize":
        prices = [
            Price(os_type=each["osType"], priority=_PRIORITIES[tier], hourly=each["retailPrice"])
            for each in get_path(body, "estimatedVMPrices.values") or ()
            if (tier := str(each.get("vmTier")).lower()) in _PRIORITIES
        ]
        return VmSize(
            name=body["name"],
            family=body.get("family") or "",
            vcpus=body["vCPUs"],
            gpus=body.get("gpus") or 0,
            memory_gb=body.get("memoryGB") or 0,
            low_priority_capable=body.get("lowPriorityCapable") is not False,
            compute_types=tuple(body.get("supportedComputeTypes") or ()),
            currency=get_path(body, "estimatedVMPrices.billingCurrency") or "USD",
            prices=tuple(prices),
        )

    def serves(self, compute_type: str, priority: str = "dedicated") -> bool:
        """A size that names no kinds of compute rules none out."""
        kind_fits = not self.compute_types or compute_type in self.compute_types
        return kind_fits and (priority == "dedicated" or self.low_priority_capable)

    def hourly(self, priority: str = "dedicated", os_type: str = "Linux") -> tuple[float, float] | None:
        """Return the lowest and the highest price of one node, since Azure can list several."""
        listed = [each.hourly for each in self.prices if (each.priority, each.os_type) == (priority, os_type)]
        return (min(listed), max(listed)) if listed else None


class Usage(Record):
    kind: UsageKind
    name: str
    used: int
    limit: int | None
    """None where there is no limit of its own."""

    @staticmethod
    def from_arm(body: Json) -> "Usage":
        kind = str(body.get("type")).lower().partition("/")[2].removesuffix("/usages")
        limit = body["limit"]
        return Usage(
            kind=_USAGE_KINDS.get(kind, "other"),
            name=body["name"]["value"],
            used=body.get("currentValue") or 0,
            limit=None if limit < 0 else limit,
        )


class Quota(Record):
    """A limit on the dedicated cores of one family."""

    family: str
    limit: int | None
    workspace_id: str | None
    """None for the subscription's own limit."""

    @staticmethod
    def from_arm(body: Json) -> "Quota":
        scope = str(body.get("id")).rpartition("/quotas/")[0]
        limit = body["limit"]
        return Quota(
            family=body["name"]["value"],
            limit=None if limit < 0 else limit,
            workspace_id=scope if "/workspaces/" in scope.lower() else None,
        )

    def is_of(self, workspace_id: str) -> bool:
        return (self.workspace_id or "").lower() == workspace_id.lower()
