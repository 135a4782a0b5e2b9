"""Reads the YAML that `az ml compute create` takes, and what `az ml compute list` and `show` print."""

import re
from collections.abc import Callable
from typing import Any

from ...model import ids
from ...model.schema.arguments import seconds_in
from ...model.schema.cluster import ClusterSpec
from ...model.schema.instance import InstanceSpec
from ...model.values import Json, drop_none
from ..builder import Findings, Reading, kind_named
from ..drafts import Setting
from ..fields import Field, is_placeholder

_TYPES = "amlcompute, computeinstance, kubernetes, virtualmachine or synapsespark"
_SCHEMA_TYPES = {
    "amlcompute": "amlcompute",
    "computeinstance": "computeinstance",
    "kubernetescompute": "kubernetes",
    "vmcompute": "virtualmachine",
}
_DEFAULT_SIZE = "Standard_DS3_v2"
_TRIGGER = {
    "type": str,
    "expression": str,
    "frequency": str,
    "interval": int,
    "schedule": {"hours": [int], "minutes": [int], "week_days": [str], "month_days": [int]},
    "time_zone": str,
    "start_time": str,
}
_SCRIPT = {"path": str, "command": str, "timeout_minutes": int}


def _port(field: Field) -> Any:
    if field.word() in ("enabled", "disabled", "notspecified"):
        return field.text()
    is_open = field.flag()
    return Setting() if isinstance(is_open, Setting) else "Enabled" if is_open else "Disabled"


def _minutes(field: Field) -> int:
    try:
        if not field.word().startswith("p"):
            raise ValueError
        return seconds_in(field.text().upper()) // 60
    except ValueError:
        raise field.error("is no duration such as PT30M. Use idle_time_before_shutdown_minutes, in minutes.") from None


def _identities(field: Field) -> list[Any] | None:
    found = []
    for item in field.items():
        found.append((item["resource_id"] if item.is_mapping else item).text())
        for report in ("principal_id", "client_id", "tenant_id") if item.is_mapping else ():
            item[report].skip()
    return [identity for identity in found if identity] or None


def _schedules(field: Field) -> list[Json] | None:
    def one(item: Field) -> Json:
        item["schedule_id"].skip()
        item["provisioning_state"].skip()
        trigger = item["trigger"].shaped(_TRIGGER) or {}
        trigger.pop("type", None)  # The keys beside it say the same.
        if "start_time" in trigger:
            trigger["start_time"] = trigger["start_time"].replace(" ", "T", 1)
        when = {"cron": trigger.pop("expression", None), **trigger.pop("schedule", {}), **trigger}
        if item["state"].word() not in ("", "enabled", "disabled"):
            raise item["state"].error("is neither enabled nor disabled. Use one of the two.")
        enabled = False if item["state"].word() == "disabled" else None
        return drop_none({"action": item["action"].text(), **when, "enabled": enabled})

    return [one(item) for item in field.items()] or None


def _scripts(field: Field) -> Json | None:
    found = {moment: field[f"{moment}_script"].shaped(_SCRIPT) for moment in ("creation", "startup")}
    return {
        moment: {"arguments" if key == "command" else key: value for key, value in script.items()}
        for moment, script in drop_none(found).items()
    } or None


# An argument, how its value is read, and its keys: today's first, then those of the 2021 preview.
_KEYS: list[tuple[str, Callable[[Field], Any], tuple[str, ...]]] = [
    ("compute_name", Field.text, ("name",)),
    ("description", Field.verbatim, ("description",)),
    ("location", Field.text, ("location",)),
    ("vm_size", Field.text, ("size", "vm_size")),
    ("vm_priority", Field.text, ("tier", "priority", "vm_priority")),
    ("min_nodes", Field.number, ("min_instances", "min_nodes")),
    ("max_nodes", Field.number, ("max_instances", "max_nodes")),
    ("idle_seconds_before_scaledown", Field.number, ("idle_time_before_scale_down", "idle_seconds_before_scaledown")),
    ("idle_minutes_before_shutdown", Field.number, ("idle_time_before_shutdown_minutes",)),
    ("idle_minutes_before_shutdown", _minutes, ("idle_time_before_shutdown",)),
    ("enable_node_public_ip", Field.flag, ("enable_node_public_ip",)),
    ("vnet_name", Field.text, ("network_settings.vnet_name", "vnet_name")),
    ("subnet_name", Field.text, ("network_settings.subnet", "subnet")),
    ("remote_login_port_public_access", _port, ("ssh_public_access_enabled", "ssh_public_access")),
    ("admin_username", Field.text, ("ssh_settings.admin_username", "admin_username")),
    ("admin_user_password", Field.verbatim, ("ssh_settings.admin_password", "admin_password")),
    ("admin_user_ssh_key", Field.text, ("ssh_settings.ssh_key_value", "ssh_key_value")),
    ("admin_user_private_key", Field.text, ("ssh_settings.ssh_private_key_file", "ssh_private_key_file")),
    ("ssh_port", Field.number, ("ssh_settings.ssh_port", "ssh_port")),
    ("identity_ids", _identities, ("identity.user_assigned_identities", "user_assigned_identities")),
    ("assigned_user_object_id", Field.text, ("create_on_behalf_of.user_object_id", "user_object_id")),
    ("assigned_user_tenant_id", Field.text, ("create_on_behalf_of.user_tenant_id", "user_tenant_id")),
    ("schedules", _schedules, ("schedules.compute_start_stop",)),
    ("setup_scripts", _scripts, ("setup_scripts",)),
    ("resource_id", Field.text, ("resource_id",)),
    ("namespace", Field.text, ("namespace",)),
]
_WRONG_IDLE_TIME: Any = {
    ClusterSpec: (
        ("idle_time_before_shutdown_minutes", "idle_time_before_shutdown", "idle_minutes_before_shutdown"),
        "idle_time_before_scale_down, in seconds",
    ),
    InstanceSpec: (
        ("idle_time_before_scale_down", "idle_seconds_before_scaledown"),
        "idle_time_before_shutdown_minutes, in minutes",
    ),
}
_REPORTS = (
    *("$schema", "created_on", "provisioning_state", "provisioning_errors", "resourceGroup"),
    *("state", "last_operation", "services", "os_image_metadata", "identity.principal_id", "identity.tenant_id"),
    *("network_settings.public_ip_address", "network_settings.private_ip_address"),
)
_REPORTS_BY_TYPE = {
    "ComputeInstance": ("ssh_settings.admin_username", "ssh_settings.ssh_port"),
    "SynapseSpark": (
        "node_family",
        "node_size",
        "node_count",
        "spark_version",
        "scale_settings",
        "auto_pause_settings",
    ),
}
_USUAL = {
    "enable_sso": "true",
    "enable_root_access": "true",
    "release_quota_on_stop": "false",
    "enable_os_patching": "false",
}


def looks_like(document: Field) -> bool:
    return document.has("type", "compute_type") or (document.has("name") and document.has("$schema", "size"))


def read(document: Field, findings: Findings) -> None:
    named = document["type"] or document["compute_type"]
    schema = re.search(r"(\w+)(?:\.schema)?\.json", document["$schema"].word())
    kind = kind_named(named.word() or _SCHEMA_TYPES.get(schema[1] if schema else "", ""))
    listed = bool(document["id"] or document["provisioning_state"])
    if kind is None and listed:
        findings.warn(named, "the compute is left out, because no resource covers its type.")
        return
    if kind is None:
        cause = f"{str(named.text())[:40]!r} is not a type of compute" if named else "is missing"
        raise (named or document["type"]).error(f"{cause}. Use {_TYPES}.")

    reading = Reading(document, *kind, findings)
    reading.refuse_idle_time(_WRONG_IDLE_TIME)
    for name, value_of, paths in _KEYS:
        for field in filter(None, (document[path] for path in paths if reading.takes(name))):
            reading.give(name, value_of(field), field)
    reading.give_tags(document["tags"])
    reading.give_identity_type(document["identity.type"])
    reading.give_identity_type(document["identity_type"])
    reading.give_workspace_of(document["id"])
    _name_the_subnet(reading)
    _apply_defaults(reading, listed)
    if document["location"] and not reading.takes("location"):
        document["location"].skip()
        if not listed:
            findings.warn(document["location"], "is not carried over: only a cluster can leave its workspace's region.")
    reading.pass_over([*_REPORTS, *(_REPORTS_BY_TYPE.get(reading.compute_type, ()) if listed else ())], _USUAL)
    reading.warn_of_the_rest(_keys_of(reading))
    reading.finish()


def _keys_of(reading: Reading) -> dict[str, str]:
    """Return the keys of this kind of compute, each under its own name and under its argument's."""
    keys = {key: key for key in ("tags", "identity", "ssh_settings", "network_settings")}
    for name, _, paths in reversed([*_KEYS, ("subnet_id", Field.text, ("network_settings.subnet",))]):
        if reading.takes(name):
            keys |= {name: paths[0], **{path: path for path in paths}}
    return keys


def _name_the_subnet(reading: Reading) -> None:
    """`subnet` is an id, or a name in a network, which is an id too or a name in the workspace's resource group."""
    place = reading.source["network_settings.subnet"] or reading.source["subnet"]
    network, subnet = reading.values.get("vnet_name"), reading.values.get("subnet_name")
    if subnet is None or (network and "/" not in network + subnet):
        return
    if network is None and "/" not in subnet and not is_placeholder(subnet):
        raise place.error("is a bare name. Add vnet_name beside it, or give the subnet's ARM id.")
    if network and "/" not in subnet:
        subnet = f"{network.rstrip('/')}/subnets/{subnet}"
    found = ids.try_parse(subnet, ids.SUBNET)
    if network and found and network.rstrip("/").rpartition("/")[2].lower() != found.names[0].lower():
        raise place.error("is in another network than vnet_name says. Correct one of the two.")
    for name in ("vnet_name", "subnet_name"):
        reading.values.pop(name, None)
    reading.give("subnet_id", subnet, place)


def _apply_defaults(reading: Reading, listed: bool) -> None:
    """Fill in what azure-ai-ml sends for a missing key, where that is not what our own default sends."""
    source, values = reading.source, reading.values
    if "compute_name" not in values:
        raise source["name"].error("is missing. Add it.")
    if reading.takes("vm_size") and "vm_size" not in values:
        reading.give("vm_size", _DEFAULT_SIZE, source)
        reading.notes.append("The file names no size. This is the one that `az ml` takes then.")
    if reading.spec is not ClusterSpec:
        return
    if "remote_login_port_public_access" not in values:
        reading.give("remote_login_port_public_access", "NotSpecified", source)
    if values.get("idle_seconds_before_scaledown") == 0 and not listed:
        text = "`az ml` sends no idle time for 0, so a cluster that it made has 120 seconds. The program sets 0."
        reading.findings.warn(source["idle_time_before_scale_down"], text)
    if listed and "admin_username" in values and "admin_user_password" not in values:
        optional = "admin_user_ssh_key" in values
        reading.give("admin_user_password", Setting(secret=True, optional=optional), source["ssh_settings"])
