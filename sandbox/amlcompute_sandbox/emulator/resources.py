"""Routes for the resources that computes depend on: identities, networks, storage accounts and attachable services.

Identities and the network resources that the components create can be written. The others can only be read.
"""

import uuid
from ipaddress import IPv4Network

from .cloud import Cloud
from .ids import parent_id_of, resource_group_id_of
from .messages import GROUP_PATH, SUBSCRIPTION_PATH, ApiError, Json, Request, Response, Routes
from .seed import TENANT
from .world import World

routes = Routes()

_WRITABLE_TYPES = (
    r"Microsoft\.ManagedIdentity/userAssignedIdentities",
    r"Microsoft\.Network/networkSecurityGroups",
    r"Microsoft\.Network/natGateways",
    r"Microsoft\.Network/publicIPAddresses",
    r"Microsoft\.Network/virtualNetworks/[^/]+/subnets",
)
_READ_ONLY_TYPES = (
    r"Microsoft\.Network/virtualNetworks",
    r"Microsoft\.Network/routeTables",
    r"Microsoft\.Network/privateEndpoints",
    r"Microsoft\.Storage/storageAccounts",
)
_ATTACHABLE_TYPES = (
    r"Microsoft\.ContainerService/managedClusters",
    r"Microsoft\.Compute/virtualMachines",
    r"Microsoft\.Kubernetes/connectedClusters",
    r"Microsoft\.Synapse/workspaces/[^/]+/bigDataPools",
    r"Microsoft\.Databricks/workspaces",
    r"Microsoft\.HDInsight/clusters",
    r"Microsoft\.DataLakeAnalytics/accounts",
)
_REFERENCE_PROPERTIES = ("subnet", "networkSecurityGroup", "natGateway", "routeTable")


def _resource_path(*type_patterns: str) -> str:
    """Return the route's path for a single resource of any of these types."""
    return rf"(?P<resource_id>{GROUP_PATH}/providers/(?:{'|'.join(type_patterns)})/[^/]+)"


def _referenced_ids(properties: Json) -> list[str]:
    """Return the lower-case IDs of the network resources to which these properties refer."""
    references = [properties.get(key) for key in _REFERENCE_PROPERTIES]
    references += properties.get("publicIpAddresses", ())
    return [reference["id"].lower() for reference in references if reference]


def _computes_using(world: World, resource_id: str) -> list[Json]:
    key = resource_id.lower()
    return [compute for compute in world.computes.values() if key in _referenced_ids(compute["settings"])]


@routes.on("GET", _resource_path(*_WRITABLE_TYPES, *_READ_ONLY_TYPES, *_ATTACHABLE_TYPES))
def get_resource(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """assumed: a subnet lists each compute node in it as one of its IP configurations."""
    resource = cloud.world.require(resource_id)
    node_configurations = [
        {"id": f"{compute['id']}/nodes/{index}"}
        for compute in _computes_using(cloud.world, resource_id)
        for index in range(len(compute["nodes"]))
    ]
    if not node_configurations:
        return Response(200, resource)
    properties = dict(resource["properties"])
    properties["ipConfigurations"] = properties.get("ipConfigurations", []) + node_configurations
    return Response(200, {**resource, "properties": properties})


@routes.on("GET", rf"{SUBSCRIPTION_PATH}/providers/Microsoft\.Storage/storageAccounts")
def list_storage_accounts(cloud: Cloud, request: Request, subscription: str) -> Response:
    """documented: the list has each account's full body, including its firewall rules."""
    accounts = cloud.world.of_type("Microsoft.Storage/storageAccounts", under=f"/subscriptions/{subscription}")
    return cloud.paginate(request, accounts)


@routes.on("PUT", _resource_path(*_WRITABLE_TYPES))
def put_resource(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """assumed: the write completes at once. In Azure, a network resource takes a few seconds."""
    world = cloud.world
    body = request.body
    world.require(resource_group_id_of(resource_id))
    existing = world.find(resource_id)
    resource_type = resource_id.split("/")[-2].lower()
    is_identity = resource_type == "userassignedidentities"

    properties = dict(body.get("properties") or {})
    _check_references(world, properties)
    if resource_type == "subnets":
        _check_subnet_range(world, resource_id, properties)
    if resource_type == "networksecuritygroups":
        _check_security_rules(properties)

    generated = _generate_properties(world, resource_type)
    if existing:
        generated = {key: existing["properties"].get(key, value) for key, value in generated.items()}
    if not is_identity:  # documented.
        properties["provisioningState"] = "Succeeded"
    resource = world.add(resource_id, body.get("location"), **properties, **generated)
    resource.update({key: body[key] for key in ("tags", "sku") if key in body})
    if is_identity:
        resource["createdAt"] = existing.get("createdAt", 0) if existing else cloud.clock()
    return Response(200 if existing else 201, resource)


def _generate_properties(world: World, resource_type: str) -> Json:
    """Return the properties whose values Azure chooses when it creates a resource of this type."""
    if resource_type == "userassignedidentities":
        return {"principalId": str(uuid.uuid4()), "clientId": str(uuid.uuid4()), "tenantId": TENANT}
    if resource_type == "publicipaddresses":
        return {"ipAddress": f"198.51.100.{len(world.resources) % 256}"}
    return {}


def _check_references(world: World, properties: Json) -> None:
    """documented: every resource that the properties refer to must exist."""
    for referenced_id in _referenced_ids(properties):
        if not world.find(referenced_id):
            raise ApiError(400, "InvalidResourceReference", f"The resource {referenced_id} was not found.")


def _check_subnet_range(world: World, subnet_id: str, properties: Json) -> None:
    """documented: a subnet must lie inside its virtual network's address space, and overlap no other subnet."""
    virtual_network = world.require(parent_id_of(subnet_id), as_parent=True)
    prefix = IPv4Network(properties["addressPrefix"])
    address_space = virtual_network["properties"]["addressSpace"]["addressPrefixes"]
    if not any(prefix.subnet_of(IPv4Network(network_prefix)) for network_prefix in address_space):
        raise ApiError(400, "NetcfgSubnetRangeOutsideVnet", f"{prefix} is outside the virtual network's range.")
    for other in world.of_type("Microsoft.Network/virtualNetworks/subnets", under=virtual_network["id"]):
        if other["id"].lower() == subnet_id.lower():
            continue
        if prefix.overlaps(IPv4Network(other["properties"]["addressPrefix"])):
            raise ApiError(400, "NetcfgSubnetRangesOverlap", f"{prefix} overlaps the subnet {other['name']}.")


def _check_security_rules(properties: Json) -> None:
    """documented: the rules of one direction must have different priorities."""
    rules = [rule["properties"] for rule in properties.get("securityRules", ())]
    distinct_priorities = {(rule["direction"], rule["priority"]) for rule in rules}
    if len(distinct_priorities) < len(rules):
        raise ApiError(400, "SecurityRuleConflict", "Two rules have the same priority and direction.")


@routes.on("DELETE", _resource_path(*_WRITABLE_TYPES))
def delete_resource(cloud: Cloud, request: Request, resource_id: str) -> Response:
    """Delete an identity or a network resource.

    documented: a network resource that is in use cannot be deleted. An identity can, and its role assignments remain.
    """
    world = cloud.world
    key = resource_id.lower()
    dependents = [resource for resource in world.resources.values() if key in _referenced_ids(resource["properties"])]
    dependents += _computes_using(world, resource_id)
    if dependents:
        code = "InUseSubnetCannotBeDeleted" if "/subnets/" in key else "InUseResourceCannotBeDeleted"
        raise ApiError(400, code, f"{resource_id} is in use by {dependents[0]['id']}.")
    deleted = world.resources.pop(key, None)
    return Response(200 if deleted else 204)
