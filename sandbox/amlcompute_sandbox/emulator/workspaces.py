"""Read-only routes for workspaces, their datastores, and a subscription's resource providers."""

from .cloud import Cloud
from .messages import ML, SUBSCRIPTION_PATH, WORKSPACE_PATH, Json, Request, Response, Routes

routes = Routes()


def _render_workspace(workspace: Json, request: Request) -> Json:
    """recorded: a workspace has a `discoveryUrl`, from which clients find the run history."""
    properties = {**workspace["properties"], "discoveryUrl": f"{request.origin}/discovery"}
    return {**workspace, "properties": properties}


@routes.on("GET", WORKSPACE_PATH)
def get_workspace(cloud: Cloud, request: Request, workspace_id: str) -> Response:
    workspace = cloud.world.require(workspace_id)
    return Response(200, _render_workspace(workspace, request))


@routes.on("GET", f"{SUBSCRIPTION_PATH}/providers/{ML}/workspaces")
def list_workspaces(cloud: Cloud, request: Request, subscription: str) -> Response:
    """List a subscription's workspaces (documented)."""
    workspaces = cloud.world.of_type(f"{ML}/workspaces", under=f"/subscriptions/{subscription}")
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
