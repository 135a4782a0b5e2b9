"""Reads, writes and deletes a resource in the emulator, given its azure-native type and its ID."""

from urllib.parse import quote

from ...errors import SandboxError
from . import Json
from .client import AzureError, Client
from .resource_types import COMPUTE, SECRET, resource_type_of
from .sdk import read_schema
from .shapes import body_from_inputs, outputs_for_state, outputs_from_body, unmodelled_outputs


class OperationFailed(SandboxError):
    """Azure accepted a write and then failed it, so the resource exists."""

    def __init__(self, cause: AzureError, resource_id: str, inputs: Json, outputs: Json) -> None:
        super().__init__(str(cause))
        self.resource_id = resource_id
        self.inputs = inputs
        self.outputs = outputs


class Arm:
    """The resources of the emulator, as azure-native's inputs and outputs."""

    def __init__(self) -> None:
        self._client = Client()

    def get(self, type_token: str, resource_id: str) -> Json:
        """Return a resource's outputs. Raise AzureError if it cannot be read."""
        body = self._client.call("GET", _target(type_token, resource_id)).body
        return outputs_for_state(read_schema(type_token), outputs_from_body(resource_type_of(type_token), body))

    def find(self, type_token: str, resource_id: str) -> Json | None:
        """Return a resource's outputs, or None after any 404."""
        try:
            return self.get(type_token, resource_id)
        except AzureError as error:
            if error.status == 404:
                return None
            raise

    def put(self, type_token: str, resource_id: str, inputs: Json) -> Json:
        """Create or update a resource, and return its outputs. documented: they come from a read after the write."""
        resource_type = resource_type_of(type_token)
        target = _target(type_token, resource_id)
        if not resource_type.is_modelled:
            # Only the location is sent: other inputs may be secrets, and the emulator's world is not encrypted.
            response = self._client.call("PUT", target, {"location": inputs.get("location")})
            return unmodelled_outputs(read_schema(type_token), inputs) | {"name": response.body["name"]}
        if resource_type is COMPUTE and "identity" in inputs:
            raise SandboxError("the sandbox's stand-in for azure-native does not model the identity of a Compute.")
        response = self._client.call("PUT", target, body_from_inputs(resource_type, inputs))
        try:
            self._client.wait(response)
        except AzureError as error:
            if outputs := self.find(type_token, resource_id):
                raise OperationFailed(error, resource_id, inputs, outputs) from None
            raise
        return self.get(type_token, resource_id)

    def delete(self, type_token: str, resource_id: str) -> None:
        if resource_type_of(type_token) is COMPUTE:
            # It is not known whether the real plugin deletes the compute or only detaches it.
            raise SandboxError(
                "the sandbox's stand-in for azure-native does not delete a Compute. "
                "Set the resource option retain_on_delete on it."
            )
        # documented: ARM cannot delete a secret. The plugin asks the vault itself, which the emulator does not serve.
        is_secret = resource_type_of(type_token) is SECRET
        try:
            self._client.call("DELETE", _unmodelled(resource_id) if is_secret else _target(type_token, resource_id))
        except AzureError as error:
            if error.status != 404:
                raise


def _unmodelled(resource_id: str) -> str:
    return f"/unmodelled{quote(resource_id)}"


def _target(type_token: str, resource_id: str) -> str:
    if not resource_type_of(type_token).is_modelled:
        return _unmodelled(resource_id)
    return f"{quote(resource_id)}?api-version={read_schema(type_token).api_version}"
