"""What the calls of one run share, and what each call has to itself."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from ..arm.client import ArmClient, retry
from ..arm.computes import ComputeClient
from ..arm.deadline import Deadline
from ..arm.jobs import JobReader
from ..arm.workspaces import WorkspaceCache
from ..model.planning.state import ResourceMetadata, State
from ..model.schema.compute import WorkspaceResourceSpec
from ..model.settings import Settings
from ..preflight.reader import PreflightReader
from ..preflight.runner import PlannedComputes

T = TypeVar("T")
S = TypeVar("S", bound=WorkspaceResourceSpec, covariant=True)


class Reporter(Protocol):
    def progress(self, message: str) -> None: ...
    def inform(self, message: str) -> None: ...
    def warn(self, message: str) -> None: ...


class Session:
    def __init__(self, arm: ArmClient, settings: Settings) -> None:
        self.arm = arm
        self.computes = ComputeClient(arm)
        self.settings = settings
        self.workspaces = WorkspaceCache(arm)
        self.jobs = JobReader(arm, self.workspaces)
        self.survey = PreflightReader(self.computes)
        self.ledger = PlannedComputes()
        self.declared_by: dict[str, str] = {}
        """The URN that declares each id in this run."""
        self.claims: dict[str, str] = {}
        """The same, for those that have passed their check."""
        self.previous: dict[str, State] = {}
        """State by URN, as `diff` saw it. A replacement's `check` is given none."""
        self.subscriptions: dict[tuple[str, ...], str] = {}
        """The subscription that state pins for each URN and pair of workspace names."""
        self.told_first: dict[str, str] = {}
        """For a notice that holds for many computes, the one at which it is given."""
        self.importing: set[str] = set()
        self.found_creating: set[tuple[str, str]] = set()
        """The id and `createdOn` of what `check` found `Creating`, and may have waited for since."""

    def subscription_id(self, deadline: Deadline) -> str:
        return retry(self.arm.credentials.subscription_id, deadline)


@dataclass(frozen=True)
class Call(Generic[S]):
    """One call from the engine, about one resource."""

    session: Session
    spec: type[S]
    meta: ResourceMetadata
    reporter: Reporter
    preview: bool = False
    """Known to `check` only."""
    has_pending_dependencies: bool = False
    """This preview creates something that the resource depends on, so what is missing now may exist by then."""

    def deadline(self, operation: str) -> Deadline:
        return Deadline(self.session.arm.clock, self.meta.timeout(operation), self.reporter.progress)
