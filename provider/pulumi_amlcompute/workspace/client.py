"""The client."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from ..arm.client import ArmClient
from ..arm.deadline import Deadline
from ..arm.history import RunHistory
from ..model import ids
from ..model.azure.capacity import Quota, Usage
from ..model.azure.runs import ACTIVE_STATUSES, Run
from ..model.diagnostics import AmlComputeError
from ..model.settings import WAIT_SECONDS
from ..model.spelling import did_you_mean
from . import waiting
from .config import find_config, read_config
from .connection import Connection
from .errors import BadArgument
from .power import Action, switch
from .results import Compute, Node, Status
from .sizes import Size, sizes_in

A = TypeVar("A")
T = TypeVar("T")
Progress = Callable[[str], None]
Labels = Mapping[str, str | None] | str


class Workspace:
    """Reads and operates the computes of one workspace. It logs in as the provider does, with its first request.

    Every call reads Azure anew. A failure raises AmlComputeError, and an unknown name its subclass NotFound.
    """

    __module__ = "pulumi_amlcompute"

    def __init__(self, workspace_id: str) -> None:
        try:
            parsed = ids.parse(workspace_id, ids.WORKSPACE)
        except ValueError as error:
            raise BadArgument(f"workspace_id: {error}.") from None
        self._connection = Connection(ArmClient.logged_in(), parsed)

    @classmethod
    def from_config(cls, path: str | os.PathLike[str] = ".") -> "Workspace":
        """Open the workspace that a `config.json` names. `path` is the file, or a directory to search upwards from."""
        return cls(str(read_config(find_config(Path(path)))))

    def __repr__(self) -> str:
        return f"Workspace({self.id!r})"

    @property
    def id(self) -> str:
        return str(self._connection.id)

    def computes(self) -> list[Compute]:
        """Return the computes of every kind, in the order of their names."""
        return _read(Compute.from_observed, self._connection.all())

    def compute(self, name: str) -> Compute:
        return _read(Compute.from_observed, [self._connection.one(name)])[0]

    def status(self, name: str) -> Status:
        return self.compute(name).status

    def nodes(self, name: str) -> list[Node]:
        """Return the nodes of a cluster."""
        connection = self._connection
        waiting.require_type(connection.one(name), "AmlCompute", "lists its nodes")
        target = f"{connection.compute_id(name)}/listNodes"
        return _read(Node.from_arm, connection.arm.items(target, connection.deadline(), method="POST", key="nodes"))

    def runs(
        self,
        name: str,
        *,
        status: str | None = None,
        type: str | None = None,
        tags: Labels | None = None,
        properties: Labels | None = None,
    ) -> list[Run]:
        """Return the runs on a compute that have not ended, queued ones included, and that pass every filter.

        For `tags` and `properties`, a bare key or the value None asks only that the key is there.
        """
        connection = self._connection
        if status is not None and str(status).lower() not in map(str.lower, ACTIVE_STATUSES):
            hint = did_you_mean(str(status), ACTIVE_STATUSES) or f"Use one of {', '.join(ACTIVE_STATUSES)}."
            raise BadArgument(f"{status!r} is not the status of an active run. {hint}")
        wanted = _labels("tags", tags), _labels("properties", properties)
        compute = connection.compute_id(connection.one(name).name)
        runs = RunHistory(connection.arm).active_runs(connection.facts(), compute, connection.deadline())
        return [run for run in runs if run.matches(status, type, *wanted)]

    def wait(
        self, name: str, *, nodes: int | None = None, timeout: float = WAIT_SECONDS, progress: Progress | None = None
    ) -> Status:
        """Return once no operation is under way, and a cluster has at least `nodes` idle or running nodes.

        Raise if the compute has failed, and TimedOut after `timeout` seconds. `progress` gets a line now and then.
        """
        if nodes is not None and (not isinstance(nodes, int) or isinstance(nodes, bool) or nodes < 0):
            raise BadArgument(f"nodes is {nodes!r}. Give a whole number of 0 or more.")
        return Status.from_observed(waiting.wait(self._connection, name, nodes, self._deadline(timeout, progress)))

    def start(
        self, name: str, *, wait: bool = True, timeout: float = WAIT_SECONDS, progress: Progress | None = None
    ) -> Status:
        """Start an instance, unless it is running."""
        return self._switch(name, "start", wait, False, self._deadline(timeout, progress))

    def stop(
        self,
        name: str,
        *,
        force: bool = False,
        wait: bool = True,
        timeout: float = WAIT_SECONDS,
        progress: Progress | None = None,
    ) -> Status:
        """Stop an instance, unless it is stopped. One that has jobs is refused without `force`."""
        return self._switch(name, "stop", wait, force, self._deadline(timeout, progress))

    def restart(
        self,
        name: str,
        *,
        force: bool = False,
        wait: bool = True,
        timeout: float = WAIT_SECONDS,
        progress: Progress | None = None,
    ) -> Status:
        """Restart an instance. One that has jobs is refused without `force`."""
        return self._switch(name, "restart", wait, force, self._deadline(timeout, progress))

    def sizes(self, location: str | None = None) -> list[Size]:
        """Return the sizes that clusters or instances can have, by default in the workspace's region."""
        return sizes_in(self._connection, location)

    def usages(self, location: str | None = None) -> list[Usage]:
        """Return what the whole subscription uses of each limit, by default in the workspace's region."""
        return self._connection.region(location).usages(self._connection.deadline())

    def quotas(self, location: str | None = None) -> list[Quota]:
        """Return each family's limits: the subscription's, and that of every workspace in the region."""
        return self._connection.region(location).quotas(self._connection.deadline())

    def _switch(self, name: str, action: Action, wait: bool, force: bool, deadline: Deadline) -> Status:
        return Status.from_observed(switch(self._connection, name, action, wait, force, deadline))

    def _deadline(self, timeout: float, progress: Progress | None) -> Deadline:
        if not isinstance(timeout, int | float) or not timeout >= 0:
            raise BadArgument(f"timeout is {timeout!r}. Give a number of seconds, 0 or more.")
        if progress is not None and not callable(progress):
            raise BadArgument(f"progress is {progress!r}. Give a function, such as print.")
        return self._connection.deadline(timeout, progress)


def connection_of(workspace: Workspace) -> Connection:
    """For this package's own verbs: the ARM client is `.arm`, and the parsed workspace id is `.id`."""
    return workspace._connection


def _read(read: Callable[[A], T], items: Iterable[A]) -> list[T]:
    try:
        return list(map(read, items))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise AmlComputeError(f"Azure's answer has an unknown form ({error!r}). Please report it.") from None


def _labels(argument: str, given: Labels | None) -> Mapping[str, str | None]:
    if given is None or isinstance(given, str):
        return {} if given is None else {given: None}
    if not isinstance(given, Mapping):
        raise BadArgument(f"{argument} is {given!r}. Give a key, or a dict of keys and values.")
    return given
