"""Deals with the compute that a failed create leaves: deletes it if that is safe, and otherwise says that it stays."""

from ..arm.deadline import retry
from ..model.azure.computes import FAILED, LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OWNER_TAG_NAME, OwnerTag
from ..model.planning import write_notes
from ..model.planning.origin import Origin
from ..model.planning.ownership import ExistingCompute
from ..model.planning.state import State
from ..review.guard import Loss
from .delete import delete_compute
from .write import ComputeWriter


def clean_up(writer: ComputeWriter, live: LiveCompute, origin: Origin) -> None:
    """Delete a compute that has this run's owner tag, if the run created it. Put the outcome in the write note."""
    spec = writer.call.spec
    note = writer.call.write_note
    remains = describe_remains(writer, live)
    if not spec.can_be_recreated:
        note.text = f"The {spec.noun} was not deleted, because that would erase its disk. {remains}"
    elif origin is not Origin.CREATED:
        note.text = (
            f"The {spec.noun} was not deleted, because Azure's response to the PUT is missing, and someone else may "
            f"have created it just before. Check that it is yours. {remains}"
        )
    else:
        try:
            delete_leftover(writer, live)
            # `delete_compute` also returns when it leaves in place a compute that someone else has taken over.
            is_gone = writer.call.session.computes.get(writer.inputs.compute_id, writer.call.deadline("read")) is None
        except AmlComputeError as error:
            note.text = f"The clean-up failed too: {error.diagnostic.cause} {remains}"
        else:
            note.text = write_notes.NOTHING_LEFT if is_gone else write_notes.ANOTHERS_COMPUTE_LEFT


def delete_leftover(writer: ComputeWriter, live: LiveCompute) -> None:
    """Delete a compute that is not in state. If that fails, the write note says that the compute remains."""
    call = writer.call
    creation_id = live.owner_tag.creation_id if live.owner_tag else ""
    call.write_note.text = describe_remains(writer, live)
    delete_compute(call, State(writer.inputs.values, writer.inputs.meta, live.outputs, creation_id), Loss.CLEAN_UP)
    call.write_note.text = ""


def describe_remains(writer: ComputeWriter, live: LiveCompute) -> str:
    """Return the write note for a compute that stays in Azure although its create failed."""
    spec = writer.call.spec
    compute = writer.inputs.compute_id
    if live.provisioning_state not in FAILED:
        return write_notes.healthy_compute_remains(spec, compute)
    existing = ExistingCompute(spec, writer.inputs, live)
    return write_notes.failed_compute_remains(spec, compute, existing.created_here and existing.may_be_recreated)


def disown_overwritten_compute(writer: ComputeWriter, written: OwnerTag, created_on: str) -> AmlComputeError:
    """Keep later runs from deleting a compute that the PUT of a create overwrote. Return the error for this run."""
    cause = (
        f"Someone else created a compute with this name (at {created_on}) between this run's read and its PUT. "
        f"{write_notes.overwritten_compute(writer.call.spec)} It was not deleted, and is not in this stack's state."
    )
    writer.call.write_note.text = cause
    remedy = "Change compute_name, or pass adopt=True if this stack should manage that compute."
    try:
        retry(lambda: _mark_as_adopted(writer, written, cause), writer.deadline)
    except AmlComputeError as error:
        remedy = (
            "Change compute_name before you run `pulumi up` again. The compute may still have this run's "
            f"{OWNER_TAG_NAME} tag, so the next run would treat it as its own. Correcting the tag "
            f"failed: {error.diagnostic.cause}"
        )
    writer.call.write_note.text = ""
    return AmlComputeError(cause, remedy, code="created-by-another")


def _mark_as_adopted(writer: ComputeWriter, written: OwnerTag, note: str) -> None:
    """Rewrite the owner tag as an adoption's. It is not known whether a PUT can remove a tag."""
    live = writer.call.session.computes.wait_until_settled(writer.inputs.compute_id, writer.deadline)
    if live and live.owner_tag == written:
        writer.apply(live, [], written.as_adoption(), note)
