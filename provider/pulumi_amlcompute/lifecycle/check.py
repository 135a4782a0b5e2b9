"""The looks that make a preview true, and that refuse a change before anything is deleted."""

import shlex
from dataclasses import dataclass

from ..model import ids
from ..model.azure.computes import BROKEN, FAILED, Observed
from ..model.diagnostics import AmlComputeError, bulleted, plural
from ..model.planning.ownership import Claim, caveats, changes_to_claim, claim, has_same_owner
from ..model.planning.plan import Difference, filled_in, having, masked, not_taken, plan
from ..model.planning.state import Declared, Stored
from ..model.planning.wire import from_wire
from ..model.schema.arguments import Change
from ..model.schema.compute import ComputeSpec
from ..model.schema.instance import InstanceSpec
from ..model.values import Json, present
from .create import NOTHING_TO_IMPORT
from .guard import may_destroy
from .inputs import workspace_of
from .preflight import preflight
from .read import look_for
from .regional_names import require_free_in_region
from .session import Call
from .update import needs_restamp, require_ours

ADOPTS = "Adopts"


@dataclass(frozen=True)
class Verdict:
    changes: bool
    replaces: tuple[str, ...] = ()


def register(call: Call[ComputeSpec], declared: Declared) -> None:
    """Refuse a name that another resource of this program has, or an `import_` of another compute."""
    if not declared.identified:
        return
    compute, book = declared.compute_id, declared.book
    first = call.session.declared_by.setdefault(compute.canonical, book.urn)
    if first != book.urn:
        raise AmlComputeError(
            f"{first.rpartition('::')[2]!r} in this program has the name {compute.name!r} in the same workspace. "
            "Give one of them another compute_name."
        )
    imported = ids.try_parse(book.import_id, ids.COMPUTE)
    if book.import_id and (imported is None or imported.canonical != compute.canonical):
        raise AmlComputeError(
            f"import_ is {book.import_id!r}, but the arguments describe {compute}. Make them agree, or remove import_."
        )


def lasting_outputs(call: Call[ComputeSpec], declared: Declared, earlier: Declared) -> Json:
    """Return the outputs that a coming update leaves as they are; Pulumi would preview them as unknown."""
    system_identity = declared.values.get("identity_type") == earlier.values.get("identity_type") == "SystemAssigned"
    rewrites = declared.values != earlier.values or declared.book.owner != earlier.book.owner
    if not (rewrites or (system_identity and earlier.book.needs_saving(declared.book))):
        return {}
    live = call.session.computes.glance(earlier.compute_id, call.deadline("read"))
    if live is None:
        return {}
    subnet_id = filled_in(call.spec, declared.values, from_wire(call.spec, live)).get("subnet_id")
    principal_id = live.principal_id if system_identity else None
    return present({**live.outputs, "principal_id": principal_id, "subnet_id": subnet_id})


def review_change(call: Call[ComputeSpec], stored: Stored, declared: Declared, checked: bool) -> Verdict:
    """Plan a resource that is in state. `checked` is false where the engine only asks "what if", as in a refresh."""
    spec = call.spec
    call.session.previous[declared.book.urn] = stored
    differences = plan(spec, stored, declared)
    if fixed := having(Change.FIXED, differences):
        return Verdict(True, tuple(each.name for each in fixed))
    writes = bool(differences) or needs_restamp(spec, stored, declared)
    if (checked and writes) or stored.outputs.get("provisioning_state") in BROKEN:
        live = look_for(call, stored, call.deadline("read"))
        if reason := _reason_to_recreate(spec, stored, declared, live):
            if checked:
                call.reporter.warn(f"It will be created anew, because {reason}")
            return Verdict(True, ("provisioning_state",))
        if live and checked and writes:
            require_ours(stored, live)
            _refuse_impossible(call, declared, live, having(Change.REFUSED, differences))
            _review_update(call, declared, live, differences)
            preflight(call, declared, stored.values, creates=False)
    return Verdict(writes or stored.book.needs_saving(declared.book))


def _reason_to_recreate(spec: type[ComputeSpec], stored: Stored, declared: Declared, live: Observed | None) -> str:
    if live is None or live.state == "Deleting":
        return "it no longer exists."
    if stored.disowned(live):
        remade = has_same_owner(live, declared) and live.created_on != stored.outputs.get("created_on")
        return "a replacement was interrupted." if remade else ""
    return f"it is {live.state}: {live.failure}" if live.state in FAILED and spec.disposable else ""


def _refuse_impossible(call: Call[ComputeSpec], declared: Declared, live: Observed, changes: list[Difference]) -> None:
    """Refuse what only a new compute could give, unless the live one has it already."""
    if not changes:
        return
    held = from_wire(call.spec, live)
    unmet = {each.name for each in not_taken(call.spec, changes, held)}
    if refused := [each for each in changes if each.name in unmet or each.name not in held]:
        heading = f"Azure cannot make these changes in place, and a new {call.spec.noun} would have an empty disk:"
        raise AmlComputeError(
            f"{bulleted(heading, masked(refused, declared.book.secrets))}\nUndo them, or save its files and run "
            f"`pulumi up --replace {shlex.quote(declared.book.urn)}`."
        )


def _review_update(call: Call[ComputeSpec], declared: Declared, live: Observed, differences: list[Difference]) -> None:
    most, busy = declared.values.get("max_nodes"), live.nodes("running")
    if any(each.name == "max_nodes" for each in differences) and isinstance(most, int) and most < busy:
        call.reporter.warn(f"max_nodes ({most}) is below the {plural(busy, 'node')} now running jobs, which may fail.")


def review_create(call: Call[ComputeSpec], declared: Declared) -> None:
    """Review a create or a replacement, which the engine presents alike."""
    session = call.session
    replaced = session.previous.get(declared.book.urn)
    if declared.book.import_id:
        if replaced:
            raise AmlComputeError("a resource with the import_ option cannot be replaced. Remove the option.")
        session.importing.add(declared.book.urn)
    workspace = workspace_of(call, declared.values)
    live = _holder_of_name(call, declared) if workspace and declared.identified else None
    doomed = replaced
    if workspace and live and live.state != "Deleting":
        doomed = _review_name(call, declared, live, replaced, workspace.managed_network)
        recreated = live.state in FAILED or (doomed and doomed.compute_id.canonical == declared.compute_id.canonical)
        preflight(call, declared, {**declared.values, **present(from_wire(call.spec, live))}, creates=bool(recreated))
    else:
        preflight(call, declared, replaced.values if replaced and not replaced.book.retain else None, creates=True)
        if workspace and declared.identified and live is None and call.spec is InstanceSpec:
            require_free_in_region(call, declared, workspace.location)
    if replaced and replaced.book.retain:
        call.reporter.warn(f"retain_on_delete leaves the old {call.spec.noun}, {replaced.compute_id.name}, in Azure.")
    elif doomed:
        if not call.spec.disposable:
            what = "Replacing it" if replaced else "If this is a replacement, it"
            call.reporter.warn(f"{what} erases the disk of {doomed.compute_id.name}. Save its files first.")
        _guard_jobs(call, doomed, certain=replaced is not None)


def _holder_of_name(call: Call[ComputeSpec], declared: Declared) -> Observed | None:
    session = call.session
    # The engine deletes the old compute on this word, so a list will not do.
    about_to_delete = declared.book.urn in session.previous and not call.preview
    look = session.computes.get if about_to_delete else session.computes.glance
    live = look(declared.compute_id, call.deadline("read"))
    if live is None and declared.book.import_id:
        live = session.computes.get(declared.compute_id, call.deadline("read"))
        if live is None:
            raise AmlComputeError(NOTHING_TO_IMPORT)
    if live and live.state == "Creating":
        session.found_creating.add((declared.compute_id.canonical, live.created_on))
    return live


def _review_name(
    call: Call[ComputeSpec], declared: Declared, live: Observed, replaced: Stored | None, managed_network: bool
) -> Stored | None:
    """Refuse a name that is taken, or announce its adoption. Return what a replacement would delete."""
    if replaced and replaced.compute_id.canonical == declared.compute_id.canonical and not replaced.disowned(live):
        if replaced.book.retain or declared.book.retain:
            raise AmlComputeError(
                f"it cannot be replaced under the same name while retain_on_delete keeps the old {call.spec.noun}. "
                "Change compute_name too, or remove retain_on_delete and run `pulumi up` before this change."
            )
        return replaced
    # With `--replace` or a taint the engine shows no state, so this resource's own stamp may mean either.
    maybe_replacing = replaced is None and has_same_owner(live, declared) and not declared.book.retain
    try:
        ground = claim(call.spec, declared, live, call.session.settings, call.session.arm.clock.now())
        # Values are missing from a compute that is not at rest; create compares them when it can.
        comparable = live.state == "Succeeded"
        changes = changes_to_claim(call.spec, declared, live, ground, managed_network) if comparable else None
    except AmlComputeError as refusal:
        if not maybe_replacing or declared.book.import_id:
            raise
        call.reporter.inform(f"Unless this is a replacement, it will be refused: {refusal}")
    else:
        _announce(call, declared, live, ground, changes, maybe_replacing)
    if (
        maybe_replacing
        and live.stamp
        and not declared.book.import_id
        and live.name.lower() not in call.session.settings.take
    ):
        return Stored(declared.values, declared.book, live.outputs, live.stamp.mark)
    return replaced


def _announce(
    call: Call[ComputeSpec],
    declared: Declared,
    live: Observed,
    ground: Claim,
    changes: list[Difference] | None,
    maybe_replacing: bool,
) -> None:
    action = ADOPTS if ground is Claim.ADOPT else "Takes for an interrupted run"
    heading = f"{action} the existing {call.spec.noun} {live.name}"
    heading += " (unless this is a replacement)" if maybe_replacing else ""
    if live.state in FAILED:
        call.reporter.warn(f"{heading}, which is {live.state}: it will be deleted and created anew.")
    elif changes is None:
        call.reporter.warn(f"{heading}. It is {live.state}, so what that changes is not known yet.")
    else:
        heading += ", changing:" if changes else ", changing no argument."
        call.reporter.warn(
            "\n".join([bulleted(heading, masked(changes, declared.book.secrets)), *caveats(call.spec, declared, live)])
        )


def _guard_jobs(call: Call[ComputeSpec], doomed: Stored, certain: bool) -> None:
    compute, deadline = doomed.compute_id, call.deadline("read" if call.preview else "delete")
    hint = (
        "" if certain else f"If this is no replacement, adopt it by running once with AMLCOMPUTE_TAKE={compute.name}."
    )
    computes = call.session.computes
    while live := (computes.glance if call.preview else computes.get)(compute, deadline):
        if doomed.disowned(live) or live.state == "Deleting" or may_destroy(call, compute, live, deadline, hint):
            return
