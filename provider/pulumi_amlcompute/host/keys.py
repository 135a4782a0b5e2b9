"""Hidden inputs that pass between a resource's constructor and the host, and are no part of its outputs."""

PREVIEW = "__preview"
HAS_PENDING_DEPENDENCIES = "__follows_creates"
STABLE_OUTPUTS = "__lasting"
"""Set by `check`: the outputs that an update leaves as they are. A preview hands inputs back as outputs."""
