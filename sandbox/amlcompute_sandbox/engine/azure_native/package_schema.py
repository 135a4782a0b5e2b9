"""The package schema that a YAML program needs before it can declare an azure-native resource.

The schema has the names of inputs and outputs, and lets each have any value. A schema of the whole SDK would take
minutes to read, so this one has only the types that the stand-in knows.
"""

from collections.abc import Iterable
from importlib.metadata import version

from . import Json
from .resource_types import KNOWN_TYPES, resource_type_of
from .sdk import Schema, provider_inputs, read_schema

_ANY = {"$ref": "pulumi.json#/Any"}
_SECRET_PROVIDER_INPUTS = ("clientSecret", "clientCertificatePassword")
_CLIENT_CONFIG = ("clientId", "objectId", "subscriptionId", "tenantId")


def package_schema() -> Json:
    resources = {}
    functions = {"azure-native:authorization:getClientConfig": _function([], _CLIENT_CONFIG)}
    for token in KNOWN_TYPES:
        schema = read_schema(token)
        resources[token] = _resource(schema)
        if resource_type_of(token).is_modelled:
            look_up = _function(schema.id_inputs, ["id", *schema.outputs])
            functions[f"azure-native:{schema.module}:get{schema.name}"] = look_up
    secrets = {key: {"type": "string", "secret": True} for key in _SECRET_PROVIDER_INPUTS}
    return {
        "name": "azure-native",
        "version": version("pulumi-azure-native"),
        "provider": {"inputProperties": _properties(provider_inputs()) | secrets},
        "resources": resources,
        "functions": functions,
    }


def _resource(schema: Schema) -> Json:
    return {
        "inputProperties": _properties(schema.inputs),
        "requiredInputs": sorted(schema.required_inputs),
        "properties": _properties(schema.outputs),
    }


def _function(inputs: Iterable[str], outputs: Iterable[str]) -> Json:
    return {"inputs": {"properties": _properties(inputs)}, "outputs": {"properties": _properties(outputs)}}


def _properties(names: Iterable[str]) -> Json:
    return dict.fromkeys(names, _ANY)
