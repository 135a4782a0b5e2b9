"""The preflight rule for attached compute."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.diagnostics import Diagnostic
from ..evaluation import require, run_rules
from ..facts import Unavailable


@dataclass(frozen=True)
class Attachment:
    resource_id: str
    exists: bool | Unavailable
    has_pending_dependencies: bool


def _resource_exists(case: Attachment) -> Iterator[Diagnostic]:
    if not require(case.exists):
        yield Diagnostic(
            "warning" if case.has_pending_dependencies else "error",
            "resource-missing",
            f"{case.resource_id} does not exist.",
            "Correct resource_id. If this program creates the resource, pass its id.",
        )


def attachment_findings(case: Attachment) -> list[Diagnostic]:
    return run_rules({"what is attached": _resource_exists}, case)
