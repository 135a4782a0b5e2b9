"""The planner: what differs between a program, state and Azure, and what that calls for."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..schema.arguments import Change
from ..schema.compute import ComputeSpec, WorkspaceResourceSpec
from ..schema.spec import Spec
from ..values import UNKNOWN, Values, drop_none, format_value, is_known
from .state import Inputs, State


@dataclass(frozen=True)
class Difference:
    name: str
    old: Any
    new: Any
    change: Change

    def __str__(self) -> str:
        return f"{self.name}: {format_value(self.old)} -> {format_value(self.new)}"


def mask_secrets(differences: Iterable[Difference], secrets: Collection[str]) -> list[Difference]:
    """Hide both sides of a secret argument, for a message."""

    def hidden(value: Any) -> Any:
        return None if value is None else "[secret]"

    return [replace(d, old=hidden(d.old), new=hidden(d.new)) if d.name in secrets else d for d in differences]


def with_change(change: Change, differences: Iterable[Difference]) -> list[Difference]:
    return [each for each in differences if each.change is change]


def plan(spec: type[Spec], stored: State, declared: Inputs) -> list[Difference]:
    """Return what the program changed and Azure does not hold already."""
    found = []
    for name, arg in spec.arguments().items():
        new, live = declared.values.get(name), stored.values.get(name)
        # A segment of an id counts only when the engine has blanked it alone, to ask "what if this were replaced?".
        if arg.change is Change.NEVER or (
            arg.part_of and (is_known(new) or not is_known(declared.values.get(arg.part_of)))
        ):
            continue
        if not arg.same(new, stored.server_overrides.get(name, live)) and not arg.same(new, live):
            forced = any(_covers(path, name, live, new) for path in declared.meta.replace_on)
            found.append(Difference(name, live, new, Change.FIXED if forced else arg.change))
    return found


def _covers(path: str, name: str, old: Any, new: Any) -> bool:
    """Whether a `replace_on_changes` path takes in this change of an argument."""
    match = re.fullmatch(r"""([\w*]+)(?:\.(.+)|\["?(.+?)"?\])?""", path)
    if match is None or match[1] not in ("*", name):
        return False
    key = match[2] or match[3]
    if key in (None, "*") or not isinstance(old or new, Mapping) or new is UNKNOWN:
        return True
    return bool(_by_lower_name(old).get(key.lower()) != _by_lower_name(new).get(key.lower()))


def _by_lower_name(tags: Mapping[str, Any] | None) -> Values:
    return {name.lower(): value for name, value in (tags or {}).items()}


def keep_previous_spelling(spec: type[Spec], values: Values, earlier: Values) -> Values:
    """Keep an earlier spelling of the same meaning, so that Pulumi's own diff shows nothing for it."""
    arguments = spec.arguments()
    return {
        name: earlier[name] if arguments[name].same(value, earlier.get(name)) else value
        for name, value in values.items()
    }


def declared_tags(names: Iterable[str] | None, live: Mapping[str, str] | None) -> dict[str, str] | None:
    """Return the live values of the named tags, under the given spelling of the names."""
    by_name = _by_lower_name(live)
    return {name: by_name[name.lower()] for name in names or () if name.lower() in by_name} or None


def apply_changes(live: Values, changes: Collection[Difference], declared: Values) -> Values:
    """Return the live values with only these changes made."""
    values = dict(live)
    for each in changes:
        if each.name == "tags":
            old, new = _by_lower_name(each.old), _by_lower_name(each.new)
            touched = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
            kept = {name: value for name, value in (live.get("tags") or {}).items() if name.lower() not in touched}
            written = {name: value for name, value in (each.new or {}).items() if name.lower() in touched}
            values["tags"] = {**kept, **written} or None
        elif each.name.startswith("identity_"):
            # Azure refuses ids without their type, and a type without its ids.
            values |= {name: declared.get(name) for name in ("identity_type", "identity_ids")}
        else:
            values[each.name] = each.new
    return values


def unapplied_changes(spec: type[Spec], changes: Iterable[Difference], live: Values) -> list[Difference]:
    """Return the changes that Azure does not show, each from the live value to the wanted one."""
    missed = []
    for each in changes:
        if each.name not in live:
            continue
        found = live[each.name]
        if each.name == "tags":
            old, new, held = (_by_lower_name(tags) for tags in (each.old, each.new, found))
            # A removed tag that comes back with another value is a policy's.
            took = all(held.get(name) == new[name] for name in new if new[name] != old.get(name)) and all(
                held.get(name) != old[name] for name in old.keys() - new.keys()
            )
            found = declared_tags({**(each.old or {}), **(each.new or {})}, found)
        else:
            took = spec.arguments()[each.name].same(found, each.new)
        if not took:
            missed.append(replace(each, old=found))
    return missed


def differences_from_live(spec: type[ComputeSpec], declared: Values, live: Values) -> list[Difference]:
    """Return where a compute that is not in state differs from a declaration."""
    live = {**live, "tags": declared_tags(declared["tags"], live["tags"]) if declared.get("tags") else None}
    return [
        Difference(name, live[name], declared.get(name), arg.change)
        for name, arg in spec.arguments().items()
        if name in live and not arg.same(live[name], declared.get(name))
    ]


def with_server_overrides(
    spec: type[WorkspaceResourceSpec], stored: State, live: Values, names: Iterable[str]
) -> State:
    """Record the live value of these arguments, and that the program asking for another is no change."""
    asked, values, server_overrides = stored.requested_values, dict(stored.values), dict(stored.server_overrides)
    for name in names:
        values[name], server_overrides[name] = live[name], asked.get(name)
        if spec.arguments()[name].same(live[name], asked.get(name)):
            values[name] = server_overrides.pop(name)
    return replace(stored, values=drop_none(values), server_overrides=server_overrides)


def refresh_state(spec: type[WorkspaceResourceSpec], stored: State, live: Values) -> tuple[State, list[Difference]]:
    """Return state brought up to date, and what moved. Only what an update can put back becomes drift."""
    if "tags" in live:
        live = {**live, "tags": declared_tags(stored.values.get("tags"), live["tags"])}
    arguments = spec.arguments()
    moved = [
        Difference(name, stored.values.get(name), value, arguments[name].change)
        for name, value in live.items()
        if not arguments[name].same(value, stored.values.get(name))
    ]
    drift = {each.name: each.new for each in with_change(Change.IN_PLACE, moved)}
    server_overrides = {name: value for name, value in stored.server_overrides.items() if name not in drift}
    # A value that has drifted is no longer the default, and must not pass for it.
    defaulted = " ".join(name for name in stored.meta.defaulted.split() if drift.get(name) is None)
    meta = replace(stored.meta, defaulted=defaulted)
    stored = replace(stored, values=drop_none({**stored.values, **drift}), meta=meta, server_overrides=server_overrides)
    return with_server_overrides(spec, stored, live, (each.name for each in moved if each.name not in drift)), moved


def server_filled_values(spec: type[ComputeSpec], declared: Values, live: Values) -> Values:
    """Return the live values that differ from the declaration and that no update could change."""
    differences = differences_from_live(spec, declared, live)
    return {each.name: each.old for each in differences if each.change is not Change.IN_PLACE}
