"""`Workspace`, the public client that reads and operates the computes of one workspace."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ..arm.client import ArmClient
from ..arm.clients import Clients
from ..arm.deadline import Deadline
from ..model import ids
from ..model.azure.capacity import Quota, Usage
from ..model.azure.responses import parse_response
from ..model.azure.runs import ACTIVE_STATUSES, Labels, Node, Run
from ..model.diagnostics import InvalidValue
from ..model.settings import WAIT_SECONDS
from ..model.spelling import did_you_mean
from .config import find_config, read_config
from .connection import BadArgument, Connection
from .power import change_power_state
from .results import Compute, Status, Uses
from .sizes import Size, list_sizes
from .waiting import require_type, wait_until_ready

Progress = Callable[[str], None]


class Workspace:
    """Reads and operates the computes of one workspace.

    The client logs in when it makes its first request, using the ARM_* variables or the Azure CLI. Every call reads
    Azure again. A failure raises AmlComputeError. An unknown compute name raises its subclass NotFound.
    """

    __module__ = "pulumi_amlcompute"

    def __init__(self, workspace_id: str) -> None:
        try:
            parsed = ids.parse(workspace_id, ids.WORKSPACE)
        except InvalidValue as error:
            raise BadArgument(f"workspace_id: {error.cause}", error.remedy) from None
        self._connection = Connection(ArmClient.logged_in(), parsed)

    @classmethod
    def from_config(cls, path: str | os.PathLike[str] = ".") -> "Workspace":
        """Open the workspace that a `config.json` names. `path` is the file, or a directory to search upwards from."""
        return cls(str(read_config(find_config(Path(path)))))

    def __repr__(self) -> str:
        return f"Workspace({self.id!r})"

    @property
    def id(self) -> str:
        """The workspace's Azure resource id."""
        return str(self._connection.id)

    def computes(self) -> list[Compute]:
        """Return the computes of every type, sorted by name."""
        return [Compute.from_live(live) for live in self._connection.list_computes()]

    def compute(self, name: str) -> Compute:
        """Return one compute, with its settings and its status."""
        return Compute.from_live(self._connection.get_compute(name))

    def status(self, name: str) -> Status:
        """Return a compute's state, its node counts and Azure's error messages about it."""
        return self.compute(name).status

    def nodes(self, name: str) -> list[Node]:
        """Return the nodes of a cluster."""
        connection = self._connection
        require_type(connection.get_compute(name), "AmlCompute", "has nodes to list")
        items = connection.arm.items(f"{connection.compute_id(name)}/listNodes", connection.deadline(), method="POST")
        return [parse_response(Node, item, "a node") for item in items]

    def runs(
        self,
        name: str,
        *,
        status: str | None = None,
        type: str | None = None,
        tags: Labels | str | None = None,
        properties: Labels | str | None = None,
    ) -> list[Run]:
        """Return the runs on a compute that have not ended and that pass every filter. Queued runs are included.

        `tags` and `properties` take a dict or a single key. A single key, or the value None, matches any value.
        """
        connection = self._connection
        if status is not None and str(status).lower() not in map(str.lower, ACTIVE_STATUSES):
            hint = did_you_mean(str(status), ACTIVE_STATUSES) or f"Use one of {', '.join(ACTIVE_STATUSES)}."
            raise BadArgument(f"{status!r} is not the status of an active run.", hint)
        tags = _parse_filter("tags", tags)
        properties = _parse_filter("properties", properties)
        compute = connection.compute_id(connection.get_compute(name).name)
        runs = connection.jobs.list_active_runs(compute, connection.deadline())
        return [run for run in runs if run.matches(status, type, tags, properties)]

    def uses(self, name: str) -> Uses:
        """Return the schedules, deployments, endpoints and settings that name a compute, even one that is gone.

        A list that cannot be read is named in `unread`, and raises nothing. Azure never shows some uses, such as SDK v1
        pipelines and Data Factory.
        """
        connection = self._connection
        # The connection's own clients would answer with what an earlier call read.
        uses = Clients(connection.arm).uses.uses_of(connection.compute_id(name), connection.deadline())
        if not uses.found:
            connection.get_compute(name)  # Raises for a mistyped name, which would otherwise look unused.
        return Uses.from_reader(uses)

    def wait(
        self, name: str, *, nodes: int | None = None, timeout: float = WAIT_SECONDS, progress: Progress | None = None
    ) -> Status:
        """Return once no operation is in progress, and a cluster has at least `nodes` idle or running nodes.

        Raise AmlComputeError if the compute has failed, and TimedOut after `timeout` seconds. `progress`, such as
        `print`, is called with a message when the state changes and every ten seconds.
        """
        if nodes is not None and (not isinstance(nodes, int) or isinstance(nodes, bool) or nodes < 0):
            raise BadArgument(f"nodes is {nodes!r}.", "Give a whole number of 0 or more.")
        return Status.from_live(wait_until_ready(self._connection, name, nodes, self._deadline(timeout, progress)))

    def start(
        self, name: str, *, wait: bool = True, timeout: float = WAIT_SECONDS, progress: Progress | None = None
    ) -> Status:
        """Start an instance, unless it is already running. With `wait=False`, return once Azure accepts the request."""
        return change_power_state(self._connection, name, "start", self._deadline(timeout, progress), wait)

    def stop(
        self,
        name: str,
        *,
        force: bool = False,
        wait: bool = True,
        timeout: float = WAIT_SECONDS,
        progress: Progress | None = None,
    ) -> Status:
        """Stop an instance, unless it is already stopped. An instance that has jobs is stopped only with `force`.

        So is one whose jobs cannot be read. If only ARM's job list can be read, the `warnings` module says so.
        """
        return change_power_state(self._connection, name, "stop", self._deadline(timeout, progress), wait, force)

    def restart(
        self,
        name: str,
        *,
        force: bool = False,
        wait: bool = True,
        timeout: float = WAIT_SECONDS,
        progress: Progress | None = None,
    ) -> Status:
        """Restart an instance. As with `stop`, one that has jobs, or whose jobs cannot be read, needs `force`."""
        return change_power_state(self._connection, name, "restart", self._deadline(timeout, progress), wait, force)

    def sizes(self, location: str | None = None) -> list[Size]:
        """Return the sizes that clusters or instances can have, by default in the workspace's region."""
        return list_sizes(self._connection, location)

    def usages(self, location: str | None = None) -> list[Usage]:
        """Return the whole subscription's usage of each limit, by default in the workspace's region."""
        return self._connection.region(location).usages(self._connection.deadline())

    def quotas(self, location: str | None = None) -> list[Quota]:
        """Return the core limits by VM family, for the subscription and for every workspace in the region."""
        return self._connection.region(location).quotas(self._connection.deadline())

    def _deadline(self, timeout: float, progress: Progress | None) -> Deadline:
        if not isinstance(timeout, int | float) or not timeout >= 0:
            raise BadArgument(f"timeout is {timeout!r}.", "Give a number of seconds, 0 or more.")
        if progress is not None and not callable(progress):
            raise BadArgument(f"progress is {progress!r}.", "Give a function, such as print.")
        return self._connection.deadline(timeout, progress)


def connection_of(workspace: Workspace) -> Connection:
    """Return a client's private connection, for use by the `amlcompute` command."""
    return workspace._connection


def _parse_filter(argument: str, labels: Labels | str | None) -> Labels:
    if isinstance(labels, str):
        return {labels: None}
    if labels is not None and not isinstance(labels, Mapping):
        raise BadArgument(f"{argument} is {labels!r}.", "Give a key, or a dict of keys and values.")
    return labels or {}
