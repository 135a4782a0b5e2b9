"""The ARM requests for one workspace, which `Workspace` and the `amlcompute` command share. Not public."""

import re
from collections.abc import Callable
from contextlib import suppress

from ..arm.capacity import RegionClient
from ..arm.client import ArmClient
from ..arm.clients import Clients
from ..arm.deadline import Deadline
from ..arm.errors import ArmError
from ..model import ids
from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.diagnostics import AmlComputeError
from ..model.spelling import did_you_mean

_READ_TIMEOUT_SECONDS = 120
"""For one read, including all of its pages and retries."""


class Connection(Clients):
    """The clients together with the id of one workspace."""

    def __init__(self, arm: ArmClient, workspace_id: ids.ArmId) -> None:
        super().__init__(arm)
        self.id = workspace_id

    def deadline(
        self, seconds: float = _READ_TIMEOUT_SECONDS, progress: Callable[[str], None] | None = None
    ) -> Deadline:
        """Start a time limit, by default the one for a single read."""
        return Deadline(self.arm.clock, seconds, progress)

    def get_workspace(self) -> LiveWorkspace:
        """Return the workspace, which is read only once. Raise if it does not exist."""
        return self.workspaces.get(self.id, self.deadline())

    def region(self, location: str | None = None) -> RegionClient:
        """Return the client for a region, by default the workspace's."""
        if location is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9 ]*", str(location)):
            raise BadArgument(f"The location {location!r} is not a region.", "Use a name such as 'eastus'.")
        return RegionClient(self.arm, self.id.subscription, location or self.get_workspace().location)

    def compute_id(self, name: str) -> ids.ArmId:
        """Return the id of the compute with this name. Raise BadArgument if no compute can have that name."""
        if not isinstance(name, str) or not re.fullmatch(ids.SEGMENT, name):
            raise BadArgument(f"{name!r} is not the name of a compute.", "Give the name alone, such as 'gpu-a100'.")
        return self.id.child("computes", name)

    def list_computes(self, deadline: Deadline | None = None) -> list[LiveCompute]:
        """Read every compute now, sorted by name."""
        try:
            computes = map(LiveCompute, self.arm.items(f"{self.id}/computes", deadline or self.deadline()))
            # Pages can shift while they are read, so that a compute appears twice.
            by_name = {compute.name.lower(): compute for compute in computes}
        except ArmError as error:
            if error.is_not_found:
                self.get_workspace()  # Raises a clearer error if the workspace does not exist.
            raise
        return [by_name[name] for name in sorted(by_name)]

    def get_compute(self, name: str, deadline: Deadline | None = None) -> LiveCompute:
        """Read a compute now. If it does not exist, raise NotFound with the most similar name."""
        if live := self.computes.get(self.compute_id(name), deadline or self.deadline()):
            return live
        self.get_workspace()  # Raises if it is the workspace that does not exist.
        hint = ""
        with suppress(AmlComputeError):  # A role on a single compute does not allow listing the others.
            hint = did_you_mean(name, (compute.name for compute in self.list_computes()))
        cause = f"The workspace {self.id.name!r} has no compute {name!r}."
        raise NotFound(cause, hint or "Run `amlcompute list` to see its computes.")


class NotFound(AmlComputeError, LookupError):
    """The workspace exists, but has no compute of that name."""

    __module__ = "pulumi_amlcompute.workspace"
    default_code = "compute-not-found"


class BadArgument(AmlComputeError, ValueError):
    """An argument of the call is invalid, whatever the workspace contains."""

    default_code = "invalid-argument"
