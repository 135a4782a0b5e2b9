"""Compares and merges tags. Azure ignores the case of their names, and tags that others set are left alone."""

from collections.abc import Iterable, Mapping
from typing import Any

Tags = Mapping[str, Any] | None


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
