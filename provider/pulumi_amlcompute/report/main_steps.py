"""Reduces the steps of a preview to one for each resource, and one for each delete that an earlier run left pending."""

from .steps import Step, StepState

_OPERATIONS = ("replace", "create", "import", "update", "same", "delete", "read")
"""In order of precedence, because one resource can have several steps, as with --show-replacement-steps."""
_SYNONYMS = {
    "import-replacement": "replace",
    "create-replacement": "create",
    "delete-replaced": "delete",
    "read-replacement": "read",
}


def choose_main_steps(steps: list[Step]) -> list[Step]:
    """Return the steps sorted by URN, because Pulumi's order differs from run to run."""
    pending, current = separate_pending_deletes(steps)
    current = [step.model_copy(update={"op": _SYNONYMS.get(step.op, step.op)}) for step in current]
    known_steps = [step for step in current if step.op in _OPERATIONS]
    chosen: dict[str, Step] = {}
    for step in sorted(known_steps, key=lambda step: (step.urn, _OPERATIONS.index(step.op))):
        chosen.setdefault(step.urn, step)
    before_refresh = {step.urn: step.old_state for step in current if step.op == "refresh"}
    for urn, step in chosen.items():
        chosen[urn] = step.model_copy(update={"undoes_drift": _undoes_drift(step, before_refresh.get(urn))})
    as_delete = {"op": "delete", "new_state": None, "is_pending_delete": True}
    deletes = {_identify_old(step): step.model_copy(update=as_delete) for step in pending}
    return [*map(_keep_managed_side, chosen.values()), *(deletes[key] for key in sorted(deletes))]


def separate_pending_deletes(steps: list[Step]) -> tuple[list[Step], list[Step]]:
    """Return the steps for resources that an earlier run replaced and could not delete, and then all other steps.

    Such a resource has the URN of its replacement. It shows as a `refresh` or a `delete-replaced`, or not at all.
    """
    replaced_now = {_identify_old(step) for step in steps if step.op == "replace"}
    pending: list[Step] = []
    others: list[Step] = []
    for step in steps:
        is_marked = step.old_state is not None and step.old_state.delete
        is_pending = is_marked and _identify_old(step) not in replaced_now
        (pending if is_pending else others).append(step)
    return pending, others


def _undoes_drift(step: Step, before_refresh: StepState | None) -> bool:
    """Whether the step creates a resource that has vanished, or changes one back to what the program always said."""
    if before_refresh is None or before_refresh.external or step.new_state is None:
        return False
    if step.old_state is None:
        return step.op == "create"
    inputs_drifted = step.old_state.inputs != before_refresh.inputs
    return step.op in ("update", "replace") and inputs_drifted and step.new_state.inputs == before_refresh.inputs


def _identify_old(step: Step) -> tuple[str, str]:
    return step.urn, step.old_state.id if step.old_state else ""


def _keep_managed_side(step: Step) -> Step:
    """Turn a switch to or from `.get`, which Pulumi calls a read or a replacement, into a delete or a create."""
    if step.old_state is None or step.new_state is None or step.old_state.external == step.new_state.external:
        return step
    if step.old_state.external:
        return step.model_copy(update={"op": "create", "old_state": None})
    if step.op == "read" and step.old_state.retain_on_delete and step.old_state.type.endswith(":Datastore"):
        return step  # A component creates a datastore, and only reads it from the next run on.
    # With `.get` of the same id, the resource stays in Azure. With another id, Pulumi deletes it.
    stays = step.old_state.retain_on_delete or step.op == "read"
    old_state = step.old_state.model_copy(update={"retain_on_delete": stays})
    return step.model_copy(update={"op": "delete", "old_state": old_state, "new_state": None})
