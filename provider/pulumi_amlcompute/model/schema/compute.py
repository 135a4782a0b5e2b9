"""The arguments that several kinds of resource share: the workspace, the identity, the tags and the subnet."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator

from .. import ids
from ..azure.responses import parse_as
from ..diagnostics import Diagnostic, InvalidValue, conflicting_arguments, missing_argument
from ..owner_tag import OWNER_TAG_NAME
from ..values import UNKNOWN, Json, Values, is_known
from .arguments import Arg, Change, argument, decode_text, decode_word, id_of, ignore_case
from .spec import Spec
from .validators import NONE_IF_EMPTY, OptionalText, matching, one_of

WORKSPACE_PARTS = ("subscription_id", "resource_group_name", "workspace_name")
SUBNET_PARTS = ("vnet_resourcegroup_name", "vnet_name", "subnet_name")
PROPERTIES = "properties.properties"
"""The path in ARM's body of the properties that depend on the compute's type."""
MAX_TAGS = 49  # ARM allows 50, and one is the owner tag.
BOTH_IDENTITY_TYPES = "SystemAssigned,UserAssigned"
_IDENTITY_TYPES = ("SystemAssigned", "UserAssigned", BOTH_IDENTITY_TYPES)


def has_system_identity(values: Values) -> bool:
    """Return whether a compute with these values is known to have a system-assigned identity."""
    return "SystemAssigned" in str(values.get("identity_type"))


def _id_segment(id_name: str, doc: str, **details: Any) -> Any:
    """Declare an argument that gives one segment of the id argument `id_name`."""
    bare_name = matching(ids.SEGMENT, "Give the name alone, not an ARM id.")
    return argument(Change.FIXED, doc, bare_name, normalize=ignore_case, part_of=id_name, **details)


class WorkspaceResourceSpec(Spec):
    """A resource in a workspace. The program identifies the workspace by its id or by its names."""

    workspace_id: Annotated[str | None, id_of(ids.WORKSPACE)] = argument(
        Change.FIXED,
        "The workspace's ARM id. Give either this, or `resource_group_name` with `workspace_name`.",
        normalize=ignore_case,
        filled_in=True,
        other_names=("workspace", "machine_learning_workspace_id"),
    )
    resource_group_name: str | None = _id_segment(
        "workspace_id", "The workspace's resource group.", filled_in=True, other_names=("resource_group",)
    )
    workspace_name: str | None = _id_segment("workspace_id", "The workspace's name.", filled_in=True)
    subscription_id: str | None = _id_segment(
        "workspace_id", "The subscription of `workspace_name`.", default_doc="the login's subscription", filled_in=True
    )

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        yield from _check_id_or_names(values, "workspace", WORKSPACE_PARTS, required=True)

    @classmethod
    def complete(cls, values: Values) -> Values:
        """If the workspace is given by its names, the caller must have filled in `subscription_id`."""
        values = super().complete(values)
        if "workspace_id" not in values:
            values["workspace_id"] = _build_id(ids.WORKSPACE, *(values[part] for part in WORKSPACE_PARTS))
        return {**cls.segments(values), **values}

    @classmethod
    def segments(cls, values: Values) -> Values:
        """Return the values of the arguments that are segments of an id, taken from that id."""
        return _split_id(values.get("workspace_id"), WORKSPACE_PARTS)


def _find_tag_problems(tags: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy of each problem."""
    if len(tags) > MAX_TAGS:
        yield f"There are {len(tags)} tags.", f"Keep at most {MAX_TAGS}: Azure allows 50, and one is the owner tag."
    seen: set[str] = set()
    for name, value in tags.items():
        if name.lower() == OWNER_TAG_NAME:
            yield f"The tag {name!r} is reserved for recording which stack owns the compute.", "Remove that tag."
        elif not re.fullmatch(r"[^<>%&\\?/]{1,512}", name):
            yield f"The tag name {name!r} is not valid.", "Use 1 to 512 characters, and none of <>%&\\?/ in a name."
        elif name.lower() in seen:
            yield f"The tag {name!r} is given twice, because Azure ignores the case of tag names.", "Keep one."
        if len(value) > 256:
            yield f"The value of the tag {name!r} has {len(value)} characters.", "Shorten it to 256 characters."
        seen.add(name.lower())


def _check_tags(tags: dict[str, str]) -> dict[str, str]:
    if problems := list(_find_tag_problems(tags)):
        causes, remedies = zip(*problems, strict=True)
        raise InvalidValue(" ".join(causes), " ".join(dict.fromkeys(remedies)))
    return tags


def _decode_tags(value: object) -> Json | None:
    tags = parse_as(Json, value)
    return {name: text for name, text in tags.items() if name.lower() != OWNER_TAG_NAME} or None


def _decode_identity_ids(value: object) -> list[str] | None:
    return [str(ids.try_parse(text, ids.IDENTITY) or text) for text in parse_as(Json | list[str], value)] or None


def name_argument(pattern: str, rule: str) -> Any:
    """Declare `compute_name`. Each kind of compute has its own pattern, which `rule` puts into words."""
    return argument(
        Change.FIXED,
        f"The compute's name in Azure, which jobs refer to: {rule}.",
        matching(pattern, f"Use {rule}. If compute_name is omitted, the Pulumi resource's name is used."),
        default=...,  # The constructor supplies the default, so a spec always gets a value.
        normalize=ignore_case,
        default_doc="the Pulumi resource's name",
        other_names=("name", "cluster_name"),
    )


def size_argument(change: Change, more_doc: str = "", **details: Any) -> Any:
    """Declare `vm_size`, which changes in one way for a cluster and in another for an instance."""
    return argument(
        change,
        f"The virtual machine size, such as `Standard_D8ds_v5`. {more_doc}".strip(),
        matching(r"[A-Za-z]\w*(-\w+)*", "Use the name of a VM size, such as Standard_D8ds_v5."),
        default=...,
        path=f"{PROPERTIES}.vmSize",
        normalize=ignore_case,
        other_names=("size", "virtual_machine_size", "instance_type"),
        **details,
    )


class ComputeSpec(WorkspaceResourceSpec):
    """A compute of any kind."""

    compute_types: ClassVar[tuple[str, ...]]
    """The values of ARM's `computeType` that this kind covers."""
    delete_action: ClassVar[str] = "Delete"
    """The `underlyingResourceAction` that a DELETE request sends."""
    supports_put_update: ClassVar[bool] = False
    """Whether a second PUT is known to update the compute. If not, its owner tag is never rewritten either."""
    can_be_recreated: ClassVar[bool] = True
    """Whether a compute that has failed may be replaced automatically. False if it holds someone's files."""
    preserved_paths: ClassVar[tuple[str, ...]] = ()
    """Writable properties that have no argument. A second PUT must send their live values back."""

    identity_type: Annotated[str | None, one_of(*_IDENTITY_TYPES)] = argument(
        Change.IN_PLACE,
        "The type of the compute's managed identity.",
        path="identity.type",
        decode=decode_word(*_IDENTITY_TYPES, not_set="None"),
        default_doc="no identity, or `UserAssigned` if `identity_ids` is given",
        other_names=("identity",),
    )
    identity_ids: list[Annotated[str, id_of(ids.IDENTITY)]] | None = argument(
        Change.IN_PLACE,
        "The ARM ids of the compute's user-assigned identities.",
        AfterValidator(lambda identities: list({identity.lower(): identity for identity in identities}.values())),
        NONE_IF_EMPTY,
        path="identity.userAssignedIdentities",
        normalize=lambda identities: set(map(ignore_case, identities)),
        encode=lambda identities: {identity: {} for identity in identities},
        decode=_decode_identity_ids,
        other_names=("identity_id", "user_assigned_identities"),
    )
    tags: Annotated[dict[str, str] | None, AfterValidator(_check_tags), NONE_IF_EMPTY] = argument(
        Change.IN_PLACE,
        f"At most {MAX_TAGS} Azure tags. Tags that the program never declared are left alone.",
        path="tags",
        normalize=lambda tags: {name.lower(): value for name, value in tags.items()},
        decode=_decode_tags,
    )
    description: OptionalText = argument(
        Change.IN_PLACE,
        "Text that describes the compute.",
        path="properties.description",
        decode=decode_text,
        overridable=True,
    )
    adopt: bool = argument(
        Change.NEVER,
        "Whether to start managing an existing compute of this name, if there is one.",
        default=False,
        normalize=lambda _: None,
    )

    @classmethod
    @cache
    def arguments(cls) -> dict[str, Arg]:
        """Return the declarations, in which each update that this kind cannot make is refused."""
        arguments = dict(super().arguments())
        for name, arg in arguments.items():
            if arg.change is Change.IN_PLACE and not arg.action and not cls.supports_put_update:
                arguments[name] = replace(arg, change=Change.REFUSED)
        return arguments

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        names = ("identity_type", "identity_ids")
        identity_type = values.get("identity_type")
        if identity_type in ("UserAssigned", BOTH_IDENTITY_TYPES) and not values.get("identity_ids"):
            yield missing_argument(names, f"The type {identity_type} needs at least one identity.", "Add identity_ids.")
        if identity_type == "SystemAssigned" and values.get("identity_ids") not in (None, UNKNOWN):
            cause = "The type SystemAssigned allows no user-assigned identities."
            remedy = f"Remove one of the two arguments. If the compute has both kinds, use {BOTH_IDENTITY_TYPES!r}."
            yield conflicting_arguments(names, cause, remedy)

    @classmethod
    def complete(cls, values: Values) -> Values:
        values = super().complete(values)
        if "identity_ids" in values:
            values.setdefault("identity_type", UNKNOWN if values["identity_ids"] is UNKNOWN else "UserAssigned")
        return values

    @classmethod
    def compute_type(cls, values: Values) -> str:
        """Return ARM's `computeType` for a compute with these values."""
        return cls.compute_types[0]

    @classmethod
    def implied(cls, values: Values) -> Json:
        """Return the properties that a create sends unless an argument gives them, by their paths."""
        return {}

    @classmethod
    def inferred(cls, body: Json) -> Values:
        """Return the argument values that can be deduced from an ARM response that does not state them."""
        return {}


class VirtualMachineSpec(ComputeSpec):
    """A compute whose virtual machines Azure ML creates: a cluster or an instance."""

    vm_size: str = size_argument(Change.FIXED)
    subnet_id: Annotated[str | None, id_of(ids.SUBNET)] = argument(
        Change.FIXED,
        "The ARM id of the subnet in which the virtual machines run.",
        path=f"{PROPERTIES}.subnet.id",
        normalize=ignore_case,
        other_names=("subnet", "subnet_resource_id", "network_settings"),
    )
    vnet_name: str | None = _id_segment("subnet_id", "The virtual network's name, as an alternative to `subnet_id`.")
    subnet_name: str | None = _id_segment("subnet_id", "The name of the subnet in `vnet_name`.")
    vnet_resourcegroup_name: str | None = _id_segment(
        "subnet_id", "The resource group of `vnet_name`.", default_doc="the workspace's resource group"
    )
    enable_node_public_ip: bool = argument(
        Change.FIXED,
        "Whether the virtual machines get public IP addresses.",
        default=True,
        path=f"{PROPERTIES}.enableNodePublicIp",
        other_names=("node_public_ip_enabled",),
    )

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        yield from _check_id_or_names(values, "subnet", SUBNET_PARTS, required=False)

    @classmethod
    def complete(cls, values: Values) -> Values:
        values = super().complete(values)
        if "subnet_id" not in values and {"vnet_name", "subnet_name"} <= values.keys():
            values.setdefault("vnet_resourcegroup_name", values["resource_group_name"])
            values["subnet_id"] = _build_id(ids.SUBNET, *(values[part] for part in ("subscription_id", *SUBNET_PARTS)))
        return values

    @classmethod
    def segments(cls, values: Values) -> Values:
        return {**super().segments(values), **_split_id(values.get("subnet_id"), SUBNET_PARTS)}


def _check_id_or_names(values: Values, noun: str, parts: tuple[str, ...], required: bool) -> Iterator[Diagnostic]:
    """Check that a workspace or subnet is given either by its id or by its names. The first part is optional."""
    id_name = f"{noun}_id"
    given = [part for part in parts if part in values]
    missing = [part for part in parts[1:] if part not in values]
    remedy = f"Give either {id_name}, or {' with '.join(parts[1:])}."
    if id_name in values and given:
        # An unknown value may yet turn out to be None.
        if is_known(values[id_name]) and any(is_known(values[part]) for part in given):
            yield conflicting_arguments([id_name, *given], f"The {noun} is given both by id and by name.", remedy)
    elif given and missing:
        yield missing_argument(missing, f"The {noun} cannot be found from {' and '.join(given)} alone.", remedy)
    elif required and id_name not in values and not given:
        yield missing_argument([id_name], f"The {noun} is required.", remedy)


def _build_id(resource_type: str, subscription: Any, group: Any, *names: Any) -> Any:
    if not is_known(subscription, group, names):
        return UNKNOWN
    return str(ids.ArmId(subscription, group, resource_type, names))


def _split_id(resource_id: Any, parts: tuple[str, ...]) -> Values:
    """Return the last segments of an id, under the argument names in `parts`."""
    if resource_id is UNKNOWN:
        return dict.fromkeys(parts, UNKNOWN)
    parsed = ids.try_parse(resource_id)
    if parsed is None:
        return {}
    segments = (parsed.subscription, parsed.group, *parsed.names)
    return dict(zip(parts, segments[-len(parts) :], strict=False))
