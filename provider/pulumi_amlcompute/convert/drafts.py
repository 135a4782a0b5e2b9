"""A draft is one resource of the program to be written. The readers and `export` make drafts from their input.

A value that is secret or not known is a `ConfigRef`: the program reads it from Pulumi stack config.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..model.diagnostics import Diagnostic
from ..model.schema.compute import ComputeSpec
from ..model.values import Values, leaves, map_leaves


@dataclass(frozen=True)
class ConfigRef:
    """A value that the program reads from stack config."""

    key: str = ""
    """If this is empty, the writer makes a key from the names of the resource and the argument."""
    kind: type = str
    """`str`, `int`, `bool`, or `object` for a list or a mapping."""
    secret: bool = False
    optional: bool = False


@dataclass(frozen=True)
class ProgramSetting(ConfigRef):
    """A value that says where the program deploys. It differs from a template's parameter of the same name."""


@dataclass(frozen=True)
class Explained(ConfigRef):
    """A value that has a warning of its own, which says why it comes from config."""


@dataclass(frozen=True)
class Interpolation:
    """Text that contains values from stack config."""

    parts: tuple[str | ConfigRef, ...]


FromConfig = ConfigRef | Interpolation
Text = str | FromConfig

WORKSPACE_ID = ProgramSetting("workspaceId")
RESOURCE_GROUP = ProgramSetting("resourceGroupName")
SUBSCRIPTION = ProgramSetting("subscriptionId")
TENANT = ProgramSetting("tenantId")
LOCATION = ProgramSetting("location", optional=True)

CONDITIONS = "condition"
"""The entry of a draft's values that lists the Booleans in config which must all be true for it to be declared."""


@dataclass
class Draft:
    """One resource of a program."""

    spec: type[ComputeSpec]
    values: Values
    """The resource's arguments, including `compute_name`, and its `CONDITIONS` if it has any."""
    comments: list[str] = field(default_factory=list)
    """These contain none of the user's text, which a linter could take for a directive."""
    key_warnings: list[tuple[str, Diagnostic]] = field(default_factory=list)
    """The ending of a config key that the writer has yet to choose, and a warning with `{keys}` in its remedy."""
    imported: bool = False
    release_command: str = ""
    """The shell command that makes another tool let go of the compute."""


def to_config_key(name: str) -> str:
    """Escape each character that Pulumi or a shell could misread, in a way that keeps different names apart."""
    return re.sub(r"^-|[^\w-]", lambda match: f"_{ord(match[0]):x}_", name, flags=re.ASCII) or "_"


def parts_of(text: Text) -> tuple[str | ConfigRef, ...]:
    return text.parts if isinstance(text, Interpolation) else (text,)


def join_text(texts: Iterable[Text]) -> Text:
    """Concatenate texts. The result is an `Interpolation` only if it has to be."""
    parts: list[str | ConfigRef] = []
    for part in (part for text in texts for part in parts_of(text) if part != ""):
        if parts and isinstance(part, str) and isinstance(parts[-1], str):
            parts[-1] += part
        else:
            parts.append(part)
    if len(parts) > 1:
        return Interpolation(tuple(parts))
    return parts[0] if parts else ""


def partition_text(text: Text, separator: str) -> tuple[Text, Text] | None:
    """Return the texts before and after the first separator, or None if no literal part contains one."""
    parts = parts_of(text)
    for index, part in enumerate(parts):
        if isinstance(part, str) and separator in part:
            before, _, after = part.partition(separator)
            return join_text([*parts[:index], before]), join_text([after, *parts[index + 1 :]])
    return None


def config_refs(value: Any) -> Iterator[ConfigRef]:
    """Yield every reference to stack config in a value, at any depth."""
    for leaf in leaves(value):
        yield from (part for part in parts_of(leaf) if isinstance(part, ConfigRef))


def map_config_refs(change: Callable[[ConfigRef], ConfigRef], value: Any) -> Any:
    """Return the value with `change` applied to each of its references to stack config."""

    def change_leaf(leaf: Any) -> Any:
        if not isinstance(leaf, FromConfig):
            return leaf
        return join_text(part if isinstance(part, str) else change(part) for part in parts_of(leaf))

    return map_leaves(change_leaf, value)


def is_literal(value: Any) -> bool:
    """Whether no part of the value comes from stack config."""
    return not any(config_refs(value))


def lacks_key(value: Any) -> bool:
    """Whether a part of the value comes from config under a key that the writer has yet to choose."""
    return any(not ref.key for ref in config_refs(value))


def has_secret(value: Any) -> bool:
    return any(ref.secret for ref in config_refs(value))
