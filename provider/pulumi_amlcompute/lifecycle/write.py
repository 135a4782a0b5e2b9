"""The steps that create and update share: changing a live compute, and reading a write back to verify it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TypeVar

from ..arm.computes import OperationResult
from ..arm.deadline import Deadline, TimedOut, retry
from ..arm.errors import ArmError, Response, TransientError
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OWNER_TAG_NAME, OwnerTag
from ..model.planning import write_notes
from ..model.planning.plan import Difference, apply_changes, unapplied_changes
from ..model.planning.state import Inputs
from ..model.planning.updates import describe_ways_forward, judge_unapplied_changes
from ..model.planning.wire import WriteRequest, from_wire, post_update, put_update
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.values import Values, drop_none
from .enforce import check_max_nodes
from .resize import describe_ways_to_resize, wait_until_steady
from .session import Call

T = TypeVar("T")


def operation_failed(verb: str, reason: str, request_id: str) -> AmlComputeError:
    cause = f"Azure could not {verb} the compute: {reason} (request id: {request_id})."
    remedy = "Unless that cause is temporary, correct it in the program or in Azure, or the next run fails too."
    return AmlComputeError(cause, remedy, code="operation-failed")


def retry_within_timeout(attempt: Callable[[], T], deadline: Deadline, operation: str) -> T:
    """Retry a create or an update. A timeout names its option, and leaves the next step to the write note."""
    try:
        return retry(attempt, deadline)
    except TimedOut as timeout:
        raise TimedOut(timeout.diagnostic.cause, f"The time limit is set by custom_timeouts.{operation}.") from None


def _is_about_network(error: ArmError) -> bool:
    return error.status == 400 and re.search("subnet|network|vnet", error.reason, re.IGNORECASE) is not None


@dataclass(frozen=True)
class ComputeWriter:
    """Sends the writes of one create or update, and verifies them, within one deadline."""

    call: Call[ComputeSpec]
    inputs: Inputs
    deadline: Deadline

    def send(self, request: WriteRequest, note: str) -> Response:
        """Make one attempt at a write. Unless the write is certain not to have happened, later errors carry `note`."""
        write_note = self.call.write_note
        earlier = write_note.text
        write_note.text = note
        computes = self.call.session.computes
        try:
            return computes.write(request.method, self.inputs.compute_id, self.deadline, request.body, request.suffix)
        except AmlComputeError as error:
            if not isinstance(error, TransientError):
                write_note.text = earlier
            raise

    def apply(
        self, live: LiveCompute, changes: list[Difference], owner_tag: OwnerTag, note: str
    ) -> tuple[LiveCompute, Values]:
        """Make these changes and no others. Return the compute as read back, and the values that Azure overrode.

        `note` is the write note for any error after the first write.
        """
        spec = self.call.spec
        live = check_max_nodes(self.call, self.inputs.compute_id, live, changes, self.deadline)
        live_values = from_wire(spec, live)
        target = apply_changes({**self.inputs.values, **live_values}, changes, self.inputs.values)
        arguments = spec.arguments()
        needed = [
            each for each in changes if not arguments[each.name].same(live_values.get(each.name), target[each.name])
        ]
        if not needed and (live.owner_tag == owner_tag or not spec.supports_put_update):
            return live, {}
        self._refuse_conflicts(target, {each.name for each in needed})

        if spec.supports_put_update:
            result = self._put(live, target, owner_tag, note)
        else:
            for change in needed:
                result = self._post(change, note)
        updated = self.read_back(result, needed, owner_tag)
        if updated.created_on != live.created_on:
            if updated.owner_tag == owner_tag:
                # The PUT came after the delete, and created the compute anew.
                self.call.write_note.text = write_notes.healthy_compute_remains(spec, self.inputs.compute_id)
            cause = "Someone else deleted the compute while it was being updated."
            raise AmlComputeError(cause, "Run `pulumi refresh` to drop it from this stack.", code="compute-gone")
        self.require_owner_tag(updated, owner_tag)
        return updated, self.verify(updated, needed, result.request_id)

    def read_back(self, result: OperationResult, changes: Collection[Difference], owner_tag: OwnerTag) -> LiveCompute:
        """Return the compute after a write. The cached list can confirm the write, but only a GET can refute it."""
        spec = self.call.spec
        listed = result.compute
        is_written = listed and listed.provisioning_state == "Succeeded" and listed.owner_tag == owner_tag
        if listed and is_written and not unapplied_changes(spec, changes, from_wire(spec, listed)):
            return listed
        live = self.call.session.computes.wait_until_settled(self.inputs.compute_id, self.deadline)
        if live is None:
            raise TransientError("Azure reported success, and then that the compute does not exist.")
        return live

    def require_owner_tag(self, live: LiveCompute, owner_tag: OwnerTag) -> None:
        if self.call.spec.supports_put_update and live.owner_tag != owner_tag:
            raise AmlComputeError(
                f"The compute exists, but does not have the {OWNER_TAG_NAME} tag that was written. Azure ignored the "
                "write, a policy changed the tag, or someone else wrote at the same time.",
                "If an Azure Policy removes or changes the tag, exempt the tag from it, or every run will fail.",
                code="write-not-applied",
            )

    def verify(self, live: LiveCompute, changes: Collection[Difference], request_id: str) -> Values:
        """Raise for changes that Azure did not apply. Warn of those it may override, and return their live values."""
        spec = self.call.spec
        unapplied = unapplied_changes(spec, changes, from_wire(spec, live))
        self.call.report(*judge_unapplied_changes(spec, self.inputs, unapplied, request_id))
        return {each.name: each.old for each in unapplied}

    def wait_for_min_nodes(self, live: LiveCompute) -> None:
        """Wait until `min_nodes` nodes are ready, if the program asks for that."""
        wanted = self.inputs.values["min_nodes"] if self.inputs.values.get("wait_for_min_nodes") else 0

        def is_ready(compute: LiveCompute) -> bool:
            return compute.nodes("idle", "running") >= wanted

        if not is_ready(live):
            activity = f"waiting for min_nodes ({wanted})"
            self.call.session.computes.wait_until(self.inputs.compute_id, is_ready, activity, self.deadline)

    def _put(self, live: LiveCompute, target: Values, owner_tag: OwnerTag, note: str) -> OperationResult:
        spec = self.call.spec
        try:
            accepted = self.send(put_update(spec, target, live, owner_tag), note)
        except ArmError as error:
            if not _is_about_network(error) or not self._sends_managed_subnet(target):
                raise
            # Azure refuses a subnet in a create on a managed network. Whether it does in an update is not known.
            try:
                accepted = self.send(put_update(spec, {**target, "subnet_id": None}, live, owner_tag), note)
            except ArmError:
                raise error from None
        return self._wait_for_update(accepted)

    def _post(self, change: Difference, note: str) -> OperationResult:
        spec = self.call.spec
        is_resize = change.change is Change.RESIZE
        try:
            accepted = self.send(post_update(spec, change), note)
        except ArmError as refusal:
            describe_remedy = describe_ways_to_resize if is_resize else describe_ways_forward
            refusal.add_advice(describe_remedy(spec, self.inputs, [change]))
            raise
        result = self._wait_for_update(accepted)
        if is_resize:
            return replace(result, compute=wait_until_steady(self.call, self.inputs.compute_id, self.deadline))
        return result

    def _wait_for_update(self, accepted: Response) -> OperationResult:
        activity = "waiting for Azure to update it"
        result = self.call.session.computes.wait_for_operation(
            accepted, self.inputs.compute_id, activity, self.deadline
        )
        if result.failure:
            raise operation_failed("update", result.failure, result.request_id)
        return result

    def _sends_managed_subnet(self, target: Values) -> bool:
        """Whether an update to these values is a PUT with the subnet that Azure filled in on a managed network."""
        if not self.call.spec.supports_put_update or not target.get("subnet_id"):
            return False
        return self.call.session.workspaces.get(self.inputs.compute_id.parent, self.deadline).managed_network

    def _refuse_conflicts(self, target: Values, changed: set[str]) -> None:
        if conflicts := [each for each in self.call.spec.conflicts(drop_none(target)) if changed & set(each.subjects)]:
            cause = "The change conflicts with one that was made outside this stack:"
            raise AmlComputeError(cause, "Run `pulumi up --refresh`.", code="conflicts-with-drift", details=conflicts)
