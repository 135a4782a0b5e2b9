"""The way to one workspace in ARM. The client and the command's verbs share it; it is not public."""

import re
from collections.abc import Callable
from contextlib import suppress

from ..arm.capacity import RegionClient
from ..arm.client import ArmClient
from ..arm.computes import ComputeClient
from ..arm.deadline import Deadline
from ..arm.errors import ArmError
from ..model import ids
from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.diagnostics import AmlComputeError
from ..model.spelling import did_you_mean
from ..model.values import Json
from .errors import BadArgument, NotFound

READ_SECONDS = 120
"""For one answer with all of its pages and retries."""
_HOW_TO_LIST = "`amlcompute list` shows those that it has."


class Connection:
    def __init__(self, arm: ArmClient, workspace_id: ids.ArmId) -> None:
        self.arm = arm
        self.id = workspace_id
        self.computes = ComputeClient(arm)
        self._body: Json | None = None

    def deadline(self, seconds: float = READ_SECONDS, progress: Callable[[str], None] | None = None) -> Deadline:
        return Deadline(self.arm.clock, seconds, progress)

    def facts(self) -> LiveWorkspace:
        """Return the workspace, which is read once. Raise if it does not exist."""
        self._body = self._body or self.arm.find(str(self.id), self.deadline())
        if self._body:
            return LiveWorkspace(self._body)
        raise AmlComputeError(
            f"the workspace {self.id.name!r} does not exist in resource group {self.id.group!r} of subscription "
            f"{self.id.subscription}. Check the three names."
        )

    def region(self, location: str | None = None) -> RegionClient:
        if location is not None and not re.fullmatch(r"[A-Za-z][A-Za-z0-9 ]*", str(location)):
            raise BadArgument(f"{location!r} is not a region. Use a name such as 'eastus'.")
        return RegionClient(self.arm, self.id.subscription, location or self.facts().location)

    def compute_id(self, name: str) -> ids.ArmId:
        if not isinstance(name, str) or not re.fullmatch(ids.SEGMENT, name):
            raise BadArgument(f"{name!r} is not the name of a compute. Give the bare name, such as 'gpu-a100'.")
        return self.id.child("computes", name)

    def all(self, deadline: Deadline | None = None) -> list[LiveCompute]:
        """Read every compute now, in the order of their names."""
        try:
            bodies = list(self.arm.items(f"{self.id}/computes", deadline or self.deadline()))
        except ArmError as error:
            if error.status == 404:
                self.facts()
            raise
        # Pages can shift while they are read, and then repeat a compute.
        listed = {each.name.lower(): each for each in map(LiveCompute, bodies)}
        return [listed[name] for name in sorted(listed)]

    def one(self, name: str, deadline: Deadline | None = None) -> LiveCompute:
        """Read a compute now. Raise NotFound, with the nearest name, if there is none."""
        if live := self.computes.get(self.compute_id(name), deadline or self.deadline()):
            return live
        self.facts()
        hint = ""
        with suppress(AmlComputeError):  # A role on one compute does not allow the list.
            hint = did_you_mean(name, (each.name for each in self.all()))
        raise NotFound(f"the workspace {self.id.name!r} has no compute {name!r}. {hint or _HOW_TO_LIST}")
