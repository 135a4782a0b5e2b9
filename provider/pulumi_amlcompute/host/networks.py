"""Guards the subnets and virtual networks that the program declares with azure-native. This runs in the user's program.

azure-native's provider cannot be made to refuse an update, but a `before_update` hook can. Unlike a hook for a delete,
that one is taken from the program, so nothing breaks if the program stops importing this package.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pulumi
from pulumi import Output, Resource, ResourceHookArgs, ResourceOptions

from ..model.diagnostics import Diagnostic, not_checked
from ..model.planning.networks import SubnetPlace, list_dropped_subnets, list_lost_ways_out, why_not_both
from ..model.planning.state import name_in_urn, type_in_urn
from ..model.settings import ConfigLookup, Settings
from ..model.values import Json
from .display import Level
from .internals.parts import DYNAMIC_PACKAGE, OUR_TYPES
from .internals.program import OPTION_ADJUSTERS, resource_with_urn
from .keys import PREVIEW
from .properties import from_pulumi
from .providers import ExplicitProviderBase, find_provider
from .saved_state import find_outputs_by_type

_NETWORK_TYPE = "azure-native:network:VirtualNetwork"
_SUBNET_TYPE = "azure-native:network:Subnet"
_COMPONENTS_SUBNET = f"amlcompute:components:ComputeSubnet${_SUBNET_TYPE}::"
"""The part of a URN that marks the subnet of a ComputeSubnet."""


_UpdateCheck = Callable[[str, Mapping[str, Any], Mapping[str, Any]], Awaitable[None]]
"""Takes a resource's id, and its old and new inputs. Raises to refuse the update."""


async def _find_network_check(opts: ResourceOptions) -> _UpdateCheck | None:
    """Return a check that refuses an update which would delete the subnet of one of the stack's ComputeSubnets."""
    saved = await find_outputs_by_type(_SUBNET_TYPE, opts)
    urns = {outputs["id"]: urn for urn, outputs in saved.items() if _COMPONENTS_SUBNET in urn and "id" in outputs}

    async def refuse(network_id: str, _: Mapping[str, Any], new_inputs: Mapping[str, Any]) -> None:
        if dropped := list_dropped_subnets(network_id, await _resolve(new_inputs), urns):
            cause = "This update would delete these subnets, because the network's argument subnets does not list them:"
            remedy = "Remove that argument. Declare each of its subnets as a resource, and import it."
            names = tuple(name_in_urn(urns[each]) for each in dropped)
            raise pulumi.RunError(str(Diagnostic("error", "subnet-would-be-deleted", cause, remedy, details=names)))

    return refuse if urns else None


async def _find_subnet_check(opts: ResourceOptions, has_hook: bool = True) -> _UpdateCheck | None:
    """Return a check that asks the guard before an update takes a way out from one of the stack's computes."""
    computes = [each for each in (await find_outputs_by_type(OUR_TYPES, opts)).values() if each.get("subnet_id")]

    async def ask_guard(subnet_id: str, old_inputs: Mapping[str, Any], new_inputs: Mapping[str, Any]) -> None:
        lost = list_lost_ways_out(old_inputs, new_inputs)
        inside = [each for each in computes if each["subnet_id"].lower() == subnet_id.lower()]
        if lost and inside:
            await _check_loss(inside, lost, await _find_config(opts), has_hook)

    return ask_guard if computes else None


async def _guard_network(network: Resource, _: Mapping[str, Any], opts: ResourceOptions) -> None:
    await _call_before_update(await _find_network_check(opts), network, opts)


async def _guard_subnet(subnet: Resource, props: Mapping[str, Any], opts: ResourceOptions) -> None:
    urn = await _predict_urn(subnet, opts)
    if _COMPONENTS_SUBNET in urn and opts.delete_before_replace is False:
        await _delete_first_if_needed(urn, props, opts)
    await _call_before_update(await _find_subnet_check(opts), subnet, opts)


async def check_previewed_update(urn: str, known_outputs: Mapping[str, Any], opts: ResourceOptions) -> None:
    """Check the update of a resource that a program in another language has declared, which cannot be given a hook.

    In a preview, the known outputs of an update are the id and the new inputs.
    """
    resource_type = type_in_urn(urn)
    check = None
    if resource_type == _NETWORK_TYPE:
        check = await _find_network_check(opts)
    elif resource_type == _SUBNET_TYPE:
        check = await _find_subnet_check(opts, has_hook=False)
    if check:
        saved = await find_outputs_by_type(resource_type, opts)
        await check(known_outputs["id"], saved.get(urn, {}), known_outputs)


async def warn_of_unseen_updates(texts: Collection[str], seen_urns: Collection[str], opts: ResourceOptions) -> None:
    """Warn of each of the stack's own networks and subnets that these texts name, unless its URN is among those seen.

    Without a dependency on the resource, the plugin for other languages is not told of its update.
    """
    for resource_type in (_NETWORK_TYPE, _SUBNET_TYPE):
        for urn, outputs in (await find_outputs_by_type(resource_type, opts)).items():
            is_named = any(str(outputs.get(key)).lower() in texts for key in ("id", "name"))
            if is_named and urn not in seen_urns and _COMPONENTS_SUBNET not in urn:
                what = f"whether an update of {name_in_urn(urn)!r} would harm a compute"
                reason = "the program names that resource as text. Pass its output instead"
                pulumi.log.warn(not_checked(what, reason).as_warning())


async def _delete_first_if_needed(urn: str, props: Mapping[str, Any], opts: ResourceOptions) -> None:
    """Leave the order to azure-native, which deletes first, if the old subnet is all that blocks the new one."""
    given = await _resolve(props)
    gateway = given.get("nat_gateway")
    names = ("resource_group_name", "virtual_network_name", "subnet_name", "address_prefix")
    group, network, name, prefix = map(given.get, names)
    new = SubnetPlace.of(group, network, name, prefix, gateway.get("id") if isinstance(gateway, dict) else None)
    saved_outputs = await find_outputs_by_type(_SUBNET_TYPE, opts)
    saved = {key: SubnetPlace.from_outputs(outputs) for key, outputs in saved_outputs.items()}
    obstacles = {key: reason for key, old in saved.items() if old and (reason := why_not_both(old, new))}
    if obstacles.keys() == {urn}:
        opts.delete_before_replace = None
        cause = f"The old subnet and its computes are deleted before the new subnet exists, because {obstacles[urn]}."
        remedy = (
            "To create the new subnet first, give it a range that does not overlap the old one. In another network, "
            "give it its own NAT gateway."
        )
        pulumi.log.warn(Diagnostic("warning", "subnet-deleted-first", cause, remedy).as_warning(), opts.parent)


async def _check_loss(computes: list[Json], lost: tuple[str, ...], config: ConfigLookup | None, has_hook: bool) -> None:
    """Return once the guard lets each of these computes lose that access. Raise if it refuses."""
    # Few runs get here, and these modules are slow to import.
    from ..arm.client import ArmClient
    from .calls import Host

    if config is None:
        return
    loop = asyncio.get_running_loop()

    def log(urn: str, level: Level, text: str) -> None:
        # A message about the compute, rather than the subnet, is what the report looks for.
        show = pulumi.log.warn if level == "warning" else pulumi.log.info
        loop.call_soon_threadsafe(lambda: show(text, resource_with_urn(urn), ephemeral=level == "progress"))

    # Without a hook, `pulumi up` can neither refuse nor wait. So the preview refuses, where it would otherwise warn.
    environment = dict(os.environ)
    if not has_hook and Settings.read(config, environment).when_busy == "wait":
        environment["AMLCOMPUTE_WHEN_BUSY"] = "refuse"
    host = Host(config, ArmClient.logged_in(config), log, environment)
    flags = {PREVIEW: True} if pulumi.runtime.is_dry_run() and has_hook else {}
    # The SDK's own threads may all be waiting for the engine, which waits for this hook.
    with ThreadPoolExecutor(1) as pool:
        for outputs in computes:
            await loop.run_in_executor(pool, host.check_loss_of_access, outputs | flags, lost)


async def _find_config(opts: ResourceOptions) -> ConfigLookup | None:
    """Return the config of the subnet's `Provider`, or else the stack's. Return None while a preview cannot know it."""
    provider = find_provider(opts, DYNAMIC_PACKAGE)
    if not isinstance(provider, ExplicitProviderBase):
        return pulumi.runtime.get_config
    config: Json | None = await Output.from_input(provider._config).future()
    return None if config is None else config.get


async def _call_before_update(check: _UpdateCheck | None, resource: Resource, opts: ResourceOptions) -> None:
    if check is None:
        return

    async def hook(args: ResourceHookArgs) -> None:
        await check(args.id, args.old_inputs or {}, args.new_inputs or {})

    name = f"amlcompute {await _predict_urn(resource, opts)}"
    named = pulumi.ResourceHook(name, hook, pulumi.ResourceHookOptions(on_dry_run=True))
    opts.hooks = pulumi.ResourceHookBinding.merge(opts.hooks, pulumi.ResourceHookBinding(before_update=[named]))


async def _predict_urn(resource: Resource, opts: ResourceOptions) -> str:
    return str(
        await pulumi.create_urn(resource.pulumi_resource_name, resource.pulumi_resource_type, opts.parent).future()
    )


async def _resolve(properties: Mapping[str, Any] | None) -> Json:
    """Return plain values in place of Outputs and secrets, and UNKNOWN for each that a preview does not know."""

    async def resolve(value: Any) -> Any:
        if isinstance(value, Output):
            return await resolve(await value.future(with_unknowns=True))
        if isinstance(value, Mapping):
            return {key: await resolve(item) for key, item in value.items()}
        return [await resolve(item) for item in value] if isinstance(value, list) else value

    return from_pulumi(await resolve(properties or {}))


OPTION_ADJUSTERS.update({_NETWORK_TYPE: _guard_network, _SUBNET_TYPE: _guard_subnet})
