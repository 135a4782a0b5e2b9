"""Helpers for argument values and JSON. During a preview, a value that is not known yet is `UNKNOWN`."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any, Final

Values = dict[str, Any]
"""Values by argument name. An argument that is not set has no key."""

Json = dict[str, Any]


class Unknown(Enum):
    VALUE = "unknown"

    def __repr__(self) -> str:
        return "[unknown]"


UNKNOWN: Final = Unknown.VALUE
_SCALARS = (str, int, float, type(None))


def leaves(value: Any) -> Iterator[Any]:
    """Yield the scalars inside any nesting of mappings and lists."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(convert: Callable[[Any], Any], value: Any) -> Any:
    # Most values are scalars, and the test for `Mapping` is slow.
    if isinstance(value, _SCALARS):
        return convert(value)
    if isinstance(value, Mapping):
        return {key: map_leaves(convert, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(convert, item) for item in value]
    return convert(value)


def is_known(*values: Any) -> bool:
    """Return whether no value is unknown, at any depth."""
    # A diff calls this for every argument, and most are scalars, which need no walk.
    return all(isinstance(value, _SCALARS) or all(leaf is not UNKNOWN for leaf in leaves(value)) for value in values)


def drop_none(values: Mapping[str, Any]) -> Values:
    return {name: value for name, value in values.items() if value is not None}


def get_path(body: Any, path: str) -> Any:
    """Return the value at a dotted path, or None where any step is missing."""
    for step in path.split("."):
        body = body.get(step) if isinstance(body, Mapping) else None
    return body


def set_path(body: Json, path: str, value: Any) -> None:
    """Set the value at a dotted path, making the objects on the way."""
    *parents, last = path.split(".")
    for step in parents:
        body = body.setdefault(step, {})
    body[last] = value


def format_value(value: Any) -> str:
    """Format a value for a message, as it would be written in a program."""
    return "not set" if value is None else repr(value)
