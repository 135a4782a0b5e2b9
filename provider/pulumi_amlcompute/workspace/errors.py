"""The failures that a script may want to tell apart."""

from ..model.diagnostics import AmlComputeError


class NotFound(AmlComputeError, LookupError):
    """The workspace exists, and has no compute of that name."""

    __module__ = "pulumi_amlcompute.workspace"


class BadArgument(AmlComputeError, ValueError):
    """The call is wrong, whatever the workspace holds."""
