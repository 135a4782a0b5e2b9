"""The looks that make a preview true, and that refuse a change before anything is deleted."""

import shlex
from dataclasses import dataclass

from ..model import ids
from ..model.azure.computes import FAILED, FAILED_OR_DELETING, LiveCompute
from ..model.diagnostics import AmlComputeError, bulleted, plural
from ..model.planning.ownership import Claim, caveats, changes_to_claim, claim, has_same_owner
from ..model.planning.plan import Difference, mask_secrets, plan, server_filled_values, unapplied_changes, with_change
from ..model.planning.state import Inputs, State
from ..model.planning.wire import from_wire
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.schema.instance import InstanceSpec
from ..model.values import Json, drop_none
from .create import NOTHING_TO_IMPORT
from .guard import may_destroy
from .inputs import workspace_of
from .preflight import preflight
from .read import look_for
from .regional_names import require_free_in_region
from .session import Call
from .update import needs_restamp, require_ours


@dataclass(frozen=True)
class Verdict:
    changes: bool
    replaces: tuple[str, ...] = ()


def register(call: Call[ComputeSpec], declared: Inputs) -> None:
    """Refuse a name that another resource of this program has, or an `import_` of another compute."""
    if not declared.has_known_id:
        return
    compute, meta = declared.compute_id, declared.meta
    first = call.session.declared_by.setdefault(compute.canonical, meta.urn)
    if first != meta.urn:
        raise AmlComputeError(
            f"{first.rpartition('::')[2]!r} in this program has the name {compute.name!r} in the same workspace. "
            "Give one of them another compute_name."
        )
    imported = ids.try_parse(meta.import_id, ids.COMPUTE)
    if meta.import_id and (imported is None or imported.canonical != compute.canonical):
        raise AmlComputeError(
            f"import_ is {meta.import_id!r}, but the arguments describe {compute}. Make them agree, or remove import_."
        )


def lasting_outputs(call: Call[ComputeSpec], declared: Inputs, earlier: Inputs) -> Json:
    """Return the outputs that a coming update leaves as they are; Pulumi would preview them as unknown."""
    system_identity = declared.values.get("identity_type") == earlier.values.get("identity_type") == "SystemAssigned"
    rewrites = declared.values != earlier.values or declared.meta.owner != earlier.meta.owner
    if not (rewrites or (system_identity and earlier.meta.needs_saving(declared.meta))):
        return {}
    live = call.session.computes.get_cached(earlier.compute_id, call.deadline("read"))
    if live is None:
        return {}
    subnet_id = server_filled_values(call.spec, declared.values, from_wire(call.spec, live)).get("subnet_id")
    principal_id = live.principal_id if system_identity else None
    return drop_none({**live.outputs, "principal_id": principal_id, "subnet_id": subnet_id})


def review_change(call: Call[ComputeSpec], stored: State, declared: Inputs, checked: bool) -> Verdict:
    """Plan a resource that is in state. `checked` is false where the engine only asks "what if", as in a refresh."""
    spec = call.spec
    call.session.previous[declared.meta.urn] = stored
    differences = plan(spec, stored, declared)
    if fixed := with_change(Change.FIXED, differences):
        return Verdict(True, tuple(each.name for each in fixed))
    writes = bool(differences) or needs_restamp(spec, stored, declared)
    if (checked and writes) or stored.outputs.get("provisioning_state") in FAILED_OR_DELETING:
        live = look_for(call, stored, call.deadline("read"))
        if reason := _reason_to_recreate(spec, stored, declared, live):
            if checked:
                call.reporter.warn(f"It will be created anew, because {reason}")
            return Verdict(True, ("provisioning_state",))
        if live and checked and writes:
            require_ours(stored, live)
            _refuse_impossible(call, declared, live, with_change(Change.REFUSED, differences))
            _review_update(call, declared, live, differences)
            preflight(call, declared, stored.values, creates=False)
    return Verdict(writes or stored.meta.needs_saving(declared.meta))


def _reason_to_recreate(spec: type[ComputeSpec], stored: State, declared: Inputs, live: LiveCompute | None) -> str:
    if live is None or live.provisioning_state == "Deleting":
        return "it no longer exists."
    if stored.why_not_ours(live):
        remade = has_same_owner(live, declared) and live.created_on != stored.outputs.get("created_on")
        return "a replacement was interrupted." if remade else ""
    return (
        f"it is {live.provisioning_state}: {live.failure}"
        if live.provisioning_state in FAILED and spec.can_be_recreated
        else ""
    )


def _refuse_impossible(call: Call[ComputeSpec], declared: Inputs, live: LiveCompute, changes: list[Difference]) -> None:
    """Refuse what only a new compute could give, unless the live one has it already."""
    if not changes:
        return
    held = from_wire(call.spec, live)
    unmet = {each.name for each in unapplied_changes(call.spec, changes, held)}
    if refused := [each for each in changes if each.name in unmet or each.name not in held]:
        heading = f"Azure cannot make these changes in place, and a new {call.spec.noun} would have an empty disk:"
        raise AmlComputeError(
            f"{bulleted(heading, mask_secrets(refused, declared.meta.secrets))}\nUndo them, or save its files and run "
            f"`pulumi up --replace {shlex.quote(declared.meta.urn)}`."
        )


def _review_update(call: Call[ComputeSpec], declared: Inputs, live: LiveCompute, differences: list[Difference]) -> None:
    most, busy = declared.values.get("max_nodes"), live.nodes("running")
    if any(each.name == "max_nodes" for each in differences) and isinstance(most, int) and most < busy:
        call.reporter.warn(f"max_nodes ({most}) is below the {plural(busy, 'node')} now running jobs, which may fail.")


def review_create(call: Call[ComputeSpec], declared: Inputs) -> None:
    """Review a create or a replacement, which the engine presents alike."""
    session = call.session
    replaced = session.previous.get(declared.meta.urn)
    if declared.meta.import_id:
        if replaced:
            raise AmlComputeError("a resource with the import_ option cannot be replaced. Remove the option.")
        session.importing.add(declared.meta.urn)
    workspace = workspace_of(call, declared.values)
    live = _holder_of_name(call, declared) if workspace and declared.has_known_id else None
    doomed = replaced
    if workspace and live and live.provisioning_state != "Deleting":
        doomed = _review_name(call, declared, live, replaced, workspace.managed_network)
        recreated = live.provisioning_state in FAILED or (
            doomed and doomed.compute_id.canonical == declared.compute_id.canonical
        )
        preflight(call, declared, {**declared.values, **drop_none(from_wire(call.spec, live))}, creates=bool(recreated))
    else:
        preflight(call, declared, replaced.values if replaced and not replaced.meta.retain else None, creates=True)
        if workspace and declared.has_known_id and live is None and call.spec is InstanceSpec:
            require_free_in_region(call, declared, workspace.location)
    if replaced and replaced.meta.retain:
        call.reporter.warn(f"retain_on_delete leaves the old {call.spec.noun}, {replaced.compute_id.name}, in Azure.")
    elif doomed:
        if not call.spec.can_be_recreated:
            what = "Replacing it" if replaced else "If this is a replacement, it"
            call.reporter.warn(f"{what} erases the disk of {doomed.compute_id.name}. Save its files first.")
        _guard_jobs(call, doomed, certain=replaced is not None)


def _holder_of_name(call: Call[ComputeSpec], declared: Inputs) -> LiveCompute | None:
    session = call.session
    # The engine deletes the old compute on this word, so a list will not do.
    about_to_delete = declared.meta.urn in session.previous and not call.preview
    look = session.computes.get if about_to_delete else session.computes.get_cached
    live = look(declared.compute_id, call.deadline("read"))
    if live is None and declared.meta.import_id:
        live = session.computes.get(declared.compute_id, call.deadline("read"))
        if live is None:
            raise AmlComputeError(NOTHING_TO_IMPORT)
    if live and live.provisioning_state == "Creating":
        session.found_creating.add((declared.compute_id.canonical, live.created_on))
    return live


def _review_name(
    call: Call[ComputeSpec], declared: Inputs, live: LiveCompute, replaced: State | None, managed_network: bool
) -> State | None:
    """Refuse a name that is taken, or announce its adoption. Return what a replacement would delete."""
    if replaced and replaced.compute_id.canonical == declared.compute_id.canonical and not replaced.why_not_ours(live):
        if replaced.meta.retain or declared.meta.retain:
            raise AmlComputeError(
                f"it cannot be replaced under the same name while retain_on_delete keeps the old {call.spec.noun}. "
                "Change compute_name too, or remove retain_on_delete and run `pulumi up` before this change."
            )
        return replaced
    # With `--replace` or a taint the engine shows no state, so this resource's own stamp may mean either.
    maybe_replacing = replaced is None and has_same_owner(live, declared) and not declared.meta.retain
    try:
        ground = claim(call.spec, declared, live, call.session.settings, call.session.arm.clock.now())
        # Values are missing from a compute that is not at rest; create compares them when it can.
        comparable = live.provisioning_state == "Succeeded"
        changes = changes_to_claim(call.spec, declared, live, ground, managed_network) if comparable else None
    except AmlComputeError as refusal:
        if not maybe_replacing or declared.meta.import_id:
            raise
        call.reporter.inform(f"Unless this is a replacement, it will be refused: {refusal}")
    else:
        _announce(call, declared, live, ground, changes, maybe_replacing)
    if (
        maybe_replacing
        and live.owner_tag
        and not declared.meta.import_id
        and live.name.lower() not in call.session.settings.take
    ):
        return State(declared.values, declared.meta, live.outputs, live.owner_tag.creation_id)
    return replaced


def _announce(
    call: Call[ComputeSpec],
    declared: Inputs,
    live: LiveCompute,
    ground: Claim,
    changes: list[Difference] | None,
    maybe_replacing: bool,
) -> None:
    action = "[adopting] Adopts" if ground is Claim.ADOPT else "Takes for an interrupted run"
    heading = f"{action} the existing {call.spec.noun} {live.name}"
    heading += " (unless this is a replacement)" if maybe_replacing else ""
    if live.provisioning_state in FAILED:
        call.reporter.warn(f"{heading}, which is {live.provisioning_state}: it will be deleted and created anew.")
    elif changes is None:
        call.reporter.warn(f"{heading}. It is {live.provisioning_state}, so what that changes is not known yet.")
    else:
        heading += ", changing:" if changes else ", changing no argument."
        call.reporter.warn(
            "\n".join(
                [bulleted(heading, mask_secrets(changes, declared.meta.secrets)), *caveats(call.spec, declared, live)]
            )
        )


def _guard_jobs(call: Call[ComputeSpec], doomed: State, certain: bool) -> None:
    compute, deadline = doomed.compute_id, call.deadline("read" if call.preview else "delete")
    hint = (
        "" if certain else f"If this is no replacement, adopt it by running once with AMLCOMPUTE_TAKE={compute.name}."
    )
    computes = call.session.computes
    while live := (computes.get_cached if call.preview else computes.get)(compute, deadline):
        if (
            doomed.why_not_ours(live)
            or live.provisioning_state == "Deleting"
            or may_destroy(call, compute, live, deadline, hint)
        ):
            return
