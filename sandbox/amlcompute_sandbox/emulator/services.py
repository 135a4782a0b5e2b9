"""Routes for what a workspace is built on: storage, key vaults, container registries and Application Insights."""

import re
import uuid

from . import writes
from .cloud import Cloud
from .ids import name_of, parent_id_of, type_of
from .messages import SUBSCRIPTION_PATH, ApiError, Json, Request, Response, Routes
from .world import World
from .writes import resource_path

routes = Routes()

_ACCOUNT_PATH = resource_path(r"Microsoft\.Storage/storageAccounts")
_CONTAINER_PATH = resource_path(r"Microsoft\.Storage/storageAccounts/[^/]+/blobServices/default/containers")
_VAULT_PATH = resource_path(r"Microsoft\.KeyVault/vaults")
_SECRET_PATH = resource_path(r"Microsoft\.KeyVault/vaults/[^/]+/secrets")
_REGISTRY_PATH = resource_path(r"Microsoft\.ContainerRegistry/registries")
_INSIGHTS_PATH = resource_path(r"Microsoft\.Insights/components")


@routes.on("GET", _ACCOUNT_PATH)
@routes.on("GET", _CONTAINER_PATH)
@routes.on("GET", _VAULT_PATH)
@routes.on("GET", _SECRET_PATH)
@routes.on("GET", _INSIGHTS_PATH)
def get_service(cloud: Cloud, request: Request, resource_id: str) -> Response:
    return Response(200, cloud.world.require(resource_id))


@routes.on("GET", _REGISTRY_PATH)
def get_registry(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """documented: only newer API versions have `roleAssignmentMode`, and its default is the older mode."""
    registry = cloud.world.require(resource_id)
    properties = {"roleAssignmentMode": "LegacyRegistryPermissions", **registry["properties"]}
    version = request.query["api-version"]
    first_version = "2025-03-01" if version.endswith("-preview") else "2025-11-01"
    if version < first_version:
        del properties["roleAssignmentMode"]
    return Response(200, {**registry, "properties": properties})


@routes.on("DELETE", _ACCOUNT_PATH)
@routes.on("DELETE", _CONTAINER_PATH)
@routes.on("DELETE", _VAULT_PATH)
@routes.on("DELETE", _REGISTRY_PATH)
@routes.on("DELETE", _INSIGHTS_PATH)
def delete_service(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """documented: a workspace does not keep these from being deleted. A vault's soft delete is not modelled."""
    return writes.delete(cloud.world, resource_id)


@routes.on("GET", rf"{SUBSCRIPTION_PATH}/providers/Microsoft\.Storage/storageAccounts")
def list_storage_accounts(cloud: Cloud, request: Request, subscription: str) -> Response:
    """documented: the list has each account's full body, including its firewall rules."""
    accounts = cloud.world.of_type("Microsoft.Storage/storageAccounts", under=f"/subscriptions/{subscription}")
    return cloud.paginate(request, accounts)


@routes.on("PUT", _ACCOUNT_PATH)
def put_storage_account(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """documented: an account with no firewall rules admits every network."""
    check_name(resource_id, r"[a-z0-9]{3,24}", "AccountNameInvalid", "3 to 24 lower-case letters and digits")
    _check_name_is_free(cloud.world, resource_id, "StorageAccountAlreadyTaken")
    body = request.body
    properties = body.setdefault("properties", {})
    open_firewall = {"bypass": "AzureServices", "defaultAction": "Allow", "ipRules": [], "virtualNetworkRules": []}
    properties["networkAcls"] = open_firewall | properties.get("networkAcls", {})
    services = ("blob", "dfs", "file", "queue", "table")
    endpoints = {service: f"https://{name_of(resource_id)}.{service}.storage.localhost/" for service in services}
    return _put(cloud.world, resource_id, body, primaryEndpoints=endpoints, privateEndpointConnections=[])


@routes.on("PUT", _CONTAINER_PATH)
def put_container(cloud: Cloud, request: Request, resource_id: str) -> Response:
    cloud.world.require(resource_id.rsplit("/", 4)[0], as_parent=True)
    rule = "3 to 63 lower-case letters, digits and single hyphens"
    check_name(resource_id, r"(?=.{3,63}$)[a-z0-9]+(-[a-z0-9]+)*|\$root|\$web", "ContainerOperationFailure", rule)
    return writes.store(cloud.world, resource_id, None, request.body)


@routes.on("PUT", _VAULT_PATH)
def put_vault(cloud: Cloud, request: Request, resource_id: str) -> Response:
    rule = "3 to 24 letters, digits and single hyphens, and start with a letter"
    check_name(resource_id, r"(?=.{3,24}$)[a-zA-Z](-?[a-zA-Z0-9])+", "VaultNameNotValid", rule)
    _check_name_is_free(cloud.world, resource_id, "VaultAlreadyExists")
    return _put(cloud.world, resource_id, request.body, vaultUri=f"https://{name_of(resource_id)}.vault.localhost/")


@routes.on("PUT", _SECRET_PATH)
def put_secret(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """documented: each write makes a new version, and ARM never returns the value. So the world does not hold it."""
    vault = cloud.world.require(parent_id_of(resource_id), as_parent=True)
    check_name(resource_id, r"[a-zA-Z0-9-]{1,127}", "BadRequest", "1 to 127 letters, digits and hyphens")
    uri = f"https://{vault['name']}.vault.localhost/secrets/{name_of(resource_id)}"
    properties = {"attributes": {"enabled": True}, **request.body["properties"]}
    properties.pop("value", None)
    properties |= {"secretUri": uri, "secretUriWithVersion": f"{uri}/{uuid.uuid4().hex}"}
    return writes.store(cloud.world, resource_id, vault.get("location"), {**request.body, "properties": properties})


@routes.on("PUT", _REGISTRY_PATH)
def put_registry(cloud: Cloud, request: Request, resource_id: str) -> Response:
    check_name(resource_id, r"[a-zA-Z0-9]{5,50}", "ResourceNameInvalid", "5 to 50 letters and digits")
    _check_name_is_free(cloud.world, resource_id, "AlreadyInUse")
    login_server = f"{name_of(resource_id).lower()}.registry.localhost"
    return _put(cloud.world, resource_id, request.body, loginServer=login_server)


@routes.on("PUT", _INSIGHTS_PATH)
def put_application_insights(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """assumed, for simplicity: the properties have azure-native's names. ARM's own start with a capital letter."""
    key = str(uuid.uuid4())
    generated = {"appId": str(uuid.uuid4()), "instrumentationKey": key, "connectionString": f"InstrumentationKey={key}"}
    return _put(cloud.world, resource_id, request.body, **generated)


def _put(world: World, resource_id: str, body: Json, **generated: object) -> Response:
    region = writes.require_location(world, resource_id, body)
    return writes.store(world, resource_id, region, body, {"provisioningState": "Succeeded", **generated})


def check_name(resource_id: str, pattern: str, code: str, rule: str) -> None:
    """Raise a 400 unless the resource's name matches. documented: each type's rule. assumed: the codes."""
    name = name_of(resource_id)
    if not re.fullmatch(pattern, name):
        raise ApiError(400, code, f"The name '{name}' is not valid. It must have {rule}.")


def _check_name_is_free(world: World, resource_id: str, code: str) -> None:
    """documented: the name is part of a host name, so it must be unique across all subscriptions."""
    for other in world.of_type(type_of(resource_id)):
        if other["name"].lower() == name_of(resource_id).lower() and other is not world.find(resource_id):
            raise ApiError(409, code, f"The name '{other['name']}' is already taken, by {other['id']}.")
