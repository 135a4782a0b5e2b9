"""The one diff: compares a program's inputs with state, or with the values that Azure reports."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..schema.arguments import Change
from ..schema.spec import Spec
from ..values import UNKNOWN, Values, drop_none, format_value, is_known
from .secrets import SECRET_FROM_AZURE, is_secret
from .state import Inputs, State

IDENTITY_ARGUMENTS = ("identity_type", "identity_ids")
"""Azure refuses either one without the other, so they change together."""

_PROPERTY_PATH = re.compile(r"""(?P<name>[\w*]+)(?:\.(?P<dotted>.+)|\["?(?P<indexed>.+?)"?\])?""")

Tags = Mapping[str, Any] | None
"""Azure ignores the case of a tag's name. Tags that others set are left alone."""


@dataclass(frozen=True)
class Difference:
    name: str
    old: Any
    new: Any
    change: Change
    is_forced: bool = False
    """Whether `replace_on_changes` names the argument."""

    def __str__(self) -> str:
        return f"{self.name}: {format_value(self.old)} -> {format_value(self.new)}"


def mask_secrets(differences: Iterable[Difference], secrets: Collection[str]) -> list[Difference]:
    """Hide both values of each secret argument, for a message. Either value may come from Azure."""
    secrets = {*secrets, *SECRET_FROM_AZURE}

    def mask(name: str, value: Any) -> Any:
        return "[secret]" if is_secret(name, secrets) and value is not None else value

    return [replace(each, old=mask(each.name, each.old), new=mask(each.name, each.new)) for each in differences]


def with_change(change: Change, differences: Iterable[Difference]) -> list[Difference]:
    """Return the differences whose effect is this one."""
    return [each for each in differences if each.change is change]


def plan(spec: type[Spec], state: State, inputs: Inputs) -> list[Difference]:
    """Return what the program has changed, unless state says that Azure has the new value already."""
    arguments = spec.arguments()
    return [each for each in program_changes(spec, state, inputs) if not arguments[each.name].same(each.new, each.old)]


def program_changes(spec: type[Spec], state: State, inputs: Inputs) -> list[Difference]:
    """Return the arguments for which the program asks for something new, each from the value in state."""
    differences = []
    for name, arg in spec.arguments().items():
        new = inputs.values.get(name)
        live = state.values.get(name)
        if new == live and name not in state.server_overrides and is_known(new):
            continue
        if arg.change is Change.NEVER or not inputs.meta.knows(name):
            continue
        # A segment of an id is compared through the id. The exception is when the engine has made only the segment
        # unknown, to ask whether replacing the resource that it comes from would replace this one.
        if arg.part_of and (is_known(new) or not is_known(inputs.values.get(arg.part_of))):
            continue
        # An explicit empty value also removes what a refresh has accepted.
        is_cleared = new is not None and arg.same(new, None)
        requested = live if is_cleared else state.server_overrides.get(name, live)
        # The default of a new argument is never forced on a compute that is older than the argument.
        if requested is None and inputs.meta.is_new_and_defaulted(name):
            continue
        if new is None and arg.stays_if_omitted:
            continue
        if not arg.same(new, requested):
            forced = any(_path_matches(path, name, live, new) for path in inputs.meta.replace_on)
            differences.append(Difference(name, live, new, Change.FIXED if forced else arg.change, forced))
    return differences


def drop_outdated_overrides(spec: type[Spec], state: State, old_inputs: Values) -> State:
    """Forget each server override whose live value the program has since asked for.

    Pulumi saves the inputs of an unchanged resource but not its outputs, so the inputs can be the newer of the two.
    """
    overrides = {
        name: requested
        for name, requested in state.server_overrides.items()
        if name not in old_inputs or not spec.arguments()[name].same(old_inputs[name], state.values.get(name))
    }
    return replace(state, server_overrides=overrides)


def accept_live_values(spec: type[Spec], state: State, changes: Iterable[Difference], live: Values) -> State:
    """Return the state with the live value of each changed argument, where Azure returns it."""
    found = {}
    for change in changes:
        if change.name == "tags":
            found["tags"] = select_tags([*(change.old or ()), *(change.new or ())], live.get("tags"))
        elif change.name in live:
            found[change.name] = live[change.name]
    return with_server_overrides(spec, state, found)


def _path_matches(path: str, name: str, old: Any, new: Any) -> bool:
    """Whether a `replace_on_changes` path, such as `tags.team`, matches this change of an argument."""
    match = _PROPERTY_PATH.fullmatch(path)
    if match is None or match["name"] not in ("*", name):
        return False
    key = match["dotted"] or match["indexed"]
    if key in (None, "*") or new is UNKNOWN or not isinstance(old or new, Mapping):
        return True
    return bool(by_lower_name(old).get(key.lower()) != by_lower_name(new).get(key.lower()))


def unread_arguments(spec: type[Spec], state: State) -> list[str]:
    """Return the arguments that are newer than the state, so that their live values have not been read yet."""
    return [name for name in spec.arguments() if not state.meta.knows(name)]


def accept_unread_arguments(spec: type[Spec], state: State, live: Values) -> State:
    """Record the live values of the unread arguments as accepted, so that they are neither drift nor a change."""
    first_read = {name: live.get(name, spec.defaults().get(name)) for name in unread_arguments(spec, state)}
    state = replace(state, meta=state.meta.with_known_arguments(spec.arguments()))
    return with_server_overrides(spec, state, first_read)


def with_server_overrides(spec: type[Spec], state: State, live: Values) -> State:
    """Record these live values, so that a program that still asks for what it did before plans no change."""
    requested = state.requested_values
    values = dict(state.values)
    overrides = dict(state.server_overrides)
    for name, live_value in live.items():
        if spec.arguments()[name].same(live_value, requested.get(name)):
            values[name] = requested.get(name)
            overrides.pop(name, None)
        else:
            values[name] = live_value
            overrides[name] = None if state.meta.is_new_and_defaulted(name) else requested.get(name)
    return replace(state, values=drop_none(values), server_overrides=overrides)


def refresh_state(spec: type[Spec], state: State, live: Values) -> tuple[State, list[Difference]]:
    """Return the refreshed state, and what changed in Azure. Only a change that an update can undo becomes drift."""
    state = accept_unread_arguments(spec, state, live)
    if "tags" in live:
        live = {**live, "tags": select_tags(state.values.get("tags"), live["tags"])}
    arguments = spec.arguments()
    requested = state.requested_values
    # State can hold an empty value that the program has since dropped, so `program_changes` decides about that one.
    undeclared = {
        name: value
        for name, value in live.items()
        if arguments[name].left_alone and arguments[name].same(requested.get(name), None)
    }
    state = with_server_overrides(spec, state, undeclared)
    changed = [
        Difference(name, state.values.get(name), value, arguments[name].change)
        for name, value in live.items()
        if not arguments[name].same(value, state.values.get(name))
    ]
    drift = {each.name: each.new for each in with_change(Change.IN_PLACE, changed)}
    permanent = {each.name: each.new for each in changed if each.name not in drift}
    # A value that has drifted is no longer the default.
    defaulted = " ".join(name for name in state.meta.defaulted.split() if drift.get(name) is None)
    state = replace(
        state,
        values=drop_none({**state.values, **drift}),
        meta=replace(state.meta, defaulted=defaulted),
        server_overrides={name: value for name, value in state.server_overrides.items() if name not in drift},
    )
    return with_server_overrides(spec, state, permanent), changed


def keep_previous_spelling(spec: type[Spec], values: Values, previous: Values) -> Values:
    """Where a value means the same as before, return its previous spelling, so that Pulumi shows no difference."""
    arguments = spec.arguments()
    return {
        name: previous[name] if name in previous and arguments[name].same(value, previous[name]) else value
        for name, value in values.items()
    }


def apply_changes(live: Values, changes: Collection[Difference], declared: Values) -> Values:
    """Return the live values with only these changes made."""
    values = dict(live)
    for change in changes:
        if change.name == "tags":
            values["tags"] = merge_tags(live.get("tags"), change.old, change.new)
        elif change.name in IDENTITY_ARGUMENTS:
            values |= {name: declared.get(name) for name in IDENTITY_ARGUMENTS}
        else:
            values[change.name] = change.new
    return values


def unapplied_changes(spec: type[Spec], changes: Iterable[Difference], live: Values) -> list[Difference]:
    """Return the changes that the live values contradict, each from the live value to the wanted one."""
    unapplied = []
    for change in changes:
        if change.name not in live:
            continue
        found = live[change.name]
        if change.name == "tags":
            applied = tags_were_applied(found, change.old, change.new)
            found = select_tags([*(change.old or ()), *(change.new or ())], found)
        else:
            applied = spec.arguments()[change.name].same(found, change.new)
        if not applied:
            unapplied.append(replace(change, old=found))
    return unapplied


def differences_from_live(spec: type[Spec], declared: Values, live: Values) -> list[Difference]:
    """Return where a live compute differs from the program's known values, each from the live value."""
    if is_known(declared.get("tags")):
        live = {**live, "tags": select_tags(declared.get("tags"), live.get("tags"))}
    return [
        Difference(name, live[name], declared.get(name), arg.change)
        for name, arg in spec.arguments().items()
        if name in live and is_known(declared.get(name)) and not arg.same(live[name], declared.get(name))
    ]


def server_filled_values(spec: type[Spec], declared: Values, live: Values) -> Values:
    """Return the live values that differ from the program's and that an unchanged program leaves as they are."""
    return {
        each.name: each.old
        for each in differences_from_live(spec, declared, live)
        if each.change is not Change.IN_PLACE or (each.new is None and spec.arguments()[each.name].stays_if_omitted)
    }


def by_lower_name(tags: Tags) -> dict[str, Any]:
    return {name.lower(): value for name, value in (tags or {}).items()}


def select_tags(names: Iterable[str] | None, live: Tags) -> Tags:
    """Return the live values of the named tags, with the names spelled as given."""
    found = by_lower_name(live)
    return {name: found[name.lower()] for name in names or () if name.lower() in found} or None


def merge_tags(live: Tags, old: Tags, new: Tags) -> Tags:
    """Return the live tags with only the change from `old` to `new` made."""
    changed = _changed_names(old, new)
    kept = {name: value for name, value in (live or {}).items() if name.lower() not in changed}
    written = {name: value for name, value in (new or {}).items() if name.lower() in changed}
    return {**kept, **written} or None


def tags_were_applied(live: Tags, old: Tags, new: Tags) -> bool:
    """Whether the live tags show the change. A removed tag that is back with another value was set by a policy."""
    found, before, wanted = map(by_lower_name, (live, old, new))
    return all(
        found.get(name) == wanted[name] if name in wanted else found.get(name) != before[name]
        for name in _changed_names(old, new)
    )


def _changed_names(old: Tags, new: Tags) -> set[str]:
    before, after = map(by_lower_name, (old, new))
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}
