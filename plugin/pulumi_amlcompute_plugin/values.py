"""Translates a program's arguments into Python's, and outputs back. The schema tells names from the keys of a map."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any

import pulumi
from pulumi import Output, Resource

from pulumi_amlcompute.host.internals.plugin import make_output
from pulumi_amlcompute.model.camel_case import to_camel_case, to_snake_case
from pulumi_amlcompute.model.diagnostics import Diagnostic, missing_argument
from pulumi_amlcompute.model.spelling import did_you_mean
from pulumi_amlcompute.model.values import Json

from .protocol import UNKNOWN_TEXT, Marks, find_referenced_urn, unwrap
from .schema import find_class, find_object_token, find_properties, load_schema


@dataclass(frozen=True)
class Translator:
    """Translates the arguments of one resource. What it cannot translate is added to `problems`."""

    resources: Mapping[str, Resource]
    """The object for each URN that the arguments mention."""
    find_sources: Callable[[str, Any], set[Resource]]
    """Takes the URN that a value depends on, and the value. Returns what the value would depend on in Python."""
    problems: list[Diagnostic]

    def to_python(self, given: Any, value_type: Json, inherited: Marks = Marks(), path: str = "") -> Any:  # noqa: B008
        """Return the value as a Python program would pass it: as an Output if it is secret, unknown or dependent."""
        value, marks = unwrap(given, inherited)
        if urn := find_referenced_urn(value):
            return self.resources[urn]
        if value == UNKNOWN_TEXT:
            return self._with_marks(pulumi.UNKNOWN, marks)
        if isinstance(value, dict | list):
            if value_type.get("plain") or _find_dataclass(value_type):
                # Python needs the keys at once, so the marks go to the values inside.
                return self._translate_items(value, value_type, marks, path)
            value = self._translate_items(value, value_type, Marks(), path)
        elif isinstance(value, float) and value.is_integer():
            value = int(value)
        is_needed_at_once = value_type.get("plain") and not marks.is_secret
        return self._with_marks(value, marks) if marks and not is_needed_at_once else value

    def _translate_items(self, value: Json | list[Any], value_type: Json, marks: Marks, path: str) -> Any:
        if isinstance(value, list):
            item_type = value_type.get("items", {})
            return [self.to_python(item, item_type, marks, f"{path}[{index}]") for index, item in enumerate(value)]
        if (properties := find_properties(value_type)) is None:
            item_type = value_type.get("additionalProperties", {})
            return {key: self.to_python(item, item_type, marks, f"{path}[{key!r}]") for key, item in value.items()}
        prefix = f"{path}." if path else ""
        for name in sorted(value.keys() - properties.keys()):
            remedy = did_you_mean(name, properties) or "Remove it."
            cause = f"There is no argument {prefix + name!r}."
            self.problems.append(Diagnostic("error", "unknown-argument", cause, remedy))
        fields = {
            to_snake_case(name): self.to_python(item, properties[name], marks, prefix + name)
            for name, item in value.items()
            if name in properties and item is not None
        }
        python_class = _find_dataclass(value_type)
        if python_class is None:
            return fields
        required = load_schema()["types"][find_object_token(value_type)]["required"]
        if missing := [prefix + name for name in required if to_snake_case(name) not in fields]:
            self.problems.append(missing_argument(missing, "This argument is required.", "Add it."))
            return fields
        return python_class(**fields)

    def _with_marks(self, value: Any, marks: Marks) -> Output[Any]:
        sources = {source for urn in marks.dependencies for source in self.find_sources(urn, value)}
        return Output.all(value, make_output(sources, marks.is_secret))[0]


def _find_dataclass(value_type: Json) -> Any:
    token = find_object_token(value_type)
    python_class = find_class(token) if token else None
    return python_class if is_dataclass(python_class) else None


def from_python(value: Any, value_type: Json) -> Any:
    """Return an output's value with the names of its properties in camel case."""
    if isinstance(value, list):
        return [from_python(item, value_type.get("items", {})) for item in value]
    properties = find_properties(value_type)
    if not isinstance(value, dict) or properties is None:
        return value
    renamed = {to_camel_case(name): item for name, item in value.items()}
    return {name: from_python(item, properties.get(name, {})) for name, item in renamed.items()}
