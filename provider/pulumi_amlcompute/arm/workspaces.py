"""Reads workspaces, each at most once in a run."""

from typing import cast

from ..model.azure.computes import LiveWorkspace
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from .cache import Cache
from .client import ArmClient
from .deadline import Deadline


class WorkspaceCache:
    """Safe to share between threads. Threads that ask for one workspace at the same time share one request."""

    def __init__(self, arm: ArmClient) -> None:
        self._arm = arm
        self._cache = Cache()

    def get(self, workspace: ArmId, deadline: Deadline) -> LiveWorkspace:
        """Return the workspace. Raise if it does not exist. That is not cached, because this run may create it."""
        return self._cache.get(workspace.canonical, lambda: self._read(workspace, deadline))

    def find(self, workspace: ArmId, deadline: Deadline) -> LiveWorkspace | None:
        """Return the workspace, or None if it does not exist."""
        try:
            return self.get(workspace, deadline)
        except AmlComputeError as error:
            if error.code != "workspace-missing":
                raise
            return None

    def already_read(self, workspace: ArmId) -> LiveWorkspace | None:
        """Return the workspace if an earlier call found it. This sends no request."""
        return cast(LiveWorkspace | None, self._cache.peek(workspace.canonical))

    def _read(self, workspace: ArmId, deadline: Deadline) -> LiveWorkspace:
        if body := self._arm.find(str(workspace), deadline):
            return LiveWorkspace(body)
        raise AmlComputeError(
            f"The workspace {workspace.name!r} does not exist in resource group {workspace.group!r} of subscription "
            f"{workspace.subscription}.",
            "Correct the workspace's id or names. If a Pulumi program creates the workspace, pass that resource's id.",
            code="workspace-missing",
        )
