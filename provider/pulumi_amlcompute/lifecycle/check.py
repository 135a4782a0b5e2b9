"""Validates a compute's inputs, and reads Azure so that a bad create or replacement fails before anything is deleted.

The engine calls `check` with the old inputs for a resource in state, and without them for a create or a replacement.
"""

import shlex
from dataclasses import replace

from ..model import ids
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.planning.live_settings import keepable_arguments
from ..model.planning.plan import server_filled_values
from ..model.planning.state import Inputs, name_in_urn
from ..model.planning.wire import from_wire
from ..model.schema.compute import ComputeSpec, has_system_identity
from ..model.schema.instance import InstanceSpec
from ..model.values import UNKNOWN, Json, Values, drop_none
from .create import nothing_to_import
from .inputs import complete_inputs, find_workspace
from .instance_names import require_free_in_region
from .live_settings import carry_over_settings
from .read import read_before_change, read_in_full
from .replacement import require_replaceable
from .reviewing import review_step
from .session import Call

_STORED_GRANT_KEYS = ("principal", "role", "scope", "external")


def check(call: Call[ComputeSpec], given: Values, old_inputs: Inputs | None) -> tuple[Inputs, Json]:
    """Return the inputs to store, and the outputs that an update would leave unchanged. `diff` reviews an update."""
    inputs = _without_run_only_grant_keys(complete_inputs(call, given, old_inputs))
    call.advance(inputs=inputs, grants=call.meta.grants)
    if inputs.has_known_id:
        _require_consistent_id(call, inputs)
    if not old_inputs:
        inputs = _check_create(call, inputs)
    elif not old_inputs.meta.owner and inputs.has_known_id:  # These inputs came from `pulumi import`.
        _require_no_other_manager(call, inputs)

    # A compute with a new id is not this resource's until the check for its replacement has passed.
    if inputs.has_known_id and (old_inputs is None or inputs.is_same_compute(old_inputs)):
        call.session.managed_ids.reserve(inputs.compute_id.canonical, call.meta.urn)
    stable_outputs = _stable_outputs(call, inputs, old_inputs) if old_inputs else {}
    return inputs, stable_outputs


def _without_run_only_grant_keys(inputs: Inputs) -> Inputs:
    """Drop what the program says about its grants for this run only, so that a preview and `up` agree on the inputs."""
    grants = {
        name: {key: grant[key] for key in _STORED_GRANT_KEYS if key in grant}
        for name, grant in inputs.meta.grants.items()
    }
    return replace(inputs, meta=replace(inputs.meta, grants=grants))


def _require_consistent_id(call: Call[ComputeSpec], inputs: Inputs) -> None:
    """Refuse an id that another resource of this program has, or that differs from the `import_` option."""
    compute = inputs.compute_id
    if other := call.session.declared_names.reserve(compute.canonical, call.meta.urn):
        cause = f"The resource {name_in_urn(other)!r} also declares a compute {compute.name!r} in this workspace."
        raise AmlComputeError(cause, "Give one of them another compute_name.", code="duplicate-name")
    if import_id := inputs.meta.import_id:
        imported = ids.try_parse(import_id, ids.COMPUTE)
        if imported is None or imported.canonical != compute.canonical:
            cause = f"The import_ option is {import_id!r}, but the arguments describe {compute}."
            raise AmlComputeError(
                cause, "Correct the id or the arguments, or remove import_.", code="import-id-mismatch"
            )


def _stable_outputs(call: Call[ComputeSpec], inputs: Inputs, old: Inputs) -> Json:
    """Return the outputs that a coming update leaves unchanged. Pulumi would preview them as unknown."""
    comparable = {
        name: value for name, value in inputs.values.items() if old.meta.knows(name) or inputs.is_explicit(name)
    }
    keepable = keepable_arguments(call.spec, inputs.values)
    old_comparable = {name: value for name, value in old.values.items() if name not in keepable}
    writes = comparable != old_comparable or inputs.meta.owner != old.meta.owner
    keeps_system_identity = has_system_identity(inputs.values) and has_system_identity(old.values)
    if not writes and not (keeps_system_identity and old.meta.needs_saving(inputs.meta)):
        return {}
    live = call.session.computes.get_cached(old.compute_id, call.deadline("read"))
    if live is None:
        return {}
    subnet_id = server_filled_values(call.spec, inputs.values, from_wire(call.spec, live)).get("subnet_id")
    principal_id = live.principal_id if keeps_system_identity else None
    return drop_none({**live.outputs, "principal_id": principal_id, "subnet_id": subnet_id})


def _check_create(call: Call[ComputeSpec], inputs: Inputs) -> Inputs:
    """Check a create or a replacement. Return the inputs to create the compute with."""
    replaced = call.step.old_state
    if replaced and inputs.meta.import_id:
        cause = "A resource with the import_ option cannot be replaced."
        raise AmlComputeError(cause, "Remove the import_ option.", code="import-replaced")
    workspace = find_workspace(call, inputs.values)
    holder = _read_compute_with_name(call, inputs) if workspace and inputs.has_known_id else None
    old = None
    if replaced:
        keeps_name = inputs.has_known_id and replaced.is_same_compute(inputs)
        old = holder if keeps_name else read_before_change(call, replaced)
    call.advance(live=old, name_holder=holder)

    if replaced and call.step.own_compute:
        require_replaceable(call, replaced, inputs)
    if other := call.step.other_compute:
        _require_no_other_manager(call, inputs)
        call.advance(name_holder=read_in_full(call, other, inputs.values))
    review_step(call)
    if workspace and inputs.has_known_id and holder is None and call.spec is InstanceSpec:
        require_free_in_region(call, inputs, workspace.location)
    if replaced is None:
        return inputs
    return carry_over_settings(call, replaced, inputs, None if old is None or replaced.why_not_ours(old) else old)


def _read_compute_with_name(call: Call[ComputeSpec], inputs: Inputs) -> LiveCompute | None:
    computes = call.session.computes
    # A real replacement uses a fresh GET, not the cached list: if this check passes, Pulumi deletes the old compute.
    read = computes.get if call.step.is_replacement and not call.preview else computes.get_cached
    live = read(inputs.compute_id, call.deadline("read"))
    if live is None and inputs.meta.import_id:
        live = computes.get(inputs.compute_id, call.deadline("read"))
        if live is None:
            raise nothing_to_import()
    if live and live.provisioning_state == "Creating":
        call.advance(found_creating=live.created_on)
    return live


def _require_no_other_manager(call: Call[ComputeSpec], inputs: Inputs) -> None:
    """Refuse to adopt a compute that another provider of this stack would delete afterwards, without a guard."""
    if call.other_managers is UNKNOWN:
        cause = "This preview cannot see whether an azure-native resource of this stack manages the compute."
        remedy = "If one does, remove it with `pulumi state delete` first, or `pulumi up` will refuse."
        call.report(Diagnostic("info", "state-not-checked", cause, remedy, group=cause))
        return
    compute = inputs.compute_id
    urn = call.other_managers.get(compute.canonical)
    if urn and compute.name.lower() not in call.session.settings.take:
        raise AmlComputeError(
            f"The compute cannot be adopted while this stack's azure-native resource {name_in_urn(urn)!r} manages it. "
            "Pulumi would delete the compute when that resource leaves the program.",
            f"Run `pulumi state delete {shlex.quote(urn)}`, which changes nothing in Azure. If that resource is "
            f"retained or only read, you can instead run once with AMLCOMPUTE_TAKE={compute.name}.",
            code="deleted-by-other-provider",
        )
