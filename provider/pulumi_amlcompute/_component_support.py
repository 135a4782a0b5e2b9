"""The internal names that `pulumi_amlcompute_components` may use. They are not public, and can change in any release.

The components import nothing else from inside this package, and import-linter checks that.
"""

# mypy: implicit-reexport
# ruff: noqa: F401
from ._provider import Provider as DynamicProvider
from .host.grants import ExternalGrant, declare_grant
from .host.internals.program import (
    azure_native_invoke_options,
    check_program,
    find_inputs,
    find_options,
    get_monitor,
    is_plugin,
    without_dependencies,
)
from .host.options import apply_when_known, has_pending_dependencies, is_deferred, list_depends_on
from .host.providers import with_azure_provider
from .host.registration import allow_missing_keywords, argument_error, list_argument_problems
from .host.saved_state import once_per_run
from .model import ids
from .model.az_commands import az_grant
from .model.azure import roles as built_in_roles
from .model.azure.network import DOCKER_RANGE, FILE_SHARES_RULE, NetworkRule, network_rules, usable_addresses
from .model.azure.storage import SYSTEM_DATASTORES
from .model.diagnostics import (
    Diagnostic,
    InvalidValue,
    conflicting_arguments,
    invalid_argument,
    missing_argument,
    not_checked,
)
from .model.planning.assignments import role_definition_id
from .model.planning.secrets import redact_secrets
from .model.schema.cluster import ClusterSpec
from .model.schema.instance import InstanceSpec
from .model.schema.role_assignment import check_role, check_scope
from .model.schema.spec import Spec
from .model.values import UNKNOWN
