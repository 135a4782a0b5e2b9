"""Converts between Pulumi's property values and plain ones, and marks the secret ones."""

from collections.abc import Collection, Mapping
from typing import Any

import pulumi

from ..model.planning.secrets import is_secret
from ..model.values import UNKNOWN, Json, map_leaves
from .internals.provider import mark_secret
from .keys import STABLE_OUTPUTS

_KEYED_BY_ARGUMENT = ("__overruled", STABLE_OUTPUTS)


def from_pulumi(properties: Mapping[str, Any]) -> Json:
    def to_plain(value: Any) -> Any:
        if isinstance(value, type(pulumi.UNKNOWN)):
            return UNKNOWN
        # Pulumi sends every number as a float.
        return int(value) if isinstance(value, float) and value.is_integer() else value

    return {key: map_leaves(to_plain, value) for key, value in properties.items() if key != "__provider"}


def to_pulumi(properties: Json, secrets: Collection[str]) -> Json:
    """Mark every key that holds a secret. By itself the engine protects a secret only under the key it came in by."""

    def mark(name: str, value: Any) -> Any:
        if name in _KEYED_BY_ARGUMENT:
            return {argument: mark(argument, entry) for argument, entry in value.items()}
        return _mark_throughout(value) if is_secret(name, secrets) else value

    converted: Json = map_leaves(lambda value: pulumi.UNKNOWN if value is UNKNOWN else value, properties)
    return {name: mark(name, value) for name, value in converted.items()}


def _mark_throughout(value: Any) -> Any:
    """Mark a mapping's entries too, because the engine drops the mark of a mapping that it gave us without one."""
    if isinstance(value, dict):
        value = {key: _mark_throughout(entry) for key, entry in value.items()}
    return value if value is pulumi.UNKNOWN else mark_secret(value)
