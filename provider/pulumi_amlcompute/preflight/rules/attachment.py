"""Checks that the Azure resource behind an attached compute exists."""

from collections.abc import Iterator
from dataclasses import dataclass

from ...model.diagnostics import Diagnostic, Severity
from ..evaluation import require, run_rules
from ..facts import Unavailable


@dataclass(frozen=True)
class Attachment:
    """A resource that is about to be attached to a workspace."""

    resource_id: str
    exists: bool | Unavailable
    has_pending_dependencies: bool
    """True if the run creates a dependency first, which may be this resource."""


def _check_resource_exists(attachment: Attachment) -> Iterator[Diagnostic]:
    if not require(attachment.exists):
        cause = f"The resource {attachment.resource_id} does not exist."
        remedy = "Correct resource_id. If this program creates the resource, pass that resource's id output."
        severity: Severity = "warning" if attachment.has_pending_dependencies else "error"
        yield Diagnostic(severity, "resource-missing", cause, remedy)


def check_attachment(attachment: Attachment) -> list[Diagnostic]:
    return run_rules({"the resource to attach": [_check_resource_exists]}, attachment)
