"""Finds what the program says about a compute's workspace. This runs in the program.

azure-native's resources are recognized by their type tokens, because importing that package takes seconds.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

import pulumi
from pulumi import Output, Resource, ResourceOptions

from ..model.planning.planned_workspace import (
    GROUP_TYPE,
    LOCATION_KEY,
    SUBSCRIPTION_KEY,
    WORKSPACE_ARGUMENTS,
    WORKSPACE_TYPE,
    DeclaredWorkspace,
)
from ..model.values import Json
from .internals.parts import DYNAMIC_PACKAGE
from .internals.program import find_inputs
from .options import list_dependencies, list_depends_on
from .providers import find_provider


async def describe_workspace(deferred: Mapping[str, Output[Any]], opts: ResourceOptions) -> Json | None:
    """Return the fields of `DeclaredWorkspace` that are not empty. `deferred` has the arguments that are Outputs."""
    sources = await list_dependencies(deferred.get(name) for name in WORKSPACE_ARGUMENTS)
    workspace = _find_only(WORKSPACE_TYPE, sources) or _find_only(WORKSPACE_TYPE, await list_depends_on(opts))
    group_names = [deferred.get("resource_group_name"), await _get_property(workspace, "resource_group_name")]
    group = _find_only(GROUP_TYPE, await list_dependencies(group_names))
    provider = workspace.get_provider(WORKSPACE_TYPE) if workspace else None
    if provider:
        default_location = await _read_text(provider, "location")
        subscription = await _read_text(provider, "subscription_id")
    else:
        default_location = _read_config(LOCATION_KEY)
        subscription = _read_config(SUBSCRIPTION_KEY)
    is_new = workspace is not None and not await workspace.id.is_known()
    declared = DeclaredWorkspace(
        is_created_by_this_run=is_new and workspace in sources,
        location=await _read_text(workspace, "location"),
        kind=await _read_text(workspace, "kind"),
        group_location=await _read_text(group, "location"),
        default_location=default_location,
        subscription=subscription,
        hides_subscription=provider is not None and not subscription,
        uses_login_subscription=workspace is not None and not provider and not find_provider(opts, DYNAMIC_PACKAGE),
    )
    return {name: value for name, value in asdict(declared).items() if value} or None


def _find_only(type_token: str, resources: Iterable[Any]) -> pulumi.CustomResource | None:
    """Return the resource of this type, or None if there is none or there are several."""
    found = {each for each in resources if getattr(each, "pulumi_resource_type", "") == type_token}
    return found.pop() if len(found) == 1 else None


async def _get_property(resource: Resource | None, name: str) -> Any:
    """Return the argument that the program gave, or else the output. A preview shows few outputs of an update."""
    if resource is None:
        return None
    given = (await find_inputs(resource) or {}).get(name)
    return getattr(resource, name, None) if given is None else given


async def _read_text(resource: Resource | None, name: str) -> str:
    """Return the property's text, or an empty string if it is not set, not known or secret."""
    value = await _get_property(resource, name)
    if isinstance(value, Output) and not await value.is_secret():
        value = await value.future()
    return value if isinstance(value, str) else ""


def _read_config(key: str) -> str:
    return "" if pulumi.runtime.is_config_secret(key) else str(pulumi.runtime.get_config(key) or "")
