"""Reads what the last run saved in the stack's state, because the engine tells a provider too little of that.

For `--replace`, a taint and some resource options, the engine calls `check` just as it does for a create. This module
runs in the user's program. The saved outputs hold secrets as plain text, so they must never be shown.
"""

import asyncio
import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import pulumi
from pulumi import Output, ResourceOptions

from ..model import ids
from ..model.owner_tag import stack_mark
from ..model.planning.secrets import without_secrets
from ..model.planning.state import State, list_saved_limits
from ..model.values import Json, drop_none
from .internals.parts import DYNAMIC_PACKAGE, OUR_TYPES
from .internals.program import (
    list_alias_urns,
    read_default_provider_id,
    read_provider_id,
    read_stack_state,
    start_default_provider,
)
from .properties import from_pulumi
from .providers import find_provider

T = TypeVar("T")


def once_per_run(make: Callable[[], T]) -> Callable[[], T]:
    """An inline Automation API program runs many times in one process, each time with a new root resource."""
    results: WeakKeyDictionary[pulumi.Resource, T] = WeakKeyDictionary()

    def get() -> T:
        stack = pulumi.runtime.get_root_resource()
        if stack is None:
            return make()
        if stack not in results:
            results[stack] = make()
        return results[stack]

    return get


_get_built_in_provider_id = once_per_run(lambda: asyncio.ensure_future(read_default_provider_id("pulumi")))
_get_default_provider_id = once_per_run(lambda: asyncio.ensure_future(read_default_provider_id(DYNAMIC_PACKAGE)))
_start_default_provider = once_per_run(start_default_provider)
_get_stack_state = once_per_run(lambda: asyncio.ensure_future(read_stack_state()))


async def _find_provider_id(opts: ResourceOptions) -> str | None:
    """Return the id of a resource's dynamic provider, as `read_default_provider_id` does."""
    provider = find_provider(opts, DYNAMIC_PACKAGE)
    return await read_provider_id(provider) if provider else await _get_default_provider_id()


def start_provider_early(opts: ResourceOptions) -> None:
    """Start the default dynamic provider now if the resource uses it, instead of waiting for the resource's inputs."""
    if find_provider(opts, DYNAMIC_PACKAGE):
        return
    # The engine starts one provider at a time. Let azure-native start first in a component, whose look-ups need it.
    if opts.parent is None:
        _start_default_provider()
    # This schedules a task, which also starts the provider, but only after the program's code has returned.
    _get_default_provider_id()


async def _is_known_to_be_saved(opts: ResourceOptions) -> bool:
    """Return whether a provider has an id. None has in the first preview of a stack that uses this package."""
    return bool(await _get_built_in_provider_id() or await _find_provider_id(opts))


async def _read_resources(opts: ResourceOptions) -> dict[str, Any]:
    """Return the `type` and the `outputs` of each resource in state, by URN. `opts` are the asking resource's."""
    # The engine crashes if it is asked about a stack that was never saved.
    return await _get_stack_state() if await _is_known_to_be_saved(opts) else {}


async def find_outputs_by_type(type_prefix: str, opts: ResourceOptions) -> dict[str, Json]:
    """Return the saved outputs of each resource whose type starts with this text, by URN."""
    saved = await _read_resources(opts)
    found = {urn: each.get("outputs") for urn, each in saved.items() if each["type"].startswith(type_prefix)}
    return {urn: outputs for urn, outputs in found.items() if outputs}


async def find_stack_mark(opts: ResourceOptions) -> str | None:
    """Return what tells this stack from an earlier one of the same name, or None if that cannot be read.

    It comes from the provider's id, which is random, and which `pulumi stack rename` keeps.
    """
    provider_id = await _find_provider_id(opts)
    return None if provider_id is None else stack_mark(provider_id)


async def find_own_outputs(urn: pulumi.Input[str], args: pulumi.ResourceTransformationArgs) -> str | None:
    """Return a resource's saved outputs without their secrets. JSON costs the engine less than a mapping does."""
    saved = await _read_resources(args.opts)
    urns = await Output.all(urn, *list_alias_urns(args)).future() if saved else None
    found = next((saved[each] for each in urns or () if each in saved), None)
    if found is None or found["type"] != args.type_ or "__external" in found["outputs"]:
        return None
    return json.dumps(without_secrets(found["outputs"]))


async def find_other_managers(opts: ResourceOptions) -> Any:
    """Return the URN of each of azure-native's computes in the stack, by the compute's id.

    The result is unknown in a preview that cannot read the stack's state yet.
    """
    if await _get_built_in_provider_id() == "" and not await _is_known_to_be_saved(opts):
        return Output.from_input(pulumi.UNKNOWN)
    saved = await find_outputs_by_type("azure-native:machinelearningservices", opts)
    computes = {urn: ids.try_parse(outputs.get("id"), ids.COMPUTE) for urn, outputs in saved.items()}
    return {compute.canonical: urn for urn, compute in computes.items() if compute} or None


def describe_saved_limits(opts: ResourceOptions) -> Output[Json]:
    """Return the fields of each `SavedLimit` in the stack, so that a limit can pass from one resource to another."""

    async def describe() -> Json:
        quotas = await find_outputs_by_type(f"{OUR_TYPES}WorkspaceQuota", opts)
        states = [State.from_properties(from_pulumi(outputs)) for outputs in quotas.values()]
        limits = {key: limit for state in states for key, limit in list_saved_limits(state).items()}
        return {key: drop_none(asdict(limit)) for key, limit in limits.items()}

    return Output.secret(describe())
