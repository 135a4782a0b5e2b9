"""Creating a compute. PUT overwrites, so every attempt looks first."""

import secrets

from ..arm.client import retry
from ..arm.deadline import TimedOut
from ..arm.errors import TransientError
from ..model.azure.computes import FAILED, IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OwnerTag
from ..model.planning.ownership import Claim, changes_to_claim, claim
from ..model.planning.plan import Difference, server_filled_values, unapplied_changes
from ..model.planning.state import Inputs, State
from ..model.planning.wire import from_wire, to_wire
from ..model.schema.compute import ComputeSpec
from ..model.values import Values
from .delete import remove
from .session import Call
from .write import apply, read_back, recorded, verified, wait_for_nodes

NOTHING_TO_IMPORT = "there is nothing to import under that id. Correct it, or remove the import_ option to create it."


def create(call: Call[ComputeSpec], declared: Inputs) -> State:
    creation = _Creation(call, declared)
    try:
        return retry(creation.attempt, creation.deadline)
    except TimedOut as timeout:
        if not creation.written:
            raise
        if creation.claimed is Claim.ADOPT:
            raise TimedOut(f"{timeout} The adoption is not finished. Run `pulumi up` again.") from None
        raise TimedOut(
            f"{timeout} The {call.spec.noun} may exist, and is not in this stack's state. Run `pulumi up` again to "
            "finish it (with adopt=True if that is refused), or remove it with "
            f"`az ml compute delete --name {declared.compute_id.name}`."
        ) from None


class _Creation:
    """Remembers, between attempts, what the earlier ones may have done."""

    def __init__(self, call: Call[ComputeSpec], declared: Inputs) -> None:
        self.call, self.declared = call, declared
        self.computes, self.compute = call.session.computes, declared.compute_id
        self.deadline = call.deadline("create")
        self.owner_tag = OwnerTag.for_create(declared.meta.owner, secrets.token_hex(8))
        self.written = False
        self.claimed: Claim | None = None

    def attempt(self) -> State:
        live = self.computes.wait_until(
            self.compute,
            lambda now: now.provisioning_state != "Deleting",
            "waiting for an earlier delete",
            self.deadline,
        )
        if live is None:
            return self._make()
        if live.owner_tag == self.owner_tag and not self.claimed:
            return self._conclude(None, None, "the answer was lost")
        return self._claim(live)

    def _make(self) -> State:
        if self.declared.meta.import_id:
            raise AmlComputeError(NOTHING_TO_IMPORT)
        workspace = self.call.session.workspaces.get(self.compute.parent, self.deadline)
        self.written, self.claimed = True, None
        self.owner_tag = OwnerTag.for_create(self.owner_tag.owner, self.owner_tag.creation_id[1:])
        body = to_wire(self.call.spec, self.declared.values, workspace.location, self.owner_tag)
        accepted = self.computes.write("PUT", self.compute, self.deadline, body)
        outcome = self.computes.wait_for_operation(
            accepted, self.compute, "waiting for Azure to create it", self.deadline
        )
        return self._conclude(outcome.failure, outcome.listed, outcome.request_id)

    def _conclude(self, failure: str | None, listed: LiveCompute | None, request_id: str) -> State:
        """Verify a compute that this run made, and delete it again if it is not what was asked for."""
        spec, arguments = self.call.spec, self.call.spec.arguments()
        sent = [Difference(name, None, value, arguments[name].change) for name, value in self.declared.values.items()]
        live = (
            self.computes.get(self.compute, self.deadline)
            if failure
            else read_back(self.call, self.compute, listed, sent, self.owner_tag, self.deadline)
        )
        try:
            if failure or live is None or live.provisioning_state in FAILED:
                reasons = dict.fromkeys(
                    filter(None, [failure, live and live.provisioning_state in FAILED and live.failure])
                )
                raise AmlComputeError(
                    f"Azure could not create it: {' > '.join(map(str, reasons))} (request id: {request_id})."
                )
            server_overrides = verified(self.call, unapplied_changes(spec, sent, from_wire(spec, live)), request_id)
        except AmlComputeError as error:
            raise AmlComputeError(f"{error} {self._cleaned_up(live)}") from None
        return self._done(live, self.owner_tag.creation_id, server_overrides)

    def _cleaned_up(self, live: LiveCompute | None) -> str:
        try:
            if live and live.owner_tag == self.owner_tag:
                self._remove(live)
            elif live:
                return "A compute of that name without this run's stamp was left in place."
        except AmlComputeError as error:
            return f"It could not be deleted again, and the next run will deal with it: {error}"
        return "Nothing was left behind."

    def _remove(self, live: LiveCompute) -> None:
        mark = live.owner_tag.creation_id if live.owner_tag else ""
        remove(self.call, State(self.declared.values, self.declared.meta, live.outputs, mark))

    def _claim(self, live: LiveCompute) -> State:
        call, session = self.call, self.call.session
        replaced = session.previous.get(self.declared.meta.urn)
        if replaced and not replaced.why_not_ours(live) and not self.declared.values["adopt"]:
            raise AmlComputeError(
                f"Pulumi kept the old {call.spec.noun}, as it does under a parent with retain_on_delete, so the name "
                "is not free. Undo the change and run once with adopt=True, or change compute_name too."
            )
        was_creating = (
            live.provisioning_state == "Creating" or (self.compute.canonical, live.created_on) in session.found_creating
        )
        if live.provisioning_state in IN_PROGRESS:
            self._ground(live, False, was_creating)  # Refuses without the wait.
            settled = self.computes.wait_until_settled(self.compute, self.deadline)
            if settled is None or settled.created_on != live.created_on:
                raise TransientError("The compute of that name went away.")
            live = settled
        ground = self._ground(live, bool(session.jobs.jobs_on(self.compute, live, self.deadline)), was_creating)
        if ground is Claim.RESUME and live.provisioning_state in FAILED:
            call.reporter.warn(
                f"An interrupted run left it {live.provisioning_state} ({live.failure}). Creating it anew."
            )
            self._remove(live)
            return self.attempt()
        managed_network = session.workspaces.get(self.compute.parent, self.deadline).managed_network
        changes = changes_to_claim(call.spec, self.declared, live, ground, managed_network)
        if ground is Claim.RESUME and not self.claimed:
            call.reporter.warn(f"An interrupted run left this {call.spec.noun} outside state. Finishing it.")
        self.written, self.claimed = True, ground
        if ground is Claim.ADOPT:
            self.owner_tag = self.owner_tag.as_adopted()
        live, server_overrides = apply(call, self.declared, live, changes, self.owner_tag, self.deadline)
        kept = live.owner_tag if live.owner_tag and not call.spec.supports_put_update else self.owner_tag
        return self._done(live, kept.creation_id, server_overrides)

    def _ground(self, live: LiveCompute, busy: bool, was_creating: bool) -> Claim:
        if self.claimed and live.owner_tag == self.owner_tag:
            return self.claimed
        settings, now = self.call.session.settings, self.call.session.arm.clock.now()
        return claim(self.call.spec, self.declared, live, settings, now, busy, was_creating)

    def _done(self, live: LiveCompute, mark: str, server_overrides: Values) -> State:
        wait_for_nodes(self.call, self.declared, live, self.deadline)
        if live.unusable:
            self.call.reporter.warn(f"It exists, and its state is {live.instance_state}. {live.notices}")
        filled = server_filled_values(self.call.spec, self.declared.values, from_wire(self.call.spec, live))
        return recorded(self.call, self.declared, live, mark, {**filled, **server_overrides})
