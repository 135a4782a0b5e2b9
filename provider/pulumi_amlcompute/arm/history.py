"""Reads a compute's jobs from the run history, which is a service of the workspace and not part of ARM."""

import threading
from urllib.parse import quote

from ..model.azure.computes import LiveWorkspace
from ..model.azure.responses import AzureModel, UnexpectedResponse, parse_response
from ..model.azure.runs import Run
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from .client import ArmClient, Page
from .deadline import Deadline
from .errors import ArmError


class _ServiceUrls(AzureModel):
    history: str = ""
    api: str = ""


class RunHistory:
    """Safe to share between threads. The service's address is looked up once for each region."""

    def __init__(self, arm: ArmClient) -> None:
        self._arm = arm
        self._lock = threading.Lock()
        self._urls: dict[str, str] = {}

    def list_active_runs(self, workspace: LiveWorkspace, compute: ArmId, deadline: Deadline) -> list[Run]:
        """Return the runs on a compute that have not ended, including queued runs."""
        first_page = f"{self._find_url(workspace, deadline)}/history/v1.0{quote(str(compute))}/runs?$top=500"
        runs: list[Run] = []
        visited: set[str] = set()
        url = first_page
        while url not in visited:
            visited.add(url)
            page = parse_response(Page, self._arm.fetch(url, deadline).body, "a page of the run history")
            runs += [parse_response(Run, item, "a run") for item in page.items]
            if not page.continuation_token:
                return [run for run in runs if run.active]
            url = f"{first_page}&$continuationToken={quote(page.continuation_token, safe='')}"
        raise UnexpectedResponse("The pages of the run history lead in a circle.", "Try again later.")

    def _find_url(self, workspace: LiveWorkspace, deadline: Deadline) -> str:
        if not workspace.discovery_url.startswith("https://"):
            raise UnexpectedResponse("Azure returned no address for the workspace's run history.", "Try again later.")
        with self._lock:
            if workspace.discovery_url not in self._urls:
                try:
                    response = self._arm.fetch(workspace.discovery_url, deadline)
                except ArmError as error:
                    # Not an ArmError, because callers take a 404 from the history to mean that there are no runs.
                    cause = f"The address of the run history could not be looked up. {error.diagnostic.cause}"
                    raise AmlComputeError(cause, error.diagnostic.remedy, code=error.code) from None
                services = parse_response(_ServiceUrls, response.body, "the workspace's service addresses")
                self._urls[workspace.discovery_url] = (services.history or services.api).rstrip("/")
            return self._urls[workspace.discovery_url]
