"""The preflight rule for attached compute."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..evaluation import Finding, judged, need
from ..facts import Unread


@dataclass(frozen=True)
class Attachment:
    resource_id: str
    exists: bool | Unread
    follows_creates: bool


def _resource_exists(case: Attachment) -> Iterator[Finding]:
    if not need(case.exists):
        yield Finding(
            level="warning" if case.follows_creates else "error",
            rule="resource-missing",
            evidence=f"{case.resource_id} does not exist.",
            fix="Correct resource_id. If this program creates the resource, pass its id.",
        )


def attachment_findings(case: Attachment) -> list[Finding]:
    return judged({"what is attached": _resource_exists}, case)
