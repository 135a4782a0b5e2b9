"""Reads the values that the engine sends, in which a special key marks a secret, an output or a resource."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

UNKNOWN_TEXT = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_KIND = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"
_OUTPUT = "d0e6a833031e9bbcd3f4e8bde6ca49a4"
_RESOURCE = "5cf8f73096256a8f31e491e813e4eb8e"


@dataclass(frozen=True)
class Marks:
    """What Pulumi knows about a value besides the value itself."""

    dependencies: frozenset[str] = frozenset()
    is_secret: bool = False

    def __bool__(self) -> bool:
        return self.is_secret or bool(self.dependencies)


def unwrap(value: Any, marks: Marks) -> tuple[Any, Marks]:
    """Return the value inside a secret or an output, and `marks` plus its secrecy and dependencies."""
    kind = value.get(_KIND) if isinstance(value, dict) else None
    if kind not in (_SECRET, _OUTPUT):
        return value, marks
    dependencies = marks.dependencies.union(value.get("dependencies", ()))
    is_secret = marks.is_secret or kind == _SECRET or value.get("secret", False)
    return unwrap(value.get("value", UNKNOWN_TEXT), Marks(dependencies, is_secret))


def value_of(value: Any) -> Any:
    return unwrap(value, Marks())[0]


def find_referenced_urn(value: Any) -> str | None:
    """Return the URN, if the value is a resource itself and not one of its outputs."""
    return value["urn"] if isinstance(value, dict) and value.get(_KIND) == _RESOURCE else None


def list_urns(value: Any) -> Iterator[str]:
    """Yield the URN of each resource that the value, or a value inside it, refers to or depends on."""
    value, marks = unwrap(value, Marks())
    yield from marks.dependencies
    if urn := find_referenced_urn(value):
        yield urn
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from list_urns(item)


def with_dependencies(value: Any, urns: Iterable[str]) -> Any:
    return {_KIND: _OUTPUT, "value": value, "dependencies": list(urns)}


def keep_secrecy(given: Any, value: Any) -> Any:
    """Return the value, as a secret if the given one is a secret."""
    return {_KIND: _SECRET, "value": value} if unwrap(given, Marks())[1].is_secret else value


def urn_of_provider(reference: str) -> str:
    """Return the URN in a reference to a provider, which is its URN and its id."""
    return reference.rpartition("::")[0]
