"""A region's sizes, usage and quota."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from ..model.azure.capacity import Quota, Usage, VmSize
from ..model.diagnostics import AmlComputeError
from ..model.spelling import normalize_region
from ..model.values import Json
from .client import ArmClient
from .deadline import Deadline

T = TypeVar("T")


@dataclass(frozen=True)
class RegionClient:
    """One region of one subscription."""

    arm: ArmClient
    subscription: str
    location: str

    @property
    def path(self) -> str:
        provider = f"/subscriptions/{self.subscription}/providers/Microsoft.MachineLearningServices"
        return f"{provider}/locations/{normalize_region(self.location)}"

    def sizes(self, deadline: Deadline) -> list[VmSize]:
        return self._each("vmSizes", VmSize.from_arm, deadline)

    def usages(self, deadline: Deadline) -> list[Usage]:
        return self._each("usages", Usage.from_arm, deadline)

    def quotas(self, deadline: Deadline) -> list[Quota]:
        return self._each("quotas", Quota.from_arm, deadline)

    def set_quotas(self, workspace_id: str, limits: Mapping[str, int], deadline: Deadline) -> dict[str, str]:
        """Set a workspace's limits by family. Return Azure's status for each one that it did not accept."""
        kind = "Microsoft.MachineLearningServices/workspaces/quotas"
        common = {"type": kind, "unit": "Count", "location": normalize_region(self.location)}
        items = [
            {**common, "id": f"{workspace_id}/quotas/{family}", "limit": cores} for family, cores in limits.items()
        ]
        answer = self.arm.fetch(f"{self.path}/updateQuotas", deadline, method="POST", body={"value": items})
        # The answer is 200 whatever became of the items, and `success` has been seen in lower case.
        return {
            str(item.get("id")).rpartition("/")[2]: f"{item.get('status')} (request id: {answer.request_id})"
            for item in answer.body.get("value") or ()
            if str(item.get("status")).lower() != "success"
        }

    def _each(self, listing: str, read: Callable[[Json], T], deadline: Deadline) -> list[T]:
        items = list(self.arm.items(f"{self.path}/{listing}", deadline))
        try:
            return list(map(read, items))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise AmlComputeError(f"Azure's {listing} have an unknown form ({error!r}). Please report it.") from None
