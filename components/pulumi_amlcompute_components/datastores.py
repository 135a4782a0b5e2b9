"""Registers containers as a workspace's datastores, and never changes or deletes a datastore that exists.

Other identities, stacks and people may rely on a datastore, so no stack owns one for long. A run that finds none
creates it, with `retain_on_delete`. Every later run only reads it, which Pulumi does not count as a change.
"""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi import Output

from pulumi_amlcompute._component_support import (
    Diagnostic,
    azure_native_invoke_options,
    ids,
    invalid_argument,
    once_per_run,
    without_dependencies,
)

from .access import WantedDatastore, datastores_disagree
from .lookups import FoundResource, Lookups, name_in, resource_group_in
from .validation import Validator

_DATASTORE_TYPE = "azure-native:machinelearningservices:Datastore"
_WORKSPACE_TYPE = "azure-native:machinelearningservices:Workspace"
_ACCOUNT_TYPE = "azure-native:storage:StorageAccount"
_BLOB = "AzureBlob"
_LAKE = "AzureDataLakeGen2"
_CONTAINER_KEYS = {_BLOB: "containerName", _LAKE: "filesystem"}

_Target = tuple[str | None, str | None]
"""The names of a storage account and a container. A name that a preview does not know is None."""


@dataclass(frozen=True)
class _Outcome:
    existing_id: str | None
    """None if this run creates the datastore."""
    datastore_type: str | None
    """None if a preview cannot read the storage account yet."""


@dataclass(frozen=True)
class _Declaration:
    owner: "Datastores"
    wanted: WantedDatastore
    outcome: Awaitable[_Outcome]


_get_declarations = once_per_run(list[_Declaration])


class Datastores:
    """Declares the datastores of one component."""

    def __init__(
        self,
        component: pulumi.Resource,
        validator: Validator,
        lookups: Lookups,
        workspace_id: Output[str],
        workspace: Output[FoundResource],
    ) -> None:
        self._component = component
        self._validator = validator
        self._lookups = lookups
        self._workspace_id = workspace_id
        self._workspace = workspace

    def declare(self, wanted: WantedDatastore) -> Output[str | None]:
        """Return the datastore's type, once the datastore exists. The result depends on no resource."""
        declarations = _get_declarations()
        namesakes = [each for each in declarations if each.wanted.name == wanted.name]
        outcome: Awaitable[_Outcome] = asyncio.ensure_future(self._settle(wanted, namesakes))
        declarations.append(_Declaration(self, wanted, outcome))
        settled: Output[_Outcome] = Output.from_input(outcome)
        return settled.apply(lambda known: known.datastore_type)

    async def _settle(self, wanted: WantedDatastore, namesakes: list[_Declaration]) -> _Outcome:
        """Create or read the datastore. Of the declarations that share one, only the first may create it.

        This is a coroutine and not an `apply`, so that a preview with unknown values still shows the datastore.
        """
        workspace = await self._identify_workspace()
        earlier = [each for each in namesakes if await each.owner._identify_workspace() == workspace]
        for other in earlier:
            if _differ(await _find_target(wanted), await _find_target(other.wanted)):
                place = f"{other.wanted.label} of {other.owner._component.pulumi_resource_name!r}"
                raise self._validator.to_error(datastores_disagree(wanted.name, wanted.label, place))
        outcome = await (earlier[0].outcome if earlier else self._find_or_create(wanted))
        if outcome.existing_id and not any(each.owner is self for each in earlier):
            await self._register(wanted, {}, pulumi.ResourceOptions(id=outcome.existing_id))
        return outcome

    async def _identify_workspace(self) -> object:
        """Return the workspace's id or, while that is unknown, something that only the same workspace gives."""
        if known_id := await self._workspace_id.future():
            return known_id.lower()
        sources = await self._workspace_id.resources()
        workspaces = [each for each in sources if getattr(each, "pulumi_resource_type", "") == _WORKSPACE_TYPE]
        return workspaces[0] if len(workspaces) == 1 else self

    async def _find_or_create(self, wanted: WantedDatastore) -> _Outcome:
        # This raises if azure-native is in another subscription, where a workspace may have the same names.
        await self._workspace.future()
        found = await self._lookups.find_datastore(wanted.label, self._workspace_id, wanted.name).future()
        properties = (found or {}).get("properties") or {}
        datastore_type = properties.get("datastoreType")
        if not found or not datastore_type:
            return _Outcome(None, await self._create(wanted))
        container = properties.get(_CONTAINER_KEYS.get(datastore_type)) or ""
        target = ((properties.get("accountName") or "").lower(), container)
        if _differ(target, await _find_target(wanted)):
            is_shown = container and not await _is_secret(wanted)
            place = "/".join(target) if is_shown else f"other data, of the type {datastore_type}"
            cause = f"The workspace already has a datastore {wanted.name}, which points to {place}."
            remedy = (
                "A datastore is never changed, because jobs and data assets refer to it. Choose another name. "
                "If nothing uses the existing one, you can instead unregister it in Azure ML studio, and "
                "then run `pulumi up --refresh`."
            )
            raise self._validator.to_error(Diagnostic("error", "datastore-conflict", cause, remedy, (wanted.label,)))
        return _Outcome(found["id"], datastore_type)

    async def _create(self, wanted: WantedDatastore) -> str | None:
        """Declare a new datastore, and return its type."""
        account = await self._read_account(wanted)
        values = Output.all(account or pulumi.UNKNOWN, wanted.account_id, wanted.container)
        properties = values.apply(lambda known: _describe(*known))
        inputs = {
            "name": wanted.name,
            "resourceGroupName": resource_group_in(self._workspace_id),
            "workspaceName": name_in(self._workspace_id),
            # A container that is replaced under the same name must not take the datastore with it.
            "properties": without_dependencies(properties),
        }
        sources = [*await wanted.account_id.resources(), *await wanted.container.resources()]
        await self._register(wanted, inputs, pulumi.ResourceOptions(depends_on=sources))
        return _choose_type(account) if account else None

    async def _read_account(self, wanted: WantedDatastore) -> FoundResource | None:
        """Return the storage account, or None if a preview cannot read it yet."""
        account_id = await wanted.account_id.future()
        workspace_id = await self._workspace_id.future()
        if not account_id or not workspace_id:
            return None
        subscription = ids.parse(workspace_id, ids.WORKSPACE).subscription
        if _parse_account(account_id).subscription.lower() == subscription.lower():
            return await self._lookups.get_storage_account(f"{wanted.label}.account_id", wanted.account_id).future()
        if await self._lookups.may_be_created_later(wanted.account_id):
            return None
        if await wanted.account_id.is_secret():
            cause = "An account in another subscription is read by its id, which Pulumi cannot keep secret."
            remedy = "Pass an id that is not secret, or leave out datastore."
            raise self._validator.to_error(invalid_argument(f"{wanted.label}.account_id", cause, remedy))
        # azure-native's functions see only the provider's subscription, but a resource is read by its whole id.
        outputs = dict.fromkeys(("isHnsEnabled", "primaryEndpoints"))
        opts = self._options(pulumi.ResourceOptions(id=account_id))
        account = pulumi.CustomResource(_ACCOUNT_TYPE, f"{self._name_of(wanted)}-account", outputs, opts)
        return FoundResource.from_properties({key: await getattr(account, key).future() for key in outputs})

    async def _register(self, wanted: WantedDatastore, inputs: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        opts.retain_on_delete = True
        opts.additional_secret_outputs = ["properties"] if await _is_secret(wanted) else None
        # The type is given by its token, because importing the SDK's class takes about a second.
        await pulumi.CustomResource(_DATASTORE_TYPE, self._name_of(wanted), inputs, self._options(opts)).urn.future()

    def _name_of(self, wanted: WantedDatastore) -> str:
        return f"{self._component.pulumi_resource_name}-datastore-{wanted.name}"

    def _options(self, opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
        plugin = azure_native_invoke_options()
        shared = pulumi.ResourceOptions(
            parent=self._component, version=plugin.version, plugin_download_url=plugin.plugin_download_url
        )
        return pulumi.ResourceOptions.merge(shared, opts)


def _parse_account(account_id: str) -> ids.ArmId:
    return ids.parse(account_id, ids.STORAGE_ACCOUNT)


def _choose_type(account: FoundResource) -> str:
    return _LAKE if account.is_data_lake else _BLOB


def _describe(account: FoundResource, account_id: str, container: str) -> dict[str, Any]:
    """Return the `properties` of a datastore that has no stored credential."""
    parsed = _parse_account(account_id)
    datastore_type = _choose_type(account)
    return {
        "datastoreType": datastore_type,
        "subscriptionId": parsed.subscription,
        "resourceGroup": parsed.group,
        "accountName": parsed.name.lower(),
        _CONTAINER_KEYS[datastore_type]: container,
        "endpoint": account.storage_suffix,
        "protocol": "https",
        "credentials": {"credentialsType": "None"},
        # Jobs use the compute's identity. Another value would have the service itself read the data, with the
        # workspace's identity.
        "serviceDataAccessAuthIdentity": "None",
    }


async def _find_target(wanted: WantedDatastore) -> _Target:
    return await name_in(wanted.account_id).future(), await wanted.container.future()


def _differ(first: _Target, second: _Target) -> bool:
    return any(None not in pair and pair[0] != pair[1] for pair in zip(first, second, strict=True))


async def _is_secret(wanted: WantedDatastore) -> bool:
    return await wanted.account_id.is_secret() or await wanted.container.is_secret()
