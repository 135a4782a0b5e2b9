"""Reads the YAML that `az ml compute create` takes, and the output of `az ml compute list` and `show`.

The older keys `priority`, `identity_type`, `user_assigned_identities`, `admin_username`, `admin_password`,
`ssh_key_value`, `vnet_name` and `subnet` are also accepted at the top level of a file.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from ...model import ids
from ...model.schema.arguments import seconds_in
from ...model.schema.cluster import ClusterSpec
from ...model.schema.instance import InstanceSpec
from ...model.values import Json, drop_none
from ..builder import COMPUTE_TYPES, SSH_PORT, Conversion, DraftBuilder, is_from_azure
from ..drafts import ConfigRef
from ..fields import Field
from ..placeholders import config_in_place_of, is_placeholder

# The names of `$schema` files that differ from the type which they describe.
_TYPES_BY_SCHEMA = {"kubernetescompute": "kubernetes", "vmcompute": "virtualmachine"}
_SCHEMA_NAME = re.compile(r"\b(amlcompute|computeinstance|kubernetescompute|vmcompute)(?:\.schema)?\.json")
_TRIGGER_SHAPE = {
    "type": str,
    "expression": str,
    "frequency": str,
    "interval": int,
    "schedule": {"hours": [int], "minutes": [int], "week_days": [str], "month_days": [int]},
    "time_zone": str,
    "start_time": str,
}


def _read_ssh_port(field: Field) -> Any:
    if field.as_keyword() in ("enabled", "disabled", "notspecified"):
        return field.as_text()
    is_open = field.as_bool()
    if isinstance(is_open, ConfigRef):
        return config_in_place_of(is_open)
    return "Enabled" if is_open else "Disabled"


def _read_minutes(field: Field) -> int | ConfigRef:
    if is_placeholder(field.as_text()):
        return config_in_place_of(field.as_text(), int)
    if field.as_keyword().startswith("p"):
        with suppress(ValidationError):
            return seconds_in(field.as_text().upper()) // 60
    raise field.error("This is not a duration such as PT30M.", "For minutes, use idle_time_before_shutdown_minutes.")


def _read_identities(field: Field) -> list[Any] | None:
    return [_read_identity(item) for item in field.items()] or None


def _read_identity(field: Field) -> Any:
    if not field.is_mapping:
        return field.as_text()
    for read_only in ("principal_id", "client_id", "tenant_id"):
        field[read_only].skip()
    if not field["resource_id"]:
        raise field["resource_id"].missing_error("Add the ARM id of the identity.")
    return field["resource_id"].as_text()


def _read_enabled(state: Field) -> Any:
    """Return a schedule's `enabled`, or None for the default."""
    if is_placeholder(state.as_text()):
        return config_in_place_of(state.as_text(), bool)
    if state.as_keyword() not in ("", "enabled", "disabled"):
        raise state.error("This is not a state of a schedule.", "Use enabled or disabled.")
    return False if state.as_keyword() == "disabled" else None


def _read_schedule(field: Field) -> Json:
    field["schedule_id"].skip()
    field["provisioning_state"].skip()
    trigger = field["trigger"].as_shape(_TRIGGER_SHAPE) or {}
    implied_type = "cron" if "expression" in trigger else "recurrence"
    stated_type = trigger.pop("type", implied_type)
    has_time = "expression" in trigger or "frequency" in trigger
    if has_time and stated_type.lower() != implied_type and not is_placeholder(stated_type):
        cause = f"The trigger's other keys belong to a trigger of the type {implied_type}."
        raise field["trigger.type"].error(cause, "Correct the type or the keys.", code="conflicting-keys")
    if "start_time" in trigger:
        trigger["start_time"] = re.sub(r"^(\d{4}-\d\d-\d\d) ", r"\1T", trigger["start_time"])
    cron = trigger.pop("expression", None)
    pattern = trigger.pop("schedule", {})
    enabled = _read_enabled(field["state"])
    return drop_none({"action": field["action"].as_text(), "cron": cron, **pattern, **trigger, "enabled": enabled})


def _read_scripts(field: Field) -> Json | None:
    scripts = {}
    for event in ("creation", "startup"):
        if script := field[f"{event}_script"].as_shape({"path": str, "command": str, "timeout_minutes": int}):
            scripts[event] = {"arguments" if key == "command" else key: value for key, value in script.items()}
    return scripts or None


# Each row has an argument, the function that reads it, and its keys: the current one, then those of the 2021 preview.
_KEYS: list[tuple[str, Callable[[Field], Any], tuple[str, ...]]] = [
    ("compute_name", Field.as_text, ("name",)),
    ("description", Field.as_exact_text, ("description",)),
    ("location", Field.as_text, ("location",)),
    ("vm_size", Field.as_text, ("size", "vm_size")),
    ("vm_priority", Field.as_text, ("tier", "priority", "vm_priority")),
    ("min_nodes", Field.as_int, ("min_instances", "min_nodes")),
    ("max_nodes", Field.as_int, ("max_instances", "max_nodes")),
    ("idle_seconds_before_scaledown", Field.as_int, ("idle_time_before_scale_down", "idle_seconds_before_scaledown")),
    ("idle_minutes_before_shutdown", Field.as_int, ("idle_time_before_shutdown_minutes",)),
    ("idle_minutes_before_shutdown", _read_minutes, ("idle_time_before_shutdown",)),
    ("enable_node_public_ip", Field.as_bool, ("enable_node_public_ip",)),
    ("vnet_name", Field.as_text, ("network_settings.vnet_name", "vnet_name")),
    ("subnet_name", Field.as_text, ("network_settings.subnet", "subnet")),
    (SSH_PORT, _read_ssh_port, ("ssh_public_access_enabled", "ssh_public_access")),
    ("admin_username", Field.as_text, ("ssh_settings.admin_username", "admin_username")),
    ("admin_user_password", Field.as_exact_text, ("ssh_settings.admin_password", "admin_password")),
    ("admin_user_ssh_key", Field.as_text, ("ssh_settings.ssh_key_value", "ssh_key_value")),
    ("admin_user_private_key", Field.as_text, ("ssh_settings.ssh_private_key_file", "ssh_private_key_file")),
    ("ssh_port", Field.as_int, ("ssh_settings.ssh_port", "ssh_port")),
    ("identity_ids", _read_identities, ("identity.user_assigned_identities", "user_assigned_identities")),
    ("assigned_user_object_id", Field.as_text, ("create_on_behalf_of.user_object_id", "user_object_id")),
    ("assigned_user_tenant_id", Field.as_text, ("create_on_behalf_of.user_tenant_id", "user_tenant_id")),
    ("schedules", lambda field: list(map(_read_schedule, field.items())) or None, ("schedules.compute_start_stop",)),
    ("setup_scripts", _read_scripts, ("setup_scripts",)),
    ("enable_sso", Field.as_bool, ("enable_sso",)),
    ("enable_root_access", Field.as_bool, ("enable_root_access",)),
    ("enable_os_patching", Field.as_bool, ("enable_os_patching",)),
    ("release_quota_on_stop", Field.as_bool, ("release_quota_on_stop",)),
    ("resource_id", Field.as_text, ("resource_id",)),
    ("namespace", Field.as_text, ("namespace",)),
]
_RIGHT_KEYS = {
    **{name: paths[0] for name, _, paths in reversed(_KEYS)},
    **dict.fromkeys(["subnet_id", "vnet_resourcegroup_name"], "network_settings.subnet"),
    "identity_type": "identity.type",
    "tags": "tags",
}
_CLUSTER_IDLE_KEYS = ("idle_time_before_scale_down", "idle_seconds_before_scaledown")
_INSTANCE_IDLE_KEYS = ("idle_time_before_shutdown_minutes", "idle_time_before_shutdown", "idle_minutes_before_shutdown")
_READ_ONLY = (
    *("$schema", "created_on", "provisioning_state", "provisioning_errors", "resourceGroup"),
    *("state", "last_operation", "services", "os_image_metadata", "identity.principal_id", "identity.tenant_id"),
    *("network_settings.public_ip_address", "network_settings.private_ip_address"),
)
_SPARK_POOL = ("node_family", "node_size", "node_count", "spark_version", "scale_settings", "auto_pause_settings")
_READ_ONLY_IN_OUTPUT = {
    "ComputeInstance": ("ssh_settings.admin_username", "ssh_settings.ssh_port"),
    "SynapseSpark": _SPARK_POOL,
}


def matches(document: Field) -> bool:
    return document.has("type", "compute_type") or (document.has("name") and document.has("$schema", "size"))


def read(document: Field, conversion: Conversion) -> None:
    # If neither key has a value, the error should name `type`.
    type_field = document["type"] or document["compute_type"] or document["type"]
    schema = _SCHEMA_NAME.search(document["$schema"].as_keyword())
    type_name = type_field.as_keyword() or (schema and _TYPES_BY_SCHEMA.get(schema[1], schema[1]))
    is_output = is_from_azure(document) or bool(document["provisioning_state"])  # Of `list` or `show`.
    if type_name in COMPUTE_TYPES:
        _read_compute(DraftBuilder(document, *COMPUTE_TYPES[type_name], conversion), is_output)
    elif is_output:
        conversion.warn_left_out(type_field, "this provider has no resource for its type", document["name"].as_text())
    else:
        remedy = "Set it to amlcompute, computeinstance, kubernetes, virtualmachine or synapsespark."
        if not type_field:
            raise type_field.missing_error(remedy)
        raise type_field.error(f"{type_field.as_text()[:40]!r} is not a type of compute.", remedy)


def _read_compute(builder: DraftBuilder, is_output: bool) -> None:
    document = builder.source
    if builder.spec is ClusterSpec:
        builder.reject_wrong_idle_time(_INSTANCE_IDLE_KEYS, "idle_time_before_scale_down, in seconds")
    if builder.spec is InstanceSpec:
        builder.reject_wrong_idle_time(_CLUSTER_IDLE_KEYS, "idle_time_before_shutdown_minutes, in minutes")
    for name, read_value, paths in _KEYS:
        for path in paths:
            if builder.accepts(name) and document[path]:
                builder.set(name, read_value(document[path]), document[path])
    builder.set_tags(document["tags"])
    builder.set_identity_type(document["identity.type"])
    builder.set_identity_type(document["identity_type"])
    builder.set_workspace_from_id(document["id"])
    _resolve_subnet(builder)
    _apply_defaults(builder, is_output)
    if document["location"] and not builder.accepts("location") and not is_output:
        builder.conversion.warn_ignored(document["location"], "only a cluster can be outside its workspace's region")
    more_read_only = _READ_ONLY_IN_OUTPUT.get(builder.compute_type, ()) if is_output else ()
    for path in ("location", *_READ_ONLY, *more_read_only):
        document[path].skip()
    builder.report_unread_keys(_RIGHT_KEYS)
    builder.finish()


def _resolve_subnet(builder: DraftBuilder) -> None:
    """In this format `subnet` and `vnet_name` may each be a name or an ARM id. If either is an id, set `subnet_id`."""
    origin = builder.source["network_settings.subnet"] or builder.source["subnet"]
    network = builder.values.get("vnet_name")
    subnet = builder.values.get("subnet_name")
    if subnet is None or (network and "/" not in network + subnet):
        return
    if network is None and "/" not in subnet and not is_placeholder(subnet):
        raise origin.error("A name alone does not identify a subnet.", "Add vnet_name, or give the subnet's ARM id.")
    if network and "/" not in subnet:
        subnet = f"{network.rstrip('/')}/subnets/{subnet}"
    parsed = ids.try_parse(subnet, ids.SUBNET)
    if network and parsed and network.rstrip("/").rpartition("/")[2].lower() != parsed.names[0].lower():
        cause = "This subnet is not in the network that vnet_name names."
        raise origin.error(cause, "Correct one of the two.", code="conflicting-keys")
    builder.values.pop("vnet_name", None)
    del builder.values["subnet_name"]
    builder.set("subnet_id", subnet, origin)


def _apply_defaults(builder: DraftBuilder, is_output: bool) -> None:
    """Set what azure-ai-ml sends for a missing key, where this provider's default differs."""
    if "compute_name" not in builder.values:
        raise builder.source["name"].missing_error()
    if builder.accepts("vm_size") and "vm_size" not in builder.values:
        builder.set_default("vm_size", "Standard_DS3_v2")
        builder.comments.append("The file names no size, so this is the default size of `az ml`.")
    if builder.spec is not ClusterSpec:
        return
    builder.set_default(SSH_PORT, "NotSpecified")
    if is_output:
        builder.require_hidden_password(builder.source["ssh_settings"])
    elif builder.values.get("idle_seconds_before_scaledown") == 0:
        cause = "The program sets 0 seconds, but `az ml` ignores a 0, so a cluster that it created has 120 seconds."
        builder.conversion.warn(builder.source["idle_time_before_scale_down"], cause, code="zero-idle-time")
