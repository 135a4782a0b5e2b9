"""Hidden inputs that pass between a resource's constructor and the provider. They never appear in its outputs."""

PREVIEW = "__preview"
"""Set by the constructor during a preview, because the engine does not tell a dynamic provider."""

HAS_PENDING_DEPENDENCIES = "__follows_creates"
"""Set by the constructor if the preview creates something that the resource depends on."""

STABLE_OUTPUTS = "__lasting"
"""Set by `check`: the outputs that an update leaves unchanged.

In a preview Pulumi echoes the inputs as outputs, so the program can read this.
"""

DECLARED_WORKSPACE = "__declared_workspace"
"""Set by the constructor during a preview: what the program says about the workspace. `check` does not return it."""

REFUSAL_FILE = "__refusal_file"
"""Set by the constructor during a preview: the file that the provider creates if it refuses the step. Not stored."""

RESPELLED_NAMES = "__respelled"
"""Set for a program in another language: the names that messages show in camel case. It is not stored."""

IGNORED_ARGUMENTS = "__ignored"
"""Set by the constructor: the arguments in `ignore_changes`, whose old values the engine keeps. It is not stored."""

SAVED_OUTPUTS = "__saved"
"""Set by the constructor: the resource's outputs in state, without secrets, as JSON. It is not stored."""

OTHER_MANAGERS = "__other_managers"
"""Set by the constructor: the computes that the stack's state holds under other providers. It is not stored."""

STACK_MARK = "__stack_mark"
"""Set by the constructor: what tells this stack from another of the same name. Only the owner tag stores it."""

PROTECT = "__protect"
"""Set by the constructor if the resource or a parent has the option `protect`. It is not stored."""

PROVIDER_SUBSCRIPTION = "__provider_subscription"
"""Set by the constructor if the arguments name no subscription, and an explicit provider does. It is not stored."""

SAVED_LIMITS = "__saved_limits"
"""Set by the constructor of a WorkspaceQuota: the limits in the whole stack's state. It is not stored."""

USER_ROLES = "__user_roles"
"""Set by the constructor of an instance: the roles that the program may grant to its user. It is not stored."""
