"""Fails a preview that would create an identity that Azure already has.

azure-native refuses such a create only during `pulumi up`, and its error does not say how to recover.
"""

from typing import Any

import pulumi
from pulumi import Input, Output

from pulumi_amlcompute._component_support import Diagnostic, not_checked

from .lookups import is_not_found
from .validation import Validator, hide_secrets


def _identity_exists() -> Diagnostic:
    cause = "The identity to be created already exists in Azure, so `pulumi up` would fail."
    remedies = (
        "If the identity is being replaced, for example in another location, give it a new identity_name too.",
        "If you reverted a change whose `pulumi up` failed, Pulumi still plans to delete this identity. Remove "
        "identity_name, run `pulumi up`, and add identity_name again. Do not delete it in Azure yourself.",
        "If you renamed or moved the component, give it an alias to its old name.",
        "If someone else manages the identity, pass identity_id instead.",
    )
    return Diagnostic("error", "identity-exists", cause, subjects=("identity_name",), details=remedies)


def check_identity_is_new(
    component: pulumi.Resource,
    validator: Validator,
    identity: pulumi.CustomResource,
    group: Input[str],
    identity_name: Input[str],
) -> None:
    """Fail a preview that creates the identity, if azure-native finds one with this name."""
    from pulumi_azure_native.managedidentity import get_user_assigned_identity_output

    name = Output.from_input(identity_name)

    async def look_up_if_new() -> Any:
        # An id is unknown only if the resource is being created or replaced.
        if await identity.id.is_known():
            return None
        # Pulumi skips this call if an argument comes from a resource that is being replaced. It may then delete the
        # identity first, so that nothing is in the way.
        opts = pulumi.InvokeOptions(parent=component)
        result = get_user_assigned_identity_output(resource_group_name=group, resource_name=name, opts=opts)
        return Output.all(name, result.recover(handle_failure)).apply(refuse_if_found)

    async def handle_failure(error: Exception) -> Any:
        if not is_not_found(error):
            reason = await hide_secrets(str(error), group, name)
            notice = not_checked("whether the identity exists already", f"it could not be read ({reason})")
            pulumi.log.warn(notice.as_warning(), identity)

    def refuse_if_found(values: list[Any]) -> None:
        wanted, found = values
        # A unit test's mocks may give the same answer to every call.
        if found and str(found.name).lower() == wanted.lower():
            raise validator.to_error(_identity_exists())

    if pulumi.runtime.is_dry_run():
        # Pulumi waits for every Output, and fails the program if one raises.
        Output.from_input(look_up_if_new())
