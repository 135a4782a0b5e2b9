"""Reads a region's VM sizes, usage and quota, and sets a workspace's quota."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..model.azure.capacity import Quota, Usage, VmSize
from ..model.azure.responses import AzureModel, parse_response
from ..model.spelling import normalize_region
from .client import ArmClient, Page
from .deadline import Deadline


class _QuotaUpdate(AzureModel):
    id: str = ""
    status: str = "no status"


@dataclass(frozen=True)
class RegionClient:
    """The Machine Learning API for one region of one subscription."""

    arm: ArmClient
    subscription: str
    location: str

    @property
    def path(self) -> str:
        provider = f"/subscriptions/{self.subscription}/providers/Microsoft.MachineLearningServices"
        return f"{provider}/locations/{normalize_region(self.location)}"

    def sizes(self, deadline: Deadline) -> list[VmSize]:
        return [parse_response(VmSize, item, "a VM size") for item in self.arm.items(f"{self.path}/vmSizes", deadline)]

    def usages(self, deadline: Deadline) -> list[Usage]:
        return [parse_response(Usage, item, "quota usage") for item in self.arm.items(f"{self.path}/usages", deadline)]

    def quotas(self, deadline: Deadline) -> list[Quota]:
        return [parse_response(Quota, item, "a quota") for item in self.arm.items(f"{self.path}/quotas", deadline)]

    def set_quotas(self, workspace_id: str, limits: Mapping[str, int], deadline: Deadline) -> dict[str, str]:
        """Set a workspace's core limits by VM family. Return Azure's status for each family that it did not accept."""
        resource_type = "Microsoft.MachineLearningServices/workspaces/quotas"
        common = {"type": resource_type, "unit": "Count", "location": normalize_region(self.location)}
        items = [common | {"id": f"{workspace_id}/quotas/{family}", "limit": cores} for family, cores in limits.items()]
        response = self.arm.fetch(f"{self.path}/updateQuotas", deadline, method="POST", body={"value": items})
        page = parse_response(Page, response.body, "the results of a quota update")
        updates = [parse_response(_QuotaUpdate, item, "the result of a quota update") for item in page.items]
        # Azure answers 200 even if it refuses some items, and it has been seen to write "success" in lower case.
        refused = [update for update in updates if update.status.lower() != "success"]
        return {each.id.rpartition("/")[2]: f"{each.status} (request id: {response.request_id})" for each in refused}
