"""The preflight rule for attached compute."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..evaluation import Finding, require, run_rules
from ..facts import Unavailable


@dataclass(frozen=True)
class Attachment:
    resource_id: str
    exists: bool | Unavailable
    has_pending_dependencies: bool


def _resource_exists(case: Attachment) -> Iterator[Finding]:
    if not require(case.exists):
        yield Finding(
            level="warning" if case.has_pending_dependencies else "error",
            rule="resource-missing",
            evidence=f"{case.resource_id} does not exist.",
            fix="Correct resource_id. If this program creates the resource, pass its id.",
        )


def attachment_findings(case: Attachment) -> list[Finding]:
    return run_rules({"what is attached": _resource_exists}, case)
