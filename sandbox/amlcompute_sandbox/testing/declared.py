"""Records what a program registers under mocks."""

from dataclasses import dataclass, field
from typing import Any

import pulumi
from pulumi.runtime import rpc
from pulumi.runtime.mocks import MockMonitor

_STACK_TYPE = "pulumi:pulumi:Stack"


@dataclass(frozen=True, kw_only=True)
class Declared:
    """A resource or a component that a program declared. Secrets are in plain text."""

    type: str
    """Pulumi's type token, such as `azure-native:storage:BlobContainer`."""
    name: str
    """The Pulumi name."""
    parent: "Declared | None" = field(repr=False)
    """None if the parent is the stack."""
    inputs: dict[str, Any] = field(repr=False)
    """The registered inputs, by the provider's names: `max_nodes` here, but `accountName` in azure-native."""
    outputs: dict[str, Any] = field(repr=False)
    """What the mocks answered, which includes a compute's defaults."""


class RecordingMonitor(MockMonitor):
    """Sees each whole registration. Pulumi passes the mocks themselves neither the parent nor the stack's outputs."""

    def __init__(self, mocks: pulumi.runtime.Mocks) -> None:
        super().__init__(mocks)
        self.declared: list[Declared] = []
        self.stack_outputs: dict[str, Any] = {}
        self._by_urn: dict[str, Declared] = {}

    def make_urn(self, parent: str, type_: str, name: str) -> str:
        """Name every ancestor's type, as the engine does. With only the parent's, two resources can share a URN."""
        parent_type = _type_in(parent) if parent else _STACK_TYPE
        return super().make_urn("", type_ if parent_type == _STACK_TYPE else f"{parent_type}${type_}", name)

    def RegisterResource(self, request: Any) -> Any:
        response = super().RegisterResource(request)  # type: ignore[no-untyped-call]
        if request.type != _STACK_TYPE:
            self.declared.append(self._record(response.urn, request, request.object, response.object))
        return response

    def ReadResource(self, request: Any) -> Any:
        """A resource that the program only reads is not declared, but it can be a parent."""
        response = super().ReadResource(request)  # type: ignore[no-untyped-call]
        self._record(response.urn, request, request.properties, response.properties)
        return response

    def RegisterResourceOutputs(self, request: Any) -> Any:
        if _type_in(request.urn) == _STACK_TYPE:
            self.stack_outputs |= _to_plain(rpc.deserialize_properties(request.outputs))
        return super().RegisterResourceOutputs(request)  # type: ignore[no-untyped-call]

    def _record(self, urn: str, request: Any, inputs: Any, outputs: Any) -> Declared:
        parent = self._by_urn.get(request.parent)
        resource = Declared(
            type=request.type, name=request.name, parent=parent, inputs=_visible(inputs), outputs=_visible(outputs)
        )
        if self._by_urn.setdefault(urn, resource) is not resource:
            raise pulumi.RunError(f"The program declares {urn} twice. Give one of the two another name.")
        return resource


def _type_in(urn: str) -> str:
    return urn.split("::")[2]


def _visible(properties: Any) -> dict[str, Any]:
    """Leave out the properties that only a provider reads."""
    values = rpc.deserialize_properties(properties)
    return {key: _to_plain(value) for key, value in values.items() if not key.startswith("__")}


def _to_plain(value: Any) -> Any:
    value = rpc.unwrap_rpc_secret(value)
    if isinstance(value, dict):
        return {key: _to_plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_to_plain(item) for item in value]
    # Pulumi sends every number as a float.
    return int(value) if isinstance(value, float) and value.is_integer() else value
