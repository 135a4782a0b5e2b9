"""Reading and writing computes, and waiting for Azure's operations on them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..model.azure.computes import FAILED, IN_PROGRESS, LiveCompute, describe_errors
from ..model.ids import ArmId
from ..model.values import Json
from .client import ArmClient
from .deadline import Deadline
from .errors import ArmError, Response
from .listings import Listing, SharedList

_CROWD = 3
"""From this many callers in one workspace, a list is cheaper than a read each."""
_GLANCE_AGE = 60
_ASK_OPERATION_EVERY = 30
_SECONDS_PER_COMPUTE = 0.005
"""With pages of 50 that is four requests a second, a sixth of what ARM allows."""


@dataclass(frozen=True)
class OperationResult:
    """How an operation ended."""

    failure: str | None
    request_id: str
    listed: LiveCompute | None = None
    """The compute as a list showed it at rest, after the write."""


class ComputeClient:
    def __init__(self, arm: ArmClient) -> None:
        self.arm = arm
        self._lock = threading.Lock()
        self._lists: dict[str, SharedList] = {}
        self._glanced: dict[str, set[str]] = {}
        self._waiting: Counter[str] = Counter()
        self._written: set[str] = set()

    def get(self, compute: ArmId, deadline: Deadline) -> LiveCompute | None:
        """Read the compute now. Return None if it, or a parent, does not exist."""
        body = self.arm.find(str(compute), deadline)
        return None if body is None else LiveCompute(body)

    def get_cached(self, compute: ArmId, deadline: Deadline) -> LiveCompute | None:
        """Read the compute, perhaps from a recent shared list. Call `get` before acting on None."""
        with self._lock:
            glanced = self._glanced.setdefault(compute.parent.canonical, set())
            glanced.add(compute.canonical)
            shared = len(glanced) >= _CROWD and compute.canonical not in self._written
        if shared and (listing := self._recent_listing(compute.parent, deadline)):
            return listing.computes.get(compute.name.lower())
        return self.get(compute, deadline)

    def list_cached(self, workspace: ArmId, deadline: Deadline) -> list[LiveCompute]:
        """Return the computes of a workspace, perhaps from a recent shared list."""
        if listing := self._recent_listing(workspace, deadline):
            return list(listing.computes.values())
        return list(map(LiveCompute, self.arm.items(f"{workspace}/computes", deadline)))

    def write(
        self, method: str, compute: ArmId, deadline: Deadline, body: Json | None = None, to: str = ""
    ) -> Response:
        """Make one attempt. After Transient the write may have gone through, so look before repeating it."""
        self._written.add(compute.canonical)
        return self.arm.send(method, f"{compute}{to}", deadline, body)

    def wait_until(
        self, compute: ArmId, done: Callable[[LiveCompute], bool], activity: str, deadline: Deadline
    ) -> LiveCompute | None:
        """Read the compute until it is done or gone."""
        while (live := self.get(compute, deadline)) and not done(live):
            deadline.pause(deadline.poll_interval() * 2, activity, live.notices)
        return live

    def wait_until_settled(self, compute: ArmId, deadline: Deadline) -> LiveCompute | None:
        """Read the compute once no operation is under way on it."""
        activity = "waiting for an operation under way"
        return self.wait_until(compute, lambda live: live.provisioning_state not in IN_PROGRESS, activity, deadline)

    def wait_for_operation(
        self, accepted: Response, compute: ArmId, activity: str, deadline: Deadline
    ) -> OperationResult:
        """Wait for the operation that an accepted write began."""
        operation = accepted.headers.get("azure-asyncoperation", "")
        detail = f"(request id: {accepted.request_id})"
        if self.arm.credentials.cloud().owns(operation):
            clock, retry_after = self.arm.clock, accepted.retry_after
            with self._among_waiters(compute):
                while True:
                    asked = clock.monotonic()
                    watched, listed = self._watch(compute, activity, deadline)
                    pause = max(retry_after, 0 if watched else deadline.poll_interval()) - (clock.monotonic() - asked)
                    deadline.pause(max(0, pause), activity, detail)
                    try:
                        answer = self.arm.fetch(operation, deadline)
                    except ArmError:
                        break  # A delete's operation can be a 404, and some roles may not read operations.
                    status, retry_after = answer.body.get("status"), answer.retry_after
                    if status == "Succeeded":
                        return OperationResult(None, accepted.request_id, listed)
                    if status in FAILED:
                        return OperationResult(describe_errors(answer.body) or status, accepted.request_id)
                    if watched:
                        deadline.pause(deadline.poll_interval(), activity, detail)
        live = self.wait_until(compute, lambda live: live.provisioning_state not in IN_PROGRESS, activity, deadline)
        return OperationResult(
            live.failure if live and live.provisioning_state in FAILED else None, accepted.request_id, live
        )

    def _watch(self, compute: ArmId, activity: str, deadline: Deadline) -> tuple[bool, LiveCompute | None]:
        """In a crowd, follow the shared list until the compute is at rest. Return whether it did, and the compute."""
        began = seen = self.arm.clock.monotonic()
        while self._waiting[compute.parent.canonical] >= _CROWD and deadline.remaining > 0:
            deadline.report(activity)
            listing = self._list(compute.parent).after(seen, deadline, spacing=self._spacing(deadline))
            if listing is None:
                break
            seen, listed = listing.started, listing.computes.get(compute.name.lower())
            if listed is None or listed.provisioning_state not in IN_PROGRESS:
                return True, listed
            if seen - began > _ASK_OPERATION_EVERY:
                return True, None
        return False, None

    def _recent_listing(self, workspace: ArmId, deadline: Deadline) -> Listing | None:
        return self._list(workspace).after(self.arm.clock.monotonic() - _GLANCE_AGE, deadline)

    def _spacing(self, deadline: Deadline) -> float:
        """Return the seconds between listings. All the watched workspaces draw on one rate limit."""
        watched = [each for key, each in list(self._lists.items()) if self._waiting[key] >= _CROWD]
        return max(deadline.poll_interval(), sum(each.size for each in watched) * _SECONDS_PER_COMPUTE)

    def _list(self, workspace: ArmId) -> SharedList:
        return self._lists.setdefault(workspace.canonical, SharedList(self.arm, workspace))

    @contextmanager
    def _among_waiters(self, compute: ArmId) -> Iterator[None]:
        with self._lock:
            self._waiting[compute.parent.canonical] += 1
        try:
            yield
        finally:
            with self._lock:
                self._waiting[compute.parent.canonical] -= 1
