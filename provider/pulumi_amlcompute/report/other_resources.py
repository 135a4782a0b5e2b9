"""Lists the changes to other providers' resources: which of them lose data, and their old and new values."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..model import ids
from ..model.diagnostics import Diagnostic, not_checked
from ..model.planning.state import name_in_urn
from ..model.values import UNKNOWN, get_path, leaves
from .access import is_role_assignment
from .model import DELETED_BY_OTHER_PROVIDER, DESTRUCTIVE, Field, Finding, OtherChange
from .names import name_resource
from .previews import Preview
from .steps import SECRET, Step, StepState

_DATA_HOLDERS = {
    "compute": "Disk ManagedDisk",
    "containerregistry": "Registry",
    "containerservice": "Registry",
    "core": "ResourceGroup",
    "cosmosdb": "Account DatabaseAccount",
    "databricks": "Workspace",
    "keyvault": "Certificate Key KeyVault ManagedHsm Secret Vault",
    "machinelearning": "ComputeInstance Workspace",
    "machinelearningservices": "Registry Workspace",
    "mssql": "Database Server",
    "operationalinsights": "AnalyticsWorkspace Workspace",
    "resources": "ResourceGroup",
    "sql": "Database Server",
    "storage": "Account BlobContainer Container DataLakeGen2Filesystem FileShare Queue Share StorageAccount Table",
    "synapse": "Workspace",
}
"""The types that hold data, by module, in azure-native and in the classic provider."""
_AZURE_TYPE = re.compile(r"azure(?:-native)?:(?P<module>\w+)(?:/\w+)?:(?P<name>\w+)")
_RISKY_VALUES = {
    "adminUserEnabled": (True,),
    "allowBlobPublicAccess": (True,),
    "allowNestedItemsToBePublic": (True,),
    "allowSharedKeyAccess": (True, None),
    "anonymousPullEnabled": (True,),
    "containerAccessType": ("blob", "container"),
    "defaultAction": ("allow", None),
    "publicAccess": ("blob", "container"),
    "publicNetworkAccess": ("enabled", None),
    "publicNetworkAccessEnabled": (True, None),
}
"""The values that open a resource to the internet or to keys. None is among them where Azure's default is open."""
_FIREWALLS = ("networkAcls", "networkRules", "networkRuleSet")
"""The objects that hold `defaultAction`."""
_SECRET_NAME = re.compile(
    r"passw|passphrase|pwd|secret|token|credential|connection.?string|secure.?value|protected.?settings|custom.?data"
    r"|key(s|\d|.?value|.?data|.?pem)?$",
    re.IGNORECASE,
)
_SECRET_TEXT = re.compile(r"(key|password|pwd|secret|token|\bsig)\s*=|://[^/\s:]*:[^/\s]*@|PRIVATE KEY", re.IGNORECASE)
"""Matches a connection string, a signed URL, a URL with a password, and a private key."""


def list_other_changes(previews: Sequence[Preview]) -> list[OtherChange]:
    """Return what loses data first, then what opens a resource up, and then what is destructive."""

    def rank(change: OtherChange) -> tuple[bool, ...]:
        return change.loses_data, any(each.risky for each in change.fields), change.action in DESTRUCTIVE

    changes = (_describe_step(preview.stack, step) for preview in previews for step in preview.other_steps)
    return sorted(filter(None, changes), key=rank, reverse=True)


def _describe_step(stack: str, step: Step) -> OtherChange | None:
    """Return None if the step changes nothing, or is shown as access."""
    state = step.new_state or step.old_state
    if state is None or step.op == "same":
        return None
    action = "forget" if step.op == "delete" and state.retain_on_delete else step.op
    if is_role_assignment(step) and action in ("create", "replace", "delete"):
        return None
    old = step.old_state if action in ("update", "replace", "delete") else None
    fields = list(_list_fields(step, old, step.new_state)) if step.new_state and step.op != "delete" else []
    return OtherChange(
        stack=stack,
        type=state.type,
        name=name_resource(step.urn),
        action=action,
        fields=sorted((each for each in fields if old or each.risky), key=lambda it: (not it.risky, not it.replaces)),
        drift=step.undoes_drift,
        loses_data=bool(old and action in DESTRUCTIVE and not old.retain_on_delete and _holds_data(old)),
    )


def _holds_data(state: StepState) -> bool:
    match = _AZURE_TYPE.fullmatch(state.type)
    is_instance = get_path(state.inputs, "properties.computeType") == "ComputeInstance"
    return bool(match and (is_instance or match["name"] in _DATA_HOLDERS.get(match["module"], "").split()))


def _list_fields(step: Step, old: StepState | None, new: StepState) -> Iterator[Field]:
    is_new = old is None
    old = old or StepState(type=new.type)
    is_secret_type = bool(_SECRET_NAME.search(new.type.rpartition(":")[2]))
    for name in {**old.spelled_inputs, **new.spelled_inputs}:
        if name.startswith("__"):
            continue
        sides = (each.get(name.lower()) for each in (old.inputs, new.inputs, old.outputs))
        for path, before, after in _compare(name, *sides, is_secret=is_secret_type):
            yield Field(
                name=path,
                old=before,
                new=after,
                replaces=path in step.replace_reasons or name in step.replace_reasons,
                drift=step.undoes_drift,
                risky=_is_open(path, after)
                and (is_new or not _is_open(path, before) or _allows_listing(before, after)),
            )


def _allows_listing(before: Any, after: Any) -> bool:
    """A container whose blobs were public by their names can now be listed too."""
    return (str(before).lower(), str(after).lower()) == ("blob", "container")


def _is_open(path: str, value: Any) -> bool:
    return (value.lower() if isinstance(value, str) else value) in _RISKY_VALUES.get(path.rpartition(".")[2], ())


def list_hidden_openings(step: Step) -> list[str]:
    """Return the paths of the values that may open the resource, but are secret or not known yet."""

    def find(path: str, old: Any, new: Any) -> Iterator[str]:
        name = path.rpartition(".")[2]
        was_open = step.old_state is not None and _is_open(path, old)
        if new in (UNKNOWN, SECRET) and (name in _RISKY_VALUES or name in objects) and not was_open:
            yield path
        for member, value in _list_children(new).items():
            yield from find(path + member, _list_children(old).get(member), value)

    state = step.new_state
    if state is None or step.op not in ("create", "update", "replace"):
        return []
    # A key vault has all its settings in `properties`.
    objects = (*_FIREWALLS, "properties") if _holds_data(state) else _FIREWALLS
    old_inputs = step.old_state.inputs if step.old_state else {}
    return [
        path
        for name in state.spelled_inputs
        for path in find(name, old_inputs.get(name.lower()), state.inputs.get(name.lower()))
    ]


def _compare(path: str, old: Any, new: Any, output: Any, *, is_secret: bool) -> Iterator[tuple[str, Any, Any]]:
    """Yield the path and the two values of each scalar that differs. `output` is what the state has at that path."""
    if old == new:
        return
    if SECRET in (old, new, output) or _may_be_secret(path, [old, new], is_secret):
        yield path, None if old is None else SECRET, None if new is None else SECRET
        return
    members = [_list_children(each) for each in (old, new, output)]
    if not members[0] and not members[1]:
        before, after = (repr(each) if each is UNKNOWN else each for each in (old, new))
        yield path, before, after
    # Settings and environment variables are often pairs of a name and a value.
    is_secret_pair = any(_SECRET_NAME.search(str(each.get(".name"))) for each in members)
    for step in members[0] | members[1]:
        old_member, new_member, output_member = (each.get(step) for each in members)
        new_member = UNKNOWN if new is UNKNOWN else new_member
        is_value = is_secret_pair and step == ".value"
        yield from _compare(path + step, old_member, new_member, output_member, is_secret=is_value)


def _may_be_secret(path: str, sides: list[Any], is_secret: bool) -> bool:
    """Judge two values that Pulumi does not mark as secret."""
    if all(isinstance(each, bool | None) for each in sides):
        return False  # A switch such as allowSharedKeyAccess is no secret, whatever its name.
    # The items of a list can move, so one that is secret on one side may be anywhere on the other.
    has_secret_item = any(isinstance(each, list) and SECRET in leaves(each) for each in sides)
    has_secret_text = any(isinstance(each, str) and _SECRET_TEXT.search(each) for each in sides)
    return is_secret or has_secret_item or has_secret_text or bool(_SECRET_NAME.search(path))


def _list_children(value: Any) -> dict[str, Any]:
    """Return the members of a mapping or a list, each under what it adds to a path."""
    if isinstance(value, list):
        return {f"[{index}]": item for index, item in enumerate(value)}
    return {f".{key}": item for key, item in value.items()} if isinstance(value, dict) else {}


def check_other_providers(previews: Sequence[Preview]) -> Iterator[Finding]:
    """Yield an error for each compute that a program goes on using while a resource of another provider deletes it.

    Pulumi does not know that the two resources are one compute. They may be in different stacks.
    """
    declared = [each for preview in previews for each in preview.resources if each.new and each.compute_spec]
    in_use = {each.new_id for each in declared}.union(*(preview.read_ids for preview in previews))
    for preview in previews:
        for step in preview.other_steps:
            old = step.old_state
            if step.op not in ("delete", "replace") or old is None or old.retain_on_delete:
                continue
            compute = ids.try_parse(old.id, ids.COMPUTE)
            if compute is None:
                continue
            name = name_in_urn(step.urn)
            what = f"whether the program still uses the compute that {name!r} deletes"
            if compute.canonical in in_use:
                yield Finding(_describe_conflict(compute, name, old.type), preview.stack, compute.name)
            elif None in in_use:
                yield Finding(not_checked(what, "the id of a compute is secret or not known yet"), preview.stack)
            elif any(each.omits_unchanged for each in previews):
                yield Finding(not_checked(what, "the preview was made without --show-sames"), preview.stack)


def _describe_conflict(compute: ids.ArmId, name: str, resource_type: str) -> Diagnostic:
    cause = (
        f"The program uses the compute {compute.name!r}, but `pulumi up` would delete it, because it deletes the "
        f"resource {name!r} ({resource_type}), which has the same id."
    )
    remedy = f"First remove {name!r} from state with `pulumi state delete`, which changes nothing in Azure."
    return Diagnostic("error", DELETED_BY_OTHER_PROVIDER, cause, remedy)
