"""Makes a replacement keep, or name, each setting that the old compute has and the program does not declare."""

import shlex
from dataclasses import replace

from ..arm.computes import find_version_refusal
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError, Diagnostic, join_with_and, not_checked
from ..model.planning.live_settings import azure_defaults, keepable_arguments, kept_values, sort_undeclared_settings
from ..model.planning.state import Inputs, State
from ..model.planning.wire import api_version_for
from ..model.schema.compute import ComputeSpec
from ..model.values import Values, drop_none
from .read import read_values
from .session import Call


def carry_over_settings(call: Call[ComputeSpec], old: State, inputs: Inputs, live: LiveCompute | None) -> Inputs:
    """Return the inputs of a replacement, with the values that it keeps, and give the step the other settings.

    `live` is the old compute, or None if it is gone.
    """
    spec = call.spec
    old_values = _values_of(call, old, inputs, live)
    kept = kept_values(spec, inputs.values, old_values)
    if live:
        _require_api_version(call, live, {**inputs.values, **kept})
    last_read = live or call.session.find_deleted(old)
    undeclared = sort_undeclared_settings(spec, old_values, inputs.values, last_read)
    call.advance(carried_over=undeclared.body)

    if names := [*(f"{name}={value!r}" for name, value in kept.items()), *undeclared.kept]:
        cause = f"The replacement keeps {join_with_and(names)} from the old {spec.noun}."
        call.report(Diagnostic("info", "settings-kept", cause, "To change such a value, set it in the program."))
    if undeclared.lost:
        cause = f"The replacement cannot keep {join_with_and(undeclared.lost)} from the old {spec.noun}."
        call.warn("settings-lost", cause, "Restore what you need afterwards.")
    if last_read is None:
        cause = f"The old {spec.noun} is gone, so the new one gets only the settings that the program or state holds."
        remedy = "If an earlier run failed and listed other settings, add them to the program."
        call.report(Diagnostic("info", "settings-not-checked", cause, remedy))
    unread = [name for name in keepable_arguments(spec, inputs.values) if name not in old_values]
    for name, default in azure_defaults(spec, unread).items():
        reason = (
            f"Azure did not return it for the old {spec.noun}. "
            f"The new {spec.noun} will have {name}={default!r} unless the program sets it"
        )
        call.report(not_checked(name, reason, code="settings-not-checked"))

    defaulted = " ".join(sorted([*inputs.meta.defaulted.split(), *kept]))
    return Inputs({**inputs.values, **kept}, replace(inputs.meta, defaulted=defaulted))


def with_settings_to_keep(call: Call[ComputeSpec], state: State, inputs: Inputs, live: LiveCompute) -> State:
    """Return the state with the live values to keep, for a compute that the engine deletes before its `check`."""
    values = _values_of(call, state, inputs, live)
    _require_api_version(call, live, {**inputs.values, **kept_values(call.spec, inputs.values, values)})
    found = {name: values[name] for name in keepable_arguments(call.spec, inputs.values) if name in values}
    return replace(state, values={**state.values, **found})


def _require_api_version(call: Call[ComputeSpec], old: LiveCompute, new_values: Values) -> None:
    """Refuse a replacement whose create needs an API version that Azure refuses, while the old compute still exists."""
    spec = call.spec
    version = api_version_for(spec, new_values)
    refusal = find_version_refusal(call.session.arm, old, version, call.deadline("read")) if version else None
    if refusal is None:
        return
    names = join_with_and([name for name in new_values if api_version_for(spec, [name])])
    raise AmlComputeError(
        f"The {spec.noun} cannot be replaced, because the new one needs the API version {version} for {names}, "
        f"and Azure refuses that version. {refusal.diagnostic.cause}",
        f"Undo the change, or upgrade pulumi-amlcompute. To get a new {spec.noun} with Azure's defaults instead, "
        f"save the files on its disk, run `pulumi destroy --target {shlex.quote(call.meta.urn)}`, "
        f"and run `pulumi up` without {names}.",
        code="azure-refused",
    )


def _values_of(call: Call[ComputeSpec], state: State, inputs: Inputs, live: LiveCompute | None) -> Values:
    """Return the old compute's values: from Azure where it returns them, and otherwise from state.

    The tags are the ones that the program declared.
    """
    if live is None:
        return state.values
    live_values = read_values(call, live, keepable_arguments(call.spec, inputs.values))
    return drop_none({**state.values, **live_values, "tags": state.requested_values.get("tags")})
