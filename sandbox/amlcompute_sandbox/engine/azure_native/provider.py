"""Implements Pulumi's resource provider protocol for the stand-in."""

import json
import os
import threading
from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any

import grpc
from google.protobuf import empty_pb2, json_format, struct_pb2
from pulumi.runtime import proto
from pulumi.runtime.proto import status_pb2

from ...emulator.ids import name_of
from ...emulator.seed import CALLER
from ...errors import SandboxError
from . import Json
from .arm import Arm, OperationFailed
from .client import AzureError
from .diff import diff
from .naming import default_name
from .package_schema import package_schema
from .refresh import refreshed_inputs
from .resource_types import COMPUTE, resource_type_of, type_read_by
from .sdk import read_schema
from .shapes import UNKNOWN, compute_inputs_for_import, outputs_for_state, preview_outputs

_RESOURCE_GROUP = "azure-native:resources:ResourceGroup"


def _from_struct(struct: Any) -> Json:
    """Convert a protobuf Struct to a dict. Whole numbers become ints, because ARM rejects 4.0 as a count."""
    text = json.dumps(json_format.MessageToDict(struct))
    return dict(json.loads(text, parse_float=_parse_number))


def _parse_number(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _to_struct(values: Json) -> Any:
    return json_format.ParseDict(values, struct_pb2.Struct())


def _grpc_method(method: Callable[[Any, Any], Any]) -> Callable[[Any, Any, Any], Any]:
    """Wrap a method as a gRPC handler that sends an expected error to Pulumi as a message, with no traceback."""

    @wraps(method)
    def handler(self: Any, request: Any, context: Any) -> Any:
        try:
            return method(self, request)
        except (SandboxError, OSError, ValueError) as error:
            if isinstance(error, OperationFailed):
                context.set_trailing_metadata([("grpc-status-details-bin", _partial_state(error))])
            context.abort(grpc.StatusCode.UNKNOWN, str(error))

    return handler


def _partial_state(error: OperationFailed) -> bytes:
    """Return the gRPC status with which Pulumi keeps a failed resource in state, and updates it in the next run."""
    details = proto.ErrorResourceInitFailed(
        id=error.resource_id,
        properties=_to_struct(error.outputs),
        inputs=_to_struct(error.inputs),
        reasons=[str(error)],
    )
    status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=str(error))
    status.details.add().Pack(details)
    return bytes(status.SerializeToString())


class AzureNative(proto.ResourceProviderServicer):
    """One azure-native provider, default or explicit. It always logs in to the emulator, whatever its config says."""

    def __init__(self, engine_address: str) -> None:
        self._engine_address = engine_address
        self._arm = Arm()
        self._config: Json = {}
        self._reported_types: set[str] = set()
        self._reported_types_lock = threading.Lock()

    @property
    def _subscription(self) -> str:
        return str(self._config.get("subscriptionId") or os.environ["ARM_SUBSCRIPTION_ID"])

    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return proto.PluginInfo(version=version("pulumi-azure-native"))

    def GetSchema(self, request: Any, context: Any) -> Any:
        return proto.GetSchemaResponse(schema=json.dumps(package_schema()))

    def Configure(self, request: Any, context: Any) -> Any:
        self._config = _from_struct(request.args)
        return proto.ConfigureResponse(supportsPreview=True)

    def Cancel(self, request: Any, context: Any) -> Any:
        return empty_pb2.Empty()

    @_grpc_method
    def Check(self, request: Any) -> Any:
        """Give a resource the name and the location that the program leaves out."""
        resource_type = resource_type_of(request.type)
        if not resource_type.is_modelled:
            self._report_unmodelled(request.type)
        old_inputs = _from_struct(request.olds)
        inputs = _from_struct(request.news)
        if resource_type.name_input not in inputs:
            inputs |= default_name(resource_type, request.name, old_inputs, request.randomSeed)
        takes_location = "location" in read_schema(request.type).inputs
        if takes_location and "location" not in inputs and (location := self._default_location(old_inputs, inputs)):
            inputs["location"] = location
        return proto.CheckResponse(inputs=_to_struct(inputs))

    def _default_location(self, old_inputs: Json, inputs: Json) -> Any:
        """documented: the resource's earlier location, or else the provider's, or else the resource group's."""
        if location := old_inputs.get("location") or self._config.get("location"):
            return location
        group_name = inputs.get("resourceGroupName")
        if group_name in (None, UNKNOWN):
            return group_name
        group = self._arm.find(_RESOURCE_GROUP, resource_type_of(_RESOURCE_GROUP).format_id(self._subscription, inputs))
        return group and group["location"]

    def _report_unmodelled(self, type_token: str) -> None:
        """Tell the user, once for each type, that its resources get only an ID."""
        with self._reported_types_lock:
            if type_token in self._reported_types:
                return
            self._reported_types.add(type_token)
        message = (
            f"The sandbox does not model {type_token}. "
            "Resources of this type get an ID, but their inputs are not checked and have no effect."
        )
        with grpc.insecure_channel(self._engine_address) as channel:
            proto.EngineStub(channel).Log(proto.LogRequest(severity=proto.INFO, message=message))

    @_grpc_method
    def Diff(self, request: Any) -> Any:
        old_inputs = _from_struct(request.old_inputs)
        return diff(resource_type_of(request.type), old_inputs, _from_struct(request.news), _from_struct(request.olds))

    @_grpc_method
    def Create(self, request: Any) -> Any:
        inputs = _from_struct(request.properties)
        if request.preview:
            return proto.CreateResponse(properties=_to_struct(preview_outputs(read_schema(request.type), inputs)))
        resource_type = resource_type_of(request.type)
        resource_id = resource_type.format_id(self._subscription, inputs)
        # A derived ID may lack what tells two real resources apart, so only a modelled type can collide.
        if resource_type.is_modelled and self._arm.find(request.type, resource_id):
            raise SandboxError(f"cannot create already existing resource '{resource_id}'")
        outputs = self._arm.put(request.type, resource_id, inputs)
        return proto.CreateResponse(id=resource_id, properties=_to_struct(outputs))

    @_grpc_method
    def Read(self, request: Any) -> Any:
        resource_type = resource_type_of(request.type)
        outputs = self._arm.find(request.type, request.id)
        if outputs is None:
            return proto.ReadResponse()
        inputs = _from_struct(request.inputs)
        old_outputs = _from_struct(request.properties)
        if not resource_type.is_modelled:
            outputs = {"name": name_of(request.id), **old_outputs}
        elif inputs:
            schema = read_schema(request.type)
            # Stored outputs get the same treatment as the new ones, so that only a change in Azure is drift.
            old_outputs = outputs_for_state(schema, old_outputs)
            inputs = refreshed_inputs(resource_type, schema, inputs, old_outputs, outputs)
        elif resource_type is COMPUTE:
            inputs = compute_inputs_for_import(request.id, outputs)
        return proto.ReadResponse(
            id=request.id, properties=_to_struct(outputs), inputs=_to_struct(inputs) if inputs else None
        )

    @_grpc_method
    def Update(self, request: Any) -> Any:
        inputs = _from_struct(request.news)
        if request.preview:
            # documented: of the old outputs, only the name and the location stay known.
            old_outputs = _from_struct(request.olds)
            outputs = preview_outputs(read_schema(request.type), inputs)
            outputs |= {key: old_outputs[key] for key in ("name", "location") if key in old_outputs}
        else:
            outputs = self._arm.put(request.type, request.id, inputs)
        return proto.UpdateResponse(properties=_to_struct(outputs))

    @_grpc_method
    def Delete(self, request: Any) -> Any:
        self._arm.delete(request.type, request.id)
        return empty_pb2.Empty()

    @_grpc_method
    def Invoke(self, request: Any) -> Any:
        if request.tok == "azure-native:authorization:getClientConfig":
            result = self._client_config()
        else:
            result = self._look_up(request.tok, _from_struct(request.args))
        # The response's field is named `return`, which is a Python keyword.
        return proto.InvokeResponse(**{"return": _to_struct(result)})

    def _client_config(self) -> Json:
        return {
            "clientId": os.environ["ARM_CLIENT_ID"],
            "objectId": CALLER,
            "subscriptionId": self._subscription,
            "tenantId": self._config.get("tenantId") or os.environ["ARM_TENANT_ID"],
        }

    def _look_up(self, function_token: str, arguments: Json) -> Json:
        type_token = type_read_by(function_token)
        resource_id = resource_type_of(type_token).format_id(self._subscription, arguments)
        try:
            return self._arm.get(type_token, resource_id)
        except AzureError as error:  # documented: the text, which has the ID.
            raise SandboxError(f"request failed {resource_id}: {error}") from None
