"""The steps that create and update share: changing a live compute, and reading a write back to verify it."""

from collections.abc import Collection
from dataclasses import dataclass

from ..arm.computes import OperationResult
from ..arm.deadline import Deadline
from ..arm.errors import TransientError
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OWNER_TAG_NAME, OwnerTag
from ..model.planning.plan import Difference, apply_changes, unapplied_changes
from ..model.planning.state import Inputs
from ..model.planning.updates import judge_unapplied_changes
from ..model.planning.wire import from_wire, post_updates, put_update
from ..model.schema.compute import ComputeSpec
from ..model.values import Values, drop_none
from .session import Call


def operation_failed(verb: str, reason: str, request_id: str) -> AmlComputeError:
    cause = f"Azure could not {verb} the compute: {reason} (request id: {request_id})."
    return AmlComputeError(cause, "Fix that error and run the command again.", code="operation-failed")


@dataclass(frozen=True)
class ComputeWriter:
    call: Call[ComputeSpec]
    inputs: Inputs
    deadline: Deadline

    def apply(self, live: LiveCompute, changes: list[Difference], owner_tag: OwnerTag) -> tuple[LiveCompute, Values]:
        """Make these changes and no others. Return the compute as read back, and the values that Azure overrode."""
        spec = self.call.spec
        live_values = from_wire(spec, live)
        target = apply_changes({**self.inputs.values, **live_values}, changes, self.inputs.values)
        arguments = spec.arguments()
        needed = [
            each for each in changes if not arguments[each.name].same(live_values.get(each.name), target[each.name])
        ]
        if not needed and (live.owner_tag == owner_tag or not spec.supports_put_update):
            return live, {}
        self._refuse_conflicts(target, {each.name for each in needed})

        computes = self.call.session.computes
        compute = self.inputs.compute_id
        requests = (
            [put_update(spec, target, live, owner_tag)] if spec.supports_put_update else post_updates(spec, needed)
        )
        for request in requests:
            accepted = computes.write(request.method, compute, self.deadline, request.body, request.suffix)
            result = computes.wait_for_operation(accepted, compute, "waiting for Azure to update it", self.deadline)
            if result.failure:
                raise operation_failed("update", result.failure, result.request_id)
        updated = self.read_back(result, needed, owner_tag)
        if updated.created_on != live.created_on:
            cause = "Someone else deleted the compute while it was being updated."
            raise AmlComputeError(cause, "Run `pulumi up --refresh`.", code="compute-gone")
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
        if spec.supports_put_update and live.owner_tag != owner_tag:
            raise AmlComputeError(
                f"The compute exists, but does not have the {OWNER_TAG_NAME} tag that was written. Either Azure "
                "ignored the write, or another run wrote at the same time.",
                "Run `pulumi up` again.",
                code="write-not-applied",
            )
        return live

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

    def _refuse_conflicts(self, target: Values, changed: set[str]) -> None:
        if conflicts := [each for each in self.call.spec.conflicts(drop_none(target)) if changed & set(each.subjects)]:
            cause = "The change conflicts with one that was made outside this stack:"
            raise AmlComputeError(cause, "Run `pulumi up --refresh`.", code="conflicts-with-drift", details=conflicts)
