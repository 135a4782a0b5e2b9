"""The client's errors that a script may want to catch separately."""

from ..model.diagnostics import AmlComputeError


class NotFound(AmlComputeError, LookupError):
    """The workspace exists, but has no compute of that name."""

    __module__ = "pulumi_amlcompute.workspace"
    default_code = "compute-not-found"


class BadArgument(AmlComputeError, ValueError):
    """An argument of the call is invalid, whatever the workspace contains."""

    default_code = "invalid-argument"
