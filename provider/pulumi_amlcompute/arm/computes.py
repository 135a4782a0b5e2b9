"""Reads and writes computes, and waits for Azure's long-running operations on them.

To stay under ARM's rate limits, reads of many computes in one workspace share one list request (see listings.py).
"""

import copy
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..model.azure.computes import FAILED, IN_PROGRESS, LiveCompute, describe_errors
from ..model.azure.responses import AzureModel, ProvisioningState, parse_response
from ..model.ids import ArmId
from ..model.planning.wire import api_version_for
from ..model.schema.instance import RESIZE_SIZES_ACTION
from ..model.schema.kinds import spec_for_compute_type
from ..model.values import Json, get_path, set_path
from .client import ArmClient
from .deadline import LAST_READ_SECONDS, Deadline, retry
from .errors import ArmError, Response
from .listings import Listing, SharedList

_LIST_THRESHOLD = 3
"""With this many computes to read in one workspace, one list is cheaper than a GET for each."""
_CACHE_SECONDS = 60
_OPERATION_POLL_SECONDS = 30
"""How often the operation itself is read while its compute is being polled through the shared list."""
_COMPUTES_PER_PAGE = 50
_LIST_SECONDS_PER_PAGE = 0.25
"""This gives four requests a second, which is a sixth of what ARM allows."""


class _Operation(AzureModel):
    status: ProvisioningState = ""


class _Size(AzureModel):
    name: str


class _Sizes(AzureModel):
    value: tuple[_Size, ...] = ()


@dataclass(frozen=True)
class OperationResult:
    """How an operation ended. `failure` is Azure's reason, or None if the operation succeeded."""

    failure: str | None
    request_id: str
    compute: LiveCompute | None = None
    """The compute after the operation, if waiting has already read it."""
    is_gone: bool = False
    """Whether a GET has already shown that the compute no longer exists."""


class ComputeClient:
    """Safe to share between threads."""

    def __init__(self, arm: ArmClient) -> None:
        self.arm = arm
        self._lists: dict[str, SharedList] = {}
        self._written: set[str] = set()

    def get(self, compute: ArmId, deadline: Deadline) -> LiveCompute | None:
        """Read the compute now. Return None if the compute or one of its parents does not exist."""
        body = self.arm.find(str(compute), deadline)
        return None if body is None else LiveCompute(body)

    def get_cached(self, compute: ArmId, deadline: Deadline) -> LiveCompute | None:
        """Read the compute, from a recent list if many are being read. Confirm None with `get` before acting on it."""
        requested = self._get_list(compute.parent).requested
        requested.add(compute.canonical)
        use_list = len(requested) >= _LIST_THRESHOLD and compute.canonical not in self._written
        if use_list and (listing := self._get_recent_listing(compute.parent, deadline)):
            return listing.find(compute)
        return self.get(compute, deadline)

    def list_cached(self, workspace: ArmId, deadline: Deadline) -> list[LiveCompute]:
        """Return the computes of a workspace, from a recent list if there is one."""
        if listing := self._get_recent_listing(workspace, deadline):
            return list(listing.computes.values())
        return list(map(LiveCompute, self.arm.items(f"{workspace}/computes", deadline)))

    def list_sizes_for_resize(self, instance: ArmId, deadline: Deadline) -> list[str]:
        """Return the names of the sizes to which Azure can resize this instance."""
        response = self.arm.fetch(f"{instance}/{RESIZE_SIZES_ACTION}", deadline, method="POST")
        return [size.name for size in parse_response(_Sizes, response.body, "the sizes for a resize").value]

    def write(
        self, method: str, compute: ArmId, deadline: Deadline, body: Json | None = None, suffix: str = ""
    ) -> Response:
        """Make one attempt at a write. `suffix` is appended to the compute's path, as in "/stop".

        After a TransientError the write may have succeeded, so read the compute before repeating it.
        """
        deadline.require_time_to_write()
        self._written.add(compute.canonical)
        return self.arm.send(method, f"{compute}{suffix}", deadline, body)

    def wait_until(
        self, compute: ArmId, done: Callable[[LiveCompute], bool], activity: str, deadline: Deadline
    ) -> LiveCompute | None:
        """Poll the compute until `done` is true for it. Return None if the compute no longer exists."""
        while (live := self.get(compute, deadline)) and not done(live):
            deadline.pause_before_read(deadline.poll_interval(), activity, live.notices)
        return live

    def wait_until_settled(
        self, compute: ArmId, deadline: Deadline, activity: str = "waiting for an operation in progress"
    ) -> LiveCompute | None:
        """Poll the compute until Azure is not creating, updating or deleting it."""
        return self.wait_until(compute, lambda live: live.provisioning_state not in IN_PROGRESS, activity, deadline)

    def wait_for_operation(
        self, accepted: Response, compute: ArmId, activity: str, deadline: Deadline, ends_at_404: bool = False
    ) -> OperationResult:
        """Wait for the operation that an accepted write started. If it cannot be read, poll the compute instead."""
        waiting = self._get_list(compute.parent).waiting
        waiting.append(compute)
        try:
            result = self._poll_operation(accepted, compute, activity, deadline, ends_at_404)
        finally:
            waiting.remove(compute)
        if result:
            return result
        live = self.wait_until_settled(compute, deadline, activity)
        failure = live.failure if live and live.provisioning_state in FAILED else None
        return OperationResult(failure, accepted.request_id, live)

    def _poll_operation(
        self, accepted: Response, compute: ArmId, activity: str, deadline: Deadline, ends_at_404: bool
    ) -> OperationResult | None:
        """Poll until the operation ends. Return None if it cannot be read."""
        url = accepted.headers.get("azure-asyncoperation", "")
        if not self.arm.credentials.cloud().owns(url):
            return self._poll_location(accepted, activity, deadline)
        detail = f"(request id: {accepted.request_id})"
        response = accepted
        while True:
            started = self.arm.clock.monotonic()
            listing = self._poll_list(compute, activity, deadline)
            listed = listing.find(compute) if listing else None
            # A list cannot prove that the compute is gone. Only a GET can.
            if ends_at_404 and listing and not listed and not self.get(compute, deadline):
                return OperationResult(None, accepted.request_id, is_gone=True)
            # The list has already waited, so the first read of the operation need not.
            is_first_read_after_list = listing is not None and response is accepted
            interval = max(response.retry_after, 0 if is_first_read_after_list else deadline.poll_interval())
            seconds = started + interval - self.arm.clock.monotonic()
            if seconds > 0 or deadline.remaining <= 0:
                deadline.pause_before_read(max(0, seconds), activity, detail)
            try:
                response = self.arm.fetch(url, deadline)
            except ArmError:
                return None  # A delete's operation can answer 404, and some roles may not read operations.
            status = parse_response(_Operation, response.body, "an operation").status
            if status == "Succeeded":
                settled = listed if listed and listed.provisioning_state not in IN_PROGRESS else None
                return OperationResult(None, accepted.request_id, settled)
            if status in FAILED:
                return OperationResult(describe_errors(response.body) or status, accepted.request_id)

    def _poll_location(self, accepted: Response, activity: str, deadline: Deadline) -> OperationResult | None:
        """Poll ARM's other kind of operation, whose URL answers 202 until it ends. Return None if it cannot be read."""
        url = accepted.headers.get("location", "")
        if accepted.status != 202 or not self.arm.credentials.cloud().owns(url):
            return None
        response = accepted
        while response.status == 202:
            interval = max(response.retry_after, deadline.poll_interval())
            deadline.pause_before_read(interval, activity, f"(request id: {accepted.request_id})")
            try:
                response = retry(lambda: self.arm.send("GET", url, deadline), deadline)
            except ArmError as error:
                if error.status in (401, 403, 404):
                    return None
                return OperationResult(error.diagnostic.cause.rstrip("."), accepted.request_id)
        return OperationResult(None, accepted.request_id)

    def _poll_list(self, compute: ArmId, activity: str, deadline: Deadline) -> Listing | None:
        """While many operations run in the workspace, poll its shared list until this compute settles or leaves it.

        Return the last listing, or None if the list cannot be used, or the time limit is too near to wait for it.
        """
        shared = self._get_list(compute.parent)
        started = self.arm.clock.monotonic()
        last_listed = started
        while len(shared.waiting) >= _LIST_THRESHOLD:
            interval = self._choose_list_interval(deadline)
            if deadline.remaining <= interval + LAST_READ_SECONDS:
                break
            deadline.report(activity)
            listing = shared.read_after(last_listed, deadline, interval)
            if listing is None:
                break
            last_listed = listing.started
            live = listing.find(compute)
            is_in_progress = live is not None and live.provisioning_state in IN_PROGRESS
            if not is_in_progress or last_listed - started > _OPERATION_POLL_SECONDS:
                return listing
        return None

    def _choose_list_interval(self, deadline: Deadline) -> float:
        # All the workspaces that are being polled draw on one rate limit.
        polled = [shared for shared in list(self._lists.values()) if len(shared.waiting) >= _LIST_THRESHOLD]
        pages = sum(math.ceil(len(shared.latest.computes) / _COMPUTES_PER_PAGE) for shared in polled)
        # One list serves many computes, so it can be read twice as often as one operation.
        return max(deadline.poll_interval() / 2, pages * _LIST_SECONDS_PER_PAGE)

    def _get_recent_listing(self, workspace: ArmId, deadline: Deadline) -> Listing | None:
        return self._get_list(workspace).read_after(self.arm.clock.monotonic() - _CACHE_SECONDS, deadline)

    def _get_list(self, workspace: ArmId) -> SharedList:
        return self._lists.setdefault(workspace.canonical, SharedList(self.arm, workspace))


def add_settings_of_other_version(
    arm: ArmClient, live: LiveCompute, deadline: Deadline, names: Collection[str] | None = None
) -> LiveCompute | None:
    """Return the compute with the values of these arguments, or of all. Return None if Azure refuses the version.

    No request is sent unless such a value is missing.
    """
    spec = spec_for_compute_type(live.compute_type)
    if spec is None:
        return live
    paths = {name: str(arg.path) for name, arg in spec.arguments().items() if arg.api_version}
    missing = [name for name in paths if (names is None or name in names) and get_path(live.body, paths[name]) is None]
    version = api_version_for(spec, missing)
    if version is None:
        return live
    try:
        other_body = arm.fetch(live.id, deadline, version).body
    except ArmError:
        return None  # Azure can retire a preview version at any time.
    body = copy.deepcopy(live.body)
    for name in missing:
        set_path(body, paths[name], get_path(other_body, paths[name]))
    return LiveCompute(body)


def find_version_refusal(arm: ArmClient, live: LiveCompute, version: str, deadline: Deadline) -> ArmError | None:
    """Read the compute with this API version. Return the error if Azure refuses the version, and raise any other."""
    try:
        arm.fetch(live.id, deadline, version)
    except ArmError as error:
        if error.status not in (400, 404):
            raise
        return None if error.is_not_found else error
    return None
