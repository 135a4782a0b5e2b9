"""Creates a compute. An ARM PUT overwrites whatever has the name, so every attempt reads first."""

import secrets

from ..arm.computes import OperationResult
from ..arm.deadline import TimedOut, retry
from ..arm.errors import TransientError
from ..model.azure.computes import FAILED, IN_PROGRESS, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OwnerTag
from ..model.planning.ownership import ExistingCompute, Takeover
from ..model.planning.plan import Difference, server_filled_values, with_server_overrides
from ..model.planning.state import Inputs, State
from ..model.planning.wire import from_wire, to_wire
from ..model.schema.compute import ComputeSpec
from ..model.values import Values
from .delete import delete_compute
from .session import Call
from .write import ComputeWriter, operation_failed


def create(call: Call[ComputeSpec], inputs: Inputs) -> State:
    """Create the compute, adopt an existing one, or finish an interrupted create. Return its state."""
    creation = _Creation(call, inputs)
    try:
        return retry(creation.attempt, creation.deadline)
    except TimedOut as timeout:
        if creation.takeover is Takeover.ADOPT:
            timeout.add_advice("The adoption is not finished.")
        elif creation.may_have_written:
            timeout.add_advice(
                f"The {call.spec.noun} may exist, and is not in this stack's state. Run `pulumi up` again to finish "
                "creating it (with adopt=True if that is refused), or remove it with "
                f"`az ml compute delete --name {inputs.compute_id.name}`."
            )
        raise


def nothing_to_import() -> AmlComputeError:
    remedy = "Correct the id, or remove the import_ option to create the compute."
    return AmlComputeError("No compute has the id in the import_ option.", remedy, code="nothing-to-import")


class _Creation:
    """One create. It remembers, from one attempt to the next, what the earlier attempts may have done."""

    def __init__(self, call: Call[ComputeSpec], inputs: Inputs) -> None:
        self.call = call
        self.inputs = inputs
        self.computes = call.session.computes
        self.compute = inputs.compute_id
        self.deadline = call.deadline("create")
        self.writer = ComputeWriter(call, inputs, self.deadline)
        self.random_digits = secrets.token_hex(8)
        self.owner_tag = OwnerTag.for_create(inputs.meta.owner, self.random_digits)
        self.may_have_written = False
        self.takeover: Takeover | None = None

    def attempt(self) -> State:
        live = self.computes.wait_until(
            self.compute,
            lambda now: now.provisioning_state != "Deleting",
            "waiting for an earlier delete",
            self.deadline,
        )
        if live is None:
            return self._verify_or_clean_up(self._send_put())
        if live.owner_tag == self.owner_tag and self.takeover is None:
            # The PUT of an earlier attempt went through.
            return self._verify_or_clean_up(OperationResult(None, "unknown, because the response was lost"))
        return self._take_over(live)

    def _send_put(self) -> OperationResult:
        if self.inputs.meta.import_id:
            raise nothing_to_import()
        workspace = self.call.session.workspaces.get(self.compute.parent, self.deadline)
        self.may_have_written = True
        self.takeover = None
        self.owner_tag = OwnerTag.for_create(self.inputs.meta.owner, self.random_digits)
        body = to_wire(self.call.spec, self.inputs.values, workspace.location, self.owner_tag)
        accepted = self.computes.write("PUT", self.compute, self.deadline, body)
        return self.computes.wait_for_operation(accepted, self.compute, "waiting for Azure to create it", self.deadline)

    def _verify_or_clean_up(self, result: OperationResult) -> State:
        """Verify a compute that this run created. Delete it again if it failed or has other values than were sent."""
        arguments = self.call.spec.arguments()
        sent = [Difference(name, None, value, arguments[name].change) for name, value in self.inputs.values.items()]
        if result.failure:
            live = self.computes.get(self.compute, self.deadline)
        else:
            live = self.writer.read_back(result, sent, self.owner_tag)
        failures = [result.failure] if result.failure else []
        if live and live.provisioning_state in FAILED and live.failure not in failures:
            failures.append(live.failure)
        try:
            if failures or live is None:
                raise operation_failed("create", " > ".join(failures), result.request_id)
            overridden = self.writer.verify(live, sent, result.request_id)
        except AmlComputeError as error:
            error.add_advice(self._clean_up(live))
            raise
        return self._finish(live, self.owner_tag, overridden)

    def _clean_up(self, live: LiveCompute | None) -> str:
        """Delete what this run created. Return a sentence that says what is left in Azure."""
        if live and live.owner_tag != self.owner_tag:
            return "A compute with that name, but without this run's owner tag, was left in place."
        try:
            if live:
                self._delete(live)
        except AmlComputeError as error:
            return (
                f"The compute is left in Azure until the next run, because deleting it failed: {error.diagnostic.text}"
            )
        return "Nothing was left behind."

    def _delete(self, live: LiveCompute) -> None:
        creation_id = live.owner_tag.creation_id if live.owner_tag else ""
        delete_compute(self.call, State(self.inputs.values, self.inputs.meta, live.outputs, creation_id))

    def _take_over(self, live: LiveCompute) -> State:
        """Adopt the compute that has the name, or finish creating it. Raise if neither is allowed."""
        spec = self.call.spec
        session = self.call.session
        replaced = self.call.history.old_state
        if replaced and not replaced.why_not_ours(live) and not self.inputs.values["adopt"]:
            raise AmlComputeError(
                f"The name is not free, because Pulumi kept the old {spec.noun}, as it does under a parent with "
                "retain_on_delete.",
                "Undo the change and run once with adopt=True, or change compute_name too.",
                code="name-retained",
            )
        was_creating = live.provisioning_state == "Creating" or live.created_on == self.call.history.found_creating
        if live.provisioning_state in IN_PROGRESS:
            # If the takeover is refused, say so now rather than after the wait.
            self._decide(live, busy=False, was_creating=was_creating)
            settled = self.computes.wait_until_settled(self.compute, self.deadline)
            if settled is None or settled.created_on != live.created_on:
                raise TransientError("The existing compute with this name was deleted.")
            live = settled
        busy = bool(session.jobs.jobs_on(self.compute, live, self.deadline))
        takeover = self._decide(live, busy, was_creating)
        if takeover is Takeover.RESUME and live.provisioning_state in FAILED:
            cause = f"An interrupted run left the {spec.noun} {live.provisioning_state} ({live.failure})."
            self.call.warn("resuming-create", f"{cause} It is being deleted and created again.")
            self._delete(live)
            return self.attempt()
        workspace = session.workspaces.get(self.compute.parent, self.deadline)
        changes = ExistingCompute(spec, self.inputs, live).changes(takeover, workspace.managed_network)
        if takeover is Takeover.RESUME and self.takeover is None:
            self.call.warn(
                "resuming-create", f"An interrupted run created this {spec.noun}. It is being added to state."
            )
        self.may_have_written = True
        self.takeover = takeover
        if takeover is Takeover.ADOPT:
            self.owner_tag = OwnerTag.for_adoption(self.inputs.meta.owner, self.random_digits)
        live, overridden = self.writer.apply(live, changes, self.owner_tag)
        # A compute that accepts no second PUT keeps the owner tag that it has.
        kept_tag = None if spec.supports_put_update else live.owner_tag
        return self._finish(live, kept_tag or self.owner_tag, overridden)

    def _decide(self, live: LiveCompute, busy: bool, was_creating: bool) -> Takeover:
        if self.takeover and live.owner_tag == self.owner_tag:
            return self.takeover
        session = self.call.session
        existing = ExistingCompute(self.call.spec, self.inputs, live)
        return existing.decide(session.settings, session.arm.clock.now(), busy, was_creating)

    def _finish(self, live: LiveCompute, owner_tag: OwnerTag, overridden: Values) -> State:
        spec = self.call.spec
        self.writer.wait_for_min_nodes(live)
        if live.unusable:
            self.call.warn("instance-unusable", f"The instance exists, but is {live.instance_state}. {live.notices}")
        filled = server_filled_values(spec, self.inputs.values, from_wire(spec, live))
        state = State(self.inputs.values, self.inputs.meta, live.outputs, owner_tag.creation_id)
        return with_server_overrides(spec, state, {**filled, **overridden})
