"""Computes and workspaces as Azure Resource Manager (ARM) reports them, with ARM's timestamps and errors."""

from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, SkipValidation, ValidationError, ValidationInfo, field_validator

from ..owner_tag import OwnerTag
from ..values import Json
from .responses import InstanceState, ProvisioningState, Record, UnexpectedResponse, at, known_words, parse_as, parsing

IN_PROGRESS = ("Creating", "Updating", "Deleting")
FAILED = ("Failed", "Canceled")
FAILED_OR_DELETING = (*FAILED, "Deleting")
NO_REASON = "Azure gives no reason"


def parse_timestamp(timestamp: object) -> datetime | None:
    """Return one of Azure's timestamps in UTC, or None if the value is not a timestamp."""
    # pydantic would also accept a number, or a date alone.
    if "T" not in str(timestamp):
        return None
    try:
        time: datetime = parse_as(datetime, timestamp)
        return time.replace(tzinfo=time.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError):  # A time can also be before the year 1 in UTC.
        return None


def describe_errors(errors: Any) -> str:
    """Return `code: message` for an ARM error, or a list of them, and for every nested error. Repeats are left out."""
    return " > ".join(dict.fromkeys(_walk_errors(errors)))


def _walk_errors(error: Any) -> Iterator[str]:
    if isinstance(error, list):
        for item in error:
            yield from _walk_errors(item)
    elif isinstance(error, dict):
        if text := ": ".join(str(error[key]) for key in ("code", "message") if error.get(key)):
            yield text
        yield from _walk_errors([error.get(key) for key in ("error", "details", "innerError", "innererror")])


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _key_by_state(counts: Any) -> Json | None:
    if not isinstance(counts, dict):
        return None
    return {name.removesuffix("NodeCount"): count or 0 for name, count in counts.items()}


class _LiveResource(Record):
    """A resource's JSON, with the fields that we use.

    An optional field that is null, empty or in an unexpected form gets its default. So one odd compute cannot hide the
    others in a list, and can still be deleted.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    body: SkipValidation[Json]

    @field_validator("*", mode="wrap")
    @classmethod
    def _fall_back_to_default(cls, value: Any, validate: Callable[[Any], Any], info: ValidationInfo) -> Any:
        try:
            return validate(None if value == "" else value)
        except ValidationError:
            field = cls.model_fields[str(info.field_name)]
            if field.is_required():
                raise
            return field.get_default()


class LiveCompute(_LiveResource):
    """A cluster, an instance or an attached compute, as it is in Azure now."""

    id: str = ""
    name: str = ""
    location: str | None = None
    tags: dict[str, Any] = at("tags", {})
    principal_id: str | None = at("identity.principalId", None)
    compute_type: str = at("properties.computeType", "Unknown")
    provisioning_state: ProvisioningState = at("properties.provisioningState", "Unknown")
    provisioning_errors: Any = at("properties.provisioningErrors", None)
    compute_location: str | None = at("properties.computeLocation", None)
    """The region of the nodes, which can differ from that of the ARM resource."""
    created_on: str = at("properties.createdOn", "")
    runtime_errors: Annotated[list[Any], BeforeValidator(_as_list)] = at("properties.properties.errors", [])
    allocation_state: str | None = at("properties.properties.allocationState", None)
    current_nodes: int | None = at("properties.properties.currentNodeCount", None)
    target_nodes: int | None = at("properties.properties.targetNodeCount", None)
    min_nodes: int = at("properties.properties.scaleSettings.minNodeCount", 0)
    max_nodes: int | None = at("properties.properties.scaleSettings.maxNodeCount", None)
    node_counts: Annotated[dict[str, int] | None, BeforeValidator(_key_by_state)] = at(
        "properties.properties.nodeStateCounts", None
    )
    """The number of nodes in each state (`idle`, `running` and so on), or None if Azure does not report them."""
    instance_state: InstanceState | None = at("properties.properties.state", None)
    """An instance's own state, such as Running or Stopped."""
    last_operation_time: str | None = at("properties.properties.lastOperation.operationTime", None)
    releases_quota_on_stop: bool = at("properties.properties.releaseQuotaOnStop", False)

    def __init__(self, body: Json) -> None:
        super().__init__(**body | {"body": body})

    def require_location(self) -> str:
        """Return the region of the ARM resource, which a PUT must repeat. Raise UnexpectedResponse if there is none."""
        if self.location is None:
            cause = f"Azure returned the compute {self.name!r} without a location, so it cannot be updated."
            raise UnexpectedResponse(cause, "Try again. If that does not help, report this to pulumi-amlcompute.")
        return self.location

    @property
    def owner_tag(self) -> OwnerTag | None:
        return OwnerTag.from_tags(self.tags)

    @property
    def state(self) -> str:
        """A provisioned instance's own state. For any other compute, the provisioning state."""
        if self.provisioning_state == "Succeeded" and self.instance_state:
            return self.instance_state
        return self.provisioning_state

    @property
    def failure(self) -> str:
        """Why provisioning failed."""
        return describe_errors(self.provisioning_errors).rstrip(".") or NO_REASON

    @property
    def notices(self) -> str:
        """Azure's messages about scaling and about single nodes. These do not make the compute `Failed`."""
        return describe_errors(self.runtime_errors)

    def nodes(self, *states: str) -> int:
        """Return the number of nodes that are in any of these states."""
        return sum((self.node_counts or {}).get(state, 0) for state in states)

    @property
    def nodes_awaited_by_jobs(self) -> int:
        """The number of nodes that Azure is adding. Only jobs make a cluster grow beyond its minimum."""
        target = self.target_nodes or 0
        return max(0, target - (self.current_nodes or 0)) if target > self.min_nodes else 0

    @property
    def unusable(self) -> bool:
        """Whether this is an instance that was provisioned but cannot be used."""
        return self.instance_state in ("CreateFailed", "SetupFailed", "UserSetupFailed", "Unusable")

    @property
    def machines(self) -> int:
        """The number of VMs that use quota and an IP address now. A stopped instance normally still does."""
        if self.compute_type == "ComputeInstance":
            return 0 if self.instance_state == "Stopped" and self.releases_quota_on_stop else 1
        return self.current_nodes or 0

    @property
    def outputs(self) -> Json:
        """The outputs that a Pulumi resource has besides its arguments."""
        return {name: getattr(self, name) for name in ("principal_id", "provisioning_state", "created_on")}


class LiveWorkspace(_LiveResource):
    """A workspace as it is in Azure now. A body with no location raises UnexpectedResponse."""

    location: str
    kind: Annotated[str, known_words("Hub", "Project")] = "Default"
    discovery_url: str = at("properties.discoveryUrl", "")
    """Where the addresses of the workspace's own services, such as the run history, are listed."""
    isolation_mode: Annotated[str, known_words("Disabled")] = at("properties.managedNetwork.isolationMode", "Disabled")
    private_link_count: int = at("properties.privateLinkCount", 0)
    private_endpoint_connections: tuple[Any, ...] = at("properties.privateEndpointConnections", ())
    public_network_access: Annotated[str, known_words("Disabled")] = at("properties.publicNetworkAccess", "Enabled")
    v1_legacy_mode: bool = at("properties.v1LegacyMode", False)
    """Whether ARM's calls for the workspace's jobs, schedules and endpoints are turned off."""
    image_build_compute: str | None = at("properties.imageBuildCompute", None)
    """The name of the cluster that builds the images of environments."""

    def __init__(self, body: Json) -> None:
        with parsing("the workspace"):
            super().__init__(**body | {"body": body})

    @property
    def managed_network(self) -> bool:
        """Whether the workspace has a managed virtual network."""
        return self.isolation_mode != "Disabled"

    @property
    def private_endpoints(self) -> int:
        return max(self.private_link_count, len(self.private_endpoint_connections))

    @property
    def is_private(self) -> bool:
        """Whether the workspace's own services are closed to callers outside its network."""
        return self.public_network_access == "Disabled"
