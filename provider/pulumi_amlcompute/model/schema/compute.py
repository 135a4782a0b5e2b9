"""The arguments that the kinds of compute have in common."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, StrictBool

from .. import ids
from ..diagnostics import Diagnostic, invalid_argument
from ..owner_tag import OWNER_TAG_NAME
from ..values import UNKNOWN, Json, Values, is_known
from .arguments import NONE_IF_EMPTY, SEGMENT, Arg, Bundle, Change, id_of, ignore_case, matching, one_of, spelled_as
from .spec import Spec

WORKSPACE_PARTS = ("subscription_id", "resource_group_name", "workspace_name")
SUBNET_PARTS = ("vnet_resourcegroup_name", "vnet_name", "subnet_name")
_MOST_TAGS = 49  # ARM allows 50, and one is the ownership tag.


def _part(of: str, doc: str, default: str | None = None, other_names: tuple[str, ...] = ()) -> Arg:
    return Arg(Change.FIXED, doc, normalize=ignore_case, part_of=of, default_doc=default, other_names=other_names)


class WorkspaceResourceSpec(Spec):
    workspace_id: Annotated[
        str | None,
        id_of(ids.WORKSPACE),
        Arg(
            Change.FIXED,
            "The workspace's ARM id.",
            normalize=ignore_case,
            default_doc="required, or the two names below",
            other_names=("workspace", "machine_learning_workspace_id"),
        ),
    ] = None
    resource_group_name: Annotated[
        str | None, SEGMENT, _part("workspace_id", "The workspace's resource group.", other_names=("resource_group",))
    ] = None
    workspace_name: Annotated[str | None, SEGMENT, _part("workspace_id", "The workspace's name.")] = None
    subscription_id: Annotated[
        str | None, SEGMENT, _part("workspace_id", "The workspace's subscription, with the two names.", "the login's")
    ] = None

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        yield from _one_way(values, "workspace", WORKSPACE_PARTS, WORKSPACE_PARTS[1:], required=True)

    @classmethod
    def complete(cls, values: Values) -> Values:
        """With the two names, the caller supplies `subscription_id`."""
        values = super().complete(values)
        if "workspace_id" not in values:
            subscription, group, name = (values[part] for part in WORKSPACE_PARTS)
            values["workspace_id"] = _joined(subscription, group, ids.WORKSPACE, name)
        return {**cls.segments(values), **values}

    @classmethod
    def segments(cls, values: Values) -> Values:
        """Return the arguments that are segments of an id."""
        return _segments(values.get("workspace_id"), WORKSPACE_PARTS)


def _checked_tags(tags: dict[str, str]) -> dict[str, str]:
    faults = []
    if len(tags) > _MOST_TAGS:
        faults.append(f"there are {len(tags)}; keep at most {_MOST_TAGS}, since one of Azure's 50 marks the owner")
    seen: set[str] = set()
    for name, value in tags.items():
        if name.lower() == OWNER_TAG_NAME:
            faults.append(f"{name!r} is reserved for the owner's stamp; remove it")
        elif not re.fullmatch(r"[^<>%&\\?/]{1,512}", name):
            faults.append(f"{name!r} is not a valid name; use 1 to 512 characters and none of <>%&\\?/")
        elif name.lower() in seen:
            faults.append(f"{name!r} is there twice, as Azure ignores the case of names; keep one")
        if len(value) > 256:
            faults.append(f"the value of {name!r} has {len(value)} characters; shorten it to 256")
        seen.add(name.lower())
    if faults:
        raise ValueError(". Also, ".join(faults))
    return tags


def _distinct(identity_ids: list[str]) -> list[str]:
    return list({identity.lower(): identity for identity in identity_ids}.values())


def name_rule(pattern: str, rule: str) -> Bundle:
    """Declare `compute_name`, whose rule differs by kind."""
    return Bundle(
        matching(pattern, f"use {rule}. It defaults to the resource's name"),
        Arg(
            Change.FIXED,
            f"The name that jobs use: {rule}.",
            normalize=ignore_case,
            default_doc="the resource's name",
            other_names=("name", "cluster_name"),
        ),
    )


class ComputeSpec(WorkspaceResourceSpec):
    compute_types: ClassVar[tuple[str, ...]]
    """The values of ARM's `computeType` that this kind covers."""
    delete_action: ClassVar[str] = "Delete"
    supports_put_update: ClassVar[bool] = False
    """Whether a second PUT is known to work. If not, the compute is never restamped."""
    unwritable_change: ClassVar[Change] = Change.FIXED
    """What becomes of a change that would need a second PUT, where that does not work."""
    can_be_recreated: ClassVar[bool] = True
    """Whether it may be replaced for having failed. If not, it holds someone's files."""
    preserved_paths: ClassVar[tuple[str, ...]] = ()
    """Writable properties with no argument, which a second PUT must send back."""

    identity_type: Annotated[
        str | None,
        one_of("SystemAssigned", "UserAssigned"),
        Arg(
            Change.IN_PLACE,
            "`SystemAssigned` or `UserAssigned`.",
            path="identity.type",
            decode=lambda kind: None if kind == "None" else spelled_as("SystemAssigned", "UserAssigned")(kind),
            default_doc="none; `UserAssigned` with ids",
            other_names=("identity",),
        ),
    ] = None
    identity_ids: Annotated[
        list[Annotated[str, id_of(ids.IDENTITY)]] | None,
        AfterValidator(_distinct),
        NONE_IF_EMPTY,
        Arg(
            Change.IN_PLACE,
            "A list of the ARM ids of user-assigned identities.",
            path="identity.userAssignedIdentities",
            normalize=lambda identities: set(map(ignore_case, identities)),
            encode=lambda identities: {identity: {} for identity in identities},
            decode=lambda identities: [str(ids.try_parse(key, ids.IDENTITY) or key) for key in identities] or None,
            other_names=("identity_id", "user_assigned_identities"),
        ),
    ] = None
    tags: Annotated[
        dict[str, str] | None,
        AfterValidator(_checked_tags),
        NONE_IF_EMPTY,
        Arg(
            Change.IN_PLACE,
            f"At most {_MOST_TAGS}. Tags that the program never declared are left alone.",
            path="tags",
            normalize=lambda tags: {name.lower(): value for name, value in tags.items()},
            decode=lambda tags: {name: value for name, value in tags.items() if name.lower() != OWNER_TAG_NAME} or None,
        ),
    ] = None
    description: Annotated[
        str | None,
        NONE_IF_EMPTY,
        Arg(
            Change.IN_PLACE,
            "Free text.",
            path="properties.description",
            decode=lambda text: text or None,
            overridable=True,
        ),
    ] = None
    adopt: Annotated[
        StrictBool,
        Arg(Change.NEVER, "Take over a compute of this name if there is one.", normalize=lambda _: None),
    ] = False

    @classmethod
    @cache
    def arguments(cls) -> dict[str, Arg]:
        def possible(arg: Arg) -> Arg:
            needs_put = arg.change is Change.IN_PLACE and not arg.action
            return replace(arg, change=cls.unwritable_change) if needs_put and not cls.supports_put_update else arg

        return {name: possible(arg) for name, arg in super().arguments().items()}

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        kind, identities = values.get("identity_type"), values.get("identity_ids")
        if kind == "UserAssigned" and not identities:
            yield invalid_argument(
                ("identity_type", "identity_ids"), "UserAssigned needs an identity; add identity_ids"
            )
        if kind == "SystemAssigned" and identities not in (None, UNKNOWN):
            yield invalid_argument(
                ("identity_type", "identity_ids"),
                "a compute has a system identity or user-assigned ones, not both; remove one of the two arguments",
            )

    @classmethod
    def complete(cls, values: Values) -> Values:
        values = super().complete(values)
        if "identity_ids" in values:
            values.setdefault("identity_type", UNKNOWN if values["identity_ids"] is UNKNOWN else "UserAssigned")
        return values

    @classmethod
    def compute_type(cls, values: Values) -> str:
        return cls.compute_types[0]

    @classmethod
    def implied(cls, values: Values) -> Json:
        """Return, by path, what a create sends besides the arguments."""
        return {}

    @classmethod
    def inferred(cls, body: Json) -> Values:
        """Return the values that follow from ARM's body where it does not state them."""
        return {}


class VirtualMachineSpec(ComputeSpec):
    """A compute whose machines Azure ML makes."""

    vm_size: Annotated[
        str,
        matching(r"[A-Za-z]\w*(-\w+)*", "use a size's name, such as Standard_DS3_v2"),
        Arg(
            Change.FIXED,
            "The machine size, such as `Standard_DS3_v2`.",
            path="properties.properties.vmSize",
            normalize=ignore_case,
            other_names=("size", "virtual_machine_size", "instance_type"),
        ),
    ]
    subnet_id: Annotated[
        str | None,
        id_of(ids.SUBNET),
        Arg(
            Change.FIXED,
            "The subnet's ARM id.",
            path="properties.properties.subnet.id",
            normalize=ignore_case,
            other_names=("subnet", "subnet_resource_id", "network_settings"),
        ),
    ] = None
    vnet_name: Annotated[str | None, SEGMENT, _part("subnet_id", "The virtual network, in place of an id.")] = None
    subnet_name: Annotated[str | None, SEGMENT, _part("subnet_id", "The subnet, with `vnet_name`.")] = None
    vnet_resourcegroup_name: Annotated[
        str | None, SEGMENT, _part("subnet_id", "The virtual network's resource group.", "the workspace's")
    ] = None
    enable_node_public_ip: Annotated[
        StrictBool,
        Arg(
            Change.FIXED,
            "Whether the machines get public addresses.",
            path="properties.properties.enableNodePublicIp",
            other_names=("node_public_ip_enabled",),
        ),
    ] = True

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        yield from super().conflicts(values)
        yield from _one_way(values, "subnet", SUBNET_PARTS, SUBNET_PARTS[1:], required=False)

    @classmethod
    def complete(cls, values: Values) -> Values:
        values = super().complete(values)
        if "subnet_id" not in values and {"vnet_name", "subnet_name"} <= values.keys():
            group = values.setdefault("vnet_resourcegroup_name", values["resource_group_name"])
            names = values["vnet_name"], values["subnet_name"]
            values["subnet_id"] = _joined(values["subscription_id"], group, ids.SUBNET, *names)
        return values

    @classmethod
    def segments(cls, values: Values) -> Values:
        return {**super().segments(values), **_segments(values.get("subnet_id"), SUBNET_PARTS)}


def _one_way(
    values: Values, thing: str, parts: tuple[str, ...], needed: tuple[str, ...], required: bool
) -> Iterator[Diagnostic]:
    """Check that a thing is named by its id or by its names, and not by both or by half."""
    whole, by_names = f"{thing}_id", " with ".join(needed)
    named = tuple(part for part in parts if part in values)
    missing = tuple(part for part in needed if part not in values)
    if whole in values and named:
        # An unknown value may yet turn out to be None.
        if is_known(values[whole]) and any(is_known(values[part]) for part in named):
            yield invalid_argument(
                (whole, *named), f"the {thing} is named in two ways; keep either {whole}, or {by_names}"
            )
    elif named and missing:
        yield invalid_argument(missing, f"is missing beside {', '.join(named)}; add it, or give {whole} alone")
    elif required and whole not in values and not named:
        yield invalid_argument(whole, f"the {thing} is required; give {whole}, or {by_names}")


def _joined(subscription: Any, group: Any, resource_type: str, *names: Any) -> Any:
    return (
        str(ids.ArmId(subscription, group, resource_type, names)) if is_known(subscription, group, names) else UNKNOWN
    )


def _segments(whole: Any, parts: tuple[str, ...]) -> Values:
    if whole is UNKNOWN:
        return dict.fromkeys(parts, UNKNOWN)
    found = ids.try_parse(whole)
    pieces = (found.subscription, found.group, *found.names)[-len(parts) :] if found else ()
    return dict(zip(parts, pieces, strict=False))
