"""The explicit provider, which gives resources and components a login of their own."""

import os
from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi import Input, Output

from ..arm.login_settings import METHOD_KEYS, SECRET_KEYS, LoginSettings
from ..host.options import is_deferred
from ..host.providers import AZURE_PACKAGE, ExplicitProviderBase
from ..model.camel_case import to_camel_case, to_snake_case
from ..model.settings import CONFIG_KEYS
from ..model.values import drop_none


class Provider(ExplicitProviderBase):
    """A login, a subscription and a cloud. Pass it to a resource or a component as `ResourceOptions(provider=...)`.

    A component's azure-native resources use the same login, unless the component is given a provider for them too.
    """

    def __init__(
        self,
        resource_name: str,
        *,
        subscription_id: Input[str] | None = None,
        tenant_id: Input[str] | None = None,
        client_id: Input[str] | None = None,
        client_secret: Input[str] | None = None,
        client_certificate_path: Input[str] | None = None,
        client_certificate_password: Input[str] | None = None,
        use_oidc: Input[bool] | None = None,
        oidc_token: Input[str] | None = None,
        oidc_token_file_path: Input[str] | None = None,
        oidc_request_url: Input[str] | None = None,
        oidc_request_token: Input[str] | None = None,
        use_msi: Input[bool] | None = None,
        use_default_azure_credential: Input[bool] | None = None,
        environment: Input[str] | None = None,
        metadata_host: Input[str] | None = None,
        disable_instance_discovery: Input[bool] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """Declare the provider. The arguments have the names and the meaning of `azure_native.Provider`'s.

        As there, an omitted argument comes from its `ARM_*` variable, and never from the stack's `azure-native:`
        config. A login method that an argument names beats one that a variable names. A change replaces no compute, and
        a compute that exists stays in its subscription.

        Args:
            resource_name: The name of the provider in the Pulumi stack.
            subscription_id: The subscription of a workspace that is given by its names, and of a component's new
                resources.
            tenant_id: The Microsoft Entra tenant.
            client_id: The client id of the application or the managed identity.
            client_secret: The application's client secret. Always stored as a secret.
            client_certificate_path: The path of the application's certificate.
            client_certificate_password: The certificate's password. Always stored as a secret.
            use_oidc: Whether to log in with OIDC.
            oidc_token: A fixed OIDC token. Always stored as a secret.
            oidc_token_file_path: The path of a file that holds the OIDC token.
            oidc_request_url: The URL from which to request an OIDC token.
            oidc_request_token: The bearer token for that request. Always stored as a secret.
            use_msi: Whether to log in with a managed identity.
            use_default_azure_credential: Whether to use azure-identity's default chain of credentials.
            environment: The cloud: `public`, `usgovernment` or `china`.
            metadata_host: The host that describes a custom cloud.
            disable_instance_discovery: Whether to skip Microsoft Entra's check of the login service's address.
            opts: Pulumi's resource options.
        """
        parameters = dict(locals())
        not_login = ("self", "resource_name", "opts", "__class__")
        login = drop_none({name: value for name, value in parameters.items() if name not in not_login})
        login |= _switch_off_earlier_methods(login)
        login |= {name: Output.secret(value) for name, value in login.items() if to_camel_case(name) in SECRET_KEYS}
        config: dict[str, Any] = {f"{AZURE_PACKAGE}:{to_camel_case(name)}": value for name, value in login.items()}
        # An explicit provider is given none of the stack's config, so this package's own settings are passed on.
        config |= drop_none({key: pulumi.runtime.get_config(key) for key in CONFIG_KEYS})
        super().__init__(resource_name, login, config, opts)


def _switch_off_earlier_methods(login: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that keep a variable from selecting a method that comes before the one that is named.

    azure-native reads a variable only if its argument is absent, so these work for both providers.
    """
    arguments = {}
    later: list[Any] = []
    for key in reversed(METHOD_KEYS):
        name = to_snake_case(key)
        if name not in login and later:
            arguments[name] = _switch_off_if_any(key, later)
        elif is_deferred(login.get(name)) or login.get(name):
            later = [*later, login[name]]
    return arguments


def _switch_off_if_any(key: str, later: list[Any]) -> Any:
    off = METHOD_KEYS[key]
    if not all(map(is_deferred, later)):
        return off
    # azure-native's SDK turns a switch that resolves to None into the text "null", which would hide the variable.
    as_before = LoginSettings(lambda _: None, os.environ).is_on(key) if off is False else None
    return Output.all(*later).apply(lambda values: off if any(values) else as_before)
