"""Works out what happens to each resource: the action, the changed arguments, drift, and notes for the reviewer."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..model.diagnostics import ADOPTING, JOBS_RUNNING, Diagnostic, not_checked
from ..model.planning.machines import Machines
from ..model.planning.plan import Difference, differences_from_live, mask_secrets, with_change
from ..model.planning.wire import from_wire
from ..model.schema import arguments
from ..model.values import UNKNOWN, format_value, map_leaves
from ..review.guard import decide
from ..review.losses import is_deleted_last
from .model import Action, Change, Costs, Field, NamedBy
from .openings import OPENINGS, find_openings
from .previews import Resource
from .reviewing import ReviewedResource

_ALWAYS_SHOWN = ("min_nodes", "max_nodes")


def choose_action(reviewed: ReviewedResource) -> Action | None:
    """Return None if the resource does not change."""
    resource = reviewed.resource
    if resource.op == "delete":
        if _is_left_in_azure(reviewed):
            return "forget"
        return "detach" if resource.compute_spec and resource.compute_spec.delete_action == "Detach" else "delete"
    if resource.op == "create":
        return "adopt" if any(each.code == ADOPTING for each in reviewed.diagnostics) else "create"
    if resource.op == "replace":
        return "replace"
    return "update" if resource.op == "update" else None


def list_machines(reviewed: ReviewedResource) -> tuple[list[Machines], list[Machines]]:
    """Return the resource's computes that Azure has now, and those that it will have after the run.

    A compute that leaves the stack but stays in Azure, or an old one that the guard would keep, is in both lists.
    """
    step = reviewed.step
    is_gone = step.live is None and not step.unread and reviewed.resource.op in ("delete", "replace")
    old = [step.old] if step.old and not is_gone else []
    is_refused = any(each.code == "name-taken" for each in reviewed.diagnostics)
    adopted = [step.predecessor] if step.predecessor and step.adopted and not is_refused else []
    guard = reviewed.guard
    # An old compute that the guard keeps goes on costing money, and each later run only tries again.
    is_kept = guard is not None and guard.is_deleted_last and decide(guard, step.settings).action == "refuse"
    stays = reviewed.resource.op in ("delete", "replace") and (is_kept or _is_left_in_azure(reviewed))
    return old + adopted, (old if stays else []) + ([step.new] if step.new else [])


def _is_left_in_azure(reviewed: ReviewedResource) -> bool:
    old, live = reviewed.step.old_state, reviewed.step.live
    return old is not None and bool(old.meta.retain or (live and old.why_not_ours(live)))


def describe_change(reviewed: ReviewedResource, action: Action, cost: Costs) -> Change:
    resource = reviewed.resource
    has_disk = resource.compute_spec is not None and not resource.compute_spec.can_be_recreated
    guard = reviewed.guard
    uses = guard.uses if guard else None
    drifted = {name for each in _find_drift(resource) for name, _, _ in _split_by_key(each)}
    opened = [name for name, is_certain in find_openings(reviewed.step).items() if is_certain]
    differences = _find_differences(reviewed, action)
    differences += _list_implied_openings(reviewed, opened, differences)
    fields = [
        Field(
            name=name,
            old=old,
            new=new,
            replaces=each.name in resource.replace_reasons,
            drift=name in drifted,
            risky=name in opened,
        )
        for each in mask_secrets(differences, resource.secrets)
        for name, old, new in _split_by_key(each)
    ]
    return Change(
        stack=resource.stack,
        kind=resource.spec.kind,
        name=resource.name,
        action=action,
        fields=sorted(fields, key=lambda each: not each.replaces),
        drift=any(each.drift for each in fields) or _has_vanished(resource),
        notes=[*_describe_order(reviewed), *_write_notes(reviewed, action, fields)],
        jobs=guard.jobs if guard else None,
        risk=next((each.text for each in reviewed.diagnostics if guard and each.code == JOBS_RUNNING), ""),
        uses=None
        if uses is None
        else [NamedBy(kind=use.kind, name=use.name, blocks_deletion=use.blocks_deletion) for use in uses.found],
        cost=cost,
        loses_data=has_disk and action in ("delete", "replace") and reviewed.step.deletes_old_compute,
    )


def check_change(resource: Resource) -> Iterator[Diagnostic]:
    """Yield the drift that the change does not undo, and what could not be checked about the change."""
    planned = {each.name for each in resource.planned_changes}
    for drift in _find_drift(resource):
        if resource.new and drift.name not in planned:
            change = f"{drift.name} was changed from {format_value(drift.old)} to {format_value(drift.new)}"
            cause = f"The argument {change} outside the stack, and `pulumi up` will not change it back."
            # `ignore_changes` gives the program the live value.
            is_accepted = resource.spec.arguments()[drift.name].same(resource.values.get(drift.name), drift.new)
            yield Diagnostic("info" if is_accepted else "warning", "drift", cause)
    if names := _list_uncomparable_secrets(resource):
        yield not_checked(f"changes to {', '.join(names)}", "a preview hides secret values")


def _has_vanished(resource: Resource) -> bool:
    return resource.op == "create" and resource.before_refresh is not None


def _find_drift(resource: Resource) -> Iterator[Difference]:
    """Yield the arguments that the preview's refresh found changed."""
    if not resource.before_refresh or not resource.old:
        return
    for name, argument in resource.spec.arguments().items():
        # If the state is older than an argument, the refresh reads that argument for the first time.
        if name in resource.secrets or argument.part_of or not resource.before_refresh.meta.knows(name):
            continue
        saved = resource.before_refresh.values.get(name)
        live = resource.old.values.get(name)
        if not argument.same(saved, live):
            yield Difference(name, saved, live, argument.change)


def _list_uncomparable_secrets(resource: Resource) -> list[str]:
    # A fixed argument is left out: if it changed, Pulumi names it as a reason for the replacement.
    hidden = [each for each in resource.planned_changes if resource.is_hidden(each)]
    return [each.name for each in hidden if each.change is not arguments.Change.FIXED]


def _find_differences(reviewed: ReviewedResource, action: Action) -> list[Difference]:
    resource = reviewed.resource
    if resource.old and resource.new:
        found = resource.planned_changes
    elif action == "adopt" and (adopted := reviewed.step.adopted):
        # Secret tags cannot be compared, because their names are hidden too.
        declared = {name: value for name, value in resource.values.items() if (name, value) != ("tags", UNKNOWN)}
        # A fixed argument can differ only where Azure filled it in. Otherwise the preview would have failed.
        found = with_change(
            arguments.Change.IN_PLACE,
            differences_from_live(resource.spec, declared, from_wire(reviewed.step.spec, adopted)),
        )
    else:
        return list(_list_notable_arguments(resource))
    return [each for each in found if each.name in resource.replace_reasons or not resource.is_hidden(each)]


def _list_implied_openings(reviewed: ReviewedResource, opened: list[str], listed: list[Difference]) -> list[Difference]:
    """Return the openings that a default, or another argument, brings about."""
    has_old = bool(reviewed.step.old or reviewed.step.adopted)
    return [
        Difference(name, opening.closed_value if has_old else None, opening.open_value, arguments.Change.FIXED)
        for name, opening in OPENINGS.items()
        if name in opened and not any(each.name == name for each in listed)
    ]


def _list_notable_arguments(resource: Resource) -> Iterator[Difference]:
    """For a create or a delete, yield the node counts and the values that are not the default."""
    for name, argument in resource.spec.arguments().items():
        if argument.part_of or argument.change is arguments.Change.NEVER or name == "compute_name":
            continue
        value = resource.values.get(name)
        if name in _ALWAYS_SHOWN or value != resource.spec.defaults().get(name):
            old, new = (None, value) if resource.new else (value, None)
            yield Difference(name, old, new, argument.change)


def _split_by_key(difference: Difference) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name, the old value and the new value. A mapping such as `tags` yields each changed key."""
    old, new = map_leaves(lambda value: repr(value) if value is UNKNOWN else value, [difference.old, difference.new])
    if not (old or new) or not all(isinstance(side, Mapping | None) for side in (old, new)):
        yield difference.name, old, new
        return
    old = old or {}
    new = new or {}
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield f"{difference.name}.{key}", old.get(key), new.get(key)


def _describe_order(reviewed: ReviewedResource) -> Iterator[str]:
    resource = reviewed.resource
    if resource.is_pending_delete:
        yield f"An earlier run replaced this {resource.spec.noun}, and has not deleted it yet."
    elif resource.compute_spec and is_deleted_last(reviewed.step):
        yield (
            f"The new {resource.spec.noun} is created first. The old one is deleted afterwards, "
            "and stays for a later run if jobs run on it or something still uses it."
        )


def _write_notes(reviewed: ReviewedResource, action: Action, fields: list[Field]) -> Iterator[str]:
    resource = reviewed.resource
    if action == "forget":
        old, live = resource.old, reviewed.step.live
        reason = (old and live and old.why_not_ours(live)) or "another resource in this stack takes it over"
        because = "" if resource.retain_on_delete else f", because {reason}"
        yield f"The {resource.spec.noun} is removed from the stack but stays in Azure{because}."
    elif action == "detach":
        yield "The attached machine or service itself is not deleted."
    elif action == "delete" and resource.compute_spec is None:
        yield "The workspace goes back to the subscription's limits."
    elif action == "delete" and resource.compute_spec and not resource.compute_spec.can_be_recreated:
        yield f"Deleting the {resource.spec.noun} erases its disk."
    elif action == "adopt":
        yield f"The {resource.spec.noun} already exists, and the stack will manage it from now on."
    elif action == "create" and _has_vanished(resource):
        yield f"Drift: the {resource.spec.noun} was deleted or taken over outside the stack."
    elif action == "update" and not fields and (secrets := _list_uncomparable_secrets(resource)):
        yield f"A secret value may change, in {', '.join(secrets)}."
    elif action == "update" and not fields:
        yield "No argument changes. Only Pulumi's state or the owner tag is updated."
    elif action == "replace" and not any(each.replaces for each in fields):
        if "provisioning_state" in resource.replace_reasons:
            yield f"No argument forces the replacement. The {resource.spec.noun} has failed or no longer exists."
        else:
            yield "No argument forces the replacement. It was requested, for example with --replace."
