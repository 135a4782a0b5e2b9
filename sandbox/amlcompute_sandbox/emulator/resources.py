"""Routes for resource groups, identities, attachable services, and the resources that the emulator does not model."""

import uuid

from . import writes
from .cloud import Cloud
from .ids import resource_group_id_of, subscription_of
from .messages import GROUP_PATH, Request, Response, Routes
from .seed import TENANT
from .world import UNMODELLED_TYPE
from .writes import resource_path

routes = Routes()

_GROUP_PATH = rf"(?P<resource_id>{GROUP_PATH})"
_IDENTITY_PATH = resource_path(r"Microsoft\.ManagedIdentity/userAssignedIdentities")
_ATTACHABLE_PATH = resource_path(
    r"Microsoft\.ContainerService/managedClusters",
    r"Microsoft\.Compute/virtualMachines",
    r"Microsoft\.Kubernetes/connectedClusters",
    r"Microsoft\.Synapse/workspaces/[^/]+/bigDataPools",
    r"Microsoft\.Databricks/workspaces",
    r"Microsoft\.HDInsight/clusters",
    r"Microsoft\.DataLakeAnalytics/accounts",
)
_UNMODELLED_PATH = r"/unmodelled(?P<resource_id>/.+)"
"""This path is the sandbox's own. Under ARM's path, a type that is not modelled still gets a 501."""


@routes.on("GET", _GROUP_PATH)
@routes.on("GET", _IDENTITY_PATH)
@routes.on("GET", _ATTACHABLE_PATH)
@routes.on("GET", _UNMODELLED_PATH)
def get_resource(cloud: Cloud, request: Request, resource_id: str) -> Response:
    return Response(200, cloud.world.require(resource_id))


@routes.on("GET", "/subscriptions")
def list_subscriptions(cloud: Cloud, request: Request) -> Response:
    """documented: the form of the list. assumed: the login sees every subscription that holds something."""
    found = sorted({subscription_of(key) for key in cloud.world.resources if key.startswith("/subscriptions/")})
    items = [{"id": f"/subscriptions/{each}", "subscriptionId": each, "state": "Enabled"} for each in found]
    return cloud.paginate(request, items)


@routes.on("DELETE", _GROUP_PATH)
@routes.on("DELETE", _IDENTITY_PATH)
@routes.on("DELETE", _UNMODELLED_PATH)
def delete_resource(cloud: Cloud, request: Request, resource_id: str) -> Response:
    return writes.delete(cloud.world, resource_id)


@routes.on("PUT", _GROUP_PATH)
def put_resource_group(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """assumed: every subscription and every region exists."""
    region = writes.require_location(cloud.world, resource_id, request.body)
    return writes.store(cloud.world, resource_id, region, request.body, {"provisioningState": "Succeeded"})


@routes.on("PUT", _IDENTITY_PATH)
def put_identity(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """documented: an identity has no provisioning state."""
    region = writes.require_location(cloud.world, resource_id, request.body)
    existing = cloud.world.find(resource_id)
    generated = {"principalId": str(uuid.uuid4()), "clientId": str(uuid.uuid4()), "tenantId": TENANT}
    response = writes.store(cloud.world, resource_id, region, request.body, generated)
    response.body["createdAt"] = existing.get("createdAt", 0) if existing else cloud.clock()
    return response


@routes.on("PUT", _UNMODELLED_PATH)
def put_unmodelled(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """Note that a resource exists, so that it can be a role's scope and is deleted with its resource group."""
    if "/resourcegroups/" in resource_id.lower():
        cloud.world.require(resource_group_id_of(resource_id))
    # A derived ID can equal that of a resource that the emulator does hold, which must stay as it is.
    if existing := cloud.world.find(resource_id):
        return Response(200, existing)
    resource = cloud.world.add(resource_id, request.body.get("location"))
    # With a type of its own, the resource is in no list of the routes that expect its real properties.
    resource["type"] = UNMODELLED_TYPE
    return Response(201, resource)
