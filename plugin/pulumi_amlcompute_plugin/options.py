"""Translates a resource's options, and declares the options that a program passes as an argument."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from pulumi import CustomTimeouts, Resource, ResourceOptions

from pulumi_amlcompute.host.internals.parts import OUR_TYPES
from pulumi_amlcompute.host.internals.plugin import read_options
from pulumi_amlcompute.model.camel_case import to_camel_case, to_snake_case
from pulumi_amlcompute.model.planning.state import type_in_urn
from pulumi_amlcompute.model.values import Json

from .protocol import urn_of_provider
from .schema import PACKAGE


class Timeouts(TypedDict, total=False):
    """How long each operation may take, such as `1h30m`."""

    create: str
    """The time for a create."""
    update: str
    """The time for an update."""
    delete: str
    """The time for a delete."""


class Options(TypedDict, total=False):
    """Resource options, given as an argument. Use these when your language has no such option for a component."""

    import_id: str
    """The ARM id of an existing resource to manage. Use this in place of the option `import`."""
    aliases: list[str]
    """The URNs that the resource had before."""
    delete_before_replace: bool
    """With `False` and a new `compute_name`, a replacement creates the new compute before it deletes the old one."""
    additional_secret_outputs: list[str]
    """The outputs to store as secrets."""
    ignore_changes: list[str]
    """The arguments whose changes are ignored."""
    replace_on_changes: list[str]
    """The arguments whose changes replace the resource."""
    protect: bool
    """Whether Pulumi refuses to delete the resource."""
    retain_on_delete: bool
    """Whether a delete leaves the resource in Azure."""
    custom_timeouts: Timeouts
    """How long each operation may take."""


_PATH_OPTIONS = ("additional_secret_outputs", "ignore_changes", "replace_on_changes")


def list_option_urns(request: Any) -> list[str]:
    """Return the URN of each resource that the request's options mention."""
    # The stack is the default parent, which a Python program does not name.
    has_parent = request.parent and type_in_urn(request.parent) != "pulumi:pulumi:Stack"
    parent = [request.parent] if has_parent else []
    return [*parent, *request.dependencies, *_list_provider_urns(request)]


def _list_provider_urns(request: Any) -> list[str]:
    return [urn_of_provider(reference) for package, reference in request.providers.items() if package != PACKAGE]


def translate_options(
    request: Any, resources: Mapping[str, Resource], in_arguments: Iterable[str], properties: Json
) -> ResourceOptions:
    """Return the request's options. `in_arguments` has the URNs that the arguments depend on."""

    def read_switch(field: str) -> bool | None:
        return getattr(request, field) if request.HasField(field) else None

    options = read_options(request)
    timeouts = {name: getattr(request.customTimeouts, name) or None for name in ("create", "update", "delete", "read")}
    # The other languages add the dependencies of the arguments to the option `depends_on`.
    depends_on = sorted(set(request.dependencies).difference(in_arguments))
    vars(options).update(
        parent=resources.get(request.parent),
        depends_on=[resources[urn] for urn in depends_on] or None,
        providers=[resources[urn] for urn in _list_provider_urns(request)],
        custom_timeouts=CustomTimeouts(**timeouts) if any(timeouts.values()) else None,
        aliases=list(map(_translate_alias, options.aliases or ())),
        protect=read_switch("protect"),
        retain_on_delete=read_switch("retainOnDelete"),
        delete_before_replace=read_switch("deleteBeforeReplace"),
        **{name: _translate_paths(getattr(request, to_camel_case(name)), properties) for name in _PATH_OPTIONS},
    )
    return options


def options_from_argument(given: Json, properties: Json) -> ResourceOptions:
    """Return the options in an argument of the type `Options`. `properties` are those of the resource they are for."""
    options = {"import_" if name == "import_id" else name: value for name, value in given.items()}
    options |= {name: _translate_paths(given[name], properties) for name in _PATH_OPTIONS if name in given}
    options["aliases"] = list(map(_translate_alias, given.get("aliases", ())))
    if "custom_timeouts" in given:
        options["custom_timeouts"] = CustomTimeouts(**given["custom_timeouts"])
    return ResourceOptions(**options)


def _translate_alias(alias: Any) -> Any:
    """Return a URN or an `Alias` with the types that state has, in place of those that a program writes."""
    if isinstance(alias, str):
        return re.sub(rf"(?:^|(?<=::)|(?<=\$)){PACKAGE}:(?:index:)?(?=\w+(?:::|\$|$))", OUR_TYPES, alias)
    alias.type_, alias.parent = (
        _translate_alias(each) if isinstance(each, str) else each for each in (alias.type_, alias.parent)
    )
    return alias


def _translate_paths(paths: Iterable[str], properties: Json) -> list[str] | None:
    """Return paths such as `schedules[0].timeZone` with Python's names. The keys of a map stay as they are."""

    def translate(path: str) -> str:
        name = next(iter(re.findall(r"\w+", path)), "")
        is_map = "additionalProperties" in properties.get(to_camel_case(name), {})
        return path.replace(name, to_snake_case(name), 1) if is_map else to_snake_case(path)

    return [translate(path) for path in paths] or None
