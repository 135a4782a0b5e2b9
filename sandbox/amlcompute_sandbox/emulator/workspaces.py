"""Routes for workspaces, their datastores, and a subscription's resource providers."""

import uuid

from . import workspace_defaults, writes
from .cloud import Cloud
from .ids import parent_id_of
from .messages import GROUP_PATH, ML, SUBSCRIPTION_PATH, WORKSPACE_PATH, ApiError, Json, Request, Response, Routes
from .seed import TENANT
from .services import check_name
from .world import World

routes = Routes()

_DATASTORE_PATH = writes.resource_path(rf"{ML}/workspaces/[^/]+/datastores")
_REQUIRED_DEPENDENCIES = ("storageAccount", "keyVault")
_OPTIONAL_DEPENDENCIES = ("applicationInsights", "containerRegistry")


def _render_workspace(workspace: Json, request: Request) -> Json:
    """recorded: a workspace has a `discoveryUrl`, from which clients find the run history."""
    properties = {**workspace["properties"], "discoveryUrl": f"{request.origin}/discovery"}
    return {**workspace, "properties": properties}


@routes.on("GET", WORKSPACE_PATH)
def get_workspace(cloud: Cloud, request: Request, workspace_id: str) -> Response:
    workspace = cloud.world.require(workspace_id)
    return Response(200, _render_workspace(workspace, request))


@routes.on("PUT", WORKSPACE_PATH)
def put_workspace(cloud: Cloud, request: Request, workspace_id: str) -> Response:
    """Create or update a workspace. recorded: the default values."""
    world = cloud.world
    body = {"kind": "Default", "sku": {"name": "Basic", "tier": "Basic"}, **request.body}
    region = writes.require_location(world, workspace_id, body)
    rule = "3 to 33 letters, digits, hyphens and underscores"
    check_name(workspace_id, r"[a-zA-Z0-9][a-zA-Z0-9_-]{2,32}", "ValidationError", rule)
    properties = {"publicNetworkAccess": "Enabled", **body.get("properties", {})}
    # A client may send back the URL that it read, which holds only for the emulator's present port.
    properties.pop("discoveryUrl", None)
    if workspace_defaults.is_project(body):
        properties |= workspace_defaults.shared_with_projects(_require_hub(world, properties)["properties"])
    properties["managedNetwork"] = {"isolationMode": "Disabled", **properties.get("managedNetwork", {})}
    existing = world.find(workspace_id)
    _check_dependencies(world, properties, existing)
    body["properties"] = properties
    # assumed: a workspace that asks for no identity gets a system identity. A report from 2020 shows a rejection.
    body.setdefault("identity", {"type": "SystemAssigned"})
    generated = {
        "provisioningState": "Succeeded",
        "workspaceId": str(uuid.uuid4()),
        "tenantId": TENANT,
        "privateLinkCount": 0,
    }
    response = writes.store(world, workspace_id, region, body, generated)
    workspace = response.body
    workspace_defaults.add_system_datastores(world, workspace)
    workspace_defaults.grant_storage_access(world, workspace)
    was_provisioned = existing is not None and workspace_defaults.managed_network_status(existing) == "Active"
    workspace_defaults.plan_managed_network(world, workspace, was_provisioned)
    workspace_defaults.update_projects(world, workspace)
    return Response(response.status, _render_workspace(workspace, request))


def _require_hub(world: World, properties: Json) -> Json:
    """documented: a project belongs to a hub. assumed: the code."""
    hub = world.find(properties.get("hubResourceId"))
    if hub is None or hub.get("kind", "").lower() != "hub":
        raise ApiError(400, "ValidationError", "A project's hubResourceId must be the ID of a workspace of kind Hub.")
    return hub


def _check_dependencies(world: World, properties: Json, existing: Json | None) -> None:
    """documented: each of these rejections. assumed: their code.

    recorded: Application Insights can be left out, although other reports show Azure rejecting that.
    """
    for key in (*_REQUIRED_DEPENDENCIES, *_OPTIONAL_DEPENDENCIES):
        dependency_id = properties.get(key)
        if not dependency_id and key in _REQUIRED_DEPENDENCIES:
            raise ApiError(400, "ValidationError", f"Missing dependent resources in workspace json: {key}.")
        if dependency_id and not world.find(dependency_id):
            raise ApiError(400, "ValidationError", f"The workspace's {key}, {dependency_id}, was not found.")
    account = world.require(properties["storageAccount"])
    if account["properties"].get("isHnsEnabled"):
        raise ApiError(400, "ValidationError", "Cannot use storage with HNS enabled.")
    if existing and existing["properties"]["storageAccount"].lower() != account["id"].lower():
        raise ApiError(400, "ValidationError", "The storage account of a workspace cannot be changed.")


@routes.on("DELETE", WORKSPACE_PATH)
def delete_workspace(cloud: Cloud, request: Request, workspace_id: str) -> Response:
    """documented: the computes are deleted too, and the storage account keeps its data. Soft delete is not modelled."""
    if workspace := cloud.world.find(workspace_id):  # assumed: the grant that Azure made goes too.
        writes.delete(cloud.world, workspace_defaults.storage_grant_id(workspace))
    return writes.delete(cloud.world, workspace_id)


@routes.on("GET", _DATASTORE_PATH)
def get_datastore(cloud: Cloud, request: Request, resource_id: str) -> Response:
    return Response(200, cloud.world.require(resource_id))


@routes.on("PUT", _DATASTORE_PATH)
def put_datastore(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """documented: the secret is never returned, and a name has no hyphens.

    assumed: the longest name, and that Azure does not check that the data exists.
    """
    cloud.world.require(parent_id_of(resource_id), as_parent=True)
    check_name(resource_id, r"[a-zA-Z0-9_]{1,255}", "UserError", "1 to 255 letters, digits and underscores")
    body = request.body
    body["properties"]["credentials"].pop("secrets", None)
    return writes.store(cloud.world, resource_id, None, body, {"isDefault": False})


@routes.on("DELETE", _DATASTORE_PATH)
def delete_datastore(cloud: Cloud, request: Request, resource_id: str) -> Response:
    return writes.delete(cloud.world, resource_id)


@routes.on("GET", f"{SUBSCRIPTION_PATH}/providers/{ML}/workspaces")
def list_workspaces(cloud: Cloud, request: Request, subscription: str) -> Response:
    """List a subscription's workspaces (documented)."""
    workspaces = cloud.world.of_type(f"{ML}/workspaces", under=f"/subscriptions/{subscription}")
    return cloud.paginate(request, [_render_workspace(workspace, request) for workspace in workspaces])


@routes.on("GET", f"(?P<group_id>{GROUP_PATH})/providers/{ML}/workspaces")
def list_workspaces_in_group(cloud: Cloud, request: Request, group_id: str) -> Response:
    """List a resource group's workspaces (documented)."""
    cloud.world.require(group_id)
    workspaces = cloud.world.of_type(f"{ML}/workspaces", under=group_id)
    return cloud.paginate(request, [_render_workspace(workspace, request) for workspace in workspaces])


@routes.on("GET", f"{WORKSPACE_PATH}/datastores")
def list_datastores(cloud: Cloud, request: Request, workspace_id: str) -> Response:
    """documented: a datastore shows the type of its credential. Only `listSecrets` returns the secret itself."""
    cloud.world.require(workspace_id, as_parent=True)
    datastores = cloud.world.of_type(f"{ML}/workspaces/datastores", under=workspace_id)
    return cloud.paginate(request, datastores)


@routes.on("GET", f"{SUBSCRIPTION_PATH}/providers")
def list_resource_providers(cloud: Cloud, request: Request, subscription: str) -> Response:
    """Return an empty list. Terraform requests this every time it starts, and needs no entries."""
    return Response(200, {"value": []})
