"""A compute as ARM reports it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from ..owner_tag import OwnerTag
from ..values import Json, get_path

IN_PROGRESS = ("Creating", "Updating", "Deleting")
FAILED = ("Failed", "Canceled")
FAILED_OR_DELETING = (*FAILED, "Deleting")


def parse_timestamp(timestamp: object) -> datetime | None:
    """Read one of Azure's timestamps, which have up to seven fractional digits."""
    match = re.fullmatch(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?", str(timestamp))
    if match is None:
        return None
    seconds, fraction, zone = match.groups()
    offset = "+00:00" if zone in (None, "Z") else zone
    return datetime.fromisoformat(f"{seconds}.{(fraction or ''):0<6.6}{offset}").astimezone(timezone.utc)


def reasons(error: Any) -> Iterator[str]:
    """Yield `code: message` for an ARM error and for every error nested in it."""
    if isinstance(error, list):
        for item in error:
            yield from reasons(item)
    elif isinstance(error, dict):
        if text := ": ".join(str(error[key]) for key in ("code", "message") if error.get(key)):
            yield text
        for key in ("error", "details", "innerError", "innererror"):
            yield from reasons(error.get(key))


def describe_errors(*errors: Any) -> str:
    return " > ".join(dict.fromkeys(reasons(list(errors))))


@dataclass(frozen=True)
class LiveCompute:
    body: Json

    @property
    def name(self) -> str:
        return str(self.body.get("name"))

    @property
    def compute_type(self) -> str:
        return str(get_path(self.body, "properties.computeType"))

    @property
    def provisioning_state(self) -> str:
        return str(get_path(self.body, "properties.provisioningState") or "Unknown")

    @property
    def created_on(self) -> str:
        return str(get_path(self.body, "properties.createdOn") or "")

    @property
    def tags(self) -> dict[str, str]:
        return dict(self.body.get("tags") or {})

    @property
    def owner_tag(self) -> OwnerTag | None:
        return OwnerTag.from_tags(self.tags)

    @property
    def principal_id(self) -> str | None:
        return get_path(self.body, "identity.principalId") or None

    @property
    def failure(self) -> str:
        return describe_errors(get_path(self.body, "properties.provisioningErrors")) or "Azure gives no reason"

    @property
    def notices(self) -> str:
        """Faults in scaling or on nodes, and mere notices. They do not make the compute `Failed`."""
        return describe_errors(get_path(self.body, "properties.properties.errors"))

    @property
    def node_counts(self) -> dict[str, int] | None:
        """Nodes by state (`idle`, `running` and so on), or None where Azure does not say."""
        counts = get_path(self.body, "properties.properties.nodeStateCounts")
        if not isinstance(counts, dict):
            return None
        return {name.removesuffix("NodeCount"): int(count or 0) for name, count in counts.items()}

    def nodes(self, *states: str) -> int:
        return sum((self.node_counts or {}).get(state, 0) for state in states)

    @property
    def instance_state(self) -> str | None:
        """An instance's own state, such as Running or Stopped."""
        state: str | None = get_path(self.body, "properties.properties.state")
        return state

    @property
    def unusable(self) -> bool:
        """Whether an instance was provisioned, and yet cannot be used."""
        return self.instance_state in ("CreateFailed", "SetupFailed", "UserSetupFailed", "Unusable")

    @property
    def machines(self) -> int:
        """The machines that hold quota and an address now."""
        if self.compute_type == "ComputeInstance":
            # A stopped instance keeps its quota, unless it was made to release it.
            return int(
                self.instance_state != "Stopped" or not get_path(self.body, "properties.properties.releaseQuotaOnStop")
            )
        return int(get_path(self.body, "properties.properties.currentNodeCount") or 0)

    @property
    def outputs(self) -> Json:
        """What a resource reports besides its arguments."""
        return {
            "principal_id": self.principal_id,
            "provisioning_state": self.provisioning_state,
            "created_on": self.created_on,
        }


@dataclass(frozen=True)
class LiveWorkspace:
    body: Json

    @property
    def location(self) -> str:
        return str(self.body["location"])

    @property
    def managed_network(self) -> bool:
        return get_path(self.body, "properties.managedNetwork.isolationMode") not in (None, "Disabled")

    @property
    def private_endpoints(self) -> int:
        connections = get_path(self.body, "properties.privateEndpointConnections") or ()
        return max(int(get_path(self.body, "properties.privateLinkCount") or 0), len(connections))
