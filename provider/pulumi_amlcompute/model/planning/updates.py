"""Decides whether a live compute can be updated, and judges the result of a write."""

import shlex
from collections.abc import Collection
from dataclasses import replace

from ..azure.computes import FAILED, LiveCompute
from ..diagnostics import AmlComputeError, Diagnostic
from ..schema.arguments import Change
from ..schema.compute import ComputeSpec
from ..values import Values, format_value, is_known
from .ownership import has_same_owner
from .plan import Difference, mask_secrets, unapplied_changes, with_change, with_server_overrides
from .state import Inputs, State
from .wire import from_wire

_COMPUTE_COMPONENTS = ("TrainingCluster", "PersonalInstance")


def needs_new_owner_tag(spec: type[ComputeSpec], state: State, inputs: Inputs) -> bool:
    """Whether the resource was renamed, or its owner tag was removed, and the tag can be written again."""
    return spec.supports_put_update and state.meta.owner != inputs.meta.owner


def creates_first(state: State, inputs: Inputs) -> bool:
    """Whether a replacement creates the new compute before it deletes the old one. Only a new id allows that."""
    return inputs.meta.create_first and inputs.has_known_id and not state.is_same_compute(inputs)


def keeps_old_compute(state: State, inputs: Inputs) -> bool:
    """Whether the old compute still exists when its replacement is created."""
    return state.meta.retain or creates_first(state, inputs)


def reason_to_recreate(spec: type[ComputeSpec], state: State, inputs: Inputs, live: LiveCompute | None) -> str | None:
    """Return why the compute must be created again although no fixed argument changed, as a clause, or None."""
    if live is None or live.provisioning_state == "Deleting":
        return "it no longer exists"
    if state.why_not_ours(live):
        recreated_here = has_same_owner(live, inputs) and live.created_on != state.outputs.get("created_on")
        return "a replacement was interrupted" if recreated_here else None
    if live.provisioning_state in FAILED and spec.can_be_recreated:
        return f"it is {live.provisioning_state} ({live.failure})"
    return None


def require_ours(state: State, live: LiveCompute) -> None:
    if reason := state.why_not_ours(live):
        raise AmlComputeError(
            f"The compute was not updated, because {reason}.",
            "Run `pulumi refresh` to drop it from this stack. The next preview then says how to take it back. "
            "If a replacement failed earlier, the refresh skips this resource. In that case, run "
            f"`pulumi state delete {shlex.quote(state.meta.urn)}` instead.",
            code="not-ours",
        )


def require_updatable(spec: type[ComputeSpec], inputs: Inputs, live: LiveCompute, changes: list[Difference]) -> None:
    """Raise for the changes that only a new compute could have, unless the live one has them already."""
    refused = [each for each in with_change(Change.REFUSED, changes) if is_known(each.new)]
    if not refused:
        return
    live_values = from_wire(spec, live)
    unapplied = {each.name for each in unapplied_changes(spec, refused, live_values)}
    if impossible := [each for each in refused if each.name in unapplied or each.name not in live_values]:
        loss = "detach the compute" if spec.delete_action == "Detach" else "erase the disk"
        raise AmlComputeError(
            f"Azure cannot make these changes in place, and a replacement would {loss}:",
            describe_ways_forward(spec, inputs, impossible),
            code="cannot-update-in-place",
            details=mask_secrets(impossible, inputs.meta.secrets),
        )


def describe_ways_forward(spec: type[ComputeSpec], inputs: Inputs, refused: list[Difference]) -> str:
    """Return the remedy for changes that Azure does not make in place."""
    first = "" if spec.can_be_recreated else "save the files on its disk and "
    return (
        f"To keep the {spec.noun} as it is, {_describe_how_to_keep(spec, inputs, refused)}. "
        f"To get a new {spec.noun} with the change, {first}run `pulumi up --replace {shlex.quote(inputs.meta.urn)}`."
    )


def _describe_how_to_keep(spec: type[ComputeSpec], inputs: Inputs, refused: list[Difference]) -> str:
    names = [each.name for each in refused]
    if names == ["compute_name"] and "compute_name" not in inputs.meta.secrets:
        # The default is the resource's name, so renaming the resource changes compute_name too.
        return f"set compute_name={refused[0].old!r}"
    # A component does not pass ignore_changes on to its children.
    is_in_component = any(f"amlcompute:components:{each}$" in inputs.meta.urn for each in _COMPUTE_COMPONENTS)
    options = f"the component's {spec.noun}_opts" if is_in_component else "its resource options"
    return f"undo the change, or add ignore_changes={names!r} to {options}"


def judge_unapplied_changes(
    spec: type[ComputeSpec], inputs: Inputs, unapplied: Collection[Difference], request_id: str
) -> list[Diagnostic]:
    """Return a warning for each value that Azure is allowed to override. Raise if any other was not applied."""
    masked = mask_secrets(unapplied, inputs.meta.secrets)
    if failed := [each for each in masked if not _may_be_overridden(spec, each)]:
        raise AmlComputeError(
            f"Azure accepted the write (request id: {request_id}), but did not apply these values:",
            "If an Azure Policy sets these values, give the program the same values, or every run will fail.",
            code="write-not-applied",
            details=map(_describe_unapplied, failed),
        )
    explanation = "Azure or a policy kept its own value, and this will not show as drift."
    return [Diagnostic("warning", "value-overridden", f"{_describe_unapplied(each)}. {explanation}") for each in masked]


def _may_be_overridden(spec: type[ComputeSpec], unapplied: Difference) -> bool:
    """Azure's default is no override. It shows that the write was ignored, as when single sign-on stays on."""
    arg = spec.arguments()[unapplied.name]
    is_default = arg.azure_default is not None and arg.same(unapplied.old, arg.azure_default)
    return arg.overridable and not is_default


def _describe_unapplied(change: Difference) -> str:
    wanted = "and was not removed" if change.new is None else f"not {change.new!r}"
    return f"{change.name} is {format_value(change.old)}, {wanted}"


def state_after_write(spec: type[ComputeSpec], state: State, inputs: Inputs, kept: Values) -> State:
    """Return the state of a compute that now matches its inputs, except for the live values in `kept`."""
    matching = replace(state, values=inputs.values, meta=inputs.meta, server_overrides={})
    written = with_server_overrides(spec, matching, kept)
    return replace(written, meta=inputs.meta.keeping_secrets(state.meta, written.server_overrides))
