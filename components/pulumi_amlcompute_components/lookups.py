"""Reading existing resources through azure-native, whose modules are large and so load on first use."""

from collections.abc import Callable
from typing import Any

import pulumi

from pulumi_amlcompute.host.options import has_pending_dependencies

from .validation import Arguments, group_of, name_of


class Lookups:
    def __init__(self, component: pulumi.Resource, arguments: Arguments, opts: pulumi.ResourceOptions | None) -> None:
        self._component, self._arguments, self._opts = component, arguments, opts or pulumi.ResourceOptions()

    def workspace(self, workspace_id: pulumi.Output[str]) -> pulumi.Output[Any]:
        from pulumi_azure_native.machinelearningservices import get_workspace_output

        return self._find("workspace_id", workspace_id, get_workspace_output, "workspace_name")

    def identity(self, identity_id: pulumi.Output[str]) -> pulumi.Output[Any]:
        from pulumi_azure_native.managedidentity import get_user_assigned_identity_output

        return self._find("identity_id", identity_id, get_user_assigned_identity_output, "resource_name")

    def virtual_network(self, network_id: pulumi.Output[str]) -> pulumi.Output[Any]:
        from pulumi_azure_native.network import get_virtual_network_output

        return self._find("virtual_network_id", network_id, get_virtual_network_output, "virtual_network_name")

    def _find(
        self, argument: str, resource_id: pulumi.Output[str], get: Callable[..., pulumi.Output[Any]], name_key: str
    ) -> pulumi.Output[Any]:
        remedy = "Check the id. For another subscription, pass an azure-native provider for it in opts.providers."

        async def in_turn(known: str) -> str:
            # The URN comes after `depends_on`. Given to the look-up itself, that would make its result depend on
            # those resources, and replacing one of them would replace the identity and the cluster.
            await self._component.urn.future()
            return known

        async def explain(error: Exception) -> Any:
            if isinstance(error, pulumi.RunError):
                raise error
            if pulumi.runtime.is_dry_run() and await has_pending_dependencies((), self._opts):
                return pulumi.Output.from_input(pulumi.UNKNOWN)
            raise self._arguments.error(argument, f"it could not be read ({error}). {remedy}") from None

        def confirm(pair: list[Any]) -> Any:
            # azure-native looks in its own subscription, where another resource may have the same names.
            wanted, found = pair
            if found.id and found.id.lower() != wanted.lower():
                raise self._arguments.error(argument, f"azure-native found {found.id} in its place. {remedy}")
            return found

        ready: pulumi.Output[str] = resource_id.apply(in_turn)
        options = pulumi.InvokeOptions(parent=self._component)
        found = get(resource_group_name=group_of(ready), opts=options, **{name_key: name_of(ready)})
        return pulumi.Output.all(resource_id, found.recover(explain)).apply(confirm)
