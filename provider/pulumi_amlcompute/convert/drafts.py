"""What the readers hand to the writer: resources whose values may be left to stack config."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..model.schema.compute import ComputeSpec
from ..model.values import UNKNOWN, Values, leaves, map_leaves


@dataclass(frozen=True)
class Setting:
    """A value that the program looks up in stack config."""

    key: str = ""
    """Empty until the setting is named after its resource and argument."""
    kind: type = str
    """`str`, `int`, `bool`, or `object` for a list or a mapping."""
    secret: bool = False
    optional: bool = False


@dataclass(frozen=True)
class Joined:
    """Text with settings in it."""

    parts: tuple[str | Setting, ...]


Deferred = Setting | Joined
Text = str | Deferred

WORKSPACE_ID = Setting("workspaceId")
RESOURCE_GROUP = Setting("resourceGroupName")
SUBSCRIPTION = Setting("subscriptionId")
SHARED_SETTINGS = (WORKSPACE_ID, RESOURCE_GROUP, SUBSCRIPTION, Setting("workspaceName"), Setting("location"))
"""Those that mean the same in every file."""


@dataclass
class Draft:
    """One resource of a program."""

    spec: type[ComputeSpec]
    values: Values
    """Its arguments, with `compute_name`."""
    notes: list[str] = field(default_factory=list)
    """Comments for the program. They hold no text of the user's, which a linter could take for a directive."""
    imported: bool = False
    label: str = ""
    """Its name in the stack."""


def parts_of(text: Text) -> tuple[str | Setting, ...]:
    return text.parts if isinstance(text, Joined) else (text,)


def joined(texts: Iterable[Text]) -> Text:
    parts: list[str | Setting] = []
    for part in (part for text in texts for part in parts_of(text) if part != ""):
        if parts and isinstance(part, str) and isinstance(parts[-1], str):
            parts[-1] += part
        else:
            parts.append(part)
    return Joined(tuple(parts)) if len(parts) > 1 else parts[0] if parts else ""


def settings_in(value: Any) -> Iterator[Setting]:
    for leaf in leaves(value):
        if isinstance(leaf, Deferred):
            yield from (part for part in parts_of(leaf) if isinstance(part, Setting))


def is_plain(value: Any) -> bool:
    return next(settings_in(value), None) is None


def as_previewed(values: Values) -> Values:
    """Return the values as a spec takes them, with every setting unknown."""
    return {name: map_leaves(lambda leaf: leaf if is_plain(leaf) else UNKNOWN, value) for name, value in values.items()}
