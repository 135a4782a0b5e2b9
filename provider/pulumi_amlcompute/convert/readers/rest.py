"""Reads a compute in ARM's own form: a request, an answer, or a resource of a template."""

import re
from collections.abc import Iterator
from typing import Any, get_args

from ...model.schema.arguments import Arg
from ...model.schema.cluster import ClusterSpec
from ...model.schema.instance import InstanceSpec
from ...model.values import Values, set_path
from ..builder import Findings, Reading, kind_named
from ..drafts import Deferred, Setting, is_plain
from ..fields import Field

_OWN = "properties.properties"
_WHEN = dict.fromkeys(["timeZone", "startTime", "triggerType"], str)  # azure-ai-ml repeats the type in here.
_PATTERN = {"hours": [int], "minutes": [int], "weekDays": [str], "monthDays": [int]}
_SCHEDULE = {
    **dict.fromkeys(["action", "status", "triggerType", "id", "provisioningStatus"], str),
    "cron": {"expression": str, **_WHEN},
    "recurrence": {"frequency": str, "interval": int, "schedule": _PATTERN, **_WHEN},
}
_SCRIPT = dict.fromkeys(["scriptSource", "scriptData", "scriptArguments", "timeout"], str)
_SHAPES = {"schedules": [_SCHEDULE], "setup_scripts": {"creationScript": _SCRIPT, "startupScript": _SCRIPT}}
_DURATIONS = ("idle_seconds_before_scaledown", "idle_minutes_before_shutdown")
_READ_APART = ("tags", "identity_type", "identity_ids")
_WRONG_IDLE_TIME: Any = {
    ClusterSpec: (
        [f"{_OWN}.idleTimeBeforeShutdown"],
        "scaleSettings.nodeIdleTimeBeforeScaleDown, a duration such as PT120S",
    ),
    InstanceSpec: (
        [f"{_OWN}.scaleSettings.nodeIdleTimeBeforeScaleDown", f"{_OWN}.nodeIdleTimeBeforeScaleDown"],
        "idleTimeBeforeShutdown, a duration such as PT30M",
    ),
}


def _below(parent: str, keys: str) -> list[str]:
    return [f"{parent}.{key}" for key in keys.split()]


_REPORTS = [
    *("type", "location", "apiVersion", "etag", "systemData", "resourceGroup"),
    *_below("identity", "principalId tenantId"),
    *_below("properties", "createdOn modifiedOn computeLocation isAttachedCompute"),
    *_below("properties", "provisioningState provisioningErrors provisioningWarnings"),
    *_below(_OWN, "allocationState allocationStateTransitionTime currentNodeCount targetNodeCount nodeStateCounts"),
    *_below(_OWN, "errors state lastOperation createdBy connectivityEndpoints applications versions osImageMetadata"),
    *_below(_OWN, "updateStatus sshSettings.adminUserName sshSettings.sshPort address ipAddress virtualMachineSize"),
]
_USUAL = {
    **dict.fromkeys(
        _below(_OWN, "isolatedNetwork enableBatchPrivateLink enableOSPatching releaseQuotaOnStop"), "false"
    ),
    **dict.fromkeys(_below(_OWN, "enableSSO enableRootAccess"), "true"),
    f"{_OWN}.applicationSharingPolicy": "shared",
    f"{_OWN}.computeInstanceAuthorizationType": "personal",
}


def looks_like(document: Field) -> bool:
    return document.has("properties") and document["properties"].has("computeType")


def exchanged_in(example: Field) -> Iterator[tuple[Field, Values]]:
    """Yield the body in an example of the REST reference, with the name from its URL: the request, else the answer."""
    answers = (answer["body"] for answer in example["responses"].members().values())
    name = example["parameters.computeName"].text()
    if body := next(filter(None, [example["parameters.parameters"], *answers]), None):
        yield body.as_root(), {"compute_name": name}


def read(body: Field, findings: Findings, named: Values) -> None:
    """`named` has the name and the workspace where they stand outside the body."""
    stated = body["properties.computeType"]
    if not stated.word():
        raise stated.error("is missing, or cannot be worked out. Write the type, such as AmlCompute.")
    kind = kind_named(stated.word())
    if kind is None:
        findings.warn(stated, "the compute is left out, because no resource covers its type.")
        return
    reading = Reading(body, *kind, findings)
    reading.refuse_idle_time(_WRONG_IDLE_TIME)
    for name, value in {**named, "compute_name": named.get("compute_name") or body["name"].text()}.items():
        reading.give(name, value, body["name"])
    body["name"].skip()
    reading.give_workspace_of(body["id"])
    for name, arg in reading.spec.arguments().items():
        if arg.path and name not in _READ_APART and reading.takes(name):
            field = body[arg.path] or body[arg.fallback_path or arg.path]
            reading.give(name, _value(reading, name, arg, field), field)
    reading.give_tags(body["tags"])
    reading.give_identity_type(body["identity.type"])
    _give_identities(reading, body["identity.userAssignedIdentities"])
    _apply_defaults(reading)
    # The other kinds have no argument for it: Azure sets it by their SSH settings.
    reading.pass_over([*_REPORTS, *(["properties.disableLocalAuth"] if body["properties.createdOn"] else [])], _USUAL)
    reading.warn_of_the_rest({})
    reading.finish()


def _value(reading: Reading, name: str, arg: Arg, field: Field) -> Any:
    if not field:
        return None
    annotation = reading.spec.model_fields[name].annotation
    kind = next((kind for kind in (bool, int) if kind in (annotation, *get_args(annotation))), str)
    if name == "description" or arg.secret:
        return field.verbatim()
    raw = field.shaped(_SHAPES.get(name, str if name in _DURATIONS else kind))
    if name in _SHAPES and is_plain(raw):
        _check_what_decoding_drops(reading, name, field)
    if name in _DURATIONS and not is_plain(raw):
        return Setting(kind=int, optional=getattr(raw, "optional", False))  # The argument has another unit.
    if isinstance(raw, Deferred):
        return Setting(kind=object) if name in _SHAPES else raw
    try:
        return arg.decode(raw.upper() if name in _DURATIONS else raw)
    except (ValueError, TypeError, AttributeError, KeyError):
        if not is_plain(raw):
            return Setting(kind=object)
        remedy = "Use a duration such as PT30M" if name in _DURATIONS else "Compare it with ARM's reference"
        raise field.error(f"is incomplete, or not in ARM's form. {remedy}.") from None


def _check_what_decoding_drops(reading: Reading, name: str, field: Field) -> None:
    """The decoders are made for Azure's answers, and pass over what only a person would write."""
    for each in field.items() if name == "schedules" else field.members().values():
        if name == "schedules":
            if each["status"].word() not in ("", "enabled", "disabled"):
                raise each["status"].error("is neither Enabled nor Disabled. Use one of the two.")
            if each["cron"] and each["recurrence"]:
                unused = each["cron" if each["triggerType"].word() == "recurrence" else "recurrence"]
                reading.findings.warn(unused, "is not carried over: a schedule has only one trigger.")
        elif each.is_mapping and each["timeout"] and not re.fullmatch(r"\d+m", each["timeout"].text()):
            reading.findings.warn(each["timeout"], "is not carried over: only whole minutes are, such as 15m.")


def _give_identities(reading: Reading, assigned: Field) -> None:
    if isinstance(assigned.node.value, Deferred):
        reading.give("identity_ids", Setting(kind=object, optional=True), assigned)
    else:
        reading.give("identity_ids", list(assigned.members()) or None, assigned)
    assigned.skip()


def _apply_defaults(reading: Reading) -> None:
    """Fill in what Azure takes for a missing property, where that is not our own default."""
    body, values = reading.source, reading.values
    if "compute_name" not in values:
        reading.give("compute_name", Setting(), body["name"])
    if reading.spec is InstanceSpec and "enable_node_public_ip" not in values:
        status: Values = {}
        for path in _below(_OWN, "state connectivityEndpoints.publicIpAddress connectivityEndpoints.privateIpAddress"):
            set_path(status, path, body[path].node.value if is_plain(body[path].node.value) else None)
        if InstanceSpec.inferred(status).get("enable_node_public_ip") is False:
            reading.give("enable_node_public_ip", False, body)
    if reading.spec is not ClusterSpec:
        return
    if "max_nodes" not in values:
        raise body[f"{_OWN}.scaleSettings.maxNodeCount"].error("is missing, and ARM has no default for it. Add it.")
    for name, default in {"remote_login_port_public_access": "NotSpecified", "disable_local_auth": False}.items():
        if name not in values:
            reading.give(name, default, body)
    if body["properties.createdOn"] and "admin_username" in values and "admin_user_password" not in values:
        password = Setting(secret=True, optional="admin_user_ssh_key" in values)
        reading.give("admin_user_password", password, body[f"{_OWN}.userAccountCredentials"])
