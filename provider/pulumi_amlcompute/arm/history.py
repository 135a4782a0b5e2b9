"""A compute's jobs, from the run history: a service of the workspace's own, outside ARM."""

import threading
from urllib.parse import quote

from ..model.azure.computes import LiveWorkspace
from ..model.azure.runs import Run
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.values import get_path
from .client import ArmClient
from .deadline import Deadline
from .errors import ArmError

_PAGE_SIZE = 500


class RunHistory:
    def __init__(self, arm: ArmClient) -> None:
        self._arm = arm
        self._lock = threading.Lock()
        self._hosts: dict[str, str] = {}

    def active_runs(self, workspace: LiveWorkspace, compute: ArmId, deadline: Deadline) -> list[Run]:
        """Return the runs on a compute that have not ended, queued ones included."""
        first = f"{self._host(workspace, deadline)}/history/v1.0{quote(str(compute))}/runs?$top={_PAGE_SIZE}"
        runs: list[Run] = []
        tokens: set[str] = set()
        url = first
        while True:
            page = self._arm.fetch(url, deadline).body
            try:
                runs += map(Run.from_history, page.get("value") or ())
            except (KeyError, TypeError, ValueError) as error:
                raise AmlComputeError(f"the run history has an unknown form ({error!r}). Please report it.") from None
            if not (token := page.get("continuationToken")):
                return [run for run in runs if run.active]
            if token in tokens:
                raise AmlComputeError("the pages of the run history lead in a circle. Try again later.")
            tokens.add(token)
            url = f"{first}&$continuationToken={quote(token, safe='')}"

    def _host(self, workspace: LiveWorkspace, deadline: Deadline) -> str:
        discovery = str(get_path(workspace.body, "properties.discoveryUrl") or "")
        if not discovery.startswith("https://"):
            raise AmlComputeError("the workspace names no address for its run history.")
        with self._lock:
            if discovery not in self._hosts:
                try:
                    services = self._arm.fetch(discovery, deadline).body
                except ArmError as error:
                    # Unlike a 404 from the history itself, one from here says nothing about a compute.
                    raise AmlComputeError(f"the run history's address could not be looked up. {error}") from None
                self._hosts[discovery] = str(services.get("history") or services.get("api")).rstrip("/")
            return self._hosts[discovery]
