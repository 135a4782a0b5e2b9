"""What happens to each resource, field by field."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..arm.jobs import ActiveJobs
from ..model.diagnostics import ADOPTING
from ..model.planning.plan import Difference, differences_from_live, mask_secrets, plan
from ..model.schema import arguments
from ..model.values import UNKNOWN, format_value, is_known, map_leaves
from ..preflight.facts import Unavailable
from .model import Action, AtRisk, Change, Costs, Field, Remark, not_checked
from .previews import Resource
from .reader import Sighting

_ALWAYS_SHOWN = ("min_nodes", "max_nodes")
_Key = tuple[str, str]


def action_of(sighting: Sighting, claimed: set[_Key]) -> Action | None:
    """Return None for no change. `claimed` is what `claimed_by` returns."""
    resource = sighting.resource
    if resource.op == "delete":
        if resource.retained or sighting.why_not_ours or _key(resource) in claimed:
            return "forget"
        return "detach" if resource.compute and resource.compute.delete_action == "Detach" else "delete"
    if resource.op == "create":
        return "adopt" if any(each.code == ADOPTING for each in resource.warnings) else "create"
    actions: dict[str, Action] = {"replace": "replace", "update": "update"}
    return actions.get(resource.op)


def claimed_by(sightings: list[Sighting]) -> set[_Key]:
    """Return the computes that each stack declares. Another stack's claim saves none: it may be deployed later."""
    return {key for each in sightings if each.resource.new and (key := _key(each.resource))}


def _key(resource: Resource) -> _Key | None:
    workspace, name = resource.values["workspace_id"], resource.values.get("compute_name")
    return (resource.stack, f"{workspace}/computes/{name}".lower()) if name and is_known(workspace, name) else None


def change_of(sighting: Sighting, action: Action, cost: Costs) -> Change:
    resource, jobs = sighting.resource, sighting.jobs
    drifted = {name for each in drift_of(resource) for name, _, _ in _by_key(each)}
    fields = [
        Field(name=name, old=old, new=new, replaces=each.name in resource.replace_reasons, drift=name in drifted)
        for each in mask_secrets(_differences(sighting, action), resource.secrets)
        for name, old, new in _by_key(each)
    ]

    return Change(
        stack=resource.stack,
        kind=resource.spec.kind,
        name=resource.name,
        action=action,
        fields=sorted(fields, key=lambda each: not each.replaces),
        notes=list(_notes(sighting, action, fields)),
        jobs=AtRisk(names=jobs.names, busy_nodes=jobs.busy_nodes)
        if isinstance(jobs, ActiveJobs) and action != "forget"
        else None,
        cost=cost,
    )


def drift_of(resource: Resource) -> list[Difference]:
    """Return what the preview's refresh found changed."""
    if not resource.unrefreshed or not resource.old:
        return []
    was, now = resource.unrefreshed.values, resource.old.values
    return [
        Difference(name, was.get(name), now.get(name), arg.change)
        for name, arg in resource.spec.arguments().items()
        if name not in resource.secrets and not arg.part_of and not arg.same(was.get(name), now.get(name))
    ]


def remarks_on(sighting: Sighting, action: Action | None) -> Iterator[Remark]:
    """Yield the drift that no change shows, and what could not be found out about a change."""
    resource, jobs = sighting.resource, sighting.jobs
    stack, name = resource.stack, resource.name
    undone = {each.name for each in _planned(resource)}
    for each in drift_of(resource) if resource.new else ():
        if each.name not in undone:
            text = f"Drift that stays: {each.name} went from {format_value(each.old)} to {format_value(each.new)} outside the stack."
            yield Remark(level="warning", rule="drift", stack=stack, name=name, text=text)
    if isinstance(jobs, Unavailable) and action != "forget":
        yield not_checked("running jobs", jobs.reason, *(() if jobs.shared else (stack, name)))
    if isinstance(jobs, ActiveJobs) and jobs.queue_error and action != "forget":
        yield not_checked("queued jobs", f"the run history could not be read ({jobs.queue_error})")
    if action in ("update", "replace") and (hidden := _undecided(resource)):
        yield not_checked(f"changes of {', '.join(hidden)}", "a preview hides secret values", stack, name)


def _undecided(resource: Resource) -> list[str]:
    """Return the arguments that are secret on both sides, and that may or may not have changed."""
    return [
        each.name
        for each in _planned(resource)
        if each.name in resource.secrets and each.old is each.new and each.change is not arguments.Change.FIXED
    ]


def _planned(resource: Resource) -> list[Difference]:
    if resource.op == "same" or not resource.old or not resource.new:
        return []
    return plan(resource.spec, resource.old, resource.new)


def _differences(sighting: Sighting, action: Action) -> list[Difference]:
    resource, spec = sighting.resource, sighting.resource.spec
    if resource.old and resource.new:
        found = _planned(resource)
    elif action == "adopt" and resource.compute and sighting.existing is not None:
        # Secret tags cannot be matched by name.
        declared = {name: value for name, value in resource.values.items() if (name, value) != ("tags", UNKNOWN)}
        found = differences_from_live(resource.compute, declared, sighting.existing)
        # What differs in a fixed argument was filled in by Azure, or the preview would have refused.
        found = [each for each in found if each.change is arguments.Change.IN_PLACE]
    else:
        return [
            Difference(name, None if resource.new else value, value if resource.new else None, arg.change)
            for name, arg in spec.arguments().items()
            if (value := resource.values.get(name)) != spec.defaults().get(name) or name in _ALWAYS_SHOWN
            if not arg.part_of and arg.change is not arguments.Change.NEVER and name != "compute_name"
        ]
    return [
        each
        for each in found
        if each.name in resource.replace_reasons or each.name not in resource.secrets or each.old is not each.new
    ]


def _by_key(difference: Difference) -> Iterator[tuple[str, Any, Any]]:
    """Yield a map's changed keys one by one, and any other value whole."""
    old, new = (
        map_leaves(lambda value: repr(value) if value is UNKNOWN else value, side)
        for side in (difference.old, difference.new)
    )
    if (old or new) and all(side is None or isinstance(side, Mapping) for side in (old, new)):
        old, new = old or {}, new or {}
        for key in {**old, **new}:
            if old.get(key) != new.get(key):
                yield f"{difference.name}.{key}", old.get(key), new.get(key)
    else:
        yield difference.name, old, new


def _notes(sighting: Sighting, action: Action, fields: list[Field]) -> Iterator[str]:
    resource = sighting.resource
    if action == "forget":
        why = "" if resource.retained else f": {sighting.why_not_ours or 'another resource takes it over'}"
        yield f"It leaves the stack and stays in Azure{why}."
    elif action == "delete" and resource.compute and not resource.compute.can_be_recreated:
        yield "This erases its disk."
    elif action == "delete" and resource.compute is None:
        yield "The workspace goes back to the subscription's limits."
    elif action == "detach":
        yield "The machine or service behind it stays."
    elif action == "adopt" and sighting.existing is None:
        yield from (each.text for each in resource.warnings if each.code == ADOPTING)
    elif action == "adopt":
        yield "It exists already, and the stack takes it over" + ("." if fields else " as it is.")
    elif action == "create" and resource.unrefreshed:
        yield "Drift: it was deleted or taken over outside the stack."
    elif action == "update" and not fields and not _undecided(resource):
        yield "No argument changes: only Pulumi's state or the ownership tag does."
    elif action == "replace" and not any(each.replaces for each in fields):
        broken = "provisioning_state" in resource.replace_reasons
        yield "No argument forces this: " + ("it is broken or gone." if broken else "Pulumi was told to replace it.")
