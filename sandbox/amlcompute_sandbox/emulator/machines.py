"""What clusters and instances have in common: the service's error format, durations, the VM size and the network."""

import re

from .ids import parent_id_of
from .messages import ApiError, Json
from .world import World

_NULL_ERROR_FIELDS = (
    "severity",
    "messageFormat",
    "messageParameters",
    "referenceCode",
    "detailsUri",
    "target",
    "innerError",
    "debugInfo",
    "additionalInfo",
)
_DURATION = re.compile(r"P(?=.)(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")
_MANAGED_SUBNET_ID = (
    "/subscriptions/ffffffff-0000-0000-0000-000000000000/resourceGroups/managed-network"
    "/providers/Microsoft.Network/virtualNetworks/managed/subnets/compute"
)


def user_error(message: str) -> ApiError:
    """Return a 400 UserError. recorded: the compute service has its own error format, with many null fields."""
    error = ApiError(400, "UserError", message)
    body = error.response.body
    body["error"] |= dict.fromkeys(_NULL_ERROR_FIELDS)
    body["error"]["details"] = []
    body["componentName"] = "machinelearningcompute"
    return error


def parse_duration(duration: object) -> int:
    """Return the number of seconds in an ISO 8601 duration, such as PT2M. Raise a UserError for anything else."""
    match = _DURATION.fullmatch(str(duration))
    if match is None:
        raise user_error(f"'{duration}' is not a duration.")
    days, hours, minutes, seconds = map(int, match.groups(default="0"))
    return days * 86400 + hours * 3600 + minutes * 60 + seconds


def normalize_duration(duration: object) -> str:
    """Return a duration in the largest units possible, so that PT120S becomes PT2M.

    assumed, because no recorded response has a duration with 60 seconds or more.
    """
    minutes, seconds = divmod(parse_duration(duration), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    amounts = {"H": hours, "M": minutes, "S": seconds}
    time = "".join(f"{amount}{unit}" for unit, amount in amounts.items() if amount)
    if days and time:
        return f"P{days}DT{time}"
    if days:
        return f"P{days}D"
    return f"PT{time or '0S'}"


def parse_size_and_network(world: World, compute: Json, requested: Json) -> Json:
    """Validate a new compute's VM size and network settings, and return them as Azure stores them.

    Also notes in the record whether the request omitted `enableNodePublicIp`, for `copy_visible_settings`.
    """
    if not requested.get("vmSize"):
        raise user_error("VmSize is required.")
    workspace = world.require(compute["workspace"])["properties"]
    subnet_id = (requested.get("subnet") or {}).get("id")
    has_public_ip = requested.get("enableNodePublicIp") is not False
    if workspace["managedNetwork"]["isolationMode"] != "Disabled":
        if subnet_id:  # documented: the rejection. assumed: its status and code.
            raise user_error("A compute in a workspace with a managed network cannot name a subnet.")
        subnet_id = _MANAGED_SUBNET_ID  # assumed: responses show the managed network's own subnet.
    elif not has_public_ip and not workspace["privateLinkCount"]:  # recorded.
        raise user_error("Provided EnableNodePublicIp 'False' requires workspace private endpoint.")
    elif subnet_id:
        _check_subnet(world, subnet_id, compute["region"])
    compute["publicIpOmitted"] = requested.get("enableNodePublicIp") is None
    return {
        "vmSize": requested["vmSize"].upper(),  # recorded: the size comes back in upper case.
        "subnet": subnet_id and {"id": subnet_id},
        "enableNodePublicIp": has_public_ip,
    }


def _check_subnet(world: World, subnet_id: str, region: str) -> None:
    """documented: each of these rejections. assumed: their status and code."""
    subnet = world.find(subnet_id)
    if subnet is None:
        raise user_error(f"The subnet {subnet_id} was not found.")
    if subnet["properties"].get("delegations"):
        raise user_error(f"The subnet {subnet_id} is delegated to another service.")
    virtual_network = world.require(parent_id_of(subnet_id))
    if virtual_network["location"] != region:
        raise user_error(f"The subnet {subnet_id} is not in {region}.")


def copy_visible_settings(compute: Json) -> Json:
    """Return a copy of a compute's stored settings, from which to build a response.

    recorded: some responses omit `enableNodePublicIp`.
    assumed: for a cluster, they do so exactly when the PUT that created it omitted the property.
    """
    settings = dict(compute["settings"])
    if compute.get("publicIpOmitted"):
        settings.pop("enableNodePublicIp", None)
    return settings
