"""Checks that the Azure resource behind an attached compute exists."""

from ...model.diagnostics import Diagnostic, Severity, not_checked
from ..evaluation import Unavailable


def check_attachment(resource_id: str, found: object, may_be_created: bool) -> list[Diagnostic]:
    """Check `found`, which is the resource, None if it does not exist, or `Unavailable`.

    `may_be_created` is True if the run first creates a dependency, which may be this resource.
    """
    if isinstance(found, Unavailable):
        return [not_checked("the resource to attach", found.reason, group=found.reason)]
    if found:
        return []
    severity: Severity = "warning" if may_be_created else "error"
    remedy = "Correct resource_id. If this program creates the resource, pass that resource's id output."
    return [Diagnostic(severity, "resource-missing", f"The resource {resource_id} does not exist.", remedy)]
