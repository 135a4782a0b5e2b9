"""The clients that one command shares."""

from .client import ArmClient
from .computes import ComputeClient
from .jobs import JobReader
from .uses import UsesReader
from .workspaces import WorkspaceCache


class Clients:
    """Making these sends no request. They keep what they have read, so make new ones to read everything again."""

    def __init__(self, arm: ArmClient) -> None:
        self.arm = arm
        self.computes = ComputeClient(arm)
        self.workspaces = WorkspaceCache(arm)
        self.jobs = JobReader(arm, self.workspaces)
        self.uses = UsesReader(arm, self.workspaces)
