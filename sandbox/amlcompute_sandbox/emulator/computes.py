"""Routes that create, read, update, delete, start, stop and resize computes, and report those operations."""

import copy

from . import clusters, instances, policy
from .capacity import provisioning_error, sizes_for_resize
from .cloud import OPERATION_SIGNATURE, Cloud
from .compute_records import new_record, overwrite_record, render_compute
from .compute_versions import accepted_body, visible_body
from .ids import subscription_of
from .machines import user_error
from .messages import REGION_PATH, WORKSPACE_PATH, ApiError, Json, Request, Response, Routes, not_modelled
from .workspace_defaults import provision_managed_network

routes = Routes()

COMPUTE_PATH = rf"{WORKSPACE_PATH}/computes/(?P<name>[^/]+)"
_POWER_STATE_DURING = {"start": "Starting", "stop": "Stopping", "restart": "Restarting"}
_FIRST_VERSION_WITH_RESIZE = "2023-08-01-preview"
_INJECTED_FAILURE = {
    "code": "InternalServerError",
    "message": "The operation failed.",
    "details": [{"code": "RequestDisallowedByPolicy", "message": "A policy denies the load balancer."}],
}


def require_compute(cloud: Cloud, workspace_id: str, name: str) -> Json:
    """Return a compute's record. Raise a 404 if the compute or its workspace does not exist."""
    if compute := _find_compute(cloud, workspace_id, name):
        return compute
    error = ApiError(404, code="", message="")
    error.response.body = None  # recorded: the 404 for a missing compute has no body.
    raise error


def _find_compute(cloud: Cloud, workspace_id: str, name: str) -> Json | None:
    cloud.world.require(workspace_id, as_parent=True)
    return cloud.world.computes.get(f"{workspace_id}/computes/{name}".lower())


def _require_modifiable_instance(cloud: Cloud, workspace_id: str, name: str) -> Json:
    compute = require_compute(cloud, workspace_id, name)
    if compute["type"] != "ComputeInstance":  # assumed.
        raise user_error(f"This action is not supported for {compute['type']}.")
    _check_modifiable(compute)
    return compute


def _check_modifiable(compute: Json) -> None:
    if "pending" in compute:  # assumed.
        raise ApiError(409, "Conflict", f"Another operation is under way on {compute['name']}.")
    if compute["state"] == "Failed":  # documented.
        raise user_error(f"The compute {compute['name']} is Failed. Delete it first.")


def _injected_error(request: Request) -> Json | None:
    return _INJECTED_FAILURE if request.fault == "fail-later" else None


@routes.on("GET", COMPUTE_PATH)
def get_compute(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    compute = require_compute(cloud, workspace_id, name)
    return Response(200, visible_body(request, render_compute(compute)))


@routes.on("GET", f"{WORKSPACE_PATH}/computes")
def list_computes(cloud: Cloud, request: Request, workspace_id: str) -> Response:
    cloud.world.require(workspace_id, as_parent=True)
    prefix = f"{workspace_id.lower()}/"
    computes = [compute for key, compute in cloud.world.computes.items() if key.startswith(prefix)]
    # Paginate first, so that a workspace with hundreds of computes renders only one page of them.
    response = cloud.paginate(request, computes)
    response.body["value"] = [visible_body(request, render_compute(compute)) for compute in response.body["value"]]
    return response


@routes.on("PUT", COMPUTE_PATH)
def put_compute(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """recorded: the response is 201 with the state Creating, even if the compute already exists."""
    now = cloud.clock()
    existing = _find_compute(cloud, workspace_id, name)
    policy.enforce(cloud.world, request.path, request.body)
    if existing:
        effect = "update"
        compute = _overwritten_record(cloud, request, existing)
        error = None
    else:
        effect = "create"
        workspace = cloud.world.require(workspace_id)
        _check_workspace_supports(workspace, request.body)
        compute, error = new_record(cloud.world, workspace, name, accepted_body(request), now)
        provision_managed_network(workspace)
    compute["state"] = "Creating"
    compute["modified"] = now
    cloud.world.computes[compute["id"].lower()] = compute
    headers = cloud.start_operation(request, compute, effect, error or _injected_error(request))
    return Response(201, render_compute(compute, is_write_response=True), headers)


def _check_workspace_supports(workspace: Json, body: Json) -> None:
    """documented: what a compute cannot have in its workspace. assumed: that Azure refuses it, and with which code."""
    properties = body.get("properties") or {}
    subnet_id = ((properties.get("properties") or {}).get("subnet") or {}).get("id")
    kind = workspace.get("kind", "Default")
    if kind.lower() in ("hub", "project") and (properties.get("computeType") == "AmlCompute" or subnet_id):
        raise user_error(f"A workspace of the kind {kind} supports neither clusters nor your own virtual network.")
    if subnet_id and subscription_of(subnet_id) != subscription_of(workspace["id"]):
        raise user_error(f"The subnet {subnet_id} is not in the workspace's subscription.")


def _overwritten_record(cloud: Cloud, request: Request, existing: Json) -> Json:
    """Return the record that a PUT to an existing compute leaves behind."""
    _check_modifiable(existing)
    # Change a copy, so that a PUT that is rejected halfway changes nothing.
    updated = copy.deepcopy(existing)
    overwrite_record(cloud.world, updated, request.body)
    if request.fault in ("ignore", "fail-later"):
        return existing
    return updated


@routes.on("PATCH", COMPUTE_PATH)
def patch_compute(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """recorded: the response is 202 with the state Updating, although the API specification lists only 200."""
    compute = require_compute(cloud, workspace_id, name)
    if compute["type"] != "AmlCompute" or set(request.body) != {"properties"}:
        raise not_modelled("a PATCH of anything but a cluster's scale settings")
    # assumed: Azure Policy evaluates the whole cluster. No modelled field is among those that a PATCH changes.
    policy.enforce(cloud.world, compute["id"], render_compute(compute))
    _check_modifiable(compute)
    requested = request.body["properties"].get("properties") or {}
    compute["settings"]["scaleSettings"] = clusters.parse_scale_settings(requested)
    compute["state"] = "Updating"
    compute["modified"] = cloud.clock()
    headers = cloud.start_operation(request, compute, "update")
    return Response(202, render_compute(compute, is_write_response=True), headers)


@routes.on("DELETE", COMPUTE_PATH)
def delete_compute(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """Delete or detach a compute.

    recorded: a compute can be deleted while it is still being created.
    assumed: it can be deleted while jobs are running, and `underlyingResourceAction` defaults to Delete.
    """
    compute = _find_compute(cloud, workspace_id, name)
    if compute is None:
        return Response(204)  # documented.
    compute["state"] = "Deleting"
    action = request.query.get("underlyingResourceAction", "Delete")
    headers = cloud.start_operation(request, compute, action, _injected_error(request))
    return Response(202, None, headers)


@routes.on("GET", f"{COMPUTE_PATH}/listNodes")
@routes.on("POST", f"{COMPUTE_PATH}/listNodes")
def list_nodes(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """documented: the action is a POST, and Microsoft's client reads its nextLink by GET. assumed: a POST works too."""
    if request.method == "GET" and "$skip" not in request.query:
        raise not_modelled("a GET of the first page of nodes")
    compute = require_compute(cloud, workspace_id, name)
    if compute["type"] != "AmlCompute":  # documented.
        raise user_error(f"ComputeListNodes with computeType {compute['type']} is not supported.")
    public_address = "192.0.2.3" if compute["settings"]["enableNodePublicIp"] else None
    nodes = [
        {
            "nodeId": f"tvmps_{index}_d",
            "port": 50000 + index,
            "publicIpAddress": public_address,
            "privateIpAddress": f"10.0.0.{4 + index}",
            **node,
        }
        for index, node in enumerate(compute["nodes"])
    ]
    return cloud.paginate(request, nodes, key="nodes", computeType="AmlCompute")


@routes.on("POST", f"{COMPUTE_PATH}/(?P<action>start|stop|restart)")
def change_power_state(cloud: Cloud, request: Request, workspace_id: str, name: str, action: str) -> Response:
    """Start, stop or restart an instance.

    recorded: the provisioning state stays Succeeded.
    assumed: only a stopped instance can be started, and a stopped instance cannot be stopped or restarted.
    """
    compute = _require_modifiable_instance(cloud, workspace_id, name)
    is_stopped = compute["power"] == "Stopped"
    is_allowed = is_stopped if action == "start" else not is_stopped
    if not is_allowed:
        raise ApiError(409, "Conflict", f"Cannot {action} an instance that is {compute['power']}.")
    compute["power"] = _POWER_STATE_DURING[action]
    compute["lastAction"] = {"name": action.capitalize(), "time": cloud.clock()}
    compute["nodes"] = [] if action == "stop" else [{"nodeState": "idle"}]
    headers = cloud.start_operation(request, compute, action)
    return Response(202, None, headers)


@routes.on("POST", f"{COMPUTE_PATH}/updateIdleShutdownSetting")
def update_idle_shutdown(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """documented: this action exists only in API version 2021-07-01 and in the preview versions."""
    version = request.query["api-version"]
    if version != "2021-07-01" and not version.endswith("-preview"):
        raise ApiError(400, "InvalidApiVersionParameter", f"The action does not exist in {version}.")
    compute = _require_modifiable_instance(cloud, workspace_id, name)
    idle_time = instances.parse_idle_time(request.body.get("idleTimeBeforeShutdown"))
    if request.fault != "ignore":
        compute["settings"]["idleTimeBeforeShutdown"] = idle_time
    return Response(200)


@routes.on("POST", f"{COMPUTE_PATH}/updateSchedules")
def update_schedules(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """documented: this action exists only in API version 2021-03-01-preview. assumed: it replaces all schedules."""
    if request.query["api-version"] != "2021-03-01-preview":
        raise ApiError(400, "InvalidApiVersionParameter", "The action does not exist in this version.")
    compute = _require_modifiable_instance(cloud, workspace_id, name)
    schedules = instances.parse_schedules(request.body)
    if request.fault != "ignore":
        compute["settings"]["schedules"] = schedules
    return Response(200)


def _require_preview_version(request: Request, first: str) -> None:
    version = request.query["api-version"]
    if version < first or not version.endswith("-preview"):
        raise ApiError(400, "InvalidApiVersionParameter", f"The action does not exist in {version}.")


@routes.on("POST", f"{COMPUTE_PATH}/enableSso")
def enable_single_sign_on(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """documented only by the request that azure-ai-ml sends. assumed: it takes effect at once, for any caller."""
    _require_preview_version(request, "2024-04-01-preview")
    compute = _require_modifiable_instance(cloud, workspace_id, name)
    if request.fault != "ignore":
        compute["settings"]["enableSSO"] = request.body["enableSSO"]
    return Response(200)


@routes.on("POST", f"{COMPUTE_PATH}/getAllowedVmSizesForResize")
def list_sizes_for_resize(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """documented: this action exists only in preview versions, and answers in the form of the region's sizes."""
    _require_preview_version(request, _FIRST_VERSION_WITH_RESIZE)
    return Response(200, {"value": sizes_for_resize(cloud.world, require_compute(cloud, workspace_id, name))})


@routes.on("POST", f"{COMPUTE_PATH}/resize")
def resize_instance(cloud: Cloud, request: Request, workspace_id: str, name: str) -> Response:
    """Give an instance another size.

    documented: the action exists only in preview versions, its response is 202 with a Location header, and an
    instance has the state Resizing.
    assumed: it may be running or stopped, its jobs end, and too little quota fails the operation.
    """
    _require_preview_version(request, _FIRST_VERSION_WITH_RESIZE)
    compute = _require_modifiable_instance(cloud, workspace_id, name)
    size = request.body["targetVMSize"].upper()
    if size not in [each["name"].upper() for each in sizes_for_resize(cloud.world, compute)]:
        raise user_error(f"The instance cannot be resized to {size}.")
    resized = {**compute, "settings": {**compute["settings"], "vmSize": size}}
    error = provisioning_error(cloud.world, resized, min_nodes=1) or _injected_error(request)
    status_url = cloud.start_operation(request, compute, "resize", error)["azure-asyncoperation"]
    outcome = compute if request.fault == "ignore" else resized
    compute["pending"] |= {"power": compute["power"], "vmSize": outcome["settings"]["vmSize"]}
    compute["power"] = "Resizing"
    compute["lastAction"] = {"name": "Resize", "time": cloud.clock()}
    compute["nodes"] = [{"nodeState": "idle"} for _ in compute["nodes"]]
    result_url = status_url.replace("/computeOperationsStatus/", "/computeOperationResults/")
    return Response(202, None, {"location": result_url, **cloud.retry_after_header()})


@routes.on("POST", f"{WORKSPACE_PATH}/checkComputeNameAvailability")
def check_name_availability(cloud: Cloud, request: Request, workspace_id: str) -> Response:
    """documented only by the request that azureml-core sends and the fields that it reads."""
    region = cloud.world.require(workspace_id, as_parent=True)["location"]
    if instances.name_is_taken(cloud.world, request.body["Name"], region):
        return Response(200, {"nameAvailable": False, "reason": "AlreadyExists", "message": "The name is in use."})
    return Response(200, {"nameAvailable": True})


@routes.on("GET", f"{REGION_PATH}/computeOperationsStatus/(?P<name>[^/]+)")
def get_operation_status(cloud: Cloud, request: Request, subscription: str, region: str, name: str) -> Response:
    """Report an asynchronous operation's status.

    recorded: the response is 200 even for a failure, whose code is always BadRequest. The body has neither the
    operation's ID nor the resource.
    """
    operation = cloud.world.operations.get(name)
    if operation is None or request.query.get("s") != OPERATION_SIGNATURE:
        return Response(404)
    if operation["due"] > cloud.clock():
        return Response(200, {"status": "InProgress"}, cloud.retry_after_header())
    if error := operation["error"]:
        return Response(200, {"status": "Failed", "error": {"code": "BadRequest", "message": error["message"]}})
    return Response(200, {"status": "Succeeded", "percentComplete": 100.0})


@routes.on("GET", f"{REGION_PATH}/computeOperationResults/(?P<name>[^/]+)")
def get_operation_result(cloud: Cloud, request: Request, subscription: str, region: str, name: str) -> Response:
    """documented for all of ARM: a Location URL answers 202 until the operation ends. assumed: its path."""
    operation = cloud.world.operations.get(name)
    if operation is None:
        return Response(404)
    if operation["due"] > cloud.clock():
        return Response(202, None, cloud.retry_after_header())
    if error := operation["error"]:
        raise user_error(error["message"])
    return Response(200)
