"""A job, as the run history reports it."""

import re
from collections.abc import Mapping

from ..values import Json
from .record import Record

_ENDED = ("completed", "failed", "canceled")
ACTIVE_STATUSES = (
    *("NotStarted", "Unapproved", "Queued", "Provisioning", "Preparing", "Starting", "Running", "NotResponding"),
    *("Pausing", "Paused", "Finalizing", "CancelRequested", "Unknown"),
)
# Clients record a repository's address as git has it, and jobs note signed links to their outputs.
_CREDENTIAL_IN_URL = re.compile(r"(?<=://)[^/\s\"]+(?=@)|(?<=[?&]sig=)[^&\s\"]+")
_CONTAINER_AT_ACCOUNT = ("abfs://", "abfss://", "wasb://", "wasbs://")


def _without_secrets(labels: Json | None) -> dict[str, str | None]:
    def mask(found: re.Match[str]) -> str:
        return found[0] if found.string.endswith(_CONTAINER_AT_ACCOUNT, 0, found.start()) else "[secret]"

    return {
        key: None if value is None else _CREDENTIAL_IN_URL.sub(mask, str(value))
        for key, value in dict(labels or {}).items()
    }


def _carries(held: Mapping[str, str | None], wanted: Mapping[str, str | None]) -> bool:
    return all(key in held and (value is None or held[key] == str(value)) for key, value in wanted.items())


class Run(Record):
    id: str
    status: str
    type: str | None
    display_name: str | None
    created_on: str | None
    tags: dict[str, str | None]
    properties: dict[str, str | None]

    @staticmethod
    def from_history(body: Json) -> "Run":
        return Run(
            id=body["runId"],
            status=body.get("status") or "Unknown",
            type=body.get("runType"),
            display_name=body.get("displayName"),
            created_on=body.get("createdUtc"),
            tags=_without_secrets(body.get("tags")),
            properties=_without_secrets(body.get("properties")),
        )

    @property
    def active(self) -> bool:
        return self.status.lower() not in _ENDED

    def matches(
        self, status: str | None, kind: str | None, tags: Mapping[str, str | None], properties: Mapping[str, str | None]
    ) -> bool:
        """None asks for any status, type or value. Letter case counts only in tags and properties."""
        pairs = ((status, self.status), (kind, self.type or ""))
        same = all(wanted is None or str(wanted).lower() == held.lower() for wanted, held in pairs)
        return same and _carries(self.tags, tags) and _carries(self.properties, properties)
