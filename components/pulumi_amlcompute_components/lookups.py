"""Reads existing Azure resources through azure-native.

Its functions are called by their tokens, because importing the SDK's module for one of them can take most of a second.
"""

import re
from collections.abc import Awaitable, Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pulumi

from pulumi_amlcompute._component_support import (
    Diagnostic,
    InvalidValue,
    azure_native_invoke_options,
    find_options,
    get_monitor,
    has_pending_dependencies,
    ids,
    list_depends_on,
    once_per_run,
)

from .validation import Validator, hide_secrets

_REMEDY = (
    "Check the id. If it is in another subscription, pass a pulumi_amlcompute.Provider for that one as opts.provider, "
    "or an azure-native provider in opts.providers."
)

_get_results = once_per_run(dict[Hashable, pulumi.Output[Any]])


def is_not_found(error: Exception) -> bool:
    """Return whether an azure-native function failed because Azure answered 404."""
    return bool(re.search(r"\bStatus=404\b", str(error)))


def _parse(checked_id: str) -> ids.ArmId:
    parsed = ids.try_parse(checked_id)
    assert parsed, "An id passes `Validator.check_id` before it is used."
    return parsed


def resource_group_in(resource_id: pulumi.Output[str]) -> pulumi.Output[str]:
    """Return the resource group in an ARM id, in lower case so that another spelling of the id replaces nothing."""
    return resource_id.apply(lambda text: _parse(text).group.lower())


def name_in(resource_id: pulumi.Output[str]) -> pulumi.Output[str]:
    """Return the resource's name in an ARM id, in lower case so that another spelling of the id replaces nothing."""
    return resource_id.apply(lambda text: _parse(text).name.lower())


@dataclass(frozen=True)
class FoundResource:
    """What the components use of a resource that was read. A property that the resource does not have is None."""

    id: str | None
    location: str | None
    principal_id: str | None
    client_id: str | None
    storage_account: str | None
    isolation_mode: str | None
    """The isolation mode of a workspace's managed network."""
    is_data_lake: bool
    """Whether a storage account has a hierarchical namespace."""
    storage_suffix: str | None
    """The end of a storage account's host names, such as `core.windows.net`."""

    @classmethod
    def from_properties(cls, properties: Mapping[str, Any] | None) -> "FoundResource":
        """Read the result of an azure-native function. A unit test's mocks may give none."""
        properties = properties or {}
        managed_network = properties.get("managedNetwork") or {}
        blob_url = (properties.get("primaryEndpoints") or {}).get("blob") or ""
        return cls(
            id=properties.get("id"),
            location=properties.get("location"),
            principal_id=properties.get("principalId"),
            client_id=properties.get("clientId"),
            storage_account=properties.get("storageAccount"),
            isolation_mode=managed_network.get("isolationMode"),
            is_data_lake=bool(properties.get("isHnsEnabled")),
            storage_suffix=blob_url.partition(".blob.")[2].rstrip("/") or None,
        )


def get_workspace_storage(
    validator: Validator, argument: str, workspace: pulumi.Output[FoundResource], remedy: str
) -> pulumi.Output[str]:
    """Return the id of the workspace's storage account. If it has none, `argument` is reported with this remedy."""

    def require(account_id: str | None) -> str:
        if not account_id:
            raise InvalidValue("The workspace has no storage account.", remedy)
        return account_id

    return validator.check(argument, workspace.storage_account, require)


class Lookups:
    """Reads resources by id for one component. A failure is reported against the argument that gave the id.

    Components that would make the same call, with the same provider and after the same resources, share one.
    """

    def __init__(self, component: pulumi.Resource, validator: Validator, opts: pulumi.ResourceOptions | None) -> None:
        self._component = component
        self._validator = validator
        self._opts = opts or pulumi.ResourceOptions()

    def get_login_tenant(self) -> pulumi.Output[str | None]:
        def read_tenant(login: Any) -> str | None:
            if isinstance(login, Exception):
                raise login
            # A unit test's mocks may give no result.
            return (login or {}).get("tenantId")

        return self._invoke_once("authorization:getClientConfig", build_arguments=dict, key=None).apply(read_tenant)

    def get_workspace(self, workspace_id: pulumi.Output[str]) -> pulumi.Output[FoundResource]:
        return self._get("workspace_id", workspace_id, "machinelearningservices:getWorkspace", "workspaceName")

    def get_identity(self, identity_id: pulumi.Output[str]) -> pulumi.Output[FoundResource]:
        return self._get("identity_id", identity_id, "managedidentity:getUserAssignedIdentity", "resourceName")

    def get_virtual_network(self, network_id: pulumi.Output[str]) -> pulumi.Output[FoundResource]:
        return self._get("virtual_network_id", network_id, "network:getVirtualNetwork", "virtualNetworkName")

    def get_storage_account(self, argument: str, account_id: pulumi.Output[str]) -> pulumi.Output[FoundResource]:
        return self._get(argument, account_id, "storage:getStorageAccount", "accountName")

    def find_datastore(self, argument: str, workspace_id: pulumi.Output[str], name: str) -> pulumi.Output[Any]:
        """Return the datastore as azure-native gives it, or None if Azure does not have it."""

        async def handle_failure(error: Exception) -> Any:
            if is_not_found(error):
                return None
            remedy = "Check that the login may read the workspace's datastores, and try again."
            return await self._fail(error, argument, workspace_id, f"datastore {name}", remedy)

        function = "machinelearningservices:getDatastore"
        return self._call(function, workspace_id, "workspaceName", handle_failure, name=name)

    async def may_be_created_later(self, *sources: pulumi.Output[str]) -> bool:
        """Return whether this is a preview that creates something which the component or these values depend on."""
        return pulumi.runtime.is_dry_run() and bool(await has_pending_dependencies(sources, self._opts))

    def _get(
        self, argument: str, resource_id: pulumi.Output[str], function: str, name_key: str
    ) -> pulumi.Output[FoundResource]:
        async def check_same_resource(values: list[Any]) -> FoundResource:
            # azure-native reads from its own subscription, where another resource may have the same names.
            wanted_id, properties = values
            found = FoundResource.from_properties(properties)
            if found.id and found.id.lower() != wanted_id.lower():
                cause = f"The azure-native provider found a different resource, {found.id}."
                raise await self._to_error(argument, resource_id, cause, _REMEDY)
            return found

        async def handle_failure(error: Exception) -> Any:
            return await self._fail(error, argument, resource_id, "resource", _REMEDY)

        result = self._call(function, resource_id, name_key, handle_failure)
        return pulumi.Output.all(resource_id, result).apply(check_same_resource)

    def _call(
        self,
        function: str,
        resource_id: pulumi.Output[str],
        name_key: str,
        handle_failure: Callable[[Exception], Awaitable[Any]],
        **more: str,
    ) -> pulumi.Output[Any]:
        """Call an azure-native function, which takes the resource's name in the parameter `name_key`."""

        def build_arguments() -> pulumi.Inputs:
            return {"resourceGroupName": resource_group_in(resource_id), name_key: name_in(resource_id), **more}

        async def call(known_id: str) -> pulumi.Output[Any]:
            sources = frozenset(await resource_id.resources())
            key = (
                known_id.lower(),
                *more.items(),
                sources,
                await resource_id.is_secret(),
                await self._wait_for_dependencies(),
            )
            return self._invoke_once(function, build_arguments, key).apply(check)

        def check(result: Any) -> Any:
            return pulumi.Output.from_input(handle_failure(result)) if isinstance(result, Exception) else result

        return resource_id.apply(lambda known_id: pulumi.Output.from_input(call(known_id)))

    async def _wait_for_dependencies(self) -> frozenset[object]:
        """Wait for the resources that may change what this component reads, and return them."""
        if pulumi.runtime.is_dry_run():
            return frozenset()  # A preview changes nothing in Azure.
        # The component's URN resolves after its `depends_on`. Passing `depends_on` to the lookup would make the
        # result depend on those resources, and replacing one of them would replace the identity and the cluster.
        await self._component.urn.future()
        awaited: set[object] = set()
        resource: pulumi.Resource | None = self._component
        while resource:
            opts = await find_options(resource)
            if opts is None or opts.transforms:
                # This resource's dependencies are not known, so only the components inside it share a call.
                return frozenset({*awaited, resource})
            awaited.update(await list_depends_on(opts))
            resource = opts.parent
        return frozenset(awaited)

    def _invoke_once(
        self, function: str, build_arguments: Callable[[], pulumi.Inputs], key: Hashable
    ) -> pulumi.Output[Any]:
        """Return the function's result or its exception. Calls with the same key and provider share one result."""
        token = f"azure-native:{function}"
        results = _get_results()
        # Unit tests keep one root resource, but each `set_mocks` makes a new monitor, which may give other answers.
        monitor = get_monitor()
        key = (monitor, token, self._component.get_provider(token), key)
        if key not in results:
            defaults = azure_native_invoke_options()
            options = pulumi.InvokeOutputOptions.merge(defaults, pulumi.InvokeOptions(parent=self._component))
            results[key] = pulumi.runtime.invoke_output(token, build_arguments(), options).recover(lambda error: error)
        return results[key]

    async def _fail(
        self, error: Exception, argument: str, resource_id: pulumi.Output[str], noun: str, remedy: str
    ) -> Any:
        """Raise the error for a failed call. Return an unknown value if this run may yet create what is missing."""
        if isinstance(error, pulumi.RunError):
            raise error
        if await self.may_be_created_later():
            return pulumi.Output.from_input(pulumi.UNKNOWN)
        raise await self._to_error(argument, resource_id, f"The {noun} could not be read ({error}).", remedy) from None

    async def _to_error(self, argument: str, resource_id: pulumi.Output[str], cause: str, remedy: str) -> Exception:
        cause = await hide_secrets(cause, resource_id)
        return self._validator.to_error(Diagnostic("error", "lookup-failed", cause, remedy, (argument,)))
